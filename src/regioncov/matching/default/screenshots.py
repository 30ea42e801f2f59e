"""Measuring how much an image looks like a screenshot, in which nothing changes by accident."""

from typing import NamedTuple

import numpy as np

from ...cells.sampling import Pyramid, spread_over
from . import settings
from .search import Search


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
    block, green = settings.BLOCK, picture.pixels[..., min(1, picture.channels - 1)]
    if min(green.shape) < block:
        green = np.pad(green, [(0, max(block - side, 0)) for side in green.shape], "symmetric")
    count = min(16 + 4 * green.size // block**2, settings.MAX_BLOCKS)
    y, x = (spread_over(count) * (np.array(green.shape) - block + 1)).astype(int).T
    blocks = np.lib.stride_tricks.sliding_window_view(green, (block, block))[y, x]
    ranges = np.ptp(blocks.reshape(count, -1), axis=1).astype(np.float32)
    chosen = np.flatnonzero(ranges > settings.MIN_BLOCK_RANGE * picture.white * (white - black))[
        : settings.MAX_EDGE_BLOCKS
    ]
    blocks = blocks[chosen] / ranges[chosen, None, None]
    steps = np.diff(np.stack([blocks, blocks.swapaxes(1, 2)], axis=1))  # Across, and down.
    size, each_block = np.abs(steps), (1, 2, 3)
    calm = np.maximum(size[:, 0, :-1], size[:, 1, :-1].swapaxes(1, 2))
    pure, clean = (
        (calm <= most).mean(axis=(1, 2)) > settings.CALM_SHARE for most in (0, settings.CALM_STEP)
    )
    strong = size[..., :-2] > settings.STRONG_STEP
    later = np.minimum(steps[..., 1:-1] * steps[..., :-2], steps[..., 2:] * steps[..., :-2])
    undone = strong & (later < -0.6 * size[..., :-2] ** 2)
    straight = (np.ptp(steps, axis=2) < 2 * settings.CALM_STEP) & (
        size[:, :, 0] > 2 * settings.STRONG_STEP
    )
    strokes, ruled = undone.sum(axis=each_block) > 3, straight.any(axis=(1, 2))
    shares = np.sum([pure, clean & strokes, clean & ruled], axis=1) / (len(chosen) + 2)
    return ScreenCues(*shares.tolist())
