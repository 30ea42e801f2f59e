"""Measuring how much an image looks like a screenshot, in which nothing changes by accident."""

from typing import NamedTuple

import numpy as np

from ...cells.sampling import Pyramid, spread_over
from ...runtime.arrays import Floats, Singles, plain
from ...runtime.compiling import kernel, step
from . import settings
from .search import Search
from .settings import BLOCK, CALM_SHARE, CALM_STEP, MAX_EDGE_BLOCKS, STRONG_STEP

_MIN_STROKES = 3


class ScreenCues(NamedTuple):
    """Fractions of the small blocks that have an edge in them."""

    pure: float
    """Those in which many neighbouring pixels are equal, which noise and JPEG do not allow."""
    strokes: float
    """Those in which many are nearly equal, beside a thin stroke such as text has."""
    ruled: float
    """The same beside a sharp edge that runs exactly along a row or a column."""


def picture_cues(search: Search) -> ScreenCues:
    return search.scene.kept("screen cues", lambda: _measure(search.scene.pyramid))


def example_cues(search: Search) -> ScreenCues:
    cache = search.appearance.cache
    if (cues := cache.get(ScreenCues)) is None:
        cues = cache[ScreenCues] = _measure(search.appearance.renderings[-1])
    return cues


def _measure(pyramid: Pyramid) -> ScreenCues:
    picture, (black, white) = pyramid.picture, pyramid.tones
    block, green = BLOCK, picture.pixels[..., min(1, picture.channels - 1)]
    if min(green.shape) < block:
        green = np.pad(green, [(0, max(block - side, 0)) for side in green.shape], "symmetric")
    count = min(16 + 4 * green.size // block**2, settings.MAX_BLOCKS)
    y, x = (spread_over(count) * (np.array(green.shape) - block + 1)).astype(int).T
    blocks = np.lib.stride_tricks.sliding_window_view(green, (block, block))[y, x]
    least_range, counts = settings.MIN_BLOCK_RANGE * picture.white * (white - black), np.zeros(4)
    _count_blocks(plain(blocks, np.float32), least_range, counts)
    return ScreenCues(*(counts[1:] / (counts[0] + 2)).tolist())


@kernel
def _count_blocks(blocks: Singles, least_range: float, counts: Floats) -> None:
    """Count those that have an edge, and of those, the ones that show each cue."""
    for index in range(len(blocks)):
        block = blocks[index]
        low = high = block[0, 0]
        for value in block.reshape(-1):
            low, high = min(low, value), max(high, value)
        if high - low <= least_range:
            continue
        contrast, rows, columns = high - low, block[:, ::1], block.T[:, ::1]  # Of one type.
        is_clean = _calm_share(block, CALM_STEP * contrast) > CALM_SHARE
        strokes = _count_strokes(rows, contrast) + _count_strokes(columns, contrast)
        counts[0] += 1
        counts[1] += _calm_share(block, 0.0) > CALM_SHARE
        counts[2] += is_clean and strokes > _MIN_STROKES
        counts[3] += is_clean and (_is_ruled(rows, contrast) or _is_ruled(columns, contrast))
        if counts[0] == MAX_EDGE_BLOCKS:
            return


@step
def _calm_share(block: Singles, largest_step: float) -> float:
    count = 0
    for y in range(BLOCK - 1):
        for x in range(BLOCK - 1):
            here = block[y, x]
            count += max(abs(block[y, x + 1] - here), abs(block[y + 1, x] - here)) <= largest_step
    return count / (BLOCK - 1) ** 2


@step
def _count_strokes(block: Singles, contrast: float) -> int:
    """Strong steps along the rows that one of the next two steps mostly undoes."""
    count = 0
    for y in range(BLOCK):
        for x in range(BLOCK - 3):
            a, b, c, d = block[y, x], block[y, x + 1], block[y, x + 2], block[y, x + 3]
            is_undone = min((c - b) * (b - a), (d - c) * (b - a)) < -0.6 * (b - a) ** 2
            count += is_undone and abs(b - a) > STRONG_STEP * contrast
    return count


@step
def _is_ruled(block: Singles, contrast: float) -> bool:
    """Whether one sharp step is the same in every row."""
    for x in range(BLOCK - 1):
        low = high = block[0, x + 1] - block[0, x]
        if abs(low) > 2 * STRONG_STEP * contrast:
            for y in range(1, BLOCK):
                change = block[y, x + 1] - block[y, x]
                low, high = min(low, change), max(high, change)
            if high - low < 2 * CALM_STEP * contrast:
                return True
    return False
