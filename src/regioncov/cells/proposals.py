"""The first stage: correlate examples' coarse cells everywhere, and propose the peaks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Floats, Ints, Progress, Singles
from ..runtime.pool import imap
from . import settings
from .appearance import Appearance
from .candidates import Candidates, PoseRange
from .constants import STRIDE
from .scene import Scene
from .templates import Filters, Template, Tile, every_angle, level_spacing

_CACHED_TEMPLATES = 64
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

    def large_and_small(self, scales: Floats) -> list[Floats]:
        """Split below the level that has the example's own size."""
        spacing = partial(level_spacing, self.appearance, self.appearance.rendering_indices()[-1])
        is_large = np.array([spacing(scale) >= spacing(1) for scale in scales], bool)
        return [part for part in (scales[is_large], scales[~is_large]) if len(part)]

    def batches(
        self, peaks: Candidates, *, several: bool, effort: float = 1
    ) -> Iterator[Candidates]:
        """Proposals in growing batches, likeliest first. For a single match there is one batch.

        `effort` is the fraction of the usual number in a batch, ties aside.
        """
        kinds = _by_kind(peaks)
        queues = [self._queue(kind, kinds, several, effort) for kind in kinds]
        taken, growth = 0, 1
        while queues and taken * min(count for _, count in queues) < settings.MAX_PROPOSALS:
            parts = [self._distinct(q, (taken + growth) * n)[taken * n :] for q, n in queues]
            if not len(batch := Candidates.joined(parts)):
                return
            yield batch
            if not several:
                return
            taken, growth = taken + growth, min(taken + growth, _LARGEST_GROWTH)

    def middle(self) -> Candidates:
        """The one window to try in an image so flat that it has no peak, if any window fits."""
        scales, given = self.rounds()[0], self.poses.radians
        scale = scales[np.argsort(self.poses.octaves(scales))[:1]]
        rest = self.scene.width / 2, self.scene.height / 2, 0 if given is None else given[0], 0
        x, y, radians, score = np.outer(rest, np.ones(len(scale)))
        rendering = np.full(len(scale), self.appearance.rendering_indices()[0])
        return Candidates(x, y, scale, radians, rendering, score)

    def first_batch(self) -> Candidates:
        (peaks,) = find_peaks([self], [self.rounds()[0]])
        return next(self.batches(peaks, several=False), Candidates.empty())

    def heatmap(self) -> Singles:
        """The best correlation of a window centred on each pixel, over the first round's scales."""
        heat = np.zeros((self.scene.height, self.scene.width), np.float32)
        tiles = [tile for tile, _ in _tiles([self], _levels([self], [self.rounds()[0]]))]

        def best(tile: Tile) -> Singles:
            each = tile.correlate(self.scene, screened=False)
            return np.asarray(np.max([maps.scores.max(axis=0) for maps in each], axis=0))

        for tile, scores in zip(tiles, imap(best, tiles), strict=True):
            rows, down = _nearest_cells(tile.rows, STRIDE * tile.spacing, self.scene.height)
            columns, across = _nearest_cells(tile.columns, STRIDE * tile.spacing, self.scene.width)
            part = heat[rows, columns]
            np.maximum(part, np.minimum(scores[down + 1][:, across + 1], 1), out=part)
        return heat

    def template(self, rendering: int, scale: float) -> Template:
        appearance, given = self.appearance, self.poses.radians
        # Rounded, since scales an octave apart share a template.
        spacing = float(f"{level_spacing(appearance, rendering, scale) / scale:.9g}")
        radians = every_angle(appearance, spacing) if given is None else given
        return self.cached(
            (rendering, spacing, radians.tobytes(), self.tone),
            lambda: Template(appearance, rendering, spacing, radians, self.tone),
        )

    def cached[Kept](self, key: object, make: Callable[[], Kept]) -> Kept:
        cache = self.appearance.cache
        value: Kept | None = cache.get(key)
        if value is None:
            if len(cache) > _CACHED_TEMPLATES:
                cache.clear()
            value = cache[key] = make()
        return value

    def _largest_scale(self) -> float:
        given = self.poses.radians
        radians = np.linspace(0, math.pi / 2, 7) if given is None else given
        cosine, sine = np.abs(np.cos(radians)), np.abs(np.sin(radians))
        width, height = self.appearance.tight_size
        across, down = cosine * width + sine * height, sine * width + cosine * height
        return float(np.minimum(self.scene.width / across, self.scene.height / down).max())

    def _distinct(self, peaks: Candidates, count: int) -> Candidates:
        size = self.appearance.size
        return peaks[peaks.distinct(size, count, settings.SAME_OCTAVES, settings.SAME_RADIANS)]

    def _queue(
        self, peaks: Candidates, kinds: list[Candidates], several: bool, effort: float
    ) -> tuple[Candidates, int]:
        """One kind's peaks, and how many distinct ones go in the first batch."""
        best = max(kind.score.max() for kind in kinds if kind.rendering[0] == peaks.rendering[0])
        tied = peaks[peaks.score > max(settings.TIE_SHARE * best, settings.MIN_TIE)]
        ties = len(self._distinct(tied, settings.MAX_TIES))
        if not peaks.radians[0]:
            usual = settings.UPRIGHT_PROPOSALS
        else:
            usual = (
                settings.ROTATED_PROPOSALS_FOR_SEVERAL if several else settings.ROTATED_PROPOSALS
            )
            ties //= 4
        if not several:
            peaks = peaks[peaks.score >= best - settings.MAX_DEFICIT]
        return peaks, max(round(effort * usual), settings.MIN_PROPOSALS, ties)


class _Member(NamedTuple):
    """One of the templates that are correlated with a level."""

    proposer: int
    scale: float
    rendering: int
    penalty: float


type _Levels = dict[tuple[float, bool], list[_Member]]
"""By the level's spacing, and whether it is grey."""


def find_peaks(
    proposers: Sequence[Proposer],
    scales: Sequence[Floats],
    progress: Progress | None = None,
    *,
    screened: bool = True,
) -> list[Candidates]:
    """Each proposer's peaks at its own scales, from one pass over the scene that they share.

    If `screened`, the weaker peaks of rotated templates are left out.
    """
    scene, levels = proposers[0].scene, _levels(proposers, scales)
    kept, done = [[Candidates.empty()] for _ in proposers], 0
    total = sum(math.prod(scene.level_shape(spacing)) for spacing, _ in levels)

    def peaks_of(pair: tuple[Tile, Floats]) -> tuple[int, list[Candidates]]:
        tile, members = pair
        peaks = _by_proposer(tile.peaks(scene, screened=screened), members, len(proposers))
        return len(tile.rows) * len(tile.columns), peaks

    for number, (work, peaks) in enumerate(imap(peaks_of, _tiles(proposers, levels)), 1):
        for parts, own in zip(kept, peaks, strict=True):
            parts.append(own)
        if number % _TILES_BETWEEN_PRUNINGS == 0:
            kept = [_pruned(Candidates.joined(parts)) for parts in kept]
        done += work
        if progress:
            progress(done, total)
    return [Candidates.joined(parts) for parts in kept]


def _by_proposer(peaks: Floats, members: Floats, count: int) -> list[Candidates]:
    x, y, radians, correlation, template = peaks
    owner, scale, rendering, penalty = members.take(template.astype(np.int64), axis=1)
    found = Candidates(x, y, scale, radians, rendering.astype(np.int64), correlation - penalty)
    return [found] if count == 1 else [found[owner == index] for index in range(count)]


def _levels(proposers: Sequence[Proposer], scales: Sequence[Floats]) -> _Levels:
    levels = defaultdict(list)
    for index, proposer in enumerate(proposers):
        penalties = settings.OCTAVE_PENALTY * proposer.poses.octaves(scales[index])
        for scale, penalty in zip(scales[index].tolist(), penalties.tolist(), strict=True):
            for rendering in proposer.appearance.rendering_indices():
                spacing = level_spacing(proposer.appearance, rendering, scale)
                levels[spacing, proposer.tone.grey].append(
                    _Member(index, scale, rendering, penalty)
                )
    return levels


def _tiles(proposers: Sequence[Proposer], levels: _Levels) -> Iterator[tuple[Tile, Floats]]:
    """Each with its members' columns. A level is prepared while the one before is searched."""
    for (spacing, grey), members in levels.items():
        size = settings.TEMPLATES_AT_ONCE
        sets = [members[first : first + size] for first in range(0, len(members), size)]
        filters, columns = [_filters(proposers, part) for part in sets], np.array(members).T
        for tile in Tile.covering(proposers[0].scene, spacing, grey, filters):
            yield tile, columns


def _filters(proposers: Sequence[Proposer], members: list[_Member]) -> Filters:
    templates = tuple(proposers[m.proposer].template(m.rendering, m.scale) for m in members)
    return proposers[members[0].proposer].cached(templates, lambda: Filters(templates))


def _pruned(peaks: Candidates) -> list[Candidates]:
    return [Candidates.empty(), *(k.best(4 * settings.MAX_PROPOSALS) for k in _by_kind(peaks))]


def _by_kind(peaks: Candidates) -> list[Candidates]:
    """Split by rendering and by whether rotated. Each kind has its own odds of a chance peak."""
    kind = 2 * peaks.rendering + (peaks.radians != 0)
    return [peaks[kind == value] for value in np.flatnonzero(np.bincount(kind))]


def _nearest_cells(cells: range, pitch: float, extent: int) -> tuple[slice, Ints]:
    """The pixels along one axis that are nearest to some of `cells`, and to which."""
    nearest = np.rint((np.arange(extent) + 0.5) / pitch).astype(np.int64) - cells.start
    pixels = slice(*np.searchsorted(nearest, [0, len(cells)]))
    return pixels, nearest[pixels]
