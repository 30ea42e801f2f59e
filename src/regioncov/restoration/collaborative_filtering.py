"""Collaborative filtering of a group of similar patches, by the group's own covariance.

A group is a matrix with a centred patch of 64 pixels in each row: Y noisy, and X a first estimate.
Rows past the group's end are zero. Every matrix here is stored as 64 x 64.
"""

from ..runtime.arrays import Singles
from ..runtime.blocks import TILE, eight_from, store_tile, transposed_tile
from ..runtime.compiling import inline, step
from ..runtime.lanes import full, lanes, sum_lanes, where
from ..runtime.products import ROWS, SINGLES, row_products

SIZE = 64
WIDTH = 16
MATRICES = 7
NOISY, PILOT, MIXING, RESULT, RAMP, _A, _B = range(MATRICES)
"""The places of the matrices in the scratch array. The first row of RAMP counts from 0."""

_CUTOFF = 3.2  # Noise alone gives eigenvalues of up to 2.25 times their mean; the step is soft.
_RIDGE = 0.4  # Less than 1, since the filter acts from both sides.
_CONDITION = 2e-6
_SHARPENINGS = 2


@step
def _times(a: Singles, b: Singles, rows: int, inner: int, columns: int, out: Singles) -> None:
    """The product of the corners of two matrices. Lanes past `columns` are not defined."""
    if columns <= WIDTH:
        narrow = lanes(b, WIDTH)
        for i in range(0, rows, ROWS):
            t0 = t1 = t2 = t3 = full(narrow, 0.0)
            for k in range(inner):
                t0, t1 = t0 + a[i, k] * narrow[k], t1 + a[i + 1, k] * narrow[k]
                t2, t3 = t2 + a[i + 2, k] * narrow[k], t3 + a[i + 3, k] * narrow[k]
            small = lanes(out, WIDTH)
            small[i], small[i + 1], small[i + 2], small[i + 3] = t0, t1, t2, t3
        return
    result = lanes(out, SINGLES)
    for j in range(0, columns, SINGLES):
        for i in range(0, rows, ROWS):
            products = row_products(a[:, :inner], i, lanes(b, SINGLES), j)
            for row in range(ROWS):
                result[i + row, j] = products[row]


@step
def _transpose(matrix: Singles, rows: int, out: Singles) -> None:
    for i in range(0, rows, TILE):
        for j in range(0, SIZE, TILE):
            store_tile(
                lanes(out, TILE), j, i, transposed_tile(lanes(matrix, TILE), eight_from(i), j)
            )


@step
def _invert(matrix: Singles, count: int, ridge: float, ramp: Singles) -> float:
    """Replace G by (G + c I)^-1, by Gauss-Jordan. Return c: `ridge`, or what rounding needs."""
    trace = 0.0
    for i in range(count):
        trace += matrix[i, i]
    ridge = max(ridge, _CONDITION * trace, 1e-20)
    for i in range(count):
        matrix[i, i] += ridge
    rows = lanes(matrix, SIZE)
    for k in range(count):
        inverse, column = 1 / matrix[k, k], lanes(ramp, SIZE)[0] == k
        pivot = where(column, 1.0, rows[k]) * inverse
        for i in range(count):
            rows[i] = where(column, 0.0, rows[i]) - matrix[i, k] * pivot
        rows[k] = pivot
    return ridge


@inline
def _complement(inverse: Singles, count: int, ridge: float, out: Singles) -> None:
    """I - c (G + c I)^-1, which is G (G + c I)^-1."""
    for i in range(count):
        lanes(out, SIZE)[i] = -ridge * lanes(inverse, SIZE)[i]
        out[i, i] += 1


@step
def threshold(work: Singles, count: int, sigma: float) -> None:
    """Keep the principal components of Y that stand above the noise.

    An eigenvalue e becomes u = e / (e + c), and u = 3 u^2 - 2 u^3 twice makes that a step at c.
    """
    y, mixing, a, b = work[NOISY], work[MIXING], work[_A], work[_B]
    _transpose(y, count, a)
    _times(y, a, count, SIZE, count, b)
    _complement(b, count, _invert(b, count, _CUTOFF * SIZE * sigma**2, work[RAMP]), mixing)
    for _ in range(_SHARPENINGS):
        _times(mixing, mixing, count, count, count, a)
        _times(a, mixing, count, count, count, b)
        for i in range(count):
            lanes(mixing, WIDTH)[i] = 3.0 * lanes(a, WIDTH)[i] - 2.0 * lanes(b, WIDTH)[i]
    _times(mixing, y, count, count, SIZE, work[RESULT])


@step
def wiener(work: Singles, count: int, sigma: float) -> None:
    """With Q = (X X' + c I)^-1: filter each patch by X' Q X, and mix the patches by X X' Q."""
    y, x, mixing, a, b = work[NOISY], work[PILOT], work[MIXING], work[_A], work[_B]
    _transpose(x, count, a)
    _times(x, a, count, SIZE, count, b)
    _complement(b, count, _invert(b, count, _RIDGE * SIZE * sigma**2, work[RAMP]), mixing)
    _times(y, a, count, SIZE, count, work[RESULT])
    _times(work[RESULT], b, count, count, count, a)
    _times(mixing, a, count, count, count, b)
    _times(b, x, count, count, SIZE, work[RESULT])


@inline
def confidence(mixing: Singles, row: int, count: int) -> float:
    """The inverse of the fraction of the noise that is left in a filtered patch."""
    values = lanes(mixing, WIDTH)
    total = full(values, 0.0)
    for k in range(0, count, WIDTH):
        total += values[row, k] * values[row, k]
    result: float = 1 / min(sum_lanes(total) + 1 / count, 1.0)
    return result
