"""Candidates as changed views of the object: other light, another side, a bent shape."""

from dataclasses import dataclass, replace

import numpy as np

from ...cells.candidates import Candidates, Table
from . import settings
from .search import Search
from .shortlist import Votes, vote
from .window_distance import Colours, window_colours, window_distances


@dataclass(frozen=True)
class Views(Table):
    votes: Votes
    """Over a wider margin than at first, and with the mirror image."""
    colours: Colours


def examine_views(search: Search, candidates: Candidates, *, resized: bool) -> Views:
    views = _looked_at(search, candidates)
    if resized and search.poses.scales is None:
        _resize_best(search, views)
    return replace(views, colours=window_colours(search, views.votes.candidates))


def _looked_at(search: Search, candidates: Candidates) -> Views:
    votes = vote(search, candidates, settings.WIDE_MARGIN, mirrored=True)
    distances = window_distances(search, votes.candidates)
    votes.candidates.score[:] -= settings.DISTANCE_PENALTY * distances
    return Views(votes, Colours.blank(len(votes)))


def _resize_best(search: Search, views: Views) -> None:
    """Try the best views at other sizes. Each takes the best size's evidence and the mean pose."""
    ranks = views.votes.candidates.score
    leaders = np.argsort(-ranks, kind="stable")[: settings.RESIZED_VIEWS]
    leaders = leaders[ranks[leaders] >= ranks.max() - settings.RESIZE_MARGIN]
    tries = views.votes.candidates[leaders.repeat(len(settings.SIZE_STEPS))]
    tries = replace(tries, scale=tries.scale * np.tile(settings.SIZE_STEPS, len(leaders)))
    resized = _looked_at(search, tries)
    for index, rows in zip(leaders, np.arange(len(tries)).reshape(len(leaders), -1), strict=True):
        sizes = Views.joined([views[[index]], resized[rows]])
        poses = sizes.votes.candidates
        weights = np.exp((poses.score - poses.score.max()) / settings.SIZE_TEMPERATURE)
        views[[index]] = sizes[[poses.score.argmax()]]
        placed = views.votes.candidates
        placed.x[index], placed.y[index], placed.scale[index] = np.average(
            [poses.x, poses.y, poses.scale], axis=1, weights=weights
        )
