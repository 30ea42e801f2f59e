"""The result of `evaluate`: its tables, and what they say."""

import functools
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..runtime.arrays import Floats
from .results import Results
from .scores import interval, pareto_front, successes
from .trials import Case, Protocol, Setting

Rows = list[dict[str, Any]]


@dataclass(frozen=True, repr=False)
class Evaluation(Results):
    """Its tables are lists of rows, which `pandas.DataFrame` accepts.

    Attributes
    ----------
    runs
        A row for each search: the box found, its IoU with the truth, the objective's value, and the
        `riemann` distance between the found and the true box.
    summary
        A row for each setting, best first within each noise: AUC, its 95% interval, median time.
    regressions
        For each estimator and two metrics, the line through their distances from the truth.
    verdict
        Which setting did best, in plain sentences.
    """

    source: Path
    cases: list[Case]
    settings: list[Setting]
    protocol: Protocol
    outcomes: Rows

    TABLES = ("runs", "summary", "regressions")

    def __repr__(self) -> str:
        return f"<Evaluation of {len(self.cases)} cases. {self.verdict}>"

    def column(self, setting: Setting, name: str) -> Floats:
        """One value for each case; NaN where there is none."""
        outcomes = self.outcomes[self.settings.index(setting) :: len(self.settings)]
        return np.array([outcome[name] for outcome in outcomes], float)

    def areas(self, setting: Setting) -> Floats:
        shares: Floats = successes(self.column(setting, "iou").tolist()).mean(axis=1)
        return shares

    def name_of(self, path: Path) -> str:
        folder = self.source.absolute().parent
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)

    @functools.cached_property
    def runs(self) -> Rows:
        return [
            {
                "line": case.line,
                "example": self.name_of(case.example),
                "image": self.name_of(case.image),
                "group": case.group,
            }
            | setting._asdict()
            | outcome
            for (case, setting), outcome in zip(
                itertools.product(self.cases, self.settings), self.outcomes, strict=True
            )
        ]

    def ranked(self, noise: float) -> list[Setting]:
        return sorted(
            (s for s in self.settings if s.noise == noise), key=lambda s: -self.areas(s).mean()
        )

    @property
    def noises(self) -> list[float]:
        return list(dict.fromkeys(setting.noise for setting in self.settings))

    @functools.cached_property
    def summary(self) -> Rows:
        groups, rows = [case.group for case in self.cases], []
        for setting in itertools.chain(*map(self.ranked, self.noises)):
            areas, seconds = self.areas(setting), self.column(setting, "seconds")
            low, high = interval(areas, groups)
            figures = {"auc": float(areas.mean()), "auc_low": low, "auc_high": high}
            figures["found"] = float(np.mean(self.column(setting, "iou") > 0.5))
            timed = seconds[np.isfinite(seconds)]
            rows.append(
                setting._asdict()
                | figures
                | {"seconds": float(np.median(timed)) if len(timed) else None}
            )
        return rows

    @functools.cached_property
    def regressions(self) -> Rows:
        from scipy.stats import linregress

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
        groups, sentences = [case.group for case in self.cases], []
        for noise in self.noises:
            best, *others = self.ranked(noise)
            area = self.areas(best).mean()
            text = f"{condition(noise)}, {label(best)} did best, with an AUC of {area:.2f}"
            if others:
                lead = self.areas(best) - self.areas(others[0])
                clear = len(set(groups)) >= 5 and interval(lead, groups)[0] > 0
                runner_up = f"{label(others[0])} ({self.areas(others[0]).mean():.2f})"
                text += (
                    f", clearly ahead of {runner_up}"
                    if clear
                    else f", but these cases cannot tell it from {runner_up}"
                )
            sentences.append(text + ".")
        return " ".join(sentences)

    def inputs(self) -> list[Path]:
        return [self.source]

    def report(self) -> str:
        from .evaluation_report import report

        return report(self)


def label(setting: Setting) -> str:
    return (
        f"{setting.method} with {setting.estimator} and {setting.metric}"
        if setting.metric
        else setting.method
    )


def condition(noise: float) -> str:
    return f"With {100 * noise:g}% impulse noise" if noise else "On clean examples"
