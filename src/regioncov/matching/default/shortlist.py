"""Ranking candidates by their votes, to choose those that deserve the later stages."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...cells.candidates import Candidates, Table
from ...runtime.arrays import Floats
from . import settings
from .search import Search
from .voting import voter_for


@dataclass(frozen=True)
class Votes(Table):
    """Candidates at the peaks of their votes. Their `score` is a rank, not a probability."""

    candidates: Candidates
    votes: Floats
    proposal_score: Floats
    """The score that each came with."""


def vote(search: Search, candidates: Candidates, margin: int, *, mirrored: bool = False) -> Votes:
    """Move each candidate by up to `margin` cells to its peak, and rank it there."""
    moved, measures = candidates.copy(), np.empty((len(candidates), 2))
    octaves = np.rint(np.log2(candidates.scale))
    for rendering, octave in set(zip(candidates.rendering.tolist(), octaves.tolist(), strict=True)):
        chosen = np.flatnonzero((candidates.rendering == rendering) & (octaves == octave))
        voter = voter_for(search, rendering, octave)
        moved[chosen], measures[chosen] = voter.examine(
            candidates[chosen], margin, mirrored=mirrored
        )
    ranks = (
        np.log(measures.prod(axis=1))
        - settings.OCTAVE_PENALTY * search.poses.octaves(moved.scale)
        - settings.ROTATION_PENALTY * search.poses.rotation(moved.radians)
        - settings.SMALLNESS_PENALTY * smallness(search.side(moved))
    )
    return Votes(
        replace(search.pushed_inside(moved), score=ranks), measures[:, 1], candidates.score
    )


def ranked(search: Search, proposals: Candidates) -> Votes:
    """The distinct peaks that the proposals lead to, best first."""
    return distinct_votes(search, vote(search, proposals, settings.NEAR_MARGIN))


def distinct_votes(search: Search, votes: Votes) -> Votes:
    nearness = settings.SAME_OCTAVES, settings.SAME_RADIANS
    return votes[votes.candidates.distinct(search.appearance.size, None, *nearness)]


def usual_rank(search: Search, votes: Votes) -> float:
    """The mean rank of the next best places, which shows how much a rank means in this image."""
    size, count = 2 * search.appearance.size, settings.RIVALS + 1
    ranks = votes.candidates.score[votes.candidates.distinct(size, count, math.inf, math.inf)]
    return float(ranks[1:].mean() if len(ranks) > 1 else ranks[0] - 1)


def finalist_count(search: Search, votes: Votes, effort: float, *, several: bool) -> int:
    ranks = votes.candidates.score
    margins = settings.TIE_MARGIN, settings.GRAPHIC_TIE_MARGIN
    ties = np.count_nonzero(
        ranks > ranks[0] - np.interp(search.appearance.graphic, (0, 1), margins)
    )
    promising = np.count_nonzero(ranks > settings.MIN_RANK_FOR_SEVERAL) if several else 0
    least = max(round(effort * settings.FINALISTS), settings.MIN_FINALISTS)
    return max(least, min(int(ties), settings.MAX_FINALISTS), int(promising))


def smallness(side: Floats, enough: float = settings.FULL_DETAIL_SIDE) -> Floats:
    """By how many e-folds a window is smaller than `enough` pixels."""
    return np.log(np.maximum(enough / side, 1))
