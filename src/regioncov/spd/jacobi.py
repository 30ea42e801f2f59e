"""Eigenvectors in lock-step, by one-sided Jacobi rotations of a Cholesky factor.

Slower than QR for eigenvalues alone, but the small ones keep their relative accuracy however
the features are scaled. `columns[j, i]` is entry i of column j.
"""

from ..runtime.compiling import inline, step
from ..runtime.elementary import log
from ..runtime.lanes import Lanes, View, any_lane, full, sqrt, where

_MAX_SWEEPS = 40
_ORTHOGONAL = 1e-13
_SLIGHT, _SMALL_TURN = 1e-7, 1e-5  # A sweep of such cosines and sines leaves only their product.
_CACHED_ENTRIES = 100


@step
def orthogonalize(factor: View, columns: View, eigenvalues: View, d: int) -> None:
    """Rotate a factor of A until its columns are A's eigenvectors times the eigenvalues' roots."""
    for j in range(d):
        for i in range(j):
            columns[j, i] = 0.0
        for i in range(j, d):
            columns[j, i] = factor[i, j]
    unsettled = full(factor, 1.0) > 0.0
    for sweep in range(_MAX_SWEEPS + 1):
        for j in range(d):
            norm2 = full(factor, 0.0)
            for i in range(d):
                norm2 += columns[j, i] * columns[j, i]
            eigenvalues[j] = norm2
        if sweep == _MAX_SWEEPS or not any_lane(unsettled):
            break
        moved = unsettled & ~unsettled
        # Pairs with the same sum share no column, so the processor can overlap their rotations.
        # Taking the first of each pair from a narrow strip keeps those columns in cache.
        strip = max(2, _CACHED_ENTRIES // d)
        for start in range(0, d - 1, strip):
            end = min(start + strip, d - 1)
            for pair_sum in range(2 * start + 1, end + d - 1):
                for p in range(max(start, pair_sum - d + 1), min(end, (pair_sum + 1) // 2)):
                    moved |= _rotate(columns, eigenvalues, p, pair_sum - p, unsettled, d)
        unsettled = moved


@inline
def _rotate(columns: View, norms2: View, p: int, q: int, unsettled: Lanes, d: int) -> Lanes:
    """Make two columns orthogonal; return the lanes in which that may have disturbed others."""
    dot = columns[p, 0] * columns[q, 0]
    for i in range(1, d):
        dot += columns[p, i] * columns[q, i]
    # Ratios, since a product of two norms could overflow.
    unit = 1.0 / (norms2[p] + norms2[q])
    first, second, shared = norms2[p] * unit, norms2[q] * unit, dot * unit
    active = unsettled & (shared * shared > _ORTHOGONAL**2 * first * second)
    if not any_lane(active):
        return active
    half = 0.5 * (second - first)
    root = sqrt(half * half + shared * shared)
    tangent = where(active, shared / (half + where(half < 0.0, -root, root)), 0.0)
    cosine = 1.0 / sqrt(1.0 + tangent * tangent)
    sine = cosine * tangent
    norms2[p] -= tangent * dot
    norms2[q] += tangent * dot
    for i in range(d):
        x, y = columns[p, i], columns[q, i]
        columns[p, i], columns[q, i] = cosine * x - sine * y, sine * x + cosine * y
    return active & ((shared * shared > _SLIGHT**2 * first * second) | (abs(sine) > _SMALL_TURN))


@step
def logarithm(
    factor: View, saturate: bool, columns: View, weights: View, result: View, d: int
) -> None:
    """The matrix logarithm of `factor` times its transpose, or 2 tanh(log / 2) to `saturate`.

    `result` may be `factor`.
    """
    orthogonalize(factor, columns, weights, d)
    for k in range(d):
        value = weights[k]
        weights[k] = (2.0 * (value - 1.0) / (value + 1.0) if saturate else log(value)) / value
    for i in range(d):
        for j in range(i + 1):
            result[i, j] = 0.0
        for k in range(d):
            weighted = weights[k] * columns[k, i]
            for j in range(i + 1):
                result[i, j] += weighted * columns[k, j]
