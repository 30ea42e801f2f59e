"""Training a detector: one whitening for all the classes, and then a cascade for each in turn."""

import math
import warnings
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from ..cells.constants import SIZE
from ..cells.correlation import CHANNELS
from ..cells.descriptor import cell_maps
from ..cells.whitening import whitening_of
from ..media.boxes import area, intersection
from ..runtime.arrays import Floats, Ints, Progress, Singles
from .cascade import Cascade, Sizes
from .hard_negatives import BACKGROUND_IOU, OBJECT_IOU, Batch, Miner, joined
from .perceptron import Standardizer, fit_perceptron
from .refiner import Refiner
from .sliding_windows import Layout, window_blur
from .training_set import Labelled, TrainingSet

Result = TypeVar("Result")

_ROUNDS = 2  # Of hard-negative mining.
_MINED_PICTURES = 64, 200  # The least and most in a round. Between them, each is mined once.
_SURVEYED, _SURVEY_SHAPE = 200, (16, 16)  # Objects whose cells the whitening is fitted to.
_LONGEST = 20  # The ratio of a window's sides.
_ASPECT_TOLERANCE, _MOST_ASPECTS = math.log(1.25), 3
_UNSUITED = 0.07  # The fraction of boxes that may suit none of the aspects.
_LEAST_SIZE_SPREAD = 0.15  # About a step of the scan.
_OVERLAP_QUANTILE = 0.95
_OVERLAPS = 0.3, 0.65  # Below, near neighbours are lost. Above, one object is found twice.
_FILTER_STRENGTH, _FILTER_STEPS, _RIDGE = 0.01, 60, 1000.0


def train(data: TrainingSet, seed: int, progress: Progress | None) -> list[Cascade]:
    return _Training(data, seed, progress).cascades()


class _Training:
    def __init__(self, data: TrainingSet, seed: int, progress: Progress | None) -> None:
        self._data, self._seed, self._progress = data, seed, progress
        self._codes = range(len(data.classes))
        count = len(data.images)
        size = min(count, int(np.clip(math.ceil(count / _ROUNDS), *_MINED_PICTURES)))
        self._mined = np.resize(np.random.default_rng(seed).permutation(count), (_ROUNDS, size))
        holders = [np.flatnonzero(list(map(len, data.boxes_of(c)))) for c in self._codes]
        self._firsts = [np.union1d(indices, self._mined[0]) for indices in holders]
        self._done = 0
        self._total = count + sum(len(first) + self._mined.size for first in self._firsts)

    def cascades(self) -> list[Cascade]:
        whitening = self._whitening()
        return [self._cascade(code, whitening) for code in self._codes]

    def _pass(self, work: Callable[[Labelled], Result], indices: Iterable[int]) -> list[Result]:
        results = []
        for result in self._data.visit(work, indices, [self._seed, self._done]):
            results.append(result)
            self._done += 1
            if self._progress:
                self._progress(self._done, self._total)
        return results

    def _whitening(self) -> Singles:
        """From the cells in and around the objects, with each class counting about equally.

        It reads every image, so that a bad one is reported before the long work.
        """
        square = Layout(np.ones(1), np.empty((0, 0), np.float32))
        counts = np.bincount(np.concatenate(self._data.codes))
        chances = np.maximum(_SURVEYED / len(counts), 1) / counts

        def survey(labelled: Labelled) -> Singles:
            chosen = labelled.random.random(len(labelled.codes)) < chances[labelled.codes]
            poses, pyramid = square.windows(labelled.boxes[chosen]).poses, labelled.pyramid
            maps = cell_maps(pyramid, poses, window_blur(poses), _SURVEY_SHAPE, pyramid.colours())
            return maps.transpose(1, 0, 2, 3).reshape(SIZE + 1, -1)

        cells = self._pass(survey, range(len(self._data.images)))
        return whitening_of(np.hstack(cells))[:CHANNELS]

    def _cascade(self, code: int, whitening: Singles) -> Cascade:
        boxes = self._data.boxes_of(code)
        miner = _miner(code, np.concatenate(boxes), whitening)
        first = self._firsts[code]
        batches = self._pass(lambda labelled: miner.first(labelled, len(first)), first)
        centred, askew, background = (joined(list(part)) for part in zip(*batches, strict=True))
        del batches
        for indices in self._mined:
            found, alarms = self._mine(miner, _fit_filters(centred, background), indices)
            askew, background = joined([askew, found]), joined([background, alarms])
        filters = _fit_filters(centred, background)

        # A centred window is an object even if its shape suits the box badly.
        centred = centred._replace(overlaps=np.maximum(centred.overlaps, OBJECT_IOU))
        every = joined([batch._replace(cells=[]) for batch in (centred, askew, background)])
        clear = (every.overlaps >= OBJECT_IOU) | (every.overlaps < BACKGROUND_IOU)
        is_object, near = every.overlaps[clear] >= OBJECT_IOU, every.overlaps >= BACKGROUND_IOU
        refiner = Refiner(
            fit_perceptron(every.pooled[clear], is_object, self._seed),
            _fit_regression(every.pooled[near], every.offsets[near]),
            miner.size_spread,
            _max_overlap(boxes),
        )
        strips = fit_perceptron(every.strips[clear], is_object, self._seed)
        return Cascade(miner.layout, miner.sizes, filters, strips, refiner)

    def _mine(self, miner: Miner, filters: list[Singles], indices: Ints) -> tuple[Batch, Batch]:
        batches = self._pass(lambda labelled: miner.hard(labelled, len(indices), filters), indices)
        found, alarms = zip(*batches, strict=True)
        return joined(list(found)), joined(list(alarms))


def _miner(code: int, boxes: Floats, whitening: Singles) -> Miner:
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    sides = np.sqrt(widths * heights)
    layout = Layout(_aspects(widths / heights), whitening)
    sizes = Sizes(*np.quantile(sides, [0.01, 0.5]).tolist())
    spread = max(float(np.log(sides).std()), _LEAST_SIZE_SPREAD)
    return Miner(code, len(boxes), layout, sizes, spread)


def _aspects(ratios: Floats) -> Floats:
    """Few shapes that suit nearly all the boxes: each the one that suits most of the rest."""
    logs = np.sort(np.log(np.clip(ratios, 1 / _LONGEST, _LONGEST)))
    chosen: list[float] = []
    while len(chosen) < _MOST_ASPECTS and len(logs) > _UNSUITED * len(ratios):
        ends = np.searchsorted(logs, logs + 2 * _ASPECT_TOLERANCE)
        start = int((ends - np.arange(len(logs))).argmax())
        chosen.append(np.median(logs[start : ends[start]]))
        logs = np.delete(logs, slice(start, ends[start]))
    return np.exp(chosen)


def _max_overlap(boxes_by_picture: list[Floats]) -> float:
    """How far nearly all of the objects overlap their neighbours, at most."""
    worst = []
    for boxes in boxes_by_picture:
        areas = area(boxes)
        for index, box in enumerate(boxes):
            shares = intersection(box, boxes) / np.minimum(areas[index], areas)
            worst.append(np.delete(shares, index).max(initial=0))
    return float(np.clip(np.quantile(worst, _OVERLAP_QUANTILE), *_OVERLAPS))


def _fit_filters(objects: Batch, background: Batch) -> list[Singles]:
    filters = []
    for positives, negatives in zip(objects.cells, background.cells, strict=True):
        if not len(negatives):
            raise ValueError("The images show too little beside their boxes. Add some background.")
        labels = np.repeat([True, False], [len(positives), len(negatives)])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression(max_iter=_FILTER_STEPS).fit(
                np.vstack([positives, negatives]), labels, np.full(len(labels), _FILTER_STRENGTH)
            )
        filters.append(np.append(fitted.coef_, fitted.intercept_).astype(np.float32))
    return filters


def _fit_regression(pooled: Singles, offsets: Floats) -> Singles:
    scaled = Standardizer(pooled)
    fitted = Ridge(_RIDGE).fit(scaled.samples, offsets)
    return scaled.layer(fitted.coef_.T, fitted.intercept_)
