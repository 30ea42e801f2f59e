"""Normalised correlation of quantised cells with many filters, and the peaks of the best of them.

Rotated filters are most of the work, and peaks are rare. So they are first *screened*: correlated
on every other row, at half of their places. Only the best blocks are done in full.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Floats, Ints, Singles, aligned, plain, round_up
from ..runtime.compiling import inline, kernel, step
from ..runtime.elementary import maximum
from ..runtime.fixed_point import Weights, four_from, four_products
from ..runtime.lanes import Lanes, full, lanes, max_lane, sqrt, to_float, where
from ..runtime.pool import thread_scratch
from ..runtime.products import ROWS
from . import settings
from .cell_kernels import CELL_UNIT
from .correlation import CHANNELS, find_local_maxima, parabola_peak
from .descriptor import QuantisedCells

BLOCK = 32
"""Neighbouring shifts that are correlated at once."""

_PLACES_AT_ONCE, _LONGEST_TAP = 8, 29  # So that a sum over these places fits in 16 bits.
_RAMP = np.arange(BLOCK, dtype=np.float32)
_BINS = 256

_parabola_peak = inline(parabola_peak)


class FilterBank(NamedTuple):
    """Filters in groups of four, which share each load of the cells."""

    taps: Array
    """(places, 4, pairs) doubled weights, as `runtime.fixed_point` has them."""
    biases: Array
    """(places + 1, 4): running sums of the taps' biases."""
    shares: Singles
    """(places, 4): how much each place counts."""
    gains: Floats
    """(2, filters): from a sum to that of a filter of unit length; screened, and in full."""
    spans: Ints
    """(groups, 3): where a group's places start, where the screened ones end, and where all do."""
    kinds: Ints
    """For each filter, the map of scores that it competes for."""

    @classmethod
    def of(cls, cells: Singles, shares: Singles, spans: Ints, kinds: Ints) -> "FilterBank":
        """From (CHANNELS + 1, places, 4) whitened cells. No part of a group may be empty."""
        halves = np.add.reduceat(cells[-1] * shares, spans[:, :2].ravel()).reshape(-1, 2, ROWS)
        lengths = np.sqrt(halves.cumsum(axis=1) + 1e-12).swapaxes(0, 1)
        units = _LONGEST_TAP / (np.maximum.reduceat(cells[-1] ** 0.5 * shares, spans[:, 0]) + 1e-6)
        taps: Array = cells[:-1] * (shares * units.repeat(spans[:, 2] - spans[:, 0], axis=0))
        weights = Weights.rounded(taps.transpose(1, 2, 0))
        biases = np.zeros((len(shares) + 1, ROWS), np.int16)
        biases[1:] = weights.bias.sum(axis=2).cumsum(axis=0)
        gains = plain(1 / (CELL_UNIT * units * lengths)).reshape(2, -1)
        return cls(weights.doubled(), biases, shares, gains, spans, kinds)


class _Source(NamedTuple):
    pairs: Array
    lengths2: Singles
    stride: int
    plane_size: int
    offsets: Ints


class ScoreMaps(NamedTuple):
    """(kinds, rows, columns and some more). They last until the thread's next correlation."""

    scores: Singles
    """The best correlation of each kind of filter; 0 where none was tried."""
    winners: Singles
    """The index of that filter."""


def best_correlations(
    cells: QuantisedCells,
    bank: FilterBank,
    offsets: Ints,
    bounds: Floats,
    shape: tuple[int, int],
    screened: list[slice],
) -> ScoreMaps:
    """Correlate at the first `shape` shifts. `offsets` leads from a shift to each place's cell.

    A filter counts only at the shifts within its row of `bounds`: left, top, right, bottom.
    Each of `screened` is the groups of one kind, and they run on to the last group.
    """
    groups, blocks = len(bank.spans), round_up(shape[1], BLOCK) // BLOCK
    _, _, rows, stride = cells.shape
    source = _Source(cells.pairs, cells.lengths2, stride, rows * stride, offsets)
    wanted = np.ones((groups, shape[0] // 2 + 1, blocks), bool)
    if screened and shape[0] * blocks >= settings.MIN_SCREENED_BLOCKS:
        tops = np.zeros(wanted.shape, np.float32)
        _screen(source, bank, bounds, screened[0].start, shape[0], tops)
        for kind in screened:
            rank = int(settings.SCREENED_SHARE * tops[kind].size)
            among_best = np.partition(tops[kind], -1 - rank, axis=None)[-1 - rank]
            wanted[kind] = tops[kind] > min(among_best, settings.SCREEN_TIE * tops[kind].max())
    size = 2, int(bank.kinds.max()) + 1, shape[0], BLOCK * (blocks + 1)
    maps = ScoreMaps(*thread_scratch(_map_memory)[: math.prod(size)].reshape(size))
    maps.scores[:] = 0
    _correlate_best(source, bank, bounds, wanted, maps)
    return maps


def highest_peaks(maps: ScoreMaps, width: int) -> Floats:
    """Rows of x, y, score and filter: about `PEAKS_PER_TILE` of each kind, inside a rim of one."""
    most = (maps.scores.shape[1] // 2) * (width // 2 + 1)
    peaks, found = np.empty((len(maps.scores) * most, 4)), np.empty((2, most), np.int64)
    counts = np.empty(_BINS, np.int64)
    return peaks[: _collect(*maps, width, settings.PEAKS_PER_TILE, found, counts, peaks)].copy()


def _map_memory() -> Singles:
    side = settings.TILE_SIDE + 2
    kinds = 2 * settings.TEMPLATES_AT_ONCE
    return aligned(2 * kinds * side * (round_up(side, BLOCK) + BLOCK), dtype=np.float32)


@inline
def _dot_products(
    source: _Source, at: int, bank: FilterBank, start: int, end: int
) -> tuple[Lanes, ...]:
    """Those of a group's four filters, over some of its places."""
    data = lanes(source.pairs, BLOCK)
    d0 = d1 = d2 = d3 = full(lanes(source.lengths2, BLOCK), 0.0)
    for first in range(start, end, _PLACES_AT_ONCE):
        last = min(first + _PLACES_AT_ONCE, end)
        a, b = four_from(data, bank.biases[first]), bank.biases[last]
        sums = b[0] - a[0], b[1] - a[1], b[2] - a[2], b[3] - a[3]
        for place in range(first, last):
            k, taps = at + source.offsets[place], bank.taps[place]
            sums = four_products(data, k, source.plane_size, taps, CHANNELS // 2, sums)
        d0, d1 = d0 + to_float(sums[0], d0), d1 + to_float(sums[1], d0)
        d2, d3 = d2 + to_float(sums[2], d0), d3 + to_float(sums[3], d0)
    return d0, d1, d2, d3


@inline
def _lengths(
    source: _Source, at: int, bank: FilterBank, start: int, end: int, member: int
) -> tuple[Lanes, Lanes]:
    """Those of the cells under two of a group's filters."""
    lengths2 = lanes(source.lengths2, BLOCK)
    first = second = full(lengths2, 1e-6)
    for place in range(start, end):
        values, share = lengths2[at + source.offsets[place]], bank.shares[place]
        first, second = first + share[member] * values, second + share[member + 1] * values
    return sqrt(first), sqrt(second)


@inline
def _correlations(
    source: _Source, x: int, y: int, bank: FilterBank, group: int, in_full: int, bounds: Floats
) -> tuple[Lanes, ...]:
    """Those of a group's filters with a block, or 0 outside their bounds."""
    at, start, end = y * source.stride + x, bank.spans[group, 0], bank.spans[group, 1 + in_full]
    d0, d1, d2, d3 = _dot_products(source, at, bank, start, end)
    l0, l1 = _lengths(source, at, bank, start, end, 0)
    l2, l3 = _lengths(source, at, bank, start, end, 2)
    first, gains = ROWS * group, bank.gains[in_full]
    return (
        _within(bounds[first], x, y, gains[first] * d0 / l0),
        _within(bounds[first + 1], x, y, gains[first + 1] * d1 / l1),
        _within(bounds[first + 2], x, y, gains[first + 2] * d2 / l2),
        _within(bounds[first + 3], x, y, gains[first + 3] * d3 / l3),
    )


@inline
def _within(limits: Floats, x: int, y: int, values: Lanes) -> Lanes:
    if not limits[1] <= y <= limits[3]:
        return full(values, 0.0)
    if limits[0] <= x <= limits[2] - BLOCK:
        return values
    column = lanes(_RAMP, BLOCK)[0] + x
    return where((column >= limits[0]) & (column <= limits[2]), values, 0.0)


@kernel
def _screen(
    source: _Source, bank: FilterBank, bounds: Floats, first_group: int, rows: int, tops: Singles
) -> None:
    """The largest rough correlation of each group in each block of the even rows."""
    for y in range(0, rows, 2):
        for block in range(tops.shape[2]):
            for group in range(first_group, len(tops)):
                a, b, c, d = _correlations(source, BLOCK * block, y, bank, group, 0, bounds)
                tops[group, y // 2, block] = max_lane(maximum(maximum(a, b), maximum(c, d)))


@kernel
def _correlate_best(
    source: _Source, bank: FilterBank, bounds: Floats, wanted: Array, maps: ScoreMaps
) -> None:
    best, chosen = lanes(maps.scores, BLOCK), lanes(maps.winners, BLOCK)
    for y in range(maps.scores.shape[1]):
        for block in range(wanted.shape[2]):
            for group in range(len(wanted)):
                if not (wanted[group, y // 2, block] or wanted[group, (y + 1) // 2, block]):
                    continue
                x, index = BLOCK * block, ROWS * group
                for value in _correlations(source, x, y, bank, group, 1, bounds):
                    kind = bank.kinds[index]
                    chosen[kind, y, x] = where(value > best[kind, y, x], index, chosen[kind, y, x])
                    best[kind, y, x] = maximum(value, best[kind, y, x])
                    index += 1


@step
def _least_of_best(scores: Singles, found: Ints, most: int, counts: Ints) -> float:
    """A score that about `most` of the peaks reach."""
    counts[:] = 0
    for k in range(found.shape[1]):
        counts[min(int(_BINS * scores[found[0, k], found[1, k]]), _BINS - 1)] += 1
    for index in range(_BINS - 1, 0, -1):
        most -= counts[index]
        if most <= 0:
            return index / _BINS
    return 0.0


@inline
def _offset(before: float, here: float, after: float) -> float:
    return float(_parabola_peak(before, here, after)) if min(before, after) > 0 else 0.0


@kernel
def _collect(
    maps: Singles, winners: Singles, width: int, most: int, found: Ints, counts: Ints, peaks: Floats
) -> int:
    total = 0
    for kind in range(len(maps)):
        scores = maps[kind]
        count = find_local_maxima(scores, width, 0.0, found)
        least = _least_of_best(scores, found[:, :count], most, counts)
        for k in range(count):
            y, x = found[0, k], found[1, k]
            here = scores[y, x]
            if here >= least:
                peaks[total, 0] = x + _offset(scores[y, x - 1], here, scores[y, x + 1])
                peaks[total, 1] = y + _offset(scores[y - 1, x], here, scores[y + 1, x])
                peaks[total, 2], peaks[total, 3] = here, winners[kind, y, x]
                total += 1
    return total
