"""Correlating cell maps with filters, and finding the peaks of the result."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..runtime.arrays import Array, Floats, Ints, Singles, aligned, plain, round_up
from ..runtime.compiling import inline, kernel
from ..runtime.elementary import maximum
from ..runtime.fixed_point import pair_products, paired
from ..runtime.lanes import Lanes, View, full, lane_bits, lanes, sqrt, to_float, where
from ..runtime.products import ROWS, SINGLES
from .sampling import WIDTH

CHANNELS = 16
"""The entries of a whitened cell that are correlated. Stored detectors have this many."""

# What 1 is in fixed point. Whitened entries stay under 64, and a filter has unit length.
CELL_UNIT, _TAP_UNIT = 2**9, 2**13


class FilterBank(NamedTuple):
    """Filters in groups of four, which share each load of the cells."""

    taps: Singles
    """(places, CHANNELS + 1, 4). The last entry weighs the cell's squared length."""
    places: Ints
    """(places, 2): the row and the column of each tap."""
    starts: Ints
    """Where each group's places start, and then where the last ends."""


def padded_cells(rows: int, columns: int) -> Singles:
    """A zeroed map, with spare rows that let lanes and groups run past the last one."""
    spare = ROWS + SINGLES // columns
    return aligned(CHANNELS + 1, rows + spare, columns, dtype=np.float32, zero=True)


def correlate(cells: Singles, taps: Singles, shape: tuple[int, int]) -> Singles:
    """The responses of (CHANNELS, rows, columns) taps at the first `shape` shifts over `cells`."""
    _, height, width = taps.shape
    # A group is the same filter on four neighbouring rows.
    group = np.zeros((height + ROWS - 1, width, CHANNELS, ROWS), np.float32)
    for row in range(ROWS):
        group[row : row + height, :, :, row] = taps.transpose(1, 2, 0)
    offsets = np.add.outer(np.arange(len(group)) * cells.shape[2], np.arange(width)).ravel()
    out = aligned(round_up(shape[0], ROWS), round_up(shape[1], SINGLES), dtype=np.float32)
    _correlate(cells, group.reshape(-1, CHANNELS, ROWS), offsets, out)
    return out[: shape[0], : shape[1]]


def best_correlations(
    cells: Singles, bank: FilterBank, bounds: Floats, kinds: Ints, shape: tuple[int, int]
) -> tuple[Singles, Singles]:
    """At each shift, the best normalised correlation of each kind of filter, and whose.

    A filter counts only at the shifts within its row of `bounds`: left, top, right, bottom.
    """
    width = round_up(shape[1], SINGLES)
    size = int(kinds.max()) + 1, shape[0], width + SINGLES
    scores, which = aligned(2, *size, dtype=np.float32, zero=True)
    offsets, ramp = bank.places @ np.array([cells.shape[2], 1]), np.arange(width, dtype=np.float32)
    planes, taps = cells.reshape(len(cells), -1), bank.taps.transpose(1, 0, 2)
    tap_pairs = paired(taps[:CHANNELS].reshape(CHANNELS, -1), _TAP_UNIT)
    tap_pairs = plain(tap_pairs.reshape(CHANNELS // 2, -1, ROWS).transpose(1, 0, 2), np.int32)
    _correlate_best(
        (paired(planes[:CHANNELS], CELL_UNIT), planes[CHANNELS], cells.shape[2]),
        (tap_pairs, plain(taps[CHANNELS], np.float32), offsets, bank.starts, bounds, kinds),
        ramp,
        scores,
        which,
    )
    return scores, which


def local_maxima(scores: Singles, width: int, floor: float) -> tuple[Ints, Ints]:
    """The rows and columns of the peaks above `floor`, but for a rim of one all round.

    `scores` has `width` columns inside the rim, and at least 16 spare ones after it.
    """
    found = np.empty((2, (len(scores) // 2) * (width // 2 + 1)), np.int64)
    rows, columns = found[:, : _local_maxima(scores, width, floor, found)]
    return rows, columns


def parabola_peak(before: Any, here: Any, after: Any) -> Any:
    """Where the parabola through three evenly spaced values is highest, from -1 to 1."""
    offset = 0.5 * (before - after) / np.minimum(before - 2 * here + after, -1e-6)
    return np.minimum(np.maximum(offset, -1.0), 1.0)


@kernel
def _correlate(cells: Singles, taps: Singles, offsets: Ints, out: Singles) -> None:
    planes, result = lanes(cells.reshape(len(cells), -1), SINGLES), lanes(out, SINGLES)
    for x in range(0, out.shape[1], SINGLES):
        for y in range(0, len(out), ROWS):
            d0 = d1 = d2 = d3 = full(planes, 0.0)
            for place in range(len(offsets)):
                weights, k = taps[place], y * cells.shape[2] + x + offsets[place]
                for entry in range(CHANNELS):
                    values = planes[entry, k]
                    d0, d1 = d0 + weights[entry, 0] * values, d1 + weights[entry, 1] * values
                    d2, d3 = d2 + weights[entry, 2] * values, d3 + weights[entry, 3] * values
            result[y, x], result[y + 1, x], result[y + 2, x], result[y + 3, x] = d0, d1, d2, d3


@inline
def _dot_products(pairs: View, at: int, taps: Array, offsets: Ints) -> tuple[Lanes, ...]:
    """A group's four, in fixed point."""
    d0 = d1 = d2 = d3 = full(pairs, 0)
    for place in range(len(offsets)):
        weights, k = taps[place], at + offsets[place]
        for entry in range(CHANNELS // 2):
            values = pairs[entry, k]
            d0 += pair_products(values, weights[entry, 0])
            d1 += pair_products(values, weights[entry, 1])
            d2 += pair_products(values, weights[entry, 2])
            d3 += pair_products(values, weights[entry, 3])
    return d0, d1, d2, d3


@inline
def _lengths2(cells: View, at: int, shares: Singles, offsets: Ints) -> tuple[Lanes, ...]:
    """The squared lengths of the cells under each of a group's filters."""
    e0 = e1 = e2 = e3 = full(cells, 1e-6)
    for place in range(len(offsets)):
        values, share = cells[at + offsets[place]], shares[place]
        e0, e1 = e0 + share[0] * values, e1 + share[1] * values
        e2, e3 = e2 + share[2] * values, e3 + share[3] * values
    return e0, e1, e2, e3


@kernel
def _correlate_best(
    cells: tuple[Array, Singles, int],
    filters: tuple[Array, Singles, Ints, Ints, Floats, Ints],
    ramp: Singles,
    scores: Singles,
    which: Singles,
) -> None:
    pairs, squares, stride = lanes(cells[0], SINGLES), lanes(cells[1], SINGLES), cells[2]
    taps, shares, offsets, starts, bounds, kinds = filters
    best, chosen = lanes(scores, SINGLES), lanes(which, SINGLES)
    for x in range(0, len(ramp), SINGLES):
        column = lanes(ramp, SINGLES)[x]
        for y in range(scores.shape[1]):
            for group in range(len(starts) - 1):
                at, first, end = y * stride + x, starts[group], starts[group + 1]
                dots = _dot_products(pairs, at, taps[first:end], offsets[first:end])
                lengths2 = _lengths2(squares, at, shares[first:end], offsets[first:end])
                for member in range(ROWS):
                    index = ROWS * group + member
                    if bounds[index, 1] <= y <= bounds[index, 3]:
                        length = sqrt(lengths2[member]) * (CELL_UNIT * _TAP_UNIT)
                        kind, value = kinds[index], to_float(dots[member], length) / length
                        inside = (column >= bounds[index, 0]) & (column <= bounds[index, 2])
                        better = inside & (value > best[kind, y, x])
                        best[kind, y, x] = where(better, value, best[kind, y, x])
                        chosen[kind, y, x] = where(better, index, chosen[kind, y, x])


@kernel
def _local_maxima(scores: Singles, width: int, floor: float, found: Ints) -> int:
    """Of equal neighbours, the first in reading order is the peak."""
    count, view = 0, lanes(scores, WIDTH)
    for y in range(1, len(scores) - 1):
        for first in range(1, width + 1, WIDTH):
            earlier, later = maximum(view[y, first - 1], floor), view[y, first + 1]
            for x in range(first - 1, first + 2):
                earlier, later = maximum(view[y - 1, x], earlier), maximum(view[y + 1, x], later)
            flags = lane_bits((view[y, first] > earlier) & (view[y, first] >= later))
            while flags:
                x = first + trailing_zeros(flags)
                flags &= flags - 1
                if x <= width:
                    found[0, count], found[1, count] = y, x
                    count += 1
    return count
