"""The result of `study`: its tables, and what they recommend."""

import functools
from dataclasses import dataclass

import numpy as np

from ..runtime.arrays import Floats
from .plan import Plan, Source
from .results import Results, Rows


@dataclass(frozen=True, repr=False)
class Findings(Results):
    """Its tables are lists of rows, which `pandas.DataFrame` accepts.

    Attributes
    ----------
    among
        For each transform, feature set and metric: the mean average precision, in percent, with
        which a picture's changed versions come before the other pictures. `map` is the usual one,
        and `map_retrieved` divides by the hits, as the paper's formula does.
    within
        The same for each value too: the mean distance from a picture to its changed version, and
        that as a share of the sum over the values.
    recommendations
        The best feature set and metric for each transform and overall, also as flags.
    """

    plan: Plan
    pictures: int
    queries: int
    shown: Source
    distances: Floats
    precisions: Floats

    KIND = "study"
    TABLES = ("among", "within")

    def __repr__(self) -> str:
        return f"<Findings on {self.pictures} pictures. {self.verdict}>"

    @functools.cached_property
    def among(self) -> Rows:
        plan = self.plan
        return [
            {"transform": transform.name, "features": plan.features[i], "metric": plan.metrics[j]}
            | {"map": 100 * float(usual[i, j]), "map_retrieved": 100 * float(printed[i, j])}
            for transform, (usual, printed) in zip(plan.transforms, self.precisions, strict=True)
            for i, j in np.ndindex(usual.shape)
        ]

    def curves(self) -> list[tuple[Floats, Floats]]:
        """For each transform, (sets, metrics, values) mean distances, raw and normalised."""
        ends = np.cumsum([len(transform.values) for transform in self.plan.transforms])
        parts = np.split(self.distances, ends[:-1], axis=2)
        return [
            (part, part / np.maximum(part.sum(axis=2, keepdims=True), 1e-300)) for part in parts
        ]

    @functools.cached_property
    def within(self) -> Rows:
        plan = self.plan
        return [
            {"transform": transform.name, "features": plan.features[i], "metric": plan.metrics[j]}
            | {
                "value": transform.values[k],
                "distance": float(raw[i, j, k]),
                "normalised": float(share[i, j, k]),
            }
            for transform, (raw, share) in zip(plan.transforms, self.curves(), strict=True)
            for i, j, k in np.ndindex(raw.shape)
        ]

    @functools.cached_property
    def recommendations(self) -> Rows:
        plan, rows = self.plan, []
        overall = self.precisions[:, 0].mean(axis=0)
        names = [*(transform.name for transform in plan.transforms), "overall"]
        for name, table in zip(names, [*self.precisions[:, 0], overall], strict=True):
            i, j = np.unravel_index(
                np.argmax(table + 1e-6 * overall), table.shape
            )  # Ties go by overall.
            flags = f"--features {plan.features[i]} --metric {plan.metrics[j]}"
            flags += f" --estimator {plan.estimator}" * (plan.estimator != "sample")
            best = {"transform": name, "features": plan.features[i], "metric": plan.metrics[j]}
            rows.append(best | {"map": 100 * float(table[i, j]), "flags": flags})
        return rows

    @property
    def verdict(self) -> str:
        best = self.recommendations[-1]
        return (
            f"Over all transforms, {best['flags']} did best, "
            f"with a mean average precision of {best['map']:.0f}%."
        )

    def report(self) -> str:
        from .study_report import report

        return report(self)
