"""From evidence and fitted weights to the probability that a candidate is the object.

The weights are a few questions. Each has one or more ways to be answered with yes; each way's
log-odds are a weighted sum of evidence, and the odds of the ways add up.

A candidate must resemble the example, as a rigid `copy` or as a changed `view`. It must then pass
checks. If the image is a `screen`, where nothing changes by accident, there are several. In any
other, a copy has one and a view has none. A check is asked of each region that differs, and not at
all without its evidence.
"""

import functools
import json
from importlib import resources
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...runtime.arrays import Array, Floats
from . import settings
from .evidence import Evidence

type Question = dict[str, dict[str, float]]
"""For each way, the weight of each piece of evidence."""
type Weights = dict[str, Question]

SCREEN, COPY, VIEW, PHOTO_CHECK = "screen", "copy", "view", "detail in a photograph"
"""Every other question is a check for screens."""


class Scores(NamedTuple):
    """(n,) probabilities."""

    screen: Floats
    copy: Floats
    view: Floats
    photo_check: Floats
    screen_checks: dict[str, Floats]

    @property
    def as_copy(self) -> Floats:
        return self.copy * self._passed(self.photo_check)

    @property
    def as_view(self) -> Floats:
        return self.view * self._passed(1.0)

    @property
    def is_copy(self) -> Array:
        return self.as_copy > self.as_view

    @property
    def total(self) -> Floats:
        return np.maximum(self.as_copy, self.as_view)

    def _passed(self, in_a_photograph: Floats | float) -> Floats:
        on_a_screen = np.prod(list(self.screen_checks.values()), axis=0)
        passed = self.screen * on_a_screen + (1 - self.screen) * in_a_photograph
        # The root keeps look-alikes in order among themselves, and ahead of unrelated places.
        share = settings.LOOK_ALIKE_SHARE
        floored: Floats = (1 - share) * passed + share * passed ** (1 / 16)
        return floored


@functools.cache
def shipped_weights() -> Weights:
    weights: Weights = json.loads(
        resources.files(__package__).joinpath("weights.json").read_bytes()
    )
    return weights


def score(evidence: Evidence, weights: Weights) -> Scores:
    evidence = evidence | {SCREEN: probability(evidence, weights[SCREEN])}
    answers = {name: probability(evidence, question) for name, question in weights.items()}
    screen, copy, view = (np.nan_to_num(answers.pop(name)[:, 0]) for name in (SCREEN, COPY, VIEW))
    checks = {name: np.nanprod(part, axis=1) for name, part in answers.items()}
    return Scores(screen, copy, view, checks.pop(PHOTO_CHECK), checks)


def probability(evidence: Evidence, question: Question) -> Floats:
    """NaN where any of the question's evidence is missing."""
    result: Floats = expit(log_odds(evidence, question))
    return result


def log_odds(evidence: Evidence, question: Question) -> Floats:
    ways = [sum(w * evidence[name] for name, w in way.items()) for way in question.values()]
    with np.errstate(invalid="ignore"):
        return np.asarray(functools.reduce(np.logaddexp, ways))
