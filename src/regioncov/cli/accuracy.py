"""Reading a labelled set and printing a detector's accuracy, for `train` and `evaluate`."""

from typing import Any

from .terminal import printable, say, show, show_table
lazy from ..media.annotations.box_set import BoxSet
lazy from ..studies.detection.result import DetectorEvaluation


def say_notes(data: BoxSet) -> None:
    for note in data.notes:
        say(note)


def show_accuracy(result: DetectorEvaluation) -> None:
    rows: list[dict[str, Any]] = result.summary
    if len(rows) == 1 and not rows[0]["label"]:
        rows = [{name: value for name, value in rows[0].items() if name != "label"}]
    show_table(rows)
    show(printable(result.verdict))
