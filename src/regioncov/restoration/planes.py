"""Converting between an image and opponent-colour planes, and restoring those tile by tile."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from ..media.pictures import Picture
from ..runtime.arrays import Array, Progress, Singles

# Orthonormal, so that noise keeps its level. Most detail goes to the first.
_OPPONENTS = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(
    np.float32
)
_TILE = 1024


def to_planes(picture: Picture) -> Singles:
    """(channels, H, W) with a white of 1: grey, or lightness and two opponent colours."""
    values = np.ascontiguousarray(picture.floats(np.float32).transpose(2, 0, 1))
    return values if len(values) == 1 else np.einsum("pc,cyx->pyx", _OPPONENTS, values)


def from_planes(planes: Singles) -> Singles:
    return planes if len(planes) == 1 else np.einsum("pc,pyx->cyx", _OPPONENTS, planes)


def by_tiles(
    restore: Callable[[Singles], Singles],
    picture: Picture,
    out: Array,
    margin: int,
    progress: Progress | None = None,
) -> None:
    """Fill `out`, which may be some times larger. A tile's margin is restored and thrown away."""
    factor, spans = len(out) // picture.height, []
    for extent in (picture.height, picture.width):
        count = math.ceil(extent / max(_TILE // math.isqrt(factor * factor // 2 + 1), 4 * margin))
        spans.append(list(itertools.pairwise(extent * k // count for k in range(count + 1))))
    bounded = picture.white > 1 or (picture.pixels.min() >= 0 and picture.pixels.max() <= 1)
    for done, ((y0, y1), (x0, x1)) in enumerate(itertools.product(*spans), 1):
        top, left = max(y0 - margin, 0), max(x0 - margin, 0)
        planes = restore(to_planes(picture.cropped((left, top, x1 + margin, y1 + margin))))
        rows, columns = (
            slice(factor * (a - o), factor * (b - o)) for a, b, o in ((y0, y1, top), (x0, x1, left))
        )
        values = from_planes(planes[:, rows, columns])
        if bounded:
            values = np.clip(values, 0, 1)
        if picture.white > 1:
            values = values * np.float32(picture.white) + np.float32(0.5)
        out[factor * y0 : factor * y1, factor * x0 : factor * x1] = values.transpose(1, 2, 0)
        if progress:
            progress(done, len(spans[0]) * len(spans[1]))
