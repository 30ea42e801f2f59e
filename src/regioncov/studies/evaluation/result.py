"""What `evaluate` returns."""

from pathlib import Path

from ..base_result import Results
from .tables import EvaluationTables
lazy from .report import report


class Evaluation(EvaluationTables, Results):
    """Its tables are lists of rows, which `pandas.DataFrame` accepts.

    Attributes
    ----------
    runs
        A row for each search: the best box, its IoU with the truth, the objective's value, the
        `riemann` distance between the found and the true box, and how many matches at the default
        threshold were right and wrong.
    summary
        A row for each setting, best first within each noise: AUC, its 95% interval, median time,
        and `recall`, `precision` and `refused` at the default threshold. An undefined figure, such
        as `refused` where no example is absent, is None; so are all three for a setting that has
        no default threshold.
    curves
        Those three fractions for each setting and threshold.
    matches
        A row for each match that the curves count: its box, its score and its outcome.
    regressions
        For each estimator and two metrics, the line through their distances from the truth.
    verdict
        Which setting did best, in plain sentences.
    """

    TABLES = ("runs", "summary", "curves", "matches", "regressions")

    def __repr__(self) -> str:
        return f"<Evaluation of {len(self.cases)} cases. {self.verdict}>"

    def inputs(self) -> list[Path]:
        return [self.source]

    def report(self) -> str:
        return report(self)
