"""`Detector`: finding objects of the kinds that were learnt from boxes."""

import dataclasses
import math
import os
from collections.abc import Iterable, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..cells.scene import as_scene
from ..cells.suppression import suppress
from ..matching.matches import Matches
from ..matching.options import check_selection, checked_scales
from ..media.archives import Archive
from ..media.boxes import pixel_box
from ..media.pictures import PictureLike, as_picture, listed
from ..runtime.arrays import Array, Floats, Progress
from . import detector_file
from .cascade import SPARE, TEMPERATURE, Cascade
from .cascade_version_1 import Version1Cascade
from .detector_file import Cascades
from .detector_training import train
from .labels import Pictures
from .sliding_windows import View, scan
from .training_set import TrainingSet

THRESHOLD = 0.5
_CANDIDATES = 100, 200  # Of each class: at least, and for each megapixel.
_SAME_PLACE = 0.15, 0.35, math.inf  # In sides, octaves and radians: an IoU of about 0.6.


class Detector(BaseEstimator):  # type: ignore[misc]
    """Learn roughly rigid, upright kinds of object from boxes, and find them at any size.

    Linear filters on covariance cells propose windows, and a perceptron and a box regression on the
    same cells refine them. After Porikli and Kocak, another perceptron checks the best by the
    normalised covariances of strips. All learn from the filters' own false alarms.

    Attributes
    ----------
    classes_ : (n,) str
        Sorted. A detector that was given no labels has the one class "".
    """

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    def fit(
        self,
        images: Pictures,
        boxes: Iterable[ArrayLike],
        labels: Iterable[Sequence[Any] | Array] | None = None,
        *,
        optional: Iterable[ArrayLike] | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learn from up to 20,000 boxes in up to 100 classes.

        Parameters
        ----------
        boxes
            An (n, 4) array for each image. Whatever they leave out is background.
        labels
            For each image, the class of each of its boxes. They are kept as text.
        optional
            For each image, boxes that are neither objects nor background, such as crowds.
        """
        data = TrainingSet(listed(images), boxes, labels, optional)
        self.cascades_: Cascades = train(data, self.seed, progress)
        self.classes_ = data.classes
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
        """Find every object, with its class as `label`. The options are those of `rc.find`.

        A scale of 1 is the class's median size in training. By default every size is tried from two
        thirds of its smallest, and unusual ones score lower; sizes given as `scales` do not.
        """
        check_is_fitted(self)
        check_selection(limit, threshold)
        scene, origin = as_scene(as_picture(image)), (0, 0)
        if region is not None:
            bounds = pixel_box(region, scene, "region", clip=True)
            scene, origin = scene.part(bounds), bounds[:2]
        view = View(scene.pyramid, scene.pyramid.colours())
        detections = _detections(self.cascades_, view, checked_scales(scales))
        parts = [
            _as_matches(*detections[code], cascade.sizes.median, self.classes_[code])
            for code, cascade in enumerate(self.cascades_)
        ]
        found = Matches.joined(parts)
        if len(parts) > 1:  # The classes compete for each place.
            found = found[suppress(found.corners, nearness=_SAME_PLACE)]
        found = found[found.score >= (THRESHOLD if threshold is None else threshold)][:limit]
        return dataclasses.replace(found, corners=found.corners + origin)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `rc.load` opens."""
        check_is_fitted(self)
        detector_file.to_archive(self.classes_.tolist(), self.cascades_, int(self.seed)).save(path)

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        detector = cls(seed=archive.settings["seed"])
        classes, detector.cascades_ = detector_file.from_archive(archive)
        detector.classes_ = np.array(classes)
        return detector


def _detections(
    cascades: Cascades, view: View, scales: Floats | None
) -> list[tuple[Floats, Floats]]:
    """Each class's boxes and log-odds."""
    picture = view.pyramid.picture
    count = max(_CANDIDATES[0], round(_CANDIDATES[1] * picture.width * picture.height / 1e6))
    if isinstance(cascades[0], Version1Cascade):
        return [cascades[0].detections(view, scales, count)]
    current = cast(list[Cascade], cascades)
    searches = [cascade.search(picture, scales) for cascade in current]
    classes = zip(current, searches, scan(view, searches, SPARE * count), strict=True)
    return [cascade.detections(view, search, peaks, count) for cascade, search, peaks in classes]


def _as_matches(boxes: Floats, odds: Floats, usual_side: float, label: str) -> Matches:
    sizes = boxes[:, 2:] - boxes[:, :2]
    scores, scales = expit(odds / TEMPERATURE), np.sqrt(sizes.prod(axis=1)) / usual_side
    return Matches.placed(boxes[:, :2] + sizes / 2, sizes, scores, scales, 0 * scales, label)
