"""The tables of an evaluation, and what they say."""

import functools
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy from scipy.stats import linregress

from ...runtime.arrays import Floats
from ..base_result import Rows
from ..statistics import interval, pareto_front, significant_lead, successes
from .cases import Case
from .decisions import Judged, rates
from .trials import Protocol, Setting

_CURVE_THRESHOLDS = np.arange(101) / 100


@dataclass(frozen=True, repr=False)
class EvaluationTables:
    KIND = "evaluation"

    source: Path
    cases: list[Case]
    settings: list[Setting]
    protocol: Protocol
    thresholds: dict[Setting, float]
    """The default ones, for the settings that have one."""
    trials: Rows
    """What `run_trial` gave for each case, and within it for each setting."""

    def trials_of(self, setting: Setting) -> Rows:
        return self.trials[self.settings.index(setting) :: len(self.settings)]

    def column(self, setting: Setting, name: str) -> Floats:
        """One value for each case; NaN where there is none."""
        return np.array([trial[name] for trial in self.trials_of(setting)], float)

    def judged(self, setting: Setting) -> list[Judged]:
        return list(map(_judged, self.cases, self.trials_of(setting), strict=True))

    @property
    def present(self) -> list[Case]:
        """The cases whose object is in the image. Only they have an IoU."""
        return [case for case in self.cases if case.truths]

    def overlaps(self, setting: Setting) -> list[float]:
        return [trial["iou"] for trial in self.trials_of(setting) if trial["iou"] is not None]

    def areas(self, setting: Setting) -> Floats:
        shares: Floats = successes(self.overlaps(setting)).mean(axis=1)
        return shares

    def name_of(self, path: Path) -> str:
        folder = self.source.absolute().parent
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)

    def _searches(self) -> list[tuple[tuple[Case, Setting], dict[str, Any]]]:
        return list(zip(itertools.product(self.cases, self.settings), self.trials, strict=True))

    def _heading(self, case: Case, setting: Setting) -> dict[str, Any]:
        names = {"example": self.name_of(case.example), "image": self.name_of(case.image)}
        return {"line": case.line, **names, "group": case.group} | setting._asdict()

    @functools.cached_property
    def runs(self) -> Rows:
        rows = []
        for (case, setting), trial in self._searches():
            search, threshold = _judged(case, trial), self.thresholds.get(setting)
            best = {name: value for name, value in trial.items() if name != "matches"}
            counts: dict[str, int | None] = {"objects": search.objects}
            for outcome in ("right", "wrong"):
                counts[outcome] = None if threshold is None else search.count(outcome, threshold)
            rows.append(self._heading(case, setting) | best | counts)
        return rows

    @functools.cached_property
    def matches(self) -> Rows:
        return [
            self._heading(case, setting) | match
            for (case, setting), trial in self._searches()
            for match in trial["matches"]
        ]

    def curve(self, setting: Setting) -> Rows:
        searches = self.judged(setting)
        thresholds = _CURVE_THRESHOLDS[self.protocol.floor <= _CURVE_THRESHOLDS].tolist()
        return [{"threshold": threshold} | rates(searches, threshold) for threshold in thresholds]

    @functools.cached_property
    def curves(self) -> Rows:
        return [setting._asdict() | row for setting in self.settings for row in self.curve(setting)]

    def decisions(self, setting: Setting) -> dict[str, float | None]:
        if (threshold := self.thresholds.get(setting)) is None:
            return dict.fromkeys(("threshold", "recall", "precision", "refused"))
        return {"threshold": threshold} | rates(self.judged(setting), threshold)

    def accuracy(self, setting: Setting) -> dict[str, float | None]:
        if not self.present:
            return dict.fromkeys(("auc", "auc_low", "auc_high", "found"))
        areas = self.areas(setting)
        low, high = interval(areas, [case.group for case in self.present]).tolist()
        found = float(np.mean(np.greater(self.overlaps(setting), 0.5)))
        return {"auc": float(areas.mean()), "auc_low": low, "auc_high": high, "found": found}

    def seconds(self, setting: Setting) -> float | None:
        times = self.column(setting, "seconds")
        return float(np.nanmedian(times)) if np.isfinite(times).any() else None

    def ranked(self, noise: float) -> list[Setting]:
        """By AUC, and where that is the same, by refusals."""
        return sorted(
            (s for s in self.settings if s.noise == noise),
            key=lambda s: (-self.areas(s).sum(), -(self.decisions(s)["refused"] or 0)),
        )

    @property
    def noises(self) -> list[float]:
        return list(dict.fromkeys(setting.noise for setting in self.settings))

    @functools.cached_property
    def summary(self) -> Rows:
        return [
            s._asdict() | self.accuracy(s) | {"seconds": self.seconds(s)} | self.decisions(s)
            for s in itertools.chain(*map(self.ranked, self.noises))
        ]

    @functools.cached_property
    def regressions(self) -> Rows:
        rows = []
        for first, second in itertools.combinations(self.settings, 2):
            if not first.metric or first._replace(metric=second.metric) != second:
                continue
            x, y = (self.column(setting, "distance") for setting in (first, second))
            x, y = (values[np.isfinite(x + y)] for values in (x, y))
            if len(x) > 2 and np.ptp(x) > 0 and np.ptp(y) > 0:
                line = linregress(x, y)
                row = {
                    "estimator": first.estimator,
                    "noise": first.noise,
                    "x_metric": first.metric,
                    "y_metric": second.metric,
                }
                figures = {
                    "slope": line.slope,
                    "intercept": line.intercept,
                    "r2": line.rvalue**2,
                    "p_value": line.pvalue,
                }
                figures |= {"x_mean": x.mean(), "y_mean": y.mean()}
                rows.append(row | {name: float(value) for name, value in figures.items()})
        return rows

    def front(self, metric: str, noise: float) -> dict[str, Floats]:
        """For each estimator, rows of the objective, the distance, and 1 if on the joint front."""
        chosen = [s for s in self.settings if (s.metric, s.noise) == (metric, noise)]
        parts = [
            np.column_stack([self.column(s, "objective"), self.column(s, "distance")])
            for s in chosen
        ]
        parts = [part[np.isfinite(part).all(axis=1)] for part in parts]
        points = np.concatenate(parts)
        marked = np.column_stack([points, pareto_front(points) if len(points) else []])
        pieces = np.split(marked, np.cumsum([len(part) for part in parts])[:-1])
        return {setting.estimator: piece for setting, piece in zip(chosen, pieces, strict=True)}

    @property
    def verdict(self) -> str:
        sentences = []
        for noise in self.noises:
            best, *others = self.ranked(noise)
            ranking = (
                self._ranking_in_words(best, others) if self.present else "every case is absent"
            )
            sentences += [f"{condition(noise)}, {ranking}.", self._decisions_in_words(best)]
        return " ".join(sentences)

    def _ranking_in_words(self, best: Setting, others: list[Setting]) -> str:
        text = f"{label(best)} did best, with an AUC of {self.areas(best).mean():.2f}"
        if not others:
            return text
        groups = [case.group for case in self.present]
        lead = self.areas(best) - self.areas(others[0])
        runner_up = f"{label(others[0])} ({self.areas(others[0]).mean():.2f})"
        if significant_lead(lead, groups):
            return f"{text}, clearly ahead of {runner_up}"
        return f"{text}, but these cases cannot tell it from {runner_up}"

    def _decisions_in_words(self, setting: Setting) -> str:
        if setting not in self.thresholds:
            return f"There is no default threshold for {label(setting)}: choose one by its curves."
        shares = self.decisions(setting)
        phrases = {
            "recall": "returned {:.0%} of the objects",
            "precision": "was right in {:.0%} of its matches",
            "refused": "refused {:.0%} of the absent cases",
        }
        *first, last = (p.format(shares[k]) for k, p in phrases.items() if shares[k] is not None)
        listed = f"{', '.join(first)} and {last}" if first else last
        return f"At its default threshold, {label(setting)} {listed}."


def _judged(case: Case, trial: dict[str, Any]) -> Judged:
    scores, outcomes = ([m[name] for m in trial["matches"]] for name in ("score", "outcome"))
    return Judged(len(case.truths), scores, outcomes, failed=bool(trial["note"]))


def label(setting: Setting) -> str:
    return (
        f"{setting.method} with {setting.estimator} and {setting.metric}"
        if setting.metric
        else setting.method
    )


def condition(noise: float) -> str:
    return f"With {100 * noise:g}% impulse noise" if noise else "On clean examples"
