"""Running the first stage over a whole picture: which scales, which tiles, and what to keep."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..runtime.arrays import Floats, Ints, Singles
from ..runtime.pool import imap
from .appearance import Appearance
from .candidates import Candidates, Freedom
from .descriptor import STRIDE
from .scene import Scene
from .templates import Templates, Tile, coarse_spacing, every_angle, tiles

USUAL_SCALES = np.array([2 ** (k / 4) for k in range(-4, 5)])
FURTHER_SCALES = np.array([2 ** (k / 4) for k in [*range(-12, -4), *range(5, 9)]])

_LEAST_USUAL_SIDE, _LEAST_FURTHER_SIDE, _LEAST_SIDE = 7, 12, 2
_UPRIGHT, _TURNED, _MOST_ALIKE, _MOST = 48, 24, 400, 10_000
_HOPELESS = 0.36  # This far below the best coarse correlation.
_ALIKE = 0.88  # This share of it.
_PER_OCTAVE = 0.05
_PEAKS_PER_TILE = 1000
_KEPT_TEMPLATES = 24

TemplateStore = dict[object, Templates]
"""An example's templates for the kinds of search that it has met."""


class Scanner:
    """For one example in one scene."""

    def __init__(
        self, appearance: Appearance, store: TemplateStore, scene: Scene, freedom: Freedom
    ) -> None:
        self.appearance, self.scene, self.freedom, self._store = appearance, scene, freedom, store
        self.tone = appearance.tone_for(scene)

    def rounds(self) -> list[Floats]:
        """The scales to try, and then those to try if none of them convinces."""
        side, given = self.appearance.side, self.freedom.scales
        if given is not None:
            return [given[(side * given >= _LEAST_SIDE) & (given <= self._largest_scale() + 1e-9)]]
        usual = USUAL_SCALES[(side * USUAL_SCALES >= _LEAST_USUAL_SIDE) | (USUAL_SCALES >= 1)]
        further = FURTHER_SCALES[side * FURTHER_SCALES >= _LEAST_FURTHER_SIDE]
        # A free scale can shrink from the rung above to one that fits.
        return [scales[scales <= 1.1 * self._largest_scale()] for scales in (usual, further)]

    def _largest_scale(self) -> float:
        given = self.freedom.radians
        radians = np.linspace(0, math.pi / 2, 7) if given is None else given
        cosine, sine = np.abs(np.cos(radians)), np.abs(np.sin(radians))
        width, height = self.appearance.tight_size
        across, down = cosine * width + sine * height, sine * width + cosine * height
        return float(np.minimum(self.scene.width / across, self.scene.height / down).max())

    def tiles(self, scales: Floats) -> list[Tile]:
        return [
            tile
            for scale in scales.tolist()
            for view in self.appearance.view_indices()
            for tile in tiles(self.scene, scale, self._templates(view, scale))
        ]

    def _templates(self, view: int, scale: float) -> Templates:
        spacing, radians = coarse_spacing(self.appearance, view, scale), self.freedom.radians
        key = (view, spacing, None if radians is None else radians.tobytes(), self.tone)
        if (templates := self._store.get(key)) is None:
            if len(self._store) > _KEPT_TEMPLATES:
                self._store.clear()
            radians = every_angle(self.appearance, spacing) if radians is None else radians
            templates = self._store[key] = Templates(
                self.appearance, view, spacing, radians, self.tone
            )
        return templates

    def peaks(self, work: list[Tile]) -> Iterator[Candidates]:
        return imap(lambda tile: tile.peaks(self.scene, self.tone.grey, _PEAKS_PER_TILE), work)

    def batches(self, peaks: Iterator[Candidates], *, several: bool) -> Iterator[Candidates]:
        """The proposals worth judging, likeliest first. For a single match there is one batch."""
        kept: list[Candidates] = []
        for part in peaks:
            kept.append(
                replace(part, score=part.score - _PER_OCTAVE * self.freedom.oddness(part)[0])
            )
            if len(kept) > 100:
                kept = [Candidates.joined([kind.best(4 * _MOST) for kind in _kinds(kept)])]
        queues, counts = [], []
        kinds = _kinds(kept)
        for kind in kinds:
            best = max(other.score.max() for other in kinds if other.view[0] == kind.view[0])
            hopeful = kind if several else kind[kind.score >= best - _HOPELESS]
            queue = hopeful.unlike(
                self.appearance.size, _MOST if several else _MOST_ALIKE, 0.3, 0.5
            )
            alike = int(np.count_nonzero(queue.score[:_MOST_ALIKE] > max(_ALIKE * best, 0.6)))
            queues.append(queue)
            counts.append(max(_TURNED, alike // 4) if kind.radians[0] else max(_UPRIGHT, alike))
        taken, growth = 0, 1
        while any(len(queue) > taken * count for queue, count in zip(queues, counts, strict=True)):
            parts = zip(queues, counts, strict=True)
            yield Candidates.joined([queue[taken * n : (taken + growth) * n] for queue, n in parts])
            if not several:
                return
            taken, growth = taken + growth, min(taken + growth, 8)

    def first_batch(self) -> Candidates:
        batches = self.batches(self.peaks(self.tiles(self.rounds()[0])), several=False)
        return next(batches, Candidates.joined([]))

    def heatmap(self) -> Singles:
        """The best correlation of a window centred on each pixel, over the first round's scales."""
        heat = np.zeros((self.scene.height, self.scene.width), np.float32)
        work = self.tiles(self.rounds()[0])
        maps = imap(lambda tile: tile.correlate(self.scene, self.tone.grey)[0].max(axis=0), work)
        for tile, scores in zip(work, maps, strict=True):
            rows, down = _nearest_cells(tile.rows, STRIDE * tile.spacing, self.scene.height)
            columns, across = _nearest_cells(tile.columns, STRIDE * tile.spacing, self.scene.width)
            part = heat[rows, columns]
            np.maximum(part, np.minimum(scores[down + 1][:, across + 1], 1), out=part)
        return heat


def _kinds(parts: list[Candidates]) -> list[Candidates]:
    """Split by view and by whether turned. Each kind has its own odds of a chance peak."""
    every = Candidates.joined(parts)
    kind = 2 * every.view + (every.radians != 0)
    return [every[kind == value] for value in np.unique(kind)]


def _nearest_cells(cells: range, pitch: float, extent: int) -> tuple[slice, Ints]:
    """The pixels along one axis that are nearest to some of `cells`, and to which."""
    nearest = np.rint((np.arange(extent) + 0.5) / pitch).astype(np.int64) - cells.start
    pixels = slice(*np.searchsorted(nearest, [0, len(cells)]))
    return pixels, nearest[pixels]
