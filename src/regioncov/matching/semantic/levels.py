"""An image's tokens: an overview, and tiles where the object may be too small for that."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ...cells.scene import Scene
from ...media.drawing import displayable
from ...runtime.arrays import Progress, Singles
from . import settings
from .network import Network
from .statistics import Gaussian
from .tokens import Tokens, grid_size, whole


@dataclass(frozen=True, eq=False)
class Level:
    """The whole image at one pitch."""

    image: Image.Image
    is_grey: bool
    tokens: Tokens
    usual: Gaussian
    """Of all the tokens."""
    directions: Singles
    """The tokens, whitened by `usual`."""


def levels(
    network: Network, scene: Scene, example_side: float, progress: Progress | None = None
) -> Iterator[Level]:
    """Each is made when it is asked for, and the scene keeps it."""
    image = scene.kept("8-bit image", lambda: Image.fromarray(displayable(scene)))

    def level(tokens: Tokens) -> Level:
        usual = Gaussian.of(tokens.vectors)
        return Level(image, scene.is_grey, tokens, usual, usual.directions(tokens.grid))

    count = settings.OVERVIEW_TOKENS
    overview = scene.kept(network, lambda: level(Tokens.of(network, image, whole(image), count)))
    yield overview
    if zoom := _zoom(math.sqrt(scene.width * scene.height / count), example_side):
        yield scene.kept(
            (network, zoom), lambda: level(_tiled(network, image, overview.tokens, zoom, progress))
        )


def _zoom(pitch: float, example_side: float) -> float | None:
    """In half octaves, so that examples of about one size share their tiles."""
    wanted = example_side / settings.TOKENS_PER_SIDE
    zoom = pitch / min(max(wanted, settings.FINEST_PITCH), settings.COARSEST_PITCH)
    if zoom < settings.MIN_ZOOM:
        return None
    return float(2 ** (round(2 * math.log2(min(zoom, settings.MAX_ZOOM))) / 2))


def _tiled(
    network: Network, image: Image.Image, overview: Tokens, zoom: float, progress: Progress | None
) -> Tokens:
    columns, rows = grid_size(np.array(image.size, float), settings.OVERVIEW_TOKENS * zoom**2)
    grid, colours = (
        np.empty((rows, columns, values.shape[2]), np.float32)
        for values in (overview.grid, overview.colours)
    )
    tokens = replace(overview, grid=grid, colours=colours)
    tiles = list(itertools.product(_spans(rows), _spans(columns)))
    for done, ((y0, y1), (x0, x1)) in enumerate(tiles, 1):
        reach = settings.TILE_OVERLAP * np.array([-1, -1, 1, 1])
        left, top, right, bottom = np.clip(
            reach + np.array([x0, y0, x1, y1]), 0, [columns, rows] * 2
        )
        window = tokens.in_pixels(np.array([left, top, right, bottom], float))
        tile = Tokens.on_grid(network, image, window, right - left, bottom - top)
        inner = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
        grid[y0:y1, x0:x1], colours[y0:y1, x0:x1] = tile.grid[inner], tile.colours[inner]
        if progress:
            progress(done, len(tiles))
    return tokens


def _spans(length: int) -> list[tuple[int, int]]:
    count = math.ceil(length / settings.TILE_SIDE)
    return list(itertools.pairwise(length * k // count for k in range(count + 1)))
