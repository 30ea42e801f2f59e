"""Non-maximum suppression of rotated rectangles."""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Floats, Ints, plain
from ..runtime.compiling import inline, kernel


class Footprint(NamedTuple):
    """The part of its rectangle that an object takes up."""

    points: Floats
    """(n, 2) places spread over that part: x and y, from -0.5 to 0.5."""
    covers: Array
    """A boolean image of the rectangle that is true on that part."""


_TICKS = (np.arange(8) + 0.5) / 8 - 0.5
WHOLE = Footprint(np.dstack(np.meshgrid(_TICKS, _TICKS)).reshape(-1, 2), np.ones((1, 1), bool))


def suppress(
    corners: Floats,
    limit: int | None = None,
    *,
    overlap: float | None = None,
    footprint: Footprint = WHOLE,
    nearness: tuple[float, float, float] = (math.inf, math.inf, math.inf),
    exempt: Array | None = None,
) -> Ints:
    """Go down (n, 4, 2) rectangles, keeping each that repeats no kept one. Return their indices.

    Two repeat each other when all of the following that are given hold.

    Parameters
    ----------
    overlap
        More than this fraction of the smaller one's footprint lies on the other's. So a part of an
        object does not count again, while slanting neighbours both do.
    nearness
        They differ by less than these in place (as a fraction of each side), octaves and radians.
    exempt
        They do not have the same mark in this array, in which 0 is no mark.
    """
    # A slanted one counts as the nearest parallelogram.
    across = (corners[:, 1] - corners[:, 0] + (corners[:, 2] - corners[:, 3])) / 2
    down = (corners[:, 3] - corners[:, 0] + (corners[:, 2] - corners[:, 1])) / 2
    areas = (across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0])[:, None]
    frames = np.column_stack(
        [
            corners.mean(axis=1),
            across,
            down,
            down[:, ::-1] * [1, -1] / areas,
            across[:, ::-1] * [-1, 1] / areas,
            np.log2(np.abs(areas)) / 2,
            np.arctan2(across[:, 1], across[:, 0]),
            np.maximum(np.hypot(*(across + down).T), np.hypot(*(across - down).T)) / 2,
            np.zeros(len(corners)) if exempt is None else exempt,
        ]
    )
    kept = np.empty(min(limit or len(corners), len(corners)), np.int64)
    limits = plain([*nearness, -1 if overlap is None else overlap])
    return kept[: _suppress(plain(frames), limits, *footprint, kept)]


# The columns of `frames`. A point's offset times an inverse side is a fraction of that side.
_CENTER, _ACROSS, _DOWN, _INVERSE_ACROSS, _INVERSE_DOWN = 0, 2, 4, 6, 8
_OCTAVES, _RADIANS, _RADIUS, _EXEMPT = 10, 11, 12, 13


@inline
def _within(frame: Floats, x: float, y: float) -> tuple[float, float]:
    """A point in the rectangle's own coordinates, which run from -0.5 to 0.5."""
    x, y = x - frame[_CENTER], y - frame[_CENTER + 1]
    return (
        x * frame[_INVERSE_ACROSS] + y * frame[_INVERSE_ACROSS + 1],
        x * frame[_INVERSE_DOWN] + y * frame[_INVERSE_DOWN + 1],
    )


@inline
def _are_near(new: Floats, old: Floats, limits: Floats) -> bool:
    u, v = _within(new, old[_CENTER], old[_CENTER + 1])
    return bool(
        max(abs(u), abs(v)) < limits[0]
        and abs(new[_OCTAVES] - old[_OCTAVES]) < limits[1]
        and abs((new[_RADIANS] - old[_RADIANS] + math.pi) % math.tau - math.pi) < limits[2]
    )


@inline
def _shared(small: Floats, large: Floats, points: Floats, covers: Array) -> float:
    count = 0
    for k in range(len(points)):
        x = small[_CENTER] + points[k, 0] * small[_ACROSS] + points[k, 1] * small[_DOWN]
        y = small[_CENTER + 1] + points[k, 0] * small[_ACROSS + 1] + points[k, 1] * small[_DOWN + 1]
        u, v = _within(large, x, y)
        if max(abs(u), abs(v)) < 0.5 - 1e-12:
            count += covers[int((v + 0.5) * covers.shape[0]), int((u + 0.5) * covers.shape[1])]
    return count / len(points)


@kernel
def _suppress(frames: Floats, limits: Floats, points: Floats, covers: Array, kept: Ints) -> int:
    count = 0
    for index in range(len(frames)):
        if count == len(kept):
            break
        new, repeats = frames[index], False
        for other in kept[:count]:
            old = frames[other]
            apart2 = (new[0] - old[0]) ** 2 + (new[1] - old[1]) ** 2
            if apart2 > (new[_RADIUS] + old[_RADIUS]) ** 2 or 0 != new[_EXEMPT] == old[_EXEMPT]:
                continue
            if _are_near(new, old, limits):
                small, large = (new, old) if new[_OCTAVES] < old[_OCTAVES] else (old, new)
                repeats = limits[3] < 0 or _shared(small, large, points, covers) > limits[3]
                if repeats:
                    break
        if not repeats:
            kept[count] = index
            count += 1
    return count
