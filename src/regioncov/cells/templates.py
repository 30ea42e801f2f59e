"""Examples' coarse cell maps at every angle, and their correlation with a tile of an image."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats, Singles, round_up
from ..runtime.products import ROWS
from ..runtime.tiling import even_size, tiles
from . import settings
from .appearance import Appearance, Tone
from .constants import CELL, SIZE, STRIDE
from .descriptor import project
from .filter_bank import FilterBank, ScoreMaps, best_correlations, highest_peaks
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
        self.radians = radians[np.argsort((radians - 1e-9) % math.pi // 1e-6, kind="stable")]
        self.maps, weights = appearance.cells(
            rendering, spacing, blur_at(spacing), self.radians, (side, side), tone
        )
        is_dense = np.count_nonzero(weights[0]) >= settings.MIN_CELLS_TO_HALVE
        self.weights = weights * _checkerboard(side) if is_dense else weights
        cosine, sine = np.abs(np.cos(self.radians)), np.abs(np.sin(self.radians))
        width, height = appearance.tight_size * (0.5 - settings.MAX_OVERHANG) / (STRIDE * spacing)
        self.extent = np.column_stack(
            [cosine * width + sine * height, sine * width + cosine * height]
        )
        """How near, in cells, its centre may come to the image's edges at each angle."""


@functools.cache
def _checkerboard(side: int) -> Singles:
    return np.asarray(np.indices((side, side)).sum(axis=0) % 2 == 0, np.float32)


class Filters:
    """Every angle of some templates, in groups of four that read the same places.

    The upright ones come first, and then each template's rotated ones. Each template has a map of
    scores for its upright filter, and one for its others.
    """

    def __init__(self, templates: Sequence[Template]) -> None:
        self.templates, self.radius = templates, max(template.radius for template in templates)
        owners = np.repeat(np.arange(len(templates)), [len(t.radians) for t in templates])
        radians = np.concatenate([template.radians for template in templates])
        runs = [np.flatnonzero(radians == 0)]
        runs += [np.flatnonzero((radians != 0) & (owners == k)) for k in range(len(templates))]
        runs = [run.take(np.arange(round_up(len(run), ROWS)), mode="clip") for run in runs]
        ends = list(itertools.accumulate(len(run) // ROWS for run in runs))
        self.rotated_groups = [
            slice(*pair) for pair in itertools.pairwise(ends) if pair[0] < pair[1]
        ]
        every = np.concatenate(runs)
        self.owners, self.radians = owners[every], radians[every]
        self.extent = np.concatenate([template.extent for template in templates])[every]
        self._kinds = np.unique(2 * self.owners + (self.radians != 0), return_inverse=True)[1]

        weights = self._stacked([template.weights for template in templates])[every]
        used = weights.reshape(-1, ROWS, *weights.shape[1:]).max(axis=1) > 0
        used[:, self.radius, self.radius : self.radius + 2] = True  # Each half needs a place.
        group, rows, columns = np.nonzero(used)
        # Of a group's places, every other one is screened, and those come first.
        half = 2 * group + np.arange(len(group)) % 2
        order = half.argsort(kind="stable")
        self.rows, self.columns = rows[order], columns[order]
        firsts = np.searchsorted(half[order], np.arange(2 * len(used) + 1))
        self._spans = np.column_stack([firsts[:-1:2], firsts[1::2], firsts[2::2]])
        members = ROWS * group[:, None] + np.arange(ROWS)
        at = self.rows[:, None], self.columns[:, None]
        self._shares = weights[members, *at]
        maps = self._stacked([template.maps for template in templates])
        self._raw = maps[every[members], :, *at].reshape(-1, SIZE + 1).T

    def _stacked(self, parts: list[Singles]) -> Singles:
        """Each template's maps, with zeros around the smaller ones."""
        side, first = 2 * self.radius + 1, 0
        whole = np.zeros((sum(map(len, parts)), *parts[0].shape[1:-2], side, side), np.float32)
        for part in parts:
            inside = slice(margin := (side - part.shape[-1]) // 2, side - margin)
            whole[first : first + len(part), ..., inside, inside] = part
            first += len(part)
        return whole

    def bank(self, whitening: Singles) -> FilterBank:
        cells = project(self._raw, whitening).reshape(len(whitening) + 1, -1, ROWS)
        return FilterBank.of(cells, self._shares, self._spans, self._kinds)


@dataclass(frozen=True)
class Tile:
    """A part of one level of the image, whose cells are made once for all of `filters`."""

    spacing: float
    grey: bool
    filters: list[Filters]
    banks: list[FilterBank]
    rows: range
    columns: range

    @classmethod
    def covering(
        cls, scene: Scene, spacing: float, grey: bool, filters: list[Filters]
    ) -> list["Tile"]:
        shape, whitening = scene.level_shape(spacing), scene.coarse_whitening(spacing, grey)
        banks = [part.bank(whitening) for part in filters]
        height, width = (even_size(extent, settings.TILE_SIDE) for extent in shape)
        return [cls(spacing, grey, filters, banks, *t) for t in tiles(shape, (height, width))]

    def correlate(self, scene: Scene, *, screened: bool) -> Iterator[ScoreMaps]:
        """The maps of each set of filters, with a rim of one."""
        # Rounded, so that searches for like examples share the scene's tiles.
        halo = round_up(max(filters.radius for filters in self.filters) + 1, 4)
        rows = range(self.rows.start - halo, self.rows.stop + halo)
        columns = range(self.columns.start - halo, self.columns.stop + halo)
        cells = scene.coarse_cells(self.spacing, self.grey, rows, columns)
        corner = np.array([self.columns.start - 1, self.rows.start - 1])
        far = np.array([scene.width, scene.height]) / (STRIDE * self.spacing)
        shape = len(self.rows) + 2, len(self.columns) + 2
        for filters, bank in zip(self.filters, self.banks, strict=True):
            margin = halo - filters.radius - 1
            offsets = (filters.rows + margin) * len(columns) + (filters.columns + margin)
            bounds = np.hstack([filters.extent - 0.5 - corner, far - filters.extent + 0.5 - corner])
            groups = filters.rotated_groups if screened else []
            yield best_correlations(cells, bank, offsets, bounds, shape, groups)

    def peaks(self, scene: Scene, *, screened: bool) -> Floats:
        """(5, n): x, y, radians, correlation, and the template, counted through all the filters."""
        parts, earlier = [], 0
        for filters, maps in zip(
            self.filters, self.correlate(scene, screened=screened), strict=True
        ):
            x, y, score, which = highest_peaks(maps, len(self.columns)).T
            which, pitch = which.astype(np.int64), STRIDE * self.spacing
            x, y = (x + (self.columns.start - 1)) * pitch, (y + (self.rows.start - 1)) * pitch
            parts.append([x, y, filters.radians[which], score, earlier + filters.owners[which]])
            earlier += len(filters.templates)
        return np.concatenate(parts, axis=1)
