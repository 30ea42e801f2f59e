"""What `study` returns."""

from ..results import Results
from .tables import StudyTables


class Findings(StudyTables, Results):
    """Its tables are lists of rows, which `pandas.DataFrame` accepts.

    Attributes
    ----------
    among
        For each transform, feature set and metric: the mean average precision, in percent, with
        which a picture's changed versions come before the other pictures. `map` is the usual one,
        with its 95% interval from `map_low` to `map_high`, and `map_retrieved` divides by the hits,
        as the paper's formula does. `tied` marks the best, and those that these pictures cannot
        tell from it. The index's default has the features and the metric "default".
    within
        For each transform, feature set, metric and value: the mean distance from a picture to its
        changed version, and that as a share of the sum over the values.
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
        return f"<Findings on {self.pictures} pictures. {self.verdict}>"

    def report(self) -> str:
        from .report import report  # Matplotlib is slow to import.

        return report(self)
