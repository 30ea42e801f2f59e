"""Printing and drawing matches, for `find` and `predict`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
lazy from dataclasses import replace

import click
lazy import numpy as np

from .terminal import Rows, printable, say
lazy from ..matching.matches import Matches
lazy from ..runtime.arrays import Array

_MATCH_COLUMNS = {
    "image": None,
    "x0": 0,
    "y0": 0,
    "x1": 0,
    "y1": 0,
    "score": 3,
    "scale": 2,
    "angle": 0,
}
_COUNT_COLUMNS = {"image": None, "count": 0}
_FIELDS = ("xyxy", "corners", "center", "score", "scale", "angle")

count_option = click.option(
    "--count", is_flag=True, help="Print how many there are in each image, of each label."
)


class MatchPrinter:
    """Prints a row for each match or, with `count`, for each image and label.

    Parameters
    ----------
    labels
        Every label that a match may have, so that a count of zero is printed too.
    key
        What each search is for: "example" or "model". With `several`, tables show it too.
    """

    def __init__(
        self, form: str, labels: Sequence[str], key: str, *, count: bool, several: bool = False
    ) -> None:
        columns = dict(_COUNT_COLUMNS if count else _MATCH_COLUMNS)
        columns |= ({"label": None} if any(labels) else {}) | ({key: None} if several else {})
        order = sorted(columns, key=lambda name: (columns[name] is None, name != "label"))
        self._rows, self._labels, self._key = Rows(form, columns, order), labels, key
        self._counting, self.total = count, 0

    def __call__(self, image: Path, found: dict[Path, Matches]) -> None:
        """`found` is by the example or the model."""
        if not self._counting and not any(found.values()):
            best = max(matches.best_score for matches in found.values())
            is_find = self._key == "example"
            hint = "--explain FILE shows why" if is_find else "--threshold 0 shows where"
            say(f"No match in {image}. The best score was {best:.2f}; {hint}.")
        for source, matches in found.items():
            self.total += len(matches)
            for values in self._records(matches):
                self._rows.add({self._key: source, "image": image, **values})

    def _records(self, matches: Matches) -> list[dict[str, Any]]:
        if self._counting:
            counts = Counter(matches.label.tolist())
            return [{"label": label, "count": counts[label]} for label in self._labels]
        fields = [*_FIELDS, "label"] if any(self._labels) else _FIELDS
        columns = [getattr(matches, name).tolist() for name in fields]
        return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]


def draw_matches(found: dict[Path, Matches], image: Any) -> Array:
    def named(source: Path, matches: Matches) -> Matches:
        names = [source.stem] * len(matches) if len(found) > 1 else matches.label
        return replace(matches, label=np.array([printable(name) for name in names], str))

    return Matches.joined([named(*item) for item in found.items()]).draw(image)
