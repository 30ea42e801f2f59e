"""An image prepared once, for any number of examples."""

import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..media.pictures import Picture, PictureLike
from ..runtime.arrays import Singles
from ..runtime.fixed_point import ZERO_PAIR
from . import settings
from .constants import STRIDE
from .correlation import CHANNELS
from .descriptor import QuantisedCells, quantised_cells
from .sampling import Pyramid, blur_at, upright_poses
from .whitening import CellStatistics

Kept = TypeVar("Kept")


class Scene(Picture):
    """An image that keeps the work done on it, to be searched for many examples.

    It goes wherever an image does. It holds a copy of an array that it is given.

    Examples
    --------
    >>> import regioncov as rc
    >>> picture = np.random.default_rng(0).random((90, 120, 3))
    >>> scene = Scene(picture)
    >>> [len(rc.find(picture[y : y + 30, :30], scene)) for y in (0, 40)]
    [1, 1]
    """

    def __init__(self, image: PictureLike, *, _shared: bool = True) -> None:
        super().__init__(image)
        if _shared and isinstance(image, np.ndarray):
            self.pixels = self.pixels.copy()
        self._shared, self._room = _shared, settings.CACHE_BYTES // (1 if _shared else 16)
        self._kept: dict[object, Any] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scene, (Picture(self),)

    def kept(self, key: object, make: Callable[[], Kept]) -> Kept:
        """Do a piece of work once."""
        with self._lock:
            if key not in self._kept:
                self._kept[key] = make()
            value: Kept = self._kept[key]
            return value

    @property
    def pyramid(self) -> Pyramid:
        return self.kept("pyramid", lambda: Pyramid(self.shown))

    @property
    def shown(self) -> Picture:
        return self.kept("shown", lambda: Picture(self).opaque())

    def part(self, box: tuple[int, int, int, int]) -> "Scene":
        """A region as a scene of its own. The last one asked for is kept."""
        with self._lock:
            if self._kept.get("region", (None,))[0] != box:
                self._kept["region"] = box, Scene(self.cropped(box), _shared=self._shared)
            scene: Scene = self._kept["region"][1]
            return scene

    def statistics(self, spacing: float, grey: bool, per_octave: int) -> CellStatistics:
        """For samples about `spacing` pixels apart."""
        spacing = 2 ** (round(per_octave * math.log2(spacing)) / per_octave)
        return self.kept((spacing, grey), lambda: CellStatistics.of(self.pyramid, spacing, grey))

    def level_shape(self, spacing: float) -> tuple[int, int]:
        """A level's cell (row, column) is centred STRIDE * spacing times that from the corner."""
        pitch = STRIDE * spacing
        return int(self.height / pitch) + 1, int(self.width / pitch) + 1

    def coarse_whitening(self, spacing: float, grey: bool) -> Singles:
        return self.statistics(spacing, grey, per_octave=1).whitening[:CHANNELS]

    def coarse_cells(
        self, spacing: float, grey: bool, rows: range, columns: range
    ) -> QuantisedCells:
        """Whitened cells of a level; zero outside it."""
        height, width = self.level_shape(spacing)
        top, left = max(rows.start, 0), max(columns.start, 0)
        bottom, right = min(rows.stop, height), min(columns.stop, width)
        key = ("cells", spacing, grey, top, left, bottom, right)
        inside = self._kept.get(key)
        if inside is None:
            center = np.array([[left + right - 1, top + bottom - 1]]) * (STRIDE * spacing / 2)
            inside = quantised_cells(
                self.pyramid,
                upright_poses(center, spacing),
                blur_at(spacing),
                (bottom - top, right - left),
                self.pyramid.colours(grey=grey),
                self.coarse_whitening(spacing, grey),
            ).unflattened()
            if (size := sum(part.nbytes for part in inside)) <= self._room:
                self._kept[key], self._room = inside, self._room - size
        cells = QuantisedCells.allocate(1, CHANNELS // 2, len(rows), len(columns))
        y, x = top - rows.start, left - columns.start
        for padded, part, zero in zip(cells.unflattened(), inside, (ZERO_PAIR, 0), strict=True):
            padded[...] = zero
            padded[..., y : y + bottom - top, x : x + right - left] = part
        return cells


def as_scene(picture: Picture) -> Scene:
    """A scene for one search, which keeps little."""
    return picture if isinstance(picture, Scene) else Scene(picture, _shared=False)
