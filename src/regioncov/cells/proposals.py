"""The first stage: correlate the example's coarse cells everywhere, and propose the peaks."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..runtime.arrays import Floats, Ints, Progress, Singles
from ..runtime.pool import imap
from . import settings
from .appearance import Appearance
from .candidates import Candidates, PoseRange
from .descriptor import STRIDE
from .scene import Scene
from .templates import Templates, Tile, coarse_spacing, every_angle

_CACHED_TEMPLATES = 24
_TILES_BETWEEN_PRUNINGS = 100
_LARGEST_GROWTH = 8


class Proposer:
    """For one example in one scene."""

    def __init__(self, appearance: Appearance, scene: Scene, poses: PoseRange) -> None:
        self.appearance, self.scene, self.poses = appearance, scene, poses
        self.tone = appearance.tone_for(scene)

    def rounds(self) -> list[Floats]:
        """The scales to try, and then those to try if the first give no sure match."""
        side, given, largest = self.appearance.side, self.poses.scales, self._largest_scale()
        if given is not None:
            return [given[(side * given >= settings.MIN_GIVEN_SIDE) & (given <= largest + 1e-9)]]
        usual, further = settings.USUAL_SCALES, settings.FURTHER_SCALES
        usual = usual[(side * usual >= settings.MIN_USUAL_SIDE) | (usual >= 1)]
        further = further[side * further >= settings.MIN_FURTHER_SIDE]
        # A free scale can shrink from the rung above to one that fits.
        return [scales[scales <= 1.1 * largest] for scales in (usual, further)]

    def batches(
        self, scales: Floats, *, several: bool, progress: Progress | None = None
    ) -> Iterator[Candidates]:
        """Proposals in growing batches, likeliest first. For a single match there is one batch."""
        kinds = _by_kind(self._peaks(scales, progress))
        queues = [self._queue(kind, kinds, several) for kind in kinds]
        taken, growth = 0, 1
        while any(len(queue) > taken * count for queue, count in queues):
            yield Candidates.joined([q[taken * n : (taken + growth) * n] for q, n in queues])
            if not several:
                return
            taken, growth = taken + growth, min(taken + growth, _LARGEST_GROWTH)

    def first_batch(self) -> Candidates:
        return next(self.batches(self.rounds()[0], several=False), Candidates.blank(0))

    def heatmap(self) -> Singles:
        """The best correlation of a window centred on each pixel, over the first round's scales."""
        heat = np.zeros((self.scene.height, self.scene.width), np.float32)
        tiles = self._tiles(self.rounds()[0])
        maps = imap(lambda tile: tile.correlate(self.scene, self.tone.grey)[0].max(axis=0), tiles)
        for tile, scores in zip(tiles, maps, strict=True):
            rows, down = _nearest_cells(tile.rows, STRIDE * tile.spacing, self.scene.height)
            columns, across = _nearest_cells(tile.columns, STRIDE * tile.spacing, self.scene.width)
            part = heat[rows, columns]
            np.maximum(part, np.minimum(scores[down + 1][:, across + 1], 1), out=part)
        return heat

    def _largest_scale(self) -> float:
        given = self.poses.radians
        radians = np.linspace(0, math.pi / 2, 7) if given is None else given
        cosine, sine = np.abs(np.cos(radians)), np.abs(np.sin(radians))
        width, height = self.appearance.tight_size
        across, down = cosine * width + sine * height, sine * width + cosine * height
        return float(np.minimum(self.scene.width / across, self.scene.height / down).max())

    def _tiles(self, scales: Floats) -> list[Tile]:
        return [
            tile
            for scale in scales.tolist()
            for rendering in self.appearance.rendering_indices()
            for tile in Tile.covering(self.scene, scale, self._templates(rendering, scale))
        ]

    def _templates(self, rendering: int, scale: float) -> Templates:
        appearance, radians, cache = self.appearance, self.poses.radians, self.appearance.cache
        spacing = coarse_spacing(appearance, rendering, scale)
        key = (rendering, spacing, None if radians is None else radians.tobytes(), self.tone)
        templates: Templates | None = cache.get(key)
        if templates is None:
            if len(cache) > _CACHED_TEMPLATES:
                cache.clear()
            radians = every_angle(appearance, spacing) if radians is None else radians
            templates = cache[key] = Templates(appearance, rendering, spacing, radians, self.tone)
        return templates

    def _peaks(self, scales: Floats, progress: Progress | None) -> Candidates:
        tiles, kept = self._tiles(scales), [Candidates.blank(0)]
        found = imap(lambda tile: tile.peaks(self.scene, self.tone.grey), tiles)
        for done, peaks in enumerate(found, 1):
            penalty = settings.OCTAVE_PENALTY * self.poses.octaves(peaks.scale)
            kept.append(replace(peaks, score=peaks.score - penalty))
            if done % _TILES_BETWEEN_PRUNINGS == 0:
                kinds = _by_kind(Candidates.joined(kept))
                kept = [Candidates.blank(0), *(k.best(4 * settings.MAX_PROPOSALS) for k in kinds)]
            if progress:
                progress(done, len(tiles))
        return Candidates.joined(kept)

    def _queue(
        self, peaks: Candidates, kinds: list[Candidates], several: bool
    ) -> tuple[Candidates, int]:
        """One kind's distinct peaks in order, and how many of them go in the first batch."""
        best = max(kind.score.max() for kind in kinds if kind.rendering[0] == peaks.rendering[0])
        if not several:
            peaks = peaks[peaks.score >= best - settings.MAX_DEFICIT]
        most = settings.MAX_PROPOSALS if several else settings.MAX_TIES
        queue = peaks[
            peaks.distinct(self.appearance.size, most, settings.SAME_OCTAVES, settings.SAME_RADIANS)
        ]
        tied = queue.score[: settings.MAX_TIES] > max(settings.TIE_SHARE * best, settings.MIN_TIE)
        ties = int(np.count_nonzero(tied))
        if not queue.radians[:1].any():
            return queue, max(settings.UPRIGHT_PROPOSALS, ties)
        least = settings.ROTATED_PROPOSALS_FOR_SEVERAL if several else settings.ROTATED_PROPOSALS
        return queue, max(least, ties // 4)


def _by_kind(peaks: Candidates) -> list[Candidates]:
    """Split by rendering and by whether rotated. Each kind has its own odds of a chance peak."""
    kind = 2 * peaks.rendering + (peaks.radians != 0)
    return [peaks[kind == value] for value in np.unique(kind)]


def _nearest_cells(cells: range, pitch: float, extent: int) -> tuple[slice, Ints]:
    """The pixels along one axis that are nearest to some of `cells`, and to which."""
    nearest = np.rint((np.arange(extent) + 0.5) / pitch).astype(np.int64) - cells.start
    pixels = slice(*np.searchsorted(nearest, [0, len(cells)]))
    return pixels, nearest[pixels]
