"""The tables of a study, and what they recommend."""

import functools
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats
from ..base_result import Rows
from ..statistics import interval, significant_lead
from .index_trial import EditTrial
from .plan import Plan, Source

_MOST_NAMED = 3


class Ranking(NamedTuple):
    """For each of a plan's settings, its mean average precision in percent."""

    mean: Floats
    low: Floats
    high: Floats
    tied: Array
    """Whether it is the best, or cannot be told from the best."""
    best_named: int
    """The best setting apart from the index's default."""


@dataclass(frozen=True, repr=False)
class StudyTables:
    KIND = "study"

    plan: Plan
    pictures: int
    shown: Source
    distances: Floats
    """(settings, values) means over the queries."""
    precisions: Floats
    """(queries, transforms, 2, settings) average precisions: the usual, and over the hits."""
    edits: EditTrial | None = None
    """The overall winner's trial, if it was clearly ahead of the index's default."""

    @property
    def queries(self) -> int:
        return len(self.precisions)

    @functools.cached_property
    def rankings(self) -> list[Ranking]:
        """One for each transform, and last the overall one."""
        usual = 100 * self.precisions[:, :, 0]
        overall = usual.mean(axis=1)
        return [_ranked(scores, overall) for scores in (*usual.swapaxes(0, 1), overall)]

    @functools.cached_property
    def among(self) -> Rows:
        retrieved = 100 * self.precisions[:, :, 1].mean(axis=0)
        return [
            {"transform": transform.name, "features": features, "metric": metric}
            | {"map": float(ranking.mean[k]), "map_retrieved": float(retrieved[t, k])}
            | {"map_low": float(ranking.low[k]), "map_high": float(ranking.high[k])}
            | {"tied": bool(ranking.tied[k])}
            for t, (transform, ranking) in enumerate(
                zip(self.plan.transforms, self.rankings[:-1], strict=True)
            )
            for k, (features, metric) in enumerate(self.plan.settings)
        ]

    def curves(self) -> list[tuple[Floats, Floats]]:
        """For each transform, (sets, metrics, values) mean distances, raw and normalised."""
        plan = self.plan
        named = self.distances[:-1].reshape(len(plan.features), len(plan.metrics), -1)
        return [
            (part, part / np.maximum(part.sum(axis=2, keepdims=True), 1e-300))
            for part in plan.by_transform(named)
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
        rows = [
            {"transform": transform.name} | self._recommendation(ranking, ranking.tied[-1])
            for transform, ranking in zip(self.plan.transforms, self.rankings[:-1], strict=True)
        ]
        proven = self.edits and self.edits.found >= self.edits.found_by_default
        return [
            *rows,
            {"transform": "overall"} | self._recommendation(self.rankings[-1], not proven),
        ]

    def _recommendation(self, ranking: Ranking, keep_default: bool) -> dict[str, Any]:
        chosen = -1 if keep_default else ranking.best_named
        features, metric = self.plan.settings[ranking.best_named]
        flags = f"--features {features} --metric {metric}"
        flags += f" --estimator {self.plan.estimator}" * (self.plan.estimator != "sample")
        return {
            "features": None if keep_default else features,
            "metric": None if keep_default else metric,
            "map": float(ranking.mean[chosen]),
            "map_low": float(ranking.low[chosen]),
            "map_high": float(ranking.high[chosen]),
            "default_map": float(ranking.mean[-1]),
            "ties": int(ranking.tied.sum()) - 1,
            "flags": "" if keep_default else flags,
            "classic_flags": flags,
        }

    @property
    def verdict(self) -> str:
        row, overall = self.recommendations[-1], self.rankings[-1]
        best, default = (
            f"{overall.mean[k]:.0f}% ({overall.low[k]:.0f} to {overall.high[k]:.0f})"
            for k in (overall.best_named, -1)
        )
        sentences = [
            f"Use {row['flags']} for an index." if row["flags"] else "Keep the index's default.",
            f"Over all transforms, the best of the feature sets was {row['classic_flags']}, with a "
            f"mean average precision of {best}. The default had {default}.",
        ]
        if row["ties"]:
            sentences.append(f"These tie for first place: {self._tied_in_words(overall)}.")
        if self.edits:
            copies, found, by_default = self.edits
            sentences.append(
                f"Of {copies} copies that were mirrored, rotated, cropped or otherwise edited, an "
                f"index with those flags found {found}, and the default {by_default}."
            )
        return " ".join(sentences)

    def _tied_in_words(self, ranking: Ranking) -> str:
        named = [f"{features} with {metric}" for features, metric in self.plan.settings[:-1]]
        names = [*named, "the default"]
        tied = [names[k] for k in np.argsort(-ranking.mean, kind="stable") if ranking.tied[k]]
        if len(tied) > _MOST_NAMED + 1:
            tied[_MOST_NAMED:] = [f"{len(tied) - _MOST_NAMED} more"]
        return f"{', '.join(tied[:-1])} and {tied[-1]}"


def _ranked(scores: Floats, overall: Floats) -> Ranking:
    """Rank by (queries, settings) scores. Equal means go by the overall scores."""
    queries, mean = range(len(scores)), scores.mean(axis=0)
    order = np.lexsort([-overall.mean(axis=0), -mean])
    tied = ~significant_lead(scores[:, order[:1]] - scores, queries)
    best_named = int(order[order != len(order) - 1][0])
    low, high = interval(scores, queries)
    return Ranking(mean, low, high, tied, best_named)
