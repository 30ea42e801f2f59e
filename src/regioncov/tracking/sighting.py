"""What a tracker says of one frame."""

from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Floats


class Sighting(NamedTuple):
    """Where the target is in one frame.

    Attributes
    ----------
    xyxy : (4,) ndarray
        x0, y0, x1, y1. While the target is lost, the box in which it was last found.
    score : float
        From 0 to 1; higher is surer.
    found : bool
    """

    xyxy: Floats
    score: float
    found: bool


def sighting_at(box: Array, last: Array, distance: float, farthest: float) -> Sighting:
    """For a box at this distance from a model, which scores 0.5 at the farthest that is found."""
    score = 0.5 ** (distance / farthest)
    return Sighting((box if score >= 0.5 else last).astype(np.float64), score, score >= 0.5)
