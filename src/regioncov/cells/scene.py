"""A picture prepared once, for any number of examples."""

import functools
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..media.pictures import Picture, PictureLike
from ..runtime.arrays import Floats, Singles, aligned
from ..runtime.blocks import LANES
from ..runtime.compiling import kernel
from ..runtime.products import weighted_gram
from .descriptor import CELL, IS_SPREAD, SIZE, STRIDE, cell_maps, project
from .sampling import Pyramid

Kept = TypeVar("Kept")

BLUR = 0.55
"""The deviation of a sample's footprint, in samples."""
FINEST_BLUR = 0.5
"""The same in pixels, which no sample can be sharper than."""

COARSE_ENTRIES = 16

_SAMPLE_PATCHES, _SAMPLE_SHAPE = 96, (6, 5)
_LEAST_DEVIATION = 0.1
_RIDGE = 0.35
_EMPHASIS = np.where(IS_SPREAD, 1.7, 1.0)  # How much texture there is outlasts its direction.
_KEPT_BYTES = 2**28


@dataclass(frozen=True)
class Statistics:
    """What cells are like in a picture at one size, so that what is rare there can count most."""

    sample: Singles
    """(SIZE + 1, n) raw cells from all over the picture."""
    whitening: Singles
    """(SIZE, SIZE + 1): to principal components, strongest first, partly equalised."""

    @functools.cached_property
    def whitened(self) -> Singles:
        return project(self.sample, self.whitening)


class Scene(Picture):
    """A picture that keeps the work done on it, to be searched for many examples.

    It goes wherever a picture does. It holds a copy of an array that it is given.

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
        self._shared, self._room = _shared, _KEPT_BYTES if _shared else _KEPT_BYTES // 16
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

    def statistics(self, spacing: float, grey: bool, per_octave: int) -> Statistics:
        """For samples about `spacing` pixels apart."""
        spacing = 2 ** (round(per_octave * math.log2(spacing)) / per_octave)
        return self.kept((spacing, grey), functools.partial(self._measure, spacing, grey))

    def _measure(self, spacing: float, grey: bool) -> Statistics:
        places = spread_over(_SAMPLE_PATCHES)
        size = np.array([self.width, self.height])
        margin = np.minimum(CELL * spacing, size / 2)
        poses = upright_poses(margin + places * (size - 2 * margin), spacing)
        colours = self.pyramid.colours(grey=grey)
        maps = cell_maps(self.pyramid, poses, blur_at(spacing), _SAMPLE_SHAPE, colours)
        sample = np.ascontiguousarray(maps.transpose(1, 0, 2, 3)).reshape(SIZE + 1, -1)
        return Statistics(sample, whitening_of(sample))

    def level_shape(self, spacing: float) -> tuple[int, int]:
        """A level's cell (row, column) is centred STRIDE * spacing times that from the corner."""
        pitch = STRIDE * spacing
        return int(self.height / pitch) + 1, int(self.width / pitch) + 1

    def coarse_whitening(self, spacing: float, grey: bool) -> Singles:
        return self.statistics(spacing, grey, per_octave=1).whitening[:COARSE_ENTRIES]

    def coarse_cells(self, spacing: float, grey: bool, rows: range, columns: range) -> Singles:
        """(COARSE_ENTRIES + 1, rows, columns) whitened cells of a level; zero outside it."""
        height, width = self.level_shape(spacing)
        top, left = max(rows.start, 0), max(columns.start, 0)
        bottom, right = min(rows.stop, height), min(columns.stop, width)

        def compute(top: int, left: int, bottom: int, right: int) -> Singles:
            center = np.array([[left + right - 1, top + bottom - 1]]) * (STRIDE * spacing / 2)
            poses, shape = upright_poses(center, spacing), (bottom - top, right - left)
            colours, whitening = (
                self.pyramid.colours(grey=grey),
                self.coarse_whitening(spacing, grey),
            )
            cells: Singles = cell_maps(
                self.pyramid, poses, blur_at(spacing), shape, colours, whitening
            )[0]
            return cells

        key, size = (
            ("cells", spacing, grey, top, left, bottom, right),
            4 * (COARSE_ENTRIES + 1) * (bottom - top) * (right - left),
        )
        inside = self._kept.get(key)
        if inside is None:
            inside = compute(top, left, bottom, right)
            if size <= self._room:
                self._kept[key], self._room = inside, self._room - size
        # Spare rows let lanes run past the last one.
        spare = 1 + LANES // len(columns)
        cells = aligned(
            COARSE_ENTRIES + 1, len(rows) + spare, len(columns), dtype=np.float32, zero=True
        )
        cells[
            :, top - rows.start : bottom - rows.start, left - columns.start : right - columns.start
        ] = inside
        return cells


def whitening_of(sample: Singles) -> Singles:
    """`Statistics.whitening` for (SIZE + 1, n) raw cells, where n is a multiple of 32."""
    mean, covariance = sample[:SIZE].mean(axis=1), np.empty((SIZE, SIZE))
    shares = np.full(sample.shape[1], 1 / sample.shape[1], np.float32)
    _gram(np.ascontiguousarray(sample[:SIZE] - mean[:, None]), shares, covariance)
    deviations = np.sqrt(np.diag(covariance)) + _LEAST_DEVIATION
    # The same as eigh here, which would set BLAS's threads spinning.
    vectors, values, _ = np.linalg.svd(covariance / np.outer(deviations, deviations))
    matrix = (vectors / np.sqrt(values + _RIDGE)).T / deviations * _EMPHASIS
    return np.column_stack([matrix, -matrix @ mean]).astype(np.float32, order="C")


def as_scene(picture: Picture) -> Scene:
    """A scene for one search, which keeps little."""
    return picture if isinstance(picture, Scene) else Scene(picture, _shared=False)


def spread_over(count: int) -> Floats:
    """Points that cover the unit square evenly without following any grid (the R2 sequence)."""
    points: Floats = (0.5 + np.arange(count)[:, None] * [0.7548776662, 0.5698402910]) % 1
    return points


def blur_at(spacing: Any) -> Any:
    return np.maximum(BLUR * spacing, FINEST_BLUR)


def upright_poses(centers: Floats, spacing: float) -> Floats:
    return np.column_stack([centers, np.full(len(centers), spacing), np.zeros(len(centers))])


@kernel
def _gram(planes: Singles, weights: Singles, gram: Floats) -> None:
    weighted_gram(planes, weights, gram)
