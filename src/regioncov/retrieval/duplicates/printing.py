"""Telling a page or a screen from a photograph: its detail is strokes on a blank ground."""

import numpy as np
from PIL import Image

from ...runtime.arrays import Array
from ...runtime.compiling import inline, kernel

_BLANK = 4  # Levels: the grain of scanned paper.
_SHARP = 30  # Levels between neighbouring pixels.
_TALLEST = 0.08  # Of the longer side: a line of print.
_CLEAN_STEP = 3  # Pixels from one blank to the next at the edge of a panel.
_RIM = 0.02  # Of the side. A line there is a frame.
_LONGEST = 1400  # Pixels. In a larger scan, edges are too soft.
_SIDEWAYS = 0.5  # The weight of upright strokes, which are more often masts or trees than print.
_LINES = 64  # That are examined each way.


def print_share(image: Image.Image) -> float:
    """From 0 to 1. Print may run either way, since a copy may be turned."""
    grey = np.array(image.reduce(1 + max(image.size) // _LONGEST))
    tallest = max(int(_TALLEST * max(grey.shape)), 6)
    return max(_scan(grey, tallest), _SIDEWAYS * _scan(grey.T, tallest))


@inline
def _is_blank(grey: Array, y: int, x: int) -> bool:
    """Whether the 2 x 3 pixels above and around this one are of one level."""
    low = high = np.int64(grey[y, x])
    for row in range(y - 1, y + 1):
        for column in range(x - 1, x + 2):
            low, high = (
                min(low, np.int64(grey[row, column])),
                max(high, np.int64(grey[row, column])),
            )
    return bool(high - low <= _BLANK)


@kernel
def _scan(grey: Array, tallest: int) -> float:
    """The fraction of the change down some columns that is in strokes and clean steps.

    It counts for a third where nothing is blank, as with twigs against a patch of sky.
    """
    enclosed, total, blank, seen, rim = 0, 1, 0, 1, 1 + int(_RIM * len(grey))
    for x in range(1, grey.shape[1] - 1, 1 + grey.shape[1] // _LINES):
        ground, last_blank, change, sharpest = -255, 0, 0, 0
        for y in range(rim, len(grey) - rim):
            level, seen = int(np.int64(grey[y, x])), seen + 1
            step = abs(level - int(np.int64(grey[y - 1, x])))
            if step > _BLANK or not _is_blank(grey, y, x):
                change, total, sharpest = change + step, total + step, max(sharpest, step)
                continue
            gap, length, blank = abs(level - ground), y - last_blank, blank + 1
            stroke = sharpest >= _SHARP and gap <= _BLANK and length <= tallest
            if stroke or (gap > 2 * _BLANK and length <= _CLEAN_STEP):
                enclosed += change
            ground, last_blank, change, sharpest = level, y, 0, 0
    return enclosed / total * (1 + 2 * (blank / seen) ** 2) / 3
