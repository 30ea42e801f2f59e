"""A detector's results on a set, as rows."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...learn.detector import THRESHOLD
from ...media.annotations.box_set import BoxSet
from ...runtime.arrays import Array
from ...runtime.plurals import counted
from ..base_result import Rows
from .precision import average_precision


@dataclass(frozen=True, repr=False)
class DetectionTables:
    KIND = "detector evaluation"

    data: BoxSet
    known: list[str]
    """The classes that the detector can name."""
    detections: Rows
    objects: Rows

    @functools.cached_property
    def summary(self) -> Rows:
        labels = sorted({*self.known, *(row["label"] for row in self.objects)})
        return [self._summary_of(label) for label in labels]

    @property
    def mean_ap(self) -> float:
        return float(np.mean([row["ap"] for row in self.summary if row["objects"]]))

    @property
    def verdict(self) -> str:
        present = [row for row in self.summary if row["objects"]]
        name = "Mean average precision" if len(present) > 1 else "Average precision"
        amount = f"{counted(len(self.objects), 'object')} in {counted(len(self.data), 'image')}"
        text = f"{name} at IoU 0.5: {self.mean_ap:.3f}, on {amount}."
        if unknown := [row["label"] for row in present if row["label"] not in self.known]:
            text += f" The detector has not learnt {', '.join(unknown)}."
        return text

    def ranked(self, label: str) -> tuple[Array, Array]:
        """The scores of a class's detections that count, best first, and whether each is right."""
        rows = [r for r in self.detections if r["label"] == label and r["outcome"] != "ignored"]
        right = np.array([row["outcome"] == "right" for row in rows], bool)
        return np.array([row["score"] for row in rows]), right

    def _summary_of(self, label: str) -> dict[str, Any]:
        scores, right = self.ranked(label)
        objects, passed = sum(r["label"] == label for r in self.objects), right[scores >= THRESHOLD]
        return {
            "label": label,
            "objects": objects,
            "found": len(passed),
            "ap": average_precision(right, objects) if objects else None,
            "precision": float(passed.mean()) if len(passed) else None,
            "recall": int(passed.sum()) / objects if objects else None,
        }
