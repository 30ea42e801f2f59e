"""From candidates and fitted weights to matches."""

import functools
import json
from collections.abc import Sequence
from importlib import resources

import numpy as np
from scipy.special import expit

from ...media.boxes import iou
from ..matches import Matches
from . import settings
from .evidence import Candidate
from .layout import distinct

Weights = dict[str, float]
"""Of each piece of evidence, in the log-odds that a box is the object's."""


@functools.cache
def shipped_weights() -> dict[str, Weights]:
    """For the "same" object, and for one that is "alike"."""
    text = resources.files(__package__).joinpath("weights.json").read_bytes()
    weights: dict[str, Weights] = json.loads(text)
    return weights


def as_matches(
    candidates: Sequence[Candidate], weights: Weights, side: float, label: str
) -> Matches:
    """One match for each object: its best candidate, with the mean box of those that agree."""
    if not candidates:
        return Matches.none()
    boxes = np.array([candidate.box for candidate in candidates])
    log_odds = np.array([sum(w * c.evidence[k] for k, w in weights.items()) for c in candidates])
    best, scores = distinct(boxes, log_odds, settings.MATCH_OVERLAP)
    votes = (iou(best[:, None], boxes) > settings.SAME_BOX) * np.exp(log_odds - log_odds.max())
    x0, y0, x1, y1 = (votes @ boxes).T / votes.sum(axis=1)
    center, size = np.column_stack([x0 + x1, y0 + y1]) / 2, np.column_stack([x1 - x0, y1 - y0])
    scale = np.sqrt(size.prod(axis=1)) / side
    score = settings.MAX_SCORE * expit(scores)
    return Matches.placed(center, size, score, scale, np.zeros(len(size)), label)
