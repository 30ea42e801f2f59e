"""From evidence and fitted weights to the chance of being on the target.

A place must be what the tracker has been `FOLLOWING`, or after a loss that thing `RETURNING`. And
what it has been following must still be the `ORIGINAL`, not something that it slid onto and
learnt. The score is the product of the two chances.
"""

import functools
import json
import math
from importlib import resources

type Evidence = dict[str, float]
type Weights = dict[str, dict[str, float]]
"""For each question, the log-odds of each piece of evidence; and the terms of the `OUTLINE`."""

FOLLOWING, RETURNING, ORIGINAL, OUTLINE = "following", "returning", "original", "outline"


@functools.cache
def shipped_weights() -> Weights:
    weights: Weights = json.loads(
        resources.files(__package__).joinpath("weights.json").read_bytes()
    )
    return weights


def chance(evidence: Evidence, weights: dict[str, float]) -> float:
    log_odds = sum(weight * evidence[name] for name, weight in weights.items())
    return 0.5 + 0.5 * math.tanh(log_odds / 2)
