"""`Detector`: finding objects of a kind that was learnt from boxes."""

import dataclasses
import math
import os
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..cells.correlation import CHANNELS
from ..cells.descriptor import SIZE, STRIDE
from ..cells.scene import as_scene
from ..cells.suppression import suppress
from ..matching.matches import Matches
from ..matching.options import check_selection, checked_scales
from ..media.archives import Archive
from ..media.boxes import iou, pixel_box
from ..media.pictures import PictureLike, as_picture, listed
from ..runtime.arrays import Floats, Progress
from . import strips
from .cascade import Cascade
from .labels import Pictures
from .mining import train
from .windows import MAX_OVERLAP, SIDE, Layout, View

THRESHOLD = 0.5
_SPREAD = 4.0
_CANDIDATES = 100, 200  # At least, and for each megapixel.
_CROWDED = 0.02  # If this share of the weaker half of the candidates pass, more are judged.
_MOST_CANDIDATES = 20_000


class Detector(BaseEstimator):  # type: ignore[misc]
    """Learn a roughly rigid, upright kind of object from boxes, and find it at any size.

    A linear filter on covariance cells proposes windows. After Porikli and Kocak, a perceptron
    judges them by the normalised covariances of strips. Both learn from their own false alarms.
    """

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def fit(
        self, images: Pictures, boxes: Iterable[ArrayLike], *, progress: Progress | None = None
    ) -> Self:
        """`boxes` has an (n, 4) array for each picture. Whatever they leave out is background."""
        self.cascade_ = train(listed(images), list(boxes), self.seed, progress)
        return self

    def find(
        self,
        image: PictureLike,
        *,
        scales: ArrayLike | None = None,
        region: ArrayLike | None = None,
        limit: int | None = None,
        threshold: float | None = None,
    ) -> Matches:
        """Find every object. Each option means what it does in `rc.find`.

        A scale of 1 is the median size in training. By default every size is tried from two thirds
        of the smallest in training.
        """
        check_is_fitted(self)
        check_selection(limit, threshold)
        scene, origin, cascade = as_scene(as_picture(image)), (0, 0), self.cascade_
        if region is not None:
            bounds = pixel_box(region, scene, "region", clip=True)
            scene, origin = scene.part(bounds), bounds[:2]
        spacings, given = cascade.spacings(scene), checked_scales(scales)
        if given is not None:
            spacings = np.maximum(given * cascade.sides[1] / (STRIDE * SIDE), cascade.FINEST)
        view = View(scene.pyramid, scene.pyramid.colours())
        count = max(_CANDIDATES[0], round(_CANDIDATES[1] * scene.width * scene.height / 1e6))
        while True:
            windows, responses = cascade.propose(view, spacings, count)
            odds = cascade.judge(view, windows, responses)
            if (
                len(odds) < count
                or count > _MOST_CANDIDATES
                or np.mean(odds[count // 2 :] > 0) < _CROWDED
            ):
                break
            count *= 4
        found = self._merged(cascade.layout.boxes(windows), odds, limit)
        found = found[found.score >= (THRESHOLD if threshold is None else threshold)]
        return dataclasses.replace(found, corners=found.corners + origin)

    def _merged(self, boxes: Floats, odds: Floats, limit: int | None) -> Matches:
        """The best window of each place, moved to the mean of the good ones that overlap it."""
        order = np.argsort(-odds, kind="stable")
        boxes, odds = boxes[order], odds[order]
        kept = suppress(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], limit, overlap=MAX_OVERLAP)
        means = np.empty((len(kept), 4))
        for mean, index in zip(means, kept, strict=True):
            near = iou(boxes, boxes[index]) > 0.5
            mean[:] = np.average(boxes[near], 0, np.exp((odds[near] - odds[near].max()) / _SPREAD))
        sizes = means[:, 2:] - means[:, :2]
        scales = np.sqrt(sizes.prod(axis=1)) / self.cascade_.sides[1]
        scores = expit(odds[kept] / _SPREAD)
        return Matches.placed(means[:, :2] + sizes / 2, sizes, scores, scales, np.zeros(len(kept)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `rc.load` opens."""
        check_is_fitted(self)
        cascade = self.cascade_
        arrays = dataclasses.asdict(cascade.layout)
        arrays |= {"sides": cascade.sides, "hidden": cascade.hidden, "output": cascade.output}
        arrays |= {f"filter{kind}": weights for kind, weights in enumerate(cascade.filters)}
        Archive("Detector", {"seed": int(self.seed)}, arrays).save(path)

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        aspects, sides = (
            archive.array("aspects", np.float64, None),
            archive.array("sides", np.float64, 2),
        )
        if min(aspects.min(), sides.min()) <= 0:
            raise ValueError("its sizes are impossible")
        layout = Layout(aspects, archive.array("whitening", np.float32, CHANNELS, SIZE + 1))
        filters = [
            archive.array(f"filter{kind}", np.float32, CHANNELS * math.prod(layout.shape(kind)) + 1)
            for kind in range(len(aspects))
        ]
        hidden = archive.array("hidden", np.float32, strips.SIZE + len(aspects) + 1, None)
        output = archive.array("output", np.float32, hidden.shape[1] + 1)
        detector = cls(seed=archive.settings["seed"])
        detector.cascade_ = Cascade(layout, sides, filters, hidden, output)
        return detector
