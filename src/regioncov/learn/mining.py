"""Training a detector: jittered boxes against random windows, and then against its own mistakes."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from ..cells.correlation import CHANNELS
from ..cells.descriptor import SIZE, cell_maps
from ..cells.scene import as_scene
from ..cells.whitening import whitening_of
from ..media.boxes import iou, pixel_boxes
from ..media.pictures import PictureLike, as_picture
from ..runtime.arrays import Floats, Progress, Singles
from ..runtime.pool import imap
from .cascade import Cascade
from .windows import Layout, View, Windows, window_blur

Result = TypeVar("Result")

MAX_BOXES = 20_000
_LEAST_SIDE, _LONGEST = 4, 20
_ASPECT_TOLERANCE, _MOST_ASPECTS = math.log(1.25), 3
_POSITIVES, _NEGATIVES = 2400, 3000  # About how many of each a round gathers.
_ROUNDS = 3
_JITTER = np.array([0.6, 0.6, 0.05, math.radians(3)])  # Samples, samples, ln(size) and radians.
_GAINS = (0.4, 1.3)
_GREY_SHARE = 0.2
_OVERLAP = 0.3
_STRENGTH, _DECAY, _HIDDEN = 0.01, 0.3, 64


class Batch(NamedTuple):
    """Windows that are all objects or all not: flat cells by kind, and the perceptron's inputs."""

    cells: list[Singles]
    inputs: Singles


def train(
    images: list[PictureLike], boxes: list[ArrayLike], seed: int, progress: Progress | None
) -> Cascade:
    if len(images) != len(boxes):
        raise ValueError(f"There are {len(images)} pictures, but {len(boxes)} arrays of boxes.")
    course = _Course(images, boxes, seed, progress)
    cascade = course.untrained()
    objects, others = zip(
        *course.each(lambda *given: _first_batches(cascade, course, *given)), strict=True
    )
    for _ in range(_ROUNDS - 1):
        _fit_filters(cascade, objects, others)
        others += tuple(course.each(lambda *given: _false_alarms(cascade, course, *given)))
    _fit_filters(cascade, objects, others)
    _fit_perceptron(cascade, objects, others, seed)
    return cascade


class _Course:
    """Passes over the training pictures, which are read afresh so that few are held at once."""

    def __init__(
        self, images: list[PictureLike], boxes: list[Any], seed: int, progress: Progress | None
    ) -> None:
        self._images, self._boxes, self._seed, self._progress = images, boxes, seed, progress
        self._done = 0
        self.pictures, self.objects = len(images), sum(np.size(part) // 4 for part in boxes)
        if not 0 < self.objects <= MAX_BOXES:
            raise ValueError(f"A detector needs 1 to {MAX_BOXES:,} boxes, not {self.objects:,}.")

    def each(self, work: Callable[[Any, Floats, np.random.Generator], Result]) -> list[Result]:
        """Call `work` with each picture's pyramid, its boxes and a generator of its own."""
        first, results = self._done, []

        def visit(index: int) -> Result:
            scene = as_scene(as_picture(self._images[index], f"images[{index}]"))
            name, given = f"The boxes of {scene.name}", self._boxes[index]
            pixel_boxes(given, scene, name, clip=True)
            boxes = np.asarray(given, np.float64).reshape(-1, 4)
            if (boxes[:, 2:] - boxes[:, :2] < _LEAST_SIDE).any():
                raise ValueError(f"{name} must be at least {_LEAST_SIDE} pixels each way.")
            return work(scene.pyramid, boxes, np.random.default_rng([self._seed, first + index]))

        for result in imap(visit, range(self.pictures)):
            results.append(result)
            self._done += 1
            if self._progress:
                self._progress(self._done, (_ROUNDS + 1) * self.pictures)
        return results

    def untrained(self) -> Cascade:
        """Choose the windows' shapes, and whiten by the cells in and around the objects."""
        square = Layout(np.ones(1), np.empty((0, 0), np.float32))

        def survey(
            pyramid: Any, boxes: Floats, random: np.random.Generator
        ) -> tuple[Floats, Singles]:
            poses = square.windows(boxes).poses[: max(1, 200 // self.pictures)]
            maps = cell_maps(pyramid, poses, window_blur(poses), (16, 16), pyramid.colours())
            cells = maps.transpose(1, 0, 2, 3).reshape(SIZE + 1, -1)
            return boxes[:, 2:] - boxes[:, :2], cells[:, :: 1 if self.pictures < 400 else 8]

        sizes, cells = zip(*self.each(survey), strict=True)
        widths, heights = np.concatenate(sizes).T
        whitening = whitening_of(np.hstack(cells))[:CHANNELS]
        sides = np.quantile(np.sqrt(widths * heights), [0.01, 0.5])
        return Cascade(Layout(_aspects(widths / heights), whitening), sides)


def _aspects(ratios: Floats) -> Floats:
    """Few shapes that suit nearly all the boxes: each the one that suits most of the rest."""
    logs = np.sort(np.log(np.clip(ratios, 1 / _LONGEST, _LONGEST)))
    chosen: list[float] = []
    while len(chosen) < _MOST_ASPECTS and len(logs) > 0.07 * len(ratios):
        ends = np.searchsorted(logs, logs + 2 * _ASPECT_TOLERANCE)
        start = int((ends - np.arange(len(logs))).argmax())
        chosen.append(np.median(logs[start : ends[start]]))
        logs = np.delete(logs, slice(start, ends[start]))
    return np.exp(chosen)


def _relit(pyramid: Any, random: np.random.Generator) -> View:
    colours = pyramid.colours(grey=random.random() < _GREY_SHARE)
    return View(pyramid, colours * np.float32(np.exp(random.uniform(*np.log(_GAINS)))))


def _batch(cascade: Cascade, views: list[View], windows: Windows) -> Batch:
    """The windows are shared out among the views."""
    layout, parts = cascade.layout, []
    for index, view in enumerate(views):
        some = windows.take(slice(index, None, len(views)))
        cells = []
        for kind in range(len(layout.aspects)):
            maps = layout.cells(view, some.poses[some.kinds == kind], layout.shape(kind))
            cells.append(maps.reshape(len(maps), math.prod(maps.shape[1:])))
        parts.append(Batch(cells, cascade.inputs(view, some)))
    by_kind = zip(*(part.cells for part in parts), strict=True)
    return Batch(list(map(np.concatenate, by_kind)), np.concatenate([p.inputs for p in parts]))


def _first_batches(
    cascade: Cascade, course: _Course, pyramid: Any, boxes: Floats, random: np.random.Generator
) -> tuple[Batch, Batch]:
    layout, picture = cascade.layout, pyramid.picture
    copies = min(max(_POSITIVES // course.objects, 1), 200)
    poses, kinds = layout.windows(boxes.repeat(copies, axis=0))
    jitter = _JITTER * random.standard_normal(poses.shape)
    poses[:, :2] += jitter[:, :2] * poses[:, 2:3]
    poses[:, 2], poses[:, 3] = poses[:, 2] * np.exp(jitter[:, 2]), jitter[:, 3]
    views = [View(pyramid, pyramid.colours()), *(_relit(pyramid, random) for _ in range(5))]

    count, spacings = max(_NEGATIVES // course.pictures, 2), cascade.spacings(picture)
    spacings = spacings if len(spacings) else np.array([cascade.FINEST])
    places = random.random((count, 2)) * [picture.width, picture.height]
    sizes = random.choice(spacings, count, p=spacings**-1 / (spacings**-1).sum())
    anywhere = Windows(
        np.column_stack([places, sizes, 0 * sizes]), random.integers(0, len(layout.aspects), count)
    )
    background = _clear_of(boxes, layout, anywhere)
    return _batch(cascade, views, Windows(poses, kinds)), _batch(cascade, views[:2], background)


def _false_alarms(
    cascade: Cascade, course: _Course, pyramid: Any, boxes: Floats, random: np.random.Generator
) -> Batch:
    view = _relit(pyramid, random) if random.random() < 0.5 else View(pyramid, pyramid.colours())
    count = max(_NEGATIVES // course.pictures, 2)
    windows = cascade.propose(view, cascade.spacings(pyramid.picture), count + 40 * len(boxes))[0]
    return _batch(cascade, [view], _clear_of(boxes, cascade.layout, windows).take(slice(count)))


def _clear_of(boxes: Floats, layout: Layout, windows: Windows) -> Windows:
    overlaps = iou(layout.boxes(windows)[:, None], boxes).max(axis=1, initial=0)
    return windows.take(np.flatnonzero(overlaps < _OVERLAP))


def _labelled(objects: list[Singles], others: list[Singles]) -> tuple[Singles, Any]:
    samples = np.concatenate([*objects, *others])
    labels = np.arange(len(samples)) < sum(map(len, objects))
    if labels.all():
        raise ValueError("The pictures show too little beside their boxes. Add some background.")
    return samples, labels


def _fit_filters(cascade: Cascade, objects: tuple[Batch, ...], others: tuple[Batch, ...]) -> None:
    cascade.filters = []
    for kind in range(len(cascade.layout.aspects)):
        samples, labels = _labelled(*([b.cells[kind] for b in part] for part in (objects, others)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression(max_iter=60).fit(
                samples, labels, np.full(len(labels), _STRENGTH)
            )
        cascade.filters.append(np.append(fitted.coef_, fitted.intercept_).astype(np.float32))


def _fit_perceptron(
    cascade: Cascade, objects: tuple[Batch, ...], others: tuple[Batch, ...], seed: int
) -> None:
    samples, labels = _labelled(*([b.inputs for b in part] for part in (objects, others)))
    mean, deviation = samples.mean(axis=0), samples.std(axis=0) + 0.02
    network = MLPClassifier(_HIDDEN, alpha=_DECAY, max_iter=30, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("error", "Training interrupted")  # It would swallow Ctrl-C.
        try:
            network.fit((samples - mean) / deviation, labels)
        except UserWarning:
            raise KeyboardInterrupt from None
    weights = network.coefs_[0] / deviation[:, None]
    cascade.hidden = np.vstack([weights, network.intercepts_[0] - mean @ weights], dtype=np.float32)
    cascade.output = np.append(network.coefs_[1], network.intercepts_[1]).astype(np.float32)
