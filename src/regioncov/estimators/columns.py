"""The layout that every estimator works on, and the sums of products that they share.

A batch is (items, d, n): each feature's samples are contiguous, and padded with zeros to a whole
number of lanes. The true number of samples goes beside it.

`products` is the general routine for a covariance's sums. docs/architecture.md lists the special
ones, and why each is needed.
"""

import numpy as np

from ..runtime.arrays import Floats, aligned, round_up
from ..runtime.blocks import LANES, TILE, eight_from, store_tile, transposed_tile
from ..runtime.compiling import inline, kernel, step
from ..runtime.lanes import Lanes, View, full, lanes, prefetch, sum_lanes

_AHEAD = 768
_RUN, _PANEL = 1280, 48  # Samples and columns at a time, which then stay in cache.


def empty_columns(items: int, d: int, n: int) -> Floats:
    # One more cache line keeps columns of 2^k samples out of each other's cache sets.
    columns = aligned(items, d, round_up(n, LANES) + TILE)
    columns[:, :, n:] = 0
    return columns


def to_columns(samples: Floats) -> Floats:
    """From (items, n, d)."""
    columns = empty_columns(len(samples), samples.shape[2], samples.shape[1])
    _transpose_each(samples, columns)
    return columns


def products(columns: Floats) -> Floats:
    """(items, d, d) sums of products, exactly symmetric."""
    sums = np.empty((len(columns), columns.shape[1], columns.shape[1]))
    _multiply_each(columns, sums)
    return sums


def variances(centered: Floats, n: int) -> Floats:
    squares: Floats = np.einsum("idn,idn->id", centered, centered)
    return squares / (n - 1)


def sample_covariances(samples: Floats) -> Floats:
    """Straight from (items, n, d), one item at a time, so that its columns stay in cache.

    On many small items that is twice as fast as `to_columns`, `center` and `products` in turn.
    """
    items, n, d = samples.shape
    sums = np.empty((items, d, d))
    _scatter_each(samples, empty_columns(1, d, n)[0], sums)
    sums /= n - 1
    return sums


@step
def _transpose(samples: Floats, columns: Floats) -> None:
    n, d = samples.shape
    tiled_rows, tiled_columns = n - n % TILE, d - d % TILE
    source, target = lanes(samples, TILE), lanes(columns, TILE)
    for row in range(0, tiled_rows, TILE):
        for line in range(d):  # Tiles are read in an order that the processor cannot foresee.
            prefetch(samples, (row + TILE) * d + _AHEAD + line * TILE)
        for i in range(0, tiled_columns, TILE):
            store_tile(target, i, row, transposed_tile(source, eight_from(row), i))
        for i in range(tiled_columns, d):
            for k in range(TILE):
                columns[i, row + k] = samples[row + k, i]
    for row in range(tiled_rows, n):
        for i in range(d):
            columns[i, row] = samples[row, i]


@step
def _center(columns: Floats, n: int) -> None:
    """Counting from the first sample keeps a constant column exactly zero."""
    whole = n - n % LANES
    for column in columns:
        values, origin = lanes(column, LANES), column[0]
        total = full(values, 0.0)
        for k in range(0, whole, LANES):
            total += values[k] - origin
        shift = sum_lanes(total)
        for k in range(whole, n):
            shift += column[k] - origin
        shift /= n
        for k in range(0, whole, LANES):
            values[k] = (values[k] - origin) - shift
        for k in range(whole, n):
            column[k] = (column[k] - origin) - shift


@inline
def _plus(totals: tuple[Lanes, ...], a: Lanes, b: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    return totals[0] + a * b[0], totals[1] + a * b[1], totals[2] + a * b[2]


@inline
def _three(columns: View, first: int, last: int, k: int) -> tuple[Lanes, ...]:
    return columns[first, k], columns[min(first + 1, last), k], columns[min(first + 2, last), k]


@step
def _multiply(columns: Floats, sums: Floats) -> None:
    """Three columns against three, so that each load serves three products."""
    (d, length), values = columns.shape, lanes(columns, TILE)
    sums[:] = 0
    zero = full(values, 0.0)
    for start in range(0, length, _RUN):
        for panel in range(0, d, _PANEL):
            for i in range(panel, d, 3):
                for j in range(panel, min(panel + _PANEL, i + 1), 3):
                    first = second = third = (zero, zero, zero)
                    for k in range(start, min(start + _RUN, length), TILE):
                        x, y = _three(values, i, d - 1, k), _three(values, j, d - 1, k)
                        first, second = _plus(first, x[0], y), _plus(second, x[1], y)
                        third = _plus(third, x[2], y)
                    totals = (first, second, third)
                    for p in range(min(3, d - i)):
                        for q in range(min(3, d - j)):
                            sums[i + p, j + q] += sum_lanes(totals[p][q])
    for i in range(d):
        for j in range(i):
            sums[j, i] = sums[i, j]


@kernel
def _transpose_each(samples: Floats, columns: Floats) -> None:
    for item in range(len(samples)):
        _transpose(samples[item], columns[item])


@kernel
def center(columns: Floats, n: int) -> None:
    """Subtract each column's mean, in place."""
    for item in range(len(columns)):
        _center(columns[item], n)


@kernel
def _multiply_each(columns: Floats, sums: Floats) -> None:
    for item in range(len(columns)):
        _multiply(columns[item], sums[item])


@kernel
def _scatter_each(samples: Floats, columns: Floats, sums: Floats) -> None:
    for item in range(len(samples)):
        _transpose(samples[item], columns)
        _center(columns, samples.shape[1])
        _multiply(columns, sums[item])
