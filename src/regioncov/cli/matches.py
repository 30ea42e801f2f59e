"""Printing and drawing matches, for `find` and `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from .terminal import Rows, printable, say

if TYPE_CHECKING:
    from ..matching.matches import Matches
    from ..runtime.arrays import Array

MATCH_COLUMNS = {
    "image": None,
    "x0": 0,
    "y0": 0,
    "x1": 0,
    "y1": 0,
    "score": 3,
    "scale": 2,
    "angle": 0,
}
_FIELDS = ("xyxy", "corners", "center", "score", "scale", "angle")


def print_matches(rows: Rows, image: Path, found: dict[Path, "Matches"], key: str) -> None:
    """`found` is by the example or the model, whichever `key` says."""
    if not any(found.values()):
        best = max(matches.best_score for matches in found.values())
        hint = "--explain FILE shows why" if key == "example" else "--threshold 0 shows where"
        say(f"No match in {image}. The best score was {best:.2f}; {hint}.")
    for source, matches in found.items():
        for match in matches:
            values = {name: getattr(match, name)[0].tolist() for name in _FIELDS}
            rows.add({key: source, "image": image, **values})


def draw_matches(found: dict[Path, "Matches"], image: Any) -> "Array":
    from ..media.drawing import displayable, draw_outlines
    from ..media.pictures import as_picture

    corners, labels = [], []
    for example, matches in found.items():
        prefix = f"{printable(example.stem)} " if len(found) > 1 else ""
        corners += list(matches.corners)
        labels += [f"{prefix}{score:.3f}" for score in matches.score]
    return draw_outlines(displayable(as_picture(image)), corners, labels)
