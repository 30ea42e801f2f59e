"""The example's coarse cell maps at every angle, and their correlation with a tile of a picture."""

import math
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats, Ints, Singles, round_up
from ..runtime.products import ROWS
from ..runtime.tiling import even_size, tiles
from ..spd.neighbors import smallest
from . import settings
from .appearance import Appearance, Tone
from .candidates import Candidates
from .correlation import FilterBank, best_correlations, local_maxima, parabola_peak
from .descriptor import CELL, SIZE, STRIDE, project
from .sampling import blur_at
from .scene import Scene


def coarse_spacing(appearance: Appearance, rendering: int, scale: float) -> float:
    """On a ladder of quarter octaves, so that different examples can share a scene's levels."""
    side, size = appearance.inner_side if rendering == 0 else appearance.side, appearance.size
    wanted = min(side / settings.COARSE_SIDE, size.min() / settings.COARSE_SHORTEST)
    rung = round(4 * math.log2(max(wanted, size.max() / settings.COARSE_LONGEST)))
    too_fine = 2 ** (rung / 4) * scale < settings.MIN_SPACING
    return float(2 ** ((rung + 2 * too_fine) / 4))


def every_angle(appearance: Appearance, spacing: float) -> Floats:
    """From 12 to 48 of them, the quarter turns included."""
    radius = math.hypot(*appearance.size) / 2 / spacing
    count = 4 * min(max(round(math.pi * radius / settings.ANGLE_STEP / 4), 3), 12)
    return np.linspace(0, math.tau, count, endpoint=False)


class Templates:
    """The example's coarse cells at each angle, in groups of four that read the same places."""

    def __init__(
        self, appearance: Appearance, rendering: int, spacing: float, radians: Floats, tone: Tone
    ) -> None:
        self.rendering, self.spacing = rendering, spacing
        diagonal = math.hypot(*appearance.size) / spacing
        self.radius = max(math.ceil((diagonal - CELL) / 2 / STRIDE), 1)
        side = 2 * self.radius + 1
        # Angles half a turn apart cover the same places, and neighbouring ones nearly so.
        radians = radians[np.argsort((radians + 1e-9) % math.pi // 1e-6, kind="stable")]
        maps, weights = appearance.cells(
            rendering, spacing, blur_at(spacing), radians, (side, side), tone
        )
        every = np.resize(np.arange(len(maps)), round_up(len(maps), ROWS))
        self.radians = radians[every]
        weights = weights[every] * _lattice(self.radius, int(np.count_nonzero(weights[0])))
        used = weights.reshape(-1, ROWS, side, side).any(axis=1)
        group, row, column = np.nonzero(used)
        self._starts = np.cumsum([0, *used.sum(axis=(1, 2))])
        self._places: Ints = np.column_stack([row, column])
        self._owner = ROWS * group[:, None] + np.arange(ROWS)
        at = (row[:, None], column[:, None])
        self._weights = weights[self._owner, *at]
        self._raw = maps[every[self._owner], :, *at].reshape(-1, SIZE + 1).T
        cosine, sine = np.abs(np.cos(self.radians)), np.abs(np.sin(self.radians))
        width, height = appearance.tight_size * (0.5 - settings.MAX_OVERHANG) / (STRIDE * spacing)
        self.extent = np.column_stack(
            [cosine * width + sine * height, sine * width + cosine * height]
        )
        """How near, in cells, each template's centre may come to the picture's edges."""

    def bank(self, whitening: Singles, margin: int = 0) -> FilterBank:
        """The templates at unit length, `margin` cells in from the corner."""
        cells = project(self._raw, whitening).reshape(len(whitening) + 1, -1, ROWS) * self._weights
        lengths = np.sqrt(np.bincount(self._owner.ravel(), cells[-1].ravel()) + 1e-12)
        cells /= lengths[self._owner].astype(np.float32)
        cells[-1] = self._weights
        taps = np.ascontiguousarray(cells.transpose(1, 0, 2))
        return FilterBank(taps, self._places + margin, self._starts)


def _lattice(radius: int, cells: int) -> Singles:
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    used = ((x + y) % 2 == 0) | (cells < settings.MIN_CELLS_TO_HALVE)
    return np.asarray(used, np.float32)


@dataclass(frozen=True)
class Tile:
    """A part of the picture at one of the example's scales."""

    scale: float
    templates: Templates
    rows: range
    columns: range

    @classmethod
    def covering(cls, scene: Scene, scale: float, templates: Templates) -> list["Tile"]:
        shape = scene.level_shape(scale * templates.spacing)
        height, width = (even_size(extent, settings.TILE_SIDE) for extent in shape)
        return [cls(scale, templates, *tile) for tile in tiles(shape, (height, width))]

    @property
    def spacing(self) -> float:
        return float(f"{self.scale * self.templates.spacing:.9g}")  # It is a key in the scene.

    def correlate(self, scene: Scene, grey: bool) -> tuple[Singles, Singles]:
        """The best upright and rotated correlations, and their templates, with a rim of one."""
        templates, spacing = self.templates, self.spacing
        halo = round_up(templates.radius + 1, 4)  # Rounded, so that like examples share tiles.
        rows = range(self.rows.start - halo, self.rows.stop + halo)
        columns = range(self.columns.start - halo, self.columns.stop + halo)
        cells = scene.coarse_cells(spacing, grey, rows, columns)
        bank = templates.bank(scene.coarse_whitening(spacing, grey), halo - templates.radius - 1)
        corner = np.array([self.columns.start - 1, self.rows.start - 1])
        far = np.array([scene.width, scene.height]) / (STRIDE * spacing)
        bounds = np.hstack([templates.extent - 0.5 - corner, far - templates.extent + 0.5 - corner])
        rotated = (templates.radians != 0).astype(np.int64)
        shape = len(self.rows) + 2, len(self.columns) + 2
        return best_correlations(cells, bank, bounds, rotated, shape)

    def peaks(self, scene: Scene, grey: bool) -> Candidates:
        scores, which = self.correlate(scene, grey)
        kind, y, x = np.hstack([self._highest(scores, kind) for kind in range(2)])
        here, pitch = scores[kind, y, x].astype(np.float64), STRIDE * self.spacing

        def offset(before: Singles, after: Singles) -> Floats:
            return np.where(np.minimum(before, after) > 0, parabola_peak(before, here, after), 0)

        across = x + offset(scores[kind, y, x - 1], scores[kind, y, x + 1])
        down = y + offset(scores[kind, y - 1, x], scores[kind, y + 1, x])
        return Candidates(
            (across + self.columns.start - 1) * pitch,
            (down + self.rows.start - 1) * pitch,
            np.full(len(x), self.scale),
            self.templates.radians[which[kind, y, x].astype(np.int64)],
            np.full(len(x), self.templates.rendering),
            here,
        )

    def _highest(self, scores: Singles, kind: int) -> Ints:
        y, x = local_maxima(scores[kind], len(self.columns), 0.0)
        chosen = smallest(-scores[kind, y, x].astype(np.float64), settings.PEAKS_PER_TILE)
        return np.array([np.full(len(chosen), kind), y[chosen], x[chosen]])
