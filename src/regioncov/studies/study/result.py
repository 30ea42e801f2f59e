"""What `study` returns."""

from ..base_result import Results
from .tables import StudyTables
lazy from .report import report


class Findings(StudyTables, Results):
    """Its tables are lists of rows, which `pandas.DataFrame` accepts.

    Attributes
    ----------
    among
        For each transform, feature set and metric: the mean average precision, in percent, with
        which an image's changed versions come before the other images. `map` is the usual one,
        with its 95% interval from `map_low` to `map_high`, and `map_retrieved` divides by the hits,
        as the paper's formula does. `tied` marks the best, and those that these images cannot
        tell from it. The index's default has the features and the metric "default".
    within
        For each transform, feature set, metric and value: the mean distance from an image to its
        changed version, and that as a fraction of the sum over the values.
    recommendations
        For each transform and overall, the `features`, `metric` and `flags` for an index. They are
        None, None and "" unless a setting is clearly ahead of the index's default, and, overall,
        also finds as many edited copies. `map` and its interval are for that choice. `ties` counts
        the settings that tie with the best, and `classic_flags` is the best for that search.
    verdict
        The overall recommendation, in plain sentences.
    """

    TABLES = ("among", "within")

    def __repr__(self) -> str:
        return f"<Findings on {self.pictures} images. {self.verdict}>"

    def report(self) -> str:
        return report(self)
