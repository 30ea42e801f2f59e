"""Suppressing matches that cover the same object."""

import numpy as np

from ..runtime.arrays import Floats, Ints

_MAX_SHARED = 0.3
_TICKS = (np.arange(8) + 0.5) / 8
_GRID = np.stack(np.meshgrid(_TICKS, _TICKS), axis=2).reshape(-1, 2)


def distinct(corners: Floats, limit: int | None = None) -> Ints:
    """Go down (n, 4, 2) rectangles, keeping those that no kept one overlaps much.

    Overlap is a share of the smaller rectangle, so that a part of an object does not count again,
    and it follows turned outlines, so that slanting neighbours both do.
    """
    origins, sides = corners[:, 0], corners[:, [1, 3]] - corners[:, :1]
    lengths2 = np.square(sides).sum(axis=2)
    areas, centers = np.sqrt(lengths2.prod(axis=1)), corners.mean(axis=1)
    radii = 0.5 * np.sqrt(lengths2.sum(axis=1))
    kept: list[int] = []
    remaining = np.arange(len(corners))
    while len(remaining):
        best, remaining = remaining[0], remaining[1:]
        kept.append(best)
        if len(kept) == limit:
            break
        apart = np.hypot(*(centers[remaining] - centers[best]).T)
        near = np.flatnonzero(apart < np.maximum(radii[remaining], radii[best]) * 1.2)
        others = remaining[near]
        small = np.where(areas[others] < areas[best], others, best)
        large = others + best - small
        # Points spread over the smaller, in coordinates that run from 0 to 1 across the larger.
        to_unit = (sides[large] / lengths2[large, :, None]).transpose(0, 2, 1)
        points = ((origins[small] - origins[large])[:, None] + _GRID @ sides[small]) @ to_unit
        inside = np.abs(points - 0.5) < 0.5
        shared = (inside[..., 0] & inside[..., 1]).mean(axis=1)
        remaining = np.delete(remaining, near[shared > _MAX_SHARED])
    return np.array(kept, np.int64)
