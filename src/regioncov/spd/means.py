"""Weighted means of covariance matrices."""

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Floats, real_array
from .prepared_rows import prepare, tangent_vectors, unembed
from .stacks import (
    EUCLID,
    LOGDET,
    LOGEUCLID,
    RIEMANN,
    as_list,
    lower_indices,
    metric_code,
    pack,
    unpack,
)

_MAX_STEPS = 500
_LONGEST_STEP = 20.0
_PATIENCE = 10
_ROUNDING = 1e-4  # Below this, a gradient that has stopped falling is taken for rounding error.


def mean(
    matrices: ArrayLike, *, metric: str = "riemann", weights: ArrayLike | None = None
) -> Floats:
    """Find the matrix whose weighted squared distances to `matrices` have the smallest sum.

    Parameters
    ----------
    matrices : (n, d, d) array
    metric : {"riemann", "logeuclid", "logdet", "euclid"}
    weights : (n,) array, optional
        Not negative. Only their ratios matter.

    Examples
    --------
    >>> mean([np.diag([4.0, 1.0]), np.eye(2)]).round(6)
    array([[2., 0.],
           [0., 1.]])
    """
    code = metric_code(metric)
    stack = as_list(matrices, "matrices")
    normalized = _normalized_weights(weights, len(stack))
    if code in (EUCLID, LOGEUCLID):
        average = _weighted_sum(normalized, prepare(stack, code), stack.d)
        if code == EUCLID:
            return average
        factor = _half_exponential(average)
    else:
        factor = intrinsic_mean_factor(prepare(stack, RIEMANN), normalized, stack.d, code)
    return unpack(pack(factor @ factor.T), stack.d)


def _normalized_weights(weights: ArrayLike | None, count: int) -> Floats:
    if count == 0:
        raise ValueError("There are no matrices to take the mean of.")
    values = np.ones(count) if weights is None else real_array(weights, "weights").astype(float)
    if values.shape != (count,):
        raise ValueError(f"There are {count} matrices, but weights has the shape {values.shape}.")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        raise ValueError("weights must be finite and not negative, and one must be above 0.")
    values /= values.max()
    normalized: Floats = values / values.sum()
    return normalized


def _weighted_sum(weights: Floats, vectors: Floats, d: int) -> Floats:
    return unpack(unembed(np.einsum("n,nk->k", weights, vectors), d), d)


def _half_exponential(symmetric: Floats) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    root: Floats = (vectors * np.exp(values / 2)) @ vectors.T
    return root


def intrinsic_mean_factor(
    factors: Floats, weights: Floats, d: int, metric: int = RIEMANN, tolerance: float = 1e-12
) -> Floats:
    """The Cholesky factor of the `riemann` or `logdet` mean of matrices given by their factors.

    The Karcher mean, by gradient descent along geodesics. The step size is Barzilai and Borwein's,
    and a step that overshoots far is taken back.
    """

    def descent(factor: Floats) -> Floats:
        vectors = tangent_vectors(factors, pack(factor), d, saturate=metric == LOGDET)
        return _weighted_sum(weights, vectors, d)

    rows, columns = lower_indices(d)
    log_pivots = np.log(factors[:, rows == columns])
    # Start from the matrix whose pivots are the most typical, so that no outlier sets the scale.
    offsets = np.abs(log_pivots - np.einsum("n,nk->k", weights, log_pivots)).sum(axis=1)
    factor = np.tril(unpack(factors[np.argmin(offsets)], d))
    direction, rate = descent(factor), 1.0
    least, stalled = np.inf, 0
    for _ in range(_MAX_STEPS):
        norm = float(np.linalg.norm(direction))
        least, stalled = (norm, 0) if norm < least else (least, stalled + 1)
        if norm < tolerance or (stalled > _PATIENCE and norm < _ROUNDING):
            break
        rate = min(rate, _LONGEST_STEP / norm)
        rotation, upper = np.linalg.qr((factor @ _half_exponential(rate * direction)).T)
        signs = np.sign(np.diag(upper))
        moved, rotation = upper.T * signs, rotation * signs
        following = descent(moved)
        remaining = float(np.sum(following * (rotation.T @ direction @ rotation))) / norm**2
        if remaining > -0.9:
            factor, direction = moved, following
        rate /= max(1 - remaining, 0.1)
        if metric == RIEMANN:
            rate = min(rate, 1.0)  # The curvature is never below 1.
    return factor
