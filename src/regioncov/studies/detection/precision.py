"""Judging detections, and their average precision, as COCO defines both at an IoU of 0.5."""

import numpy as np

from ...media.boxes import area, intersection, iou
from ...runtime.arrays import Array, Floats, Ints

MIN_IOU = 0.5
WRONG, IGNORED = -1, -2
_RECALLS = np.linspace(0, 1, 101)


def assign(found: Floats, truths: Floats, optional: Floats) -> Ints:
    """For boxes of one class, best first: the index of the truth that each takes, or WRONG.

    One that takes none, but lies mostly on an optional box, is IGNORED.
    """
    covered = intersection(found[:, None], optional).max(axis=1, initial=0)
    outcomes = np.where(covered >= MIN_IOU * area(found), IGNORED, WRONG)
    free = np.ones(len(truths), bool)
    for index, box in enumerate(found):
        overlaps = iou(box, truths) * free
        if overlaps.max(initial=0) >= MIN_IOU:
            outcomes[index] = overlaps.argmax()
            free[outcomes[index]] = False
    return outcomes


def precision_recall(right: Array, objects: int) -> tuple[Floats, Floats]:
    """After each detection, going down from the best."""
    hits = np.cumsum(right)
    return hits / np.arange(1, len(right) + 1), hits / objects


def average_precision(right: Array, objects: int) -> float:
    """The mean over 101 recalls of the best precision that reaches each."""
    precision, recall = precision_recall(right, objects)
    best_beyond = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(best_beyond[np.searchsorted(recall, _RECALLS)].mean())
