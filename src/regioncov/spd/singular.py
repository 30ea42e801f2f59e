"""Regularising singular matrices by a tiny ridge, or dropping dependent features (Faulkner)."""

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Array, Floats, Ints
from .cholesky import SINGULAR
from .prepared_rows import prepare
from .stacks import LOGDET, RIEMANN, as_stack, unpack

TREATMENTS = ("repair", "drop")


def check_treatment(singular: str) -> None:
    if singular not in TREATMENTS:
        raise ValueError(f'singular must be "repair" or "drop", not {singular!r}.')


def repair(matrices: ArrayLike) -> Floats:
    """Make covariance matrices positive definite, exactly as the distances do.

    A singular matrix gets a tiny ridge on its diagonal, and any other keeps its values. Use it
    before handing matrices to a library that takes their logarithms or inverses.

    Parameters
    ----------
    matrices : (..., d, d) array
        Symmetric positive semi-definite matrices.

    Returns
    -------
    (..., d, d) ndarray

    Examples
    --------
    >>> bool(np.linalg.eigvalsh(repair([[1, 1], [1, 1]])).min() > 0)
    True
    """
    stack = as_stack(matrices, "matrices")
    triangles = prepare(stack, LOGDET)[:, :-1]  # The last column is the log-determinant.
    return unpack(triangles, stack.d).reshape(*stack.shape, stack.d, stack.d)


def independent_features(matrix: ArrayLike) -> Ints:
    """Find a largest set of linearly independent features, by QR with column pivoting.

    The correlation matrix is factored, so units do not matter. Of equal features the first stays.

    Parameters
    ----------
    matrix : (d, d) array
        A covariance matrix.

    Returns
    -------
    ndarray of int
        The features' indices, ascending.

    Examples
    --------
    >>> independent_features([[1, 1, 0], [1, 1, 0], [0, 0, 2]])
    array([0, 2])
    """
    stack = as_stack(matrix, "matrix")
    if stack.shape:
        raise ValueError(f"matrix must be one (d, d) matrix, not a stack of {stack.shape}.")
    prepare(stack, RIEMANN)
    return np.flatnonzero(independent_masks(stack.flat.reshape(1, stack.d, stack.d))[0])


def independent_masks(matrices: Array) -> Array:
    """Mark the independent features of each of (n, d, d) valid matrices."""
    variances = np.einsum("nii->ni", matrices).astype(np.float64)
    scales = np.where(variances > 0, variances, np.inf) ** -0.5
    residual: Floats = matrices * scales[:, :, None] * scales[:, None, :]
    each = np.arange(len(matrices))
    kept = np.zeros(variances.shape, bool)
    for _ in range(variances.shape[1]):
        norms = np.where(kept, 0, np.linalg.norm(residual, axis=1))
        # Rounding must not decide between equal columns, or two grey images would disagree.
        pivots = np.argmax(norms >= (1 - 1e-6) * norms.max(axis=1, keepdims=True), axis=1)
        length = norms[each, pivots]
        kept[each, pivots] |= length > SINGULAR
        direction = residual[each, :, pivots] / np.where(length > SINGULAR, length, np.inf)[:, None]
        residual -= direction[:, :, None] * (direction[:, None, :] @ residual)
    return kept
