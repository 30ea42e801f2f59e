"""Finding pixel-for-pixel copies, which nothing can beat and which take no statistics to find."""

import numpy as np

from ...cells.candidates import Candidates
from ...runtime.arrays import Array, Ints
from . import settings
from .search import Search

_BAND_PIXELS = 2**20


def exact_candidates(search: Search, limit: int | None) -> Candidates:
    appearance = search.appearance
    if appearance.literal is None or not search.poses.allows_own_pose:
        return Candidates.empty()
    # Copies may overlap, and up to three of four may then be suppressed.
    corners = exact_copies(*appearance.literal, search.scene.shown.pixels, limit and 4 * limit - 3)
    if limit is None and len(corners) > settings.MAX_MATCHES:
        raise too_many_error(search)
    x, y = (corners + appearance.tight_size / 2).T
    count = len(corners)
    return Candidates(
        x, y, np.ones(count), np.zeros(count), np.zeros(count, np.int64), np.ones(count)
    )


def too_many_error(search: Search) -> ValueError:
    return ValueError(
        f"{search.scene.name} has more than {settings.MAX_MATCHES:,} copies of the example, "
        "which is the most that one search returns. Give a limit or a region."
    )


def exact_copies(example: Array, counted: Array | None, picture: Array, limit: int | None) -> Ints:
    """The (x, y) at which the counted pixels of `example` recur. Copies overlap by half at most."""
    height, width = example.shape[:2]
    found: list[tuple[int, int]] = []
    rows, columns = picture.shape[0] - height + 1, picture.shape[1] - width + 1
    if (
        example.dtype != picture.dtype
        or example.shape[2] != picture.shape[2]
        or min(rows, columns) < 1
    ):
        return np.empty((0, 2), np.int64)
    counted = np.ones((height, width, 1), bool) if counted is None else counted[..., None]
    # Start from a value that is likely to be rare; after that, each near miss names the next test.
    stride = 1 + max(height, width) // 64
    typical = np.median(picture[:: 1 + rows // 16, :: 1 + columns // 16], axis=(0, 1))
    oddness = (1 + np.abs(example[::stride, ::stride] - typical)) * counted[::stride, ::stride]
    row, column, channel = np.unravel_index(np.argmax(oddness), oddness.shape)
    row, column = stride * row, stride * column
    if not counted[row, column]:
        row, column, _ = np.argwhere(counted)[0]
    band = max(1, _BAND_PIXELS // columns)
    for top in range(0, rows, band):
        part = picture[row + top : row + min(top + band, rows), column : column + columns, channel]
        y, x = np.divmod(np.flatnonzero(part == example[row, column, channel]), columns)
        y += top
        for near_x, near_y in (place for place in found if place[1] > top - height):
            keep = (2 * abs(x - near_x) >= width) | (2 * abs(y - near_y) >= height)
            x, y = x[keep], y[keep]
        while len(x):
            differs = (picture[y[0] : y[0] + height, x[0] : x[0] + width] != example) & counted
            if differs.any():
                dy, dx, tested = np.unravel_index(np.argmax(differs), differs.shape)
                keep = picture[y + dy, x + dx, tested] == example[dy, dx, tested]
            else:
                found.append((int(x[0]), int(y[0])))
                if len(found) >= (limit or settings.MAX_MATCHES + 1):
                    return np.array(found)
                keep = (2 * abs(x - x[0]) >= width) | (2 * abs(y - y[0]) >= height)
            x, y = x[keep], y[keep]
    return np.array(found, np.int64).reshape(-1, 2)
