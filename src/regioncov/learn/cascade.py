"""What a detector has learnt of one class, and how that turns windows into detections."""

import math
from dataclasses import dataclass

import numpy as np

from ..cells.constants import STRIDE
from ..cells.suppression import suppress
from ..media.boxes import corners_of, iou
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints, Singles
from .perceptron import Perceptron
from .refiner import Refiner, pooled_cells
from .sliding_windows import SIDE, Layout, Search, View, Windows, scan
from .strips import strip_features

# Stored detectors depend on these, so they are constants of the format.
TEMPERATURE = 4.0  # The stages see much the same evidence, so the sum of their odds is too sure.
SPARE = 16  # A scan keeps this many times the candidates, so that few crowds need a second.
_CROWDED = 0.08  # If this fraction of the weaker half of the candidates pass, more are judged.
_MOST_CANDIDATES = 20_000
_FINEST = 0.4  # Pixels between samples.
_PER_OCTAVE = 4
_SMALLER = 1.5  # Than the smallest in training, that are still looked for.
_SIZE_PENALTY = 4.0  # The most log-odds that an unusual size costs, so a clear object still passes.
_HOPELESS, _FEWEST_CHECKED = -6.0, 10  # Strips are slow, so they skip places below these odds.


@dataclass(frozen=True)
class Sizes:
    """How large a class's objects are, as the root of a box's area in pixels."""

    least: float
    median: float

    def spacings(self, layout: Layout, picture: Picture, *, shared: bool = True) -> Floats:
        """From the finest to that of an object that fills the image.

        If `shared`, they are taken from one series, so that classes can share their cells.
        """
        finest = max(self.least / _SMALLER / (STRIDE * SIDE), _FINEST)
        extents = layout.extent(np.arange(len(layout.aspects)))
        coarsest = 1.2 * ([picture.width, picture.height] / (STRIDE * extents)).min(axis=1).max()
        origin = _FINEST if shared else finest
        first, end = (_PER_OCTAVE * math.log2(spacing / origin) for spacing in (finest, coarsest))
        spacings: Floats = origin * 2 ** (np.arange(round(first), math.ceil(end)) / _PER_OCTAVE)
        return spacings

    def spacings_at(self, scales: Floats) -> Floats:
        return np.maximum(scales * self.median / (STRIDE * SIDE), _FINEST)

    def priors(self, spacings: Floats, spread: float) -> Floats:
        """Log-odds for each spacing, from a log-normal distribution of sizes."""
        deviations = np.log(spacings * STRIDE * SIDE / self.median) / spread
        priors: Floats = -np.minimum(deviations**2 / 2, _SIZE_PENALTY)
        return priors


@dataclass(frozen=True)
class Cascade:
    """Filters propose windows, the refiner corrects and thins them, and strips check the rest."""

    layout: Layout
    sizes: Sizes
    filters: list[Singles]
    strips: Perceptron
    refiner: Refiner

    def search(self, picture: Picture, scales: Floats | None) -> Search:
        """Sizes that the caller asks for are all equally likely."""
        if scales is not None:
            return Search(self.layout, self.filters, self.sizes.spacings_at(scales), 0 * scales)
        spacings = self.sizes.spacings(self.layout, picture)
        priors = self.sizes.priors(spacings, self.refiner.size_spread)
        return Search(self.layout, self.filters, spacings, priors)

    def detections(
        self, view: View, search: Search, peaks: tuple[Windows, Floats], count: int
    ) -> tuple[Floats, Floats]:
        """One box for each place, and its log-odds. `peaks` are the best `SPARE * count`."""
        boxes, odds = self._refined(view, search, peaks, count)
        order = np.argsort(-odds, kind="stable")
        boxes, odds = boxes[order], odds[order]
        kept = suppress(corners_of(boxes), overlap=self.refiner.max_overlap)
        kept = kept[: max(_FEWEST_CHECKED, np.count_nonzero(odds[kept] > _HOPELESS))]
        voted, picture = box_voting(boxes, odds, kept), view.pyramid.picture
        inputs = strip_inputs(view, self.layout, self.layout.windows(voted))
        voted = np.clip(voted, 0, [picture.width, picture.height] * 2)
        visible = (voted[:, 2:] > voted[:, :2]).all(axis=1)
        return voted[visible], (odds[kept] + self.strips.odds(inputs))[visible]

    def _refined(
        self, view: View, search: Search, peaks: tuple[Windows, Floats], count: int
    ) -> tuple[Floats, Floats]:
        """Refine the best `count` peaks, and twice as many for as long as the weaker half pass."""
        boxes, odds, scanned = np.empty((0, 4)), np.empty(0), SPARE * count
        while True:
            if count > scanned:
                scanned = SPARE * count
                [peaks] = scan(view, [search], scanned)
            new = slice(len(odds), count)
            windows = peaks[0].take(new)
            pooled = pooled_cells(self.layout.cells_by_kind(view, windows), windows.kinds)
            moved, own_odds = self.refiner.refine(pooled, self.layout.boxes(windows))
            boxes, odds = np.vstack([boxes, moved]), np.append(odds, peaks[1][new] + own_odds)
            if not is_crowded(odds, count, _CROWDED):
                return boxes, odds
            count *= 2


def is_crowded(odds: Floats, count: int, least_share: float) -> bool:
    """Whether more than the `count` best peaks, which have these odds, are worth judging."""
    if len(odds) < count or count > _MOST_CANDIDATES:
        return False
    return bool(np.mean(odds[count // 2 :] > 0) >= least_share)


def strip_inputs(view: View, layout: Layout, windows: Windows) -> Singles:
    kinds = np.eye(len(layout.aspects), dtype=np.float32)[windows.kinds]
    return np.hstack([strip_features(view, layout, windows), kinds])


def box_voting(boxes: Floats, odds: Floats, kept: Ints) -> Floats:
    """Move each kept box to the mean of the good ones that overlap it."""
    means = np.empty((len(kept), 4))
    for mean, index in zip(means, kept, strict=True):
        near = iou(boxes, boxes[index]) > 0.5
        mean[:] = np.average(boxes[near], 0, np.exp((odds[near] - odds[near].max()) / TEMPERATURE))
    return means
