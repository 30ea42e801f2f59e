"""Examples' coarse cell maps at every angle, and their correlation with a tile of an image."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats, Ints, Singles, round_up
from ..runtime.products import ROWS
from ..runtime.tiling import even_size, tiles
from ..spd.neighbors import smallest
from . import settings
from .appearance import Appearance, Tone
from .candidates import Candidates, Table
from .correlation import FilterBank, best_correlations, local_maxima, parabola_peak
from .descriptor import CELL, SIZE, STRIDE, project
from .sampling import blur_at
from .scene import Scene


def level_spacing(appearance: Appearance, rendering: int, scale: float) -> float:
    """On a ladder of half octaves, so that neighbouring scales and other examples share a level."""
    side, size = appearance.inner_side if rendering == 0 else appearance.side, appearance.size
    wanted = min(side / settings.COARSE_SIDE, size.min() / settings.COARSE_SHORTEST)
    rung = round(2 * math.log2(scale * max(wanted, size.max() / settings.COARSE_LONGEST)))
    is_costly = 2 ** (rung / 2) < settings.MIN_SPACING or scale < settings.MIN_DETAILED_SCALE
    return float(2 ** ((rung + is_costly) / 2))


def every_angle(appearance: Appearance, spacing: float) -> Floats:
    """From 12 to 48 of them, the quarter turns included."""
    radius = math.hypot(*appearance.size) / 2 / spacing
    count = 4 * min(max(round(math.pi * radius / settings.ANGLE_STEP / 4), 3), 12)
    return np.linspace(0, math.tau, count, endpoint=False)


class Template:
    """One rendering of an example, as coarse cells at each angle."""

    def __init__(
        self, appearance: Appearance, rendering: int, spacing: float, radians: Floats, tone: Tone
    ) -> None:
        self.rendering, self.spacing = rendering, spacing
        diagonal = math.hypot(*appearance.size) / spacing
        self.radius = max(math.ceil((diagonal - CELL) / 2 / STRIDE), 1)
        side = 2 * self.radius + 1
        # Angles half a turn apart cover the same places, and neighbouring ones nearly so.
        self.radians = radians[np.argsort((radians + 1e-9) % math.pi // 1e-6, kind="stable")]
        self.maps, weights = appearance.cells(
            rendering, spacing, blur_at(spacing), self.radians, (side, side), tone
        )
        self.weights = weights * _lattice(self.radius, int(np.count_nonzero(weights[0])))
        cosine, sine = np.abs(np.cos(self.radians)), np.abs(np.sin(self.radians))
        width, height = appearance.tight_size * (0.5 - settings.MAX_OVERHANG) / (STRIDE * spacing)
        self.extent = np.column_stack(
            [cosine * width + sine * height, sine * width + cosine * height]
        )
        """How near, in cells, its centre may come to the image's edges at each angle."""


def _lattice(radius: int, cells: int) -> Singles:
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    used = ((x + y) % 2 == 0) | (cells < settings.MIN_CELLS_TO_HALVE)
    return np.asarray(used, np.float32)


class Filters:
    """Every angle of some templates, in groups of four that read the same places."""

    def __init__(self, templates: Sequence[Template]) -> None:
        self.templates, self.radius = templates, max(template.radius for template in templates)
        owners = np.repeat(np.arange(len(templates)), [len(t.radians) for t in templates])
        every = np.resize(np.arange(len(owners)), round_up(len(owners), ROWS))
        self.owners = owners[every]
        self.radians = np.concatenate([template.radians for template in templates])[every]
        self.extent = np.concatenate([template.extent for template in templates])[every]
        self.kinds = np.unique(2 * self.owners + (self.radians != 0), return_inverse=True)[1]
        """Each template has a map of scores for its upright filter, and one for its others."""
        maps = np.concatenate([self._padded(t.maps, t.radius) for t in templates])
        weights = np.concatenate([self._padded(t.weights, t.radius) for t in templates])[every]
        used = weights.reshape(-1, ROWS, *weights.shape[1:]).any(axis=1)
        group, row, column = np.nonzero(used)
        self._starts = np.cumsum([0, *used.sum(axis=(1, 2))])
        self._places: Ints = np.column_stack([row, column])
        self._filter = ROWS * group[:, None] + np.arange(ROWS)
        at = (row[:, None], column[:, None])
        self._weights = weights[self._filter, *at]
        self._raw = maps[every[self._filter], :, *at].reshape(-1, SIZE + 1).T

    def _padded(self, maps: Singles, radius: int) -> Singles:
        if radius == self.radius:
            return maps
        return np.pad(maps, [(0, 0)] * (maps.ndim - 2) + [(self.radius - radius,) * 2] * 2)

    def bank(self, whitening: Singles, margin: int = 0) -> FilterBank:
        """The filters at unit length, `margin` cells in from the corner."""
        cells = project(self._raw, whitening).reshape(len(whitening) + 1, -1, ROWS) * self._weights
        lengths = np.sqrt(np.bincount(self._filter.ravel(), cells[-1].ravel()) + 1e-12)
        cells /= lengths[self._filter].astype(np.float32)
        cells[-1] = self._weights
        taps = np.ascontiguousarray(cells.transpose(1, 0, 2))
        return FilterBank(taps, self._places + margin, self._starts)


@dataclass(frozen=True)
class Peaks(Table):
    candidates: Candidates
    """Their `scale` is the spacing of their level, and their `score` the correlation."""
    template: Ints
    """Counted through all of a tile's filters."""


@dataclass(frozen=True)
class Tile:
    """A part of one level of the image, whose cells are made once for all of `filters`."""

    spacing: float
    grey: bool
    filters: list[Filters]
    rows: range
    columns: range

    @classmethod
    def covering(
        cls, scene: Scene, spacing: float, grey: bool, filters: list[Filters]
    ) -> list["Tile"]:
        shape = scene.level_shape(spacing)
        height, width = (even_size(extent, settings.TILE_SIDE) for extent in shape)
        return [cls(spacing, grey, filters, *tile) for tile in tiles(shape, (height, width))]

    def correlate(self, scene: Scene) -> Iterator[tuple[Singles, Singles]]:
        """For each set of filters, each kind's best correlation and whose, with a rim of one."""
        # Rounded, so that searches for like examples share the scene's tiles.
        halo = round_up(max(filters.radius for filters in self.filters) + 1, 4)
        rows = range(self.rows.start - halo, self.rows.stop + halo)
        columns = range(self.columns.start - halo, self.columns.stop + halo)
        cells = scene.coarse_cells(self.spacing, self.grey, rows, columns)
        whitening = scene.coarse_whitening(self.spacing, self.grey)
        corner = np.array([self.columns.start - 1, self.rows.start - 1])
        far = np.array([scene.width, scene.height]) / (STRIDE * self.spacing)
        shape = len(self.rows) + 2, len(self.columns) + 2
        for filters in self.filters:
            bank = filters.bank(whitening, halo - filters.radius - 1)
            bounds = np.hstack([filters.extent - 0.5 - corner, far - filters.extent + 0.5 - corner])
            yield best_correlations(cells, bank, bounds, filters.kinds, shape)

    def peaks(self, scene: Scene) -> Peaks:
        parts, earlier = [], 0
        for filters, maps in zip(self.filters, self.correlate(scene), strict=True):
            candidates, which = self._peaks_of(filters, *maps)
            parts.append(Peaks(candidates, earlier + filters.owners[which]))
            earlier += len(filters.templates)
        return Peaks.joined(parts)

    def _peaks_of(
        self, filters: Filters, scores: Singles, winners: Singles
    ) -> tuple[Candidates, Ints]:
        kind, y, x = np.hstack([self._highest(scores, kind) for kind in range(len(scores))])
        here, pitch = scores[kind, y, x].astype(np.float64), STRIDE * self.spacing

        def offset(before: Singles, after: Singles) -> Floats:
            return np.where(np.minimum(before, after) > 0, parabola_peak(before, here, after), 0)

        across = x + offset(scores[kind, y, x - 1], scores[kind, y, x + 1])
        down = y + offset(scores[kind, y - 1, x], scores[kind, y + 1, x])
        which = winners[kind, y, x].astype(np.int64)
        renderings = np.array([template.rendering for template in filters.templates])
        return Candidates(
            (across + self.columns.start - 1) * pitch,
            (down + self.rows.start - 1) * pitch,
            np.full(len(x), self.spacing),
            filters.radians[which],
            renderings[filters.owners[which]],
            here,
        ), which

    def _highest(self, scores: Singles, kind: int) -> Ints:
        y, x = local_maxima(scores[kind], len(self.columns), 0.0)
        chosen = smallest(-scores[kind, y, x].astype(np.float64), settings.PEAKS_PER_TILE)
        return np.array([np.full(len(chosen), kind), y[chosen], x[chosen]])
