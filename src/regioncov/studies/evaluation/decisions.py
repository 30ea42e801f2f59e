"""Scoring the searches' accept and reject decisions: recall, precision and refusals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...media.boxes import iou
from ...media.tables import Box
from ...runtime.arrays import Floats

MIN_IOU = 0.5  # As in Pascal VOC.

Outcome = Literal["right", "wrong", "optional"]


def judge(boxes: Floats, truths: Sequence[Box], optional: Sequence[Box]) -> list[Outcome]:
    """The outcome of each of (n, 4) matches, best first. A second match on one object is wrong.

    No outcome depends on a later match, so they hold for every threshold.
    """
    unclaimed = list(truths)
    outcomes: list[Outcome] = []
    for box in boxes:
        overlaps = iou(box, np.reshape(unclaimed, (-1, 4)))
        if overlaps.max(initial=0) >= MIN_IOU:
            del unclaimed[overlaps.argmax()]
            outcomes.append("right")
        elif iou(box, np.reshape(optional, (-1, 4))).max(initial=0) >= MIN_IOU:
            outcomes.append("optional")
        else:
            outcomes.append("wrong")
    return outcomes


@dataclass(frozen=True)
class Judged:
    """One search: the objects that were there, and the scores and outcomes of its matches."""

    objects: int
    scores: Sequence[float]
    outcomes: Sequence[Outcome]
    failed: bool = False

    def count(self, outcome: Outcome, threshold: float) -> int:
        pairs = zip(self.scores, self.outcomes, strict=True)
        return sum(score >= threshold and own == outcome for score, own in pairs)


def rates(searches: Sequence[Judged], threshold: float) -> dict[str, float | None]:
    """Recall, precision, and the fraction of absent cases refused; None where undefined."""
    right = sum(search.count("right", threshold) for search in searches)
    wrong = sum(search.count("wrong", threshold) for search in searches)
    absent = [search for search in searches if not search.objects]
    refused = sum(not (search.failed or search.count("wrong", threshold)) for search in absent)
    return {
        "recall": _ratio(right, sum(search.objects for search in searches)),
        "precision": _ratio(right, right + wrong),
        "refused": _ratio(refused, len(absent)),
    }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
