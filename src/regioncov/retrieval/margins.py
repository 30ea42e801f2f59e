"""Finding an image's content inside its borders, captions and screen furniture.

Each function takes 8-bit grey pixels and gives a box in them. Stored sketches depend on
`inside_frame` and `inside_margins`.
"""

import numpy as np

from ..runtime.arrays import Array

Box = tuple[int, int, int, int]

_SAME = 6  # Levels: a flat band's noise after compression.
_PLAIN = 14  # Levels: the same beside an edge, which rings.
_WIDEST_BAND = 0.4  # Of the side.
_BEYOND = 0.12  # Of the side: more than a line of text is high.
_LEAST_DROP = 0.25  # In the fraction of a line that has the band's colour.
_LEAST_GROUND = 0.1  # A line of text leaves this much of its band showing.
_LEAST_SIDE = 8
_LAYERS = 3  # Such as a border around a mount around a white background.


def inside_frame(grey: Array) -> Box:
    """Without the bands of one colour, with or without text, that end at a straight edge."""
    left, top, right, bottom = map(_band, _from_each_side(grey))
    return left, top, grey.shape[1] - right, grey.shape[0] - bottom


def inside_margins(grey: Array) -> Box:
    """Without any plain lines at the sides, as around an object on white."""
    x0, y0, x1, y1 = 0, 0, grey.shape[1], grey.shape[0]
    for _ in range(_LAYERS):
        left, top, right, bottom = widths = list(map(_margin, _from_each_side(grey[y0:y1, x0:x1])))
        if not any(widths) or min(x1 - x0 - left - right, y1 - y0 - top - bottom) < _LEAST_SIDE:
            break
        x0, y0, x1, y1 = x0 + left, y0 + top, x1 - right, y1 - bottom
    return x0, y0, x1, y1


def busiest_panel(grey: Array) -> Box:
    """The photograph in a screenshot: the longest run of rows with no one ground, then columns."""
    y0, y1 = _longest_busy_run(grey)
    x0, x1 = _longest_busy_run(grey[y0:y1].T)
    return x0, y0, x1, y1


def _from_each_side(grey: Array) -> tuple[Array, ...]:
    return grey.T, grey, grey.T[::-1], grey[::-1]


def _band(lines: Array) -> int:
    ground = np.int16(np.sort(lines[0])[lines.shape[1] // 2])
    if np.mean(np.abs(lines[0] - ground) <= _PLAIN) < 0.9 or len(lines) < _LEAST_SIDE:
        return 0
    shares = (np.abs(lines - ground) <= _SAME).mean(axis=1)
    shares[0] = 1
    reach, widest = 1 + int(_BEYOND * len(lines)), int(_WIDEST_BAND * len(lines))
    # The line at the edge itself may be a mixture, so it counts for neither side.
    beyond = np.lib.stride_tricks.sliding_window_view(shares[2:], reach)[:widest].max(axis=1)
    drops = np.where(np.minimum.accumulate(shares) >= _LEAST_GROUND, shares, 0)[:widest] - beyond
    last = int(drops.argmax())
    return last + 1 + int(shares[last + 1] > 0.5) if drops[last] >= _LEAST_DROP else 0


def _margin(lines: Array) -> int:
    low, high = int(lines[0].min()), int(lines[0].max())
    if high - low > 2 * _PLAIN:
        return 0
    ground = int(np.sort(lines[0])[lines.shape[1] // 2])
    plain = (lines.min(axis=1) >= ground - 2 * _PLAIN) & (lines.max(axis=1) <= ground + 2 * _PLAIN)
    return int(plain.argmin())


def _longest_busy_run(lines: Array) -> tuple[int, int]:
    """A line is idle if much of it has exactly the colour of its two ends."""
    ends = lines[:, [0, -1]].astype(np.int16)
    shares = (np.abs(lines - ends[:, :1]) <= 1).mean(axis=1)
    idle = (shares > 0.6) & (np.ptp(ends, axis=1) <= 1)
    stops = np.flatnonzero(np.concatenate([[True], idle, [True]]))
    longest = int(np.diff(stops).argmax())
    start, stop = int(stops[longest]), int(stops[longest + 1]) - 1
    return (start, stop) if stop - start >= _LEAST_SIDE else (0, len(lines))
