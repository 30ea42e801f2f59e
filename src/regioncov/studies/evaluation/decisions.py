"""Whether the searches said yes and no rightly: recall, precision and refusals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...media.boxes import iou
from ...media.tables import Box
from ...runtime.arrays import Floats

LEAST_IOU = 0.5  # As in Pascal VOC.

Outcome = Literal["right", "wrong", "optional"]


def judge(boxes: Floats, truths: Sequence[Box], optional: Sequence[Box]) -> list[Outcome]:
    """The outcome of each of (n, 4) matches, best first. A second match on one object is wrong.

    No outcome depends on a later match, so they hold for every threshold.
    """
    unclaimed = list(truths)
    outcomes: list[Outcome] = []
    for box in boxes:
        overlaps = iou(box, np.reshape(unclaimed, (-1, 4)))
        if overlaps.max(initial=0) >= LEAST_IOU:
            del unclaimed[overlaps.argmax()]
            outcomes.append("right")
        elif iou(box, np.reshape(optional, (-1, 4))).max(initial=0) >= LEAST_IOU:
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
    """Recall, precision, and the share of absent cases refused; None for a share of nothing."""
    right = sum(search.count("right", threshold) for search in searches)
    wrong = sum(search.count("wrong", threshold) for search in searches)
    absent = [search for search in searches if not search.objects]
    refused = sum(not (search.failed or search.count("wrong", threshold)) for search in absent)
    return {
        "recall": _share(right, sum(search.objects for search in searches)),
        "precision": _share(right, right + wrong),
        "refused": _share(refused, len(absent)),
    }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
