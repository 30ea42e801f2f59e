"""Deciding whether a band is a line of text that one image adds to the other.

Two linear scores must pass: one for its shape, so that someone who walks into a scene is no mark,
and one for erasing nothing, so that other words in one place are none.
`scripts/calibrate_duplicates.py` fits their weights.
"""

import json
import math
from importlib import resources

from .bands import Band

Weights = dict[str, dict[str, float]]
"""For each score, its "bias" and the weight of the logarithm of each measurement."""

WEIGHTS: Weights = json.loads((resources.files(__package__) / "lettering.json").read_text())

WIDEST_GAP = 0.5
"""Of a band's length. With a wider one it is two things, not a line."""

_FLOOR = 0.02  # A share under this is noise.


def evidence(band: Band, kept: int) -> dict[str, float]:
    """The logarithm of each measurement, supposing that the other image has the text."""
    return {
        name: math.log(_FLOOR + (value[kept] if isinstance(value, tuple) else value))
        for name, value in band._asdict().items()
    }


def is_added_text(band: Band, kept: int, weights: Weights = WEIGHTS) -> bool:
    terms = evidence(band, kept) | {"bias": 1.0}
    return band.gap <= WIDEST_GAP and all(
        sum(weight * terms[name] for name, weight in score.items()) > 0
        for score in weights.values()
    )
