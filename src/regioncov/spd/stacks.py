"""Checking stacks of matrices, and packing their lower triangles into rows."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Array, Floats, Ints, real_array

MAX_DIMENSION = 512

METRICS = ("euclid", "logeuclid", "riemann", "logdet")
EUCLID, LOGEUCLID, RIEMANN, LOGDET = range(4)

VALID, NOT_FINITE, NOT_SYMMETRIC, INDEFINITE = range(4)
_MESSAGES = {
    NOT_FINITE: "holds NaN or infinity. Leave out the samples that caused it.",
    NOT_SYMMETRIC: "is not symmetric, so it is not a covariance matrix.",
    INDEFINITE: "has a negative eigenvalue, so it is not a covariance matrix. "
    'Only metric="euclid" accepts such a matrix.',
}


def metric_code(metric: str) -> int:
    if metric not in METRICS:
        raise ValueError(f"Unknown metric {metric!r}. Choose from {', '.join(METRICS)}.")
    return METRICS.index(metric)


@dataclass(frozen=True, slots=True)
class Stack:
    """A caller's matrices, flattened to (n, d * d), with what is needed to name one of them."""

    flat: Array
    shape: tuple[int, ...]
    d: int
    name: str

    def __len__(self) -> int:
        return len(self.flat)

    def fault(self, index: int, kind: int) -> ValueError:
        place = ", ".join(str(i) for i in np.unravel_index(index, self.shape))
        label = f"{self.name}[{place}]" if self.shape else self.name
        return ValueError(f"The matrix {label} {_MESSAGES[kind]}")


def as_stack(matrices: ArrayLike, name: str, *, d: int | None = None) -> Stack:
    """Check the shape of (..., d, d) matrices. Their values are checked as they are prepared."""
    array = real_array(matrices, name)
    if array.ndim < 2 or array.shape[-1] != array.shape[-2] or array.shape[-1] == 0:
        raise ValueError(f"{name} must be square matrices, (..., d, d), not {array.shape}.")
    size = array.shape[-1]
    if size > MAX_DIMENSION:
        raise ValueError(f"{name} is {size} x {size}; the limit is {MAX_DIMENSION} features.")
    if d not in (None, size):
        raise ValueError(
            f"{name} is {size} x {size} but is compared with {d} x {d}. Use the same features."
        )
    return Stack(array.reshape(-1, size * size), array.shape[:-2], size, name)


def as_list(matrices: ArrayLike, name: str, *, d: int | None = None) -> Stack:
    """Like `as_stack`, for (n, d, d) or a single matrix."""
    stack = as_stack(matrices, name, d=d)
    if len(stack.shape) > 1:
        raise ValueError(f"{name} must have the shape (n, d, d). Use reshape(-1, d, d).")
    return stack


def triangle_size(d: int) -> int:
    return d * (d + 1) // 2


@functools.cache
def lower_indices(d: int) -> tuple[Ints, Ints]:
    """The row and the column of each entry of a packed triangle."""
    rows, columns = np.tril_indices(d)
    return rows, columns


@functools.cache
def embedding_weights(d: int) -> Floats:
    """Entries off the diagonal stand twice in a matrix and once in its triangle."""
    rows, columns = lower_indices(d)
    return np.where(rows == columns, 1.0, math.sqrt(2))


@functools.cache
def _packed_positions(d: int) -> Ints:
    positions = np.empty((d, d), np.int64)
    rows, columns = lower_indices(d)
    positions[rows, columns] = positions[columns, rows] = np.arange(len(rows))
    return positions


def pack(matrices: Floats) -> Floats:
    """(..., d, d) to rows of lower triangles."""
    rows, columns = lower_indices(matrices.shape[-1])
    return np.ascontiguousarray(matrices[..., rows, columns])


def unpack(triangles: Floats, d: int) -> Floats:
    """Rows of lower triangles to exactly symmetric (..., d, d)."""
    return np.take(triangles, _packed_positions(d), axis=-1)
