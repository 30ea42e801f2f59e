"""The named measurements that a candidate is scored by. NaN marks one that was not made."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...cells.candidates import Table
from ...runtime.arrays import Floats
from . import settings
from .agreement import closeness
from .alignment import Alignment
from .differences import Differences
from .perspective import slant_amounts
from .screenshots import example_cues, picture_cues
from .search import Search
from .shortlist import Votes, smallness
from .views import Views

Evidence = dict[str, Floats]
"""Each value is (n, 1), or (n, regions) for a measurement of each region that differs."""


@dataclass(frozen=True)
class Finalists(Table):
    """What each stage has found out."""

    votes: Votes
    usual_rank: Floats
    """That of the image's next best places."""
    alignment: Alignment
    differences: Differences
    views: Views
    reverse_lead: Floats
    """0 unless the example was given by a box."""


def tabulate(search: Search, finalists: Finalists) -> Evidence:
    columns = (
        describe_setting(search)
        | _copies(search, finalists)
        | _differences(finalists.differences)
        | _views(search, finalists)
    )
    return as_columns(columns, len(finalists))


def as_columns(columns: dict[str, Any], count: int) -> Evidence:
    ones = np.ones(count)
    return {
        name: values if np.ndim(values) == 2 else (ones * values)[:, None]
        for name, values in columns.items()
    }


def describe_setting(search: Search) -> dict[str, Any]:
    """The same for every candidate."""
    if (setting := search.cache.get(describe_setting)) is None:
        setting = search.cache[describe_setting] = _setting(search)
    return setting


def _setting(search: Search) -> dict[str, Any]:
    appearance, picture, example = search.appearance, picture_cues(search), example_cues(search)
    size, two_tone = (
        np.log(np.clip(appearance.side, 24, 160) / 64),
        -np.log(1.02 - appearance.two_tone),
    )
    return {
        "constant": 1.0,
        "strokes in the picture": np.log(picture.strokes + 0.02),
        "rules in the picture": np.log(picture.ruled + 0.02),
        "strokes in the example": np.log(example.strokes + 0.05),
        "pure example": np.log(example.pure + 0.05),
        # A thin mask, like a drawing, has no changed views.
        "graphic example": max(appearance.graphic, appearance.is_thin),
        "two-tone example": two_tone,
        "example size": size,
        "large silhouette": max(size, 0) * two_tone,
        "masked": appearance.mask is not None,
    }


def _copies(search: Search, finalists: Finalists) -> dict[str, Any]:
    poses, agreement = finalists.alignment.candidates, finalists.alignment.agreement
    ranks = finalists.votes.candidates.score
    # Angles that the caller lists are asked for.
    rotation = search.poses.rotation(poses.radians) * (search.poses.radians is None)
    sample = np.maximum(search.appearance.side / settings.FINE_GRID, 1 / np.minimum(poses.scale, 1))
    return {
        "edge agreement": closeness(agreement.edges),
        "own edge agreement": closeness(agreement.own_edges),
        "tint": agreement.tint,
        "tint of a colour example": agreement.tint * search.appearance.has_colour,
        "isotropy": agreement.isotropy,
        "defocus": np.log1p(np.abs(finalists.alignment.defocus) / sample**2),
        "copy octaves": search.poses.octaves(poses.scale),
        "resized": np.minimum(20 * search.poses.octaves(poses.scale), 1),
        "not upright": np.minimum(10 * rotation, 1),
        "quarter turn": rotation * np.exp(-((np.sin(2 * poses.radians) / 0.1) ** 2)),
        "slanted": poses.is_slanted,
        "slant": slant_amounts(search, poses),
        "copy smallness": smallness(search.side(poses)),
        "tiny copy": smallness(search.side(poses), settings.TINY_SIDE),
        # A clear copy has no rank, and so neither leads nor trails.
        "copy lead": np.clip(np.where(np.isnan(ranks), 0, ranks - finalists.usual_rank), -1, 2),
        "copy deficit": np.minimum(np.fmax(np.fmax.reduce(ranks) - ranks, 0), 2),
    }


def _differences(differences: Differences) -> dict[str, Any]:
    regions = differences.regions
    return {
        "usual difference": np.log(differences.usual),
        "usual plain difference": np.log(differences.usual_plain),
        "see-through": np.log(differences.see_through + 0.005),
        "contrast change": np.minimum(np.abs(np.log(differences.gain)), 1.5),
        "fading": differences.fading,
        "lightness change": np.log(differences.lightness + 0.05),
        "colour change": np.log(differences.chroma + 0.02),
        "peak": np.log(regions.peak + 0.05),
        "plain peak": np.log(regions.plain_peak + 0.05),
        # A border at the rim is often a pixel or two out, so only inner strokes count.
        "lost stroke": np.maximum(regions.unmatched - settings.REDRAWN_STROKE, 0)
        * np.clip(3 * regions.depth, 0, 1),
        "area": np.log(regions.area + 5),
        "height": np.log(regions.height + 2),
        "share of the edges": np.sqrt(regions.edge_share),
        "contact": regions.contact,
        "depth": regions.depth,
        "stray": regions.stray,
        "foreign colour": np.log(np.minimum(regions.foreign, 1) + 0.05),
        "most foreign colour": np.log(np.minimum(regions.most_foreign, 1) + 0.05),
    }


def _views(search: Search, finalists: Finalists) -> dict[str, Any]:
    views = finalists.views
    poses, colours = views.votes.candidates, views.colours
    return {
        "votes": np.log(views.votes.votes),
        "view octaves": search.poses.octaves(poses.scale),
        "view rotation": search.poses.rotation(poses.radians),
        "view smallness": smallness(search.side(poses)),
        "tiny view": smallness(search.side(poses), settings.TINY_SIDE),
        "view lead": np.clip(poses.score - finalists.usual_rank, -2, 2),
        "view deficit": np.minimum(np.fmax.reduce(poses.score) - poses.score, 2),
        "reverse lead": finalists.reverse_lead,
        "colour overlap": np.log(colours.overlap + 0.05),
        "own colours": np.log(colours.inside + 0.02),
        "own colours around": np.log(colours.around + 0.02),
    }
