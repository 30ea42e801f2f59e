"""Correlating cell maps with one filter in float32, and finding the peaks of the result."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..runtime.arrays import Ints, Singles, aligned, round_up
from ..runtime.compiling import kernel
from ..runtime.elementary import maximum
from ..runtime.lanes import full, lane_bits, lanes
from ..runtime.products import ROWS, SINGLES
from .sampling import WIDTH

CHANNELS = 16
"""The entries of a whitened cell that are correlated. Stored detectors have this many."""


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


def local_maxima(scores: Singles, width: int, floor: float) -> tuple[Ints, Ints]:
    """The rows and columns of the peaks above `floor`, but for a rim of one all round.

    `scores` has `width` columns inside the rim, and at least 16 spare ones after it.
    """
    found = np.empty((2, (len(scores) // 2) * (width // 2 + 1)), np.int64)
    rows, columns = found[:, : find_local_maxima(scores, width, floor, found)]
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


@kernel
def find_local_maxima(scores: Singles, width: int, floor: float, found: Ints) -> int:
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
