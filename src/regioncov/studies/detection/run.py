"""`evaluate_detector`: applying a detector to labelled images, and judging what it finds."""

import dataclasses
import os
from typing import Any

import numpy as np

from ...learn.detector import Detector
from ...loading import load
from ...matching.matches import Matches
from ...media.annotations.box_set import BoxSet
from ...media.annotations.reading import read_boxes
from ...media.pictures import attempts
from ...media.tables import CORNERS
from ...runtime.arrays import Floats, Progress
from ..base_result import Rows
from .precision import IGNORED, WRONG, assign
from .result import DetectorEvaluation

_OUTCOMES = {WRONG: "wrong", IGNORED: "ignored"}


def evaluate_detector(
    model: Detector | str | os.PathLike[str],
    labelled: BoxSet | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> DetectorEvaluation:
    """Measure a detector, or its file, on every image of a set that `read_boxes` reads.

    For one split, give `read_boxes(path).split("val")`. If either the detector or the set has no
    classes, those of the other are ignored. `out` is a folder for the tables and the report.
    """
    detector = model if isinstance(model, Detector) else load(model)
    if not isinstance(detector, Detector):
        raise ValueError(f"{model} is not a detector, so it cannot be measured on boxes.")
    data = labelled if isinstance(labelled, BoxSet) else read_boxes(labelled)
    known = detector.classes_.tolist()
    if not data.classes:
        raise ValueError(f"{data.source} has no boxes to measure against.")
    if as_one_class := [""] in (known, data.classes):
        known, data = [""], _without_classes(data)
    elif not {*known} & {*data.classes}:
        raise ValueError(
            f"The detector's classes ({', '.join(known)}) are none of those in {data.source} "
            f"({', '.join(data.classes)})."
        )
    detections: Rows = []
    objects: Rows = []
    for index, found in attempts(lambda p: detector.find(p, threshold=0), data.images, progress):
        found = dataclasses.replace(found, label=np.array("")) if as_one_class else found
        judged, truths = _judge(found, data, index)
        detections += judged
        objects += truths
    detections.sort(key=lambda row: -row["score"])
    result = DetectorEvaluation(data, known, detections, objects)
    if out is not None:
        result.save(out)
    return result


def _without_classes(data: BoxSet) -> BoxSet:
    return dataclasses.replace(
        data,
        labels=[np.full(len(part), "") for part in data.boxes],
        optional_labels=[np.full(len(part), "") for part in data.optional],
    )


def _judge(found: Matches, data: BoxSet, index: int) -> tuple[Rows, Rows]:
    """The rows of one image's detections, and of its objects."""

    def row(label: str, box: Floats, score: float | None) -> dict[str, Any]:
        corners = dict(zip(CORNERS, box.tolist(), strict=True))
        return {"image": data.images[index], "label": label, **corners, "score": score}

    detections, objects = [], []
    for label in np.union1d(found.label, data.labels[index]).tolist():
        own, truths = found[found.label == label], data.boxes[index][data.labels[index] == label]
        optional = data.optional[index][data.optional_labels[index] == label]
        taken, scores = assign(own.xyxy, truths, optional).tolist(), own.score.tolist()
        for box, score, truth in zip(own.xyxy, scores, taken, strict=True):
            detections.append(row(label, box, score) | {"outcome": _OUTCOMES.get(truth, "right")})
        found_at = dict(zip(taken, scores, strict=True))
        objects += [row(label, box, found_at.get(k)) for k, box in enumerate(truths)]
    return detections, objects
