"""Eigenvectors in SIMD lanes, by one-sided Jacobi rotations of a Cholesky factor.

Slower than QR for eigenvalues alone, but the small ones keep their relative accuracy however
the features are scaled. `columns[j, i]` is entry i of column j.
"""

from ..runtime.arrays import Floats
from ..runtime.blocks import Width, lane_count
from ..runtime.compiling import inline, step
from ..runtime.elementary import log
from ..runtime.lanes import Lanes, View, any_lane, full, lanes, sqrt, where

_MAX_SWEEPS = 40
_ORTHOGONAL = 1e-13
_SMALL_COSINE, _SMALL_SINE = (
    1e-7,
    1e-5,
)  # A sweep of such cosines and sines leaves only their product.
_CACHED_VALUES = 3200  # 25 KB, within the first-level cache.


@step
def orthogonalize(factor: View, square: Floats, vectors: Floats, width: Width) -> None:
    """Rotate a factor of A until its columns are A's eigenvectors times the eigenvalues' roots.

    The columns go to `square` and the eigenvalues to `vectors[0]`.
    """
    d, n = len(square), lane_count(width)
    columns, eigenvalues, rotations = lanes(square, n), lanes(vectors[0], n), lanes(vectors[1], n)
    for j in range(d):
        for i in range(j):
            columns[j, i] = 0.0
        for i in range(j, d):
            columns[j, i] = factor[i, j]
    unconverged = full(factor, 1.0) > 0.0
    for sweep in range(_MAX_SWEEPS + 1):
        for j in range(d):
            eigenvalues[j] = _dot(columns, j, j, d)
        if sweep == _MAX_SWEEPS or not any_lane(unconverged):
            break
        moved = unconverged & ~unconverged
        # Taking the first of each pair from a narrow strip keeps those columns in cache.
        strip = max(2, _CACHED_VALUES // (d * n))
        for start in range(0, d - 1, strip):
            end = min(start + strip, d - 1)
            for pair_sum in range(2 * start + 1, end + d - 1):
                # Pairs with the same sum share no column. Taking all of them through each step
                # lets the processor overlap their divisions and roots.
                low, high = max(start, pair_sum - d + 1), min(end, (pair_sum + 1) // 2)
                for p in range(low, high):
                    rotations[p] = _dot(columns, p, pair_sum - p, d)
                for p in range(low, high):
                    moved |= _choose_rotation(eigenvalues, rotations, p, pair_sum - p, unconverged)
                for p in range(low, high):
                    _rotate(columns, rotations, p, pair_sum - p, d)
        unconverged = moved


@inline
def _dot(columns: View, p: int, q: int, d: int) -> Lanes:
    """Two sums, so that an addition need not wait for the one before."""
    even = odd = full(columns, 0.0)
    for half in range(d // 2):
        even += columns[p, 2 * half] * columns[q, 2 * half]
        odd += columns[p, 2 * half + 1] * columns[q, 2 * half + 1]
    if d % 2:
        even += columns[p, d - 1] * columns[q, d - 1]
    return even + odd


@inline
def _choose_rotation(norms2: View, rotations: View, p: int, q: int, unconverged: Lanes) -> Lanes:
    """Replace the dot product in `turns[p]` by a cosine there and a sine in `turns[q]`.

    Returns the lanes in which that rotation may disturb other columns.
    """
    dot = rotations[p]
    # Ratios, since a product of two norms could overflow.
    unit = 1.0 / (norms2[p] + norms2[q])
    first, second, shared = norms2[p] * unit, norms2[q] * unit, dot * unit
    active = unconverged & (shared * shared > _ORTHOGONAL**2 * first * second)
    if not any_lane(active):
        rotations[q] = 0.0
        return active
    half = 0.5 * (second - first)
    root = sqrt(half * half + shared * shared)
    tangent = where(active, shared / (half + where(half < 0.0, -root, root)), 0.0)
    cosine = 1.0 / sqrt(1.0 + tangent * tangent)
    sine = cosine * tangent
    new_p, new_q = norms2[p] - tangent * dot, norms2[q] + tangent * dot
    # A further quarter turn puts the longer column first, which saves a sweep or two (de Rijk).
    swap = active & (new_q > new_p)
    cosine, sine = where(swap, sine, cosine), where(swap, -cosine, sine)
    rotations[p], rotations[q] = cosine, sine
    norms2[p], norms2[q] = where(swap, new_q, new_p), where(swap, new_p, new_q)
    return active & (
        (shared * shared > _SMALL_COSINE**2 * first * second) | (abs(sine) > _SMALL_SINE)
    )


@inline
def _rotate(columns: View, rotations: View, p: int, q: int, d: int) -> None:
    cosine, sine = rotations[p], rotations[q]
    if any_lane(abs(sine) > 0.0):
        for i in range(d):
            x, y = columns[p, i], columns[q, i]
            columns[p, i], columns[q, i] = cosine * x - sine * y, sine * x + cosine * y


@step
def logarithm(
    factor: View, saturate: bool, result: View, square: Floats, vectors: Floats, width: Width
) -> None:
    """The matrix logarithm of `factor` times its transpose, or 2 tanh(log / 2) to `saturate`.

    `result` may be `factor`.
    """
    d, n = len(square), lane_count(width)
    columns, weights = lanes(square, n), lanes(vectors[0], n)
    orthogonalize(factor, square, vectors, width)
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
