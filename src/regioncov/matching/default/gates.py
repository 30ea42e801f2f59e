"""Early rejection: in a photograph, a finalist skips the costly stages that could not help it.

Each gate is a linear function of what is known before its stage, and is closed where that is
negative. The gates are fitted after the score, to let nearly all of its right matches through.
Screens have none: held out of the fit, theirs lost 4% of the matches.
"""

import functools
import json
from importlib import resources
from typing import Any

import numpy as np

from ...runtime.arrays import Array
from .agreement import closeness
from .alignment import Alignment
from .evidence import describe_setting
from .search import Search
from .shortlist import Votes, smallness

SLANT, MEASURE, VIEW = "slant", "measure", "view"
"""The stages that have a gate."""


Gates = dict[str, dict[str, float]]
"""For each stage, the weight of each piece of evidence. A stage that is left out is always open."""


@functools.cache
def shipped_gates() -> Gates:
    gates: Gates = json.loads(resources.files(__package__).joinpath("gates.json").read_bytes())
    return gates


def is_open(gates: Gates, stage: str, evidence: dict[str, Any]) -> Array:
    """A gate is also open where its evidence is missing."""
    total = np.zeros(np.shape(evidence["correlation"]))
    for name, weight in gates.get(stage, {}).items():
        total += weight * evidence[name]
    return ~(total < 0)


def after_voting(search: Search, votes: Votes, usual_rank: Any) -> dict[str, Any]:
    poses = votes.candidates
    return describe_setting(search) | {
        "on a screen": search.on_screen,
        "correlation": votes.proposal_score,
        "octaves": search.poses.octaves(poses.scale),
        "rotation": search.poses.rotation(poses.radians),
        "smallness": smallness(search.side(poses)),
        "near votes": np.log(votes.votes),
        "rank": poses.score,
        "lead": np.clip(poses.score - usual_rank, -3, 2),
    }


def after_aligning(
    search: Search, votes: Votes, usual_rank: Any, alignment: Alignment
) -> dict[str, Any]:
    agreement = alignment.agreement
    return after_voting(search, votes, usual_rank) | {
        "edges": closeness(agreement.edges),
        "own edges": closeness(agreement.own_edges),
    }
