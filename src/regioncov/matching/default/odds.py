"""From evidence to the log-odds that a candidate is the object, and from those to a score.

A candidate is judged twice: as a changed view, by its cells, and as a rigid copy, by its aligned
pixels. The better judgement stands. The weights come from a multinomial logistic fit to
photographs, video frames, cut-outs and screenshots, the object present and absent.
"""

from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Floats
from .agreement import Agreement

THRESHOLD = 0.5
"""The score at log-odds of 0."""

CONVINCING = 12.0
"""Log-odds that hardly any look-alike reaches."""

BLURRED = -9.5
"""Added for a copy of the blurred example, which much else resembles."""

_SPREAD = 5.0
_ENOUGH_PIXELS = 48
_TURNED_DISCOUNT, _REDRAWN = 0.05, 3.5
_ENOUGH_VOTES = 0.6


class Evidence(NamedTuple):
    """Parallel arrays, or numbers that hold for all."""

    correlation: Floats
    votes: Floats
    octaves: Floats
    """How much farther the scale is from 1 than the nearest one searched."""
    turn: Floats
    """The same for the angle, from 0 to 1 at a quarter turn."""
    side: Floats
    """The side in pixels of the example or the window, whichever is smaller."""
    drawn: float
    """From 0 for a photograph to 1 for a drawing, which has no changed views, only look-alikes."""
    masked: bool


# Each term's weight at first sight, for a changed view, and for a rigid copy.
_WEIGHTS = {
    "constant": (9.5, 10.6, -2.9),
    "correlation": (3.5, 3.0, 0.0),
    "votes": (3.5, 4.9, 1.5),
    "octaves": (-2.6, -3.0, -0.7),
    "turn": (-2.0, -2.9, -1.0),
    "detail": (1.0, 1.0, 8.0),
    "drawn": (0.0, -14.0, -11.4),
    "masked": (-3.0, -5.6, -0.6),
}
_FIRST_SIGHT, _CHANGED_VIEW, _RIGID_COPY = np.array(list(_WEIGHTS.values())).T
_DISTANCE, _SLOPES, _TINT, _INTRICACY, _ROUNDNESS = -0.9, 6.2, -3.0, 2.1, 4.0

DRAWN_PENALTY = _WEIGHTS["drawn"][1]


def _weighed(evidence: Evidence, weights: Floats, more: Floats | float = 0.0) -> Floats:
    correlation, votes, octaves, turn, side, drawn, masked = evidence
    detail = np.log(np.minimum(side / _ENOUGH_PIXELS, 1))
    parts = (1.0, np.log(correlation), np.log(votes), octaves, turn, detail, drawn, masked)
    total: Floats = np.column_stack(np.broadcast_arrays(*parts)) @ weights + more
    return total


def at_first_sight(evidence: Evidence) -> Floats:
    """Only for choosing the candidates that deserve the other two judgements."""
    return _weighed(evidence, _FIRST_SIGHT)


def as_changed_view(evidence: Evidence, distance: Floats) -> Floats:
    """`distance` is between the covariances of the whole example and the whole window."""
    return _weighed(evidence, _CHANGED_VIEW, _DISTANCE * distance)


def as_rigid_copy(evidence: Evidence, agreement: Agreement) -> Floats:
    # Once pixels agree, few votes only show that light or compression has changed the cells.
    evidence = evidence._replace(votes=np.maximum(evidence.votes, _ENOUGH_VOTES))
    # Each halving of what is left to agree counts alike.
    closeness = -np.log(1.002 - np.clip(agreement.slopes, 0, 1))
    closeness *= 1 - _TURNED_DISCOUNT * np.minimum(
        4 * evidence.turn, 1
    )  # Symmetric shapes stay upright.
    # At another size a drawing is drawn again, with its strokes fitted to other pixels.
    redrawn = np.interp(evidence.octaves, [0.1, 0.25, 1.1, 1.3], [0, _REDRAWN, _REDRAWN, 0])
    redrawn *= evidence.drawn * (1 - np.minimum(8 * evidence.turn, 1))
    by_chance = (
        _INTRICACY * (np.minimum(agreement.intricacy, 7) - 5) + _ROUNDNESS * agreement.roundness
    )
    return _weighed(
        evidence, _RIGID_COPY, _SLOPES * closeness + _TINT * agreement.tint + by_chance + redrawn
    )


def score(log_odds: Floats) -> Floats:
    scores: Floats = 1 / (1 + np.exp(-log_odds / _SPREAD))
    return scores


def log_odds(score: float) -> float:
    share = min(max(score, 1e-9), 1 - 1e-9)
    return float(_SPREAD * np.log(share / (1 - share)))
