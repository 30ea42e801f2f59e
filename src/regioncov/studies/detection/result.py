"""What `evaluate_detector` returns."""

from pathlib import Path

from ..base_result import Results
from .tables import DetectionTables
lazy from .report import report


class DetectorEvaluation(DetectionTables, Results):
    """Its tables are lists of rows, which `pandas.DataFrame` accepts.

    Attributes
    ----------
    summary
        A row for each class: its number of `objects`; `ap`, the average precision at an IoU of 0.5;
        and at the default threshold the number `found`, `precision` and `recall`. A fraction of
        nothing is None.
    mean_ap
        Over the classes that have objects in the set.
    detections
        A row for each, at any threshold and best first: its box, score and outcome.
    objects
        A row for each labelled box, with the score at which it is found, or None.
    verdict
        The result in a sentence.
    """

    TABLES = ("summary", "detections", "objects")

    def __repr__(self) -> str:
        return f"<DetectorEvaluation. {self.verdict}>"

    def inputs(self) -> list[Path]:
        return self.data.files

    def report(self) -> str:
        return report(self)
