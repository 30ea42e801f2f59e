"""The first stage: correlate a small cell map of the example everywhere, at every angle."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..runtime.arrays import Floats, Ints, Singles, aligned, round_up
from ..runtime.blocks import LANES
from ..runtime.compiling import inline, kernel
from ..runtime.elementary import maximum
from ..runtime.lanes import Lanes, View, full, lane_bits, lanes, sqrt, where
from ..runtime.products import ROWS
from ..spd.neighbors import smallest
from .appearance import Appearance, Tone
from .candidates import Candidates
from .descriptor import CELL, SIZE, STRIDE, project
from .sampling import WIDTH
from .scene import COARSE_ENTRIES, Scene, blur_at

COARSE_SIDE = 18

_LEAST_SIDE = 7
_LEAST_SPACING = 0.8
_FEW_CELLS = 20
_ARC = 2.4  # Samples that the example's far corner moves between an angle and the nearest tried.
_OVERHANG = 0.15
_TILE = 240
_LEAST_CORRELATION = 0.0


def coarse_spacing(appearance: Appearance, view: int, scale: float) -> float:
    """On a ladder of quarter octaves, so that different examples can share a scene's levels."""
    side = appearance.inner_side if view == 0 else appearance.side
    wanted = min(side / COARSE_SIDE, appearance.size.min() / _LEAST_SIDE)
    rung = round(4 * math.log2(max(wanted, appearance.size.max() / 120)))
    # A window of few pixels has no detail to repay enlarging the whole picture so much.
    return float(2 ** ((rung + 2 * (2 ** (rung / 4) * scale < _LEAST_SPACING)) / 4))


def every_angle(appearance: Appearance, spacing: float) -> Floats:
    radius = math.hypot(*appearance.size) / 2 / spacing
    count = 4 * min(max(round(math.pi * radius / _ARC / 4), 3), 12)
    return np.linspace(0, math.tau, count, endpoint=False)


class Templates:
    """The example's coarse cells at each angle, in groups of four that read the same places."""

    def __init__(
        self, appearance: Appearance, view: int, spacing: float, radians: Floats, tone: Tone
    ) -> None:
        self.view, self.spacing = view, spacing
        self.radius = max(
            math.ceil((math.hypot(*appearance.size) / spacing - CELL) / 2 / STRIDE), 1
        )
        side = 2 * self.radius + 1
        # Angles half a turn apart cover the same places, and neighbouring ones nearly so.
        radians = radians[np.argsort((radians + 1e-9) % math.pi // 1e-6, kind="stable")]
        maps, weights = appearance.cells(
            view, spacing, blur_at(spacing), radians, (side, side), tone
        )
        every = np.resize(np.arange(len(maps)), round_up(len(maps), ROWS))
        self.radians = radians[every]
        weights = weights[every] * _lattice(self.radius, int(np.count_nonzero(weights[0])))
        used = weights.reshape(-1, ROWS, side, side).any(axis=1)
        group, row, column = np.nonzero(used)
        self.starts = np.cumsum([0, *used.sum(axis=(1, 2))])
        self.places: Ints = np.column_stack([row, column])
        self._owner = ROWS * group[:, None] + np.arange(ROWS)
        at = (row[:, None], column[:, None])
        self._weights = weights[self._owner, *at]
        self._raw = maps[every[self._owner], :, *at].reshape(-1, SIZE + 1).T
        cosine, sine = np.abs(np.cos(self.radians)), np.abs(np.sin(self.radians))
        width, height = appearance.tight_size * (0.5 - _OVERHANG) / (STRIDE * spacing)
        self.extent = np.column_stack(
            [cosine * width + sine * height, sine * width + cosine * height]
        )

    def filters(self, whitening: Singles) -> Singles:
        """(places, entries + 1, 4): unit templates, and last each place's weight."""
        cells = project(self._raw, whitening).reshape(len(whitening) + 1, -1, ROWS) * self._weights
        lengths = np.sqrt(np.bincount(self._owner.ravel(), cells[-1].ravel()) + 1e-12)
        cells /= lengths[self._owner].astype(np.float32)
        cells[-1] = self._weights
        return np.ascontiguousarray(cells.transpose(1, 0, 2))


def _lattice(radius: int, cells: int) -> Singles:
    """Cells overlap, so half of them tell nearly as much as all."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
    if cells < _FEW_CELLS:
        return np.ones(x.shape, np.float32)
    return np.where((x + y) % 2 == 0, np.float32(1), np.float32(0))


@dataclass(frozen=True)
class Tile:
    """A part of the picture at one of the example's scales."""

    scale: float
    templates: Templates
    rows: range
    columns: range

    @property
    def spacing(self) -> float:
        return float(f"{self.scale * self.templates.spacing:.9g}")  # It is a key in the scene.

    def correlate(self, scene: Scene, grey: bool) -> tuple[Singles, Singles]:
        """The best upright and turned correlations, and their templates, with a rim of one."""
        templates, spacing = self.templates, self.spacing
        halo = round_up(templates.radius + 1, 4)  # Rounded, so that like examples share tiles.
        height, width = len(self.rows) + 2, round_up(len(self.columns) + 2, LANES)
        rows = range(self.rows.start - halo, self.rows.stop + halo)
        columns = range(self.columns.start - halo, self.columns.stop + halo)
        cells = scene.coarse_cells(spacing, grey, rows, columns)
        places = (templates.places + (halo - templates.radius - 1)) @ np.array([cells.shape[2], 1])
        corner = np.array([self.columns.start - 1, self.rows.start - 1])
        far = np.array([scene.width, scene.height]) / (STRIDE * spacing)
        bounds = np.hstack([templates.extent - 0.5 - corner, far - templates.extent + 0.5 - corner])
        scores, which = aligned(2, 2, height, width + LANES, dtype=np.float32, zero=True)
        filters = templates.filters(scene.coarse_whitening(spacing, grey))
        turned = (templates.radians != 0).astype(np.int64)
        ramp = np.arange(width, dtype=np.float32)
        _correlate(cells, filters, places, templates.starts, bounds, turned, ramp, scores, which)
        return scores, which

    def peaks(self, scene: Scene, grey: bool, count: int) -> Candidates:
        scores, which = self.correlate(scene, grey)
        found = np.empty((2 * (len(self.rows) + 1) * (len(self.columns) + 1), 4), np.float32)
        found = found[: _local_maxima(scores, which, len(self.columns), found)].astype(np.float64)
        template = found[:, 3].astype(np.int64)
        upright = self.templates.radians[template] == 0
        chosen = np.concatenate(
            [
                part[smallest(-found[part, 2], count)]
                for part in (np.flatnonzero(upright), np.flatnonzero(~upright))
            ]
        )
        (x, y, score, _), template, pitch = found[chosen].T, template[chosen], STRIDE * self.spacing
        return Candidates(
            (x + self.columns.start - 1) * pitch,
            (y + self.rows.start - 1) * pitch,
            np.full(len(x), self.scale),
            self.templates.radians[template],
            np.full(len(x), self.templates.view),
            score,
        )


def tiles(scene: Scene, scale: float, templates: Templates) -> Iterator[Tile]:
    spans = []
    for extent in scene.level_shape(scale * templates.spacing):
        count = -(-extent // _TILE)
        spans.append([range(extent * i // count, extent * (i + 1) // count) for i in range(count)])
    return (Tile(scale, templates, rows, columns) for rows in spans[0] for columns in spans[1])


@inline
def _group_correlations(
    cells: View, at: int, filters: Singles, places: Ints, first: int, end: int
) -> tuple[Lanes, ...]:
    d0 = d1 = d2 = d3 = full(cells, 0.0)
    e0 = e1 = e2 = e3 = full(cells, 1e-6)
    for place in range(first, end):
        weights, k = filters[place], at + places[place]
        for entry in range(COARSE_ENTRIES):
            values = cells[entry, k]
            d0, d1 = d0 + weights[entry, 0] * values, d1 + weights[entry, 1] * values
            d2, d3 = d2 + weights[entry, 2] * values, d3 + weights[entry, 3] * values
        values, shares = cells[COARSE_ENTRIES, k], weights[COARSE_ENTRIES]
        e0, e1 = e0 + shares[0] * values, e1 + shares[1] * values
        e2, e3 = e2 + shares[2] * values, e3 + shares[3] * values
    return d0 / sqrt(e0), d1 / sqrt(e1), d2 / sqrt(e2), d3 / sqrt(e3)


@kernel
def _correlate(
    cells: Singles,
    filters: Singles,
    places: Ints,
    starts: Ints,
    bounds: Floats,
    turned: Ints,
    ramp: Singles,
    scores: Singles,
    which: Singles,
) -> None:
    planes = lanes(cells.reshape(len(cells), -1), LANES)
    best, chosen = lanes(scores, LANES), lanes(which, LANES)
    for x in range(0, len(ramp), LANES):
        column = lanes(ramp, LANES)[x]
        for y in range(scores.shape[1]):
            for group in range(len(starts) - 1):
                values = _group_correlations(
                    planes,
                    y * cells.shape[2] + x,
                    filters,
                    places,
                    starts[group],
                    starts[group + 1],
                )
                for member in range(ROWS):
                    index = ROWS * group + member
                    if bounds[index, 1] <= y <= bounds[index, 3]:
                        kind, value = turned[index], values[member]
                        better = (
                            (column >= bounds[index, 0])
                            & (column <= bounds[index, 2])
                            & (value > best[kind, y, x])
                        )
                        best[kind, y, x] = where(better, value, best[kind, y, x])
                        chosen[kind, y, x] = where(better, index, chosen[kind, y, x])


@inline
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three evenly spaced values peaks."""
    return (
        0.5 * (after - before) / (2 * peak - before - after + 1e-6)
        if before > 0 and after > 0
        else 0.0
    )


@kernel
def _local_maxima(scores: Singles, which: Singles, width: int, found: Singles) -> int:
    """List x, y, score and template of each peak inside the rim."""
    count, view = 0, lanes(scores, WIDTH)
    for kind in range(2):
        for y in range(1, scores.shape[1] - 1):
            for first in range(1, width + 1, WIDTH):
                here = view[kind, y, first]
                earlier = maximum(view[kind, y, first - 1], _LEAST_CORRELATION)
                later = view[kind, y, first + 1]
                for x in range(first - 1, first + 2):
                    earlier, later = (
                        maximum(view[kind, y - 1, x], earlier),
                        maximum(view[kind, y + 1, x], later),
                    )
                flags = lane_bits((here > earlier) & (here >= later))
                while flags:
                    x = first + trailing_zeros(flags)
                    flags &= flags - 1
                    if x <= width:
                        peak = scores[kind, y, x]
                        found[count, 0] = x + _vertex(
                            scores[kind, y, x - 1], peak, scores[kind, y, x + 1]
                        )
                        found[count, 1] = y + _vertex(
                            scores[kind, y - 1, x], peak, scores[kind, y + 1, x]
                        )
                        found[count, 2], found[count, 3] = peak, which[kind, y, x]
                        count += 1
    return count
