"""From scored finalists to matches: one pose each, rounded if nearly round, and no repeats."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...cells.appearance import Appearance, Tone
from ...cells.candidates import Candidates, Table, rectangles
from ...cells.sampling import blur_at, spread_over
from ...cells.suppression import Footprint, suppress
from ...runtime.arrays import Array, Floats, Ints
from ..matches import Matches, half_turns
from . import settings
from .agreement import closeness
from .evidence import Finalists, tabulate
from .scoring import Scores, Weights, score
from .search import Search


@dataclass(frozen=True)
class Scored(Table):
    poses: Candidates
    """With their final scores; NaN for one that was measured neither as a copy nor as a view."""
    is_aligned: Array
    may_cross: Array
    """Flat parts may lie across each other, so accepted copies are compared by their footprints."""
    edges: Floats
    """The agreement of the aligned edges."""

    @classmethod
    def exact(cls, copies: Candidates) -> "Scored":
        every = np.ones(len(copies), bool)
        return cls(copies, every, every, np.ones(len(copies)))


class Outline(NamedTuple):
    """What suppression needs to know of the example."""

    size: Floats
    tight_size: Floats
    footprint: Footprint

    @classmethod
    def of(cls, appearance: Appearance) -> "Outline":
        if (outline := appearance.cache.get(cls)) is None:
            outline = cls(appearance.size, appearance.tight_size, _footprint(appearance))
            appearance.cache[cls] = outline
        return outline


def is_rigid(finalists: Finalists) -> Array:
    alignment = finalists.alignment
    return (alignment.agreement.edges > settings.RIGID_EDGES) | alignment.candidates.is_slanted


def view_poses(finalists: Finalists) -> Candidates:
    """Where the pixels agree well, their pose is the better one even for a changed view."""
    poses, rigid = finalists.views.votes.candidates.copy(), is_rigid(finalists)
    poses[rigid] = finalists.alignment.candidates[rigid]
    return poses


def score_finalists(search: Search, finalists: Finalists, weights: Weights) -> Scored:
    if not len(finalists):
        return Scored.exact(Candidates.empty())
    return with_poses(finalists, score(tabulate(search, finalists), weights))


def with_poses(finalists: Finalists, scores: Scores) -> Scored:
    poses, is_copy = view_poses(finalists), scores.is_copy
    poses[is_copy] = finalists.alignment.candidates[is_copy]
    total = np.where(np.isnan(poses.x), np.nan, settings.MAX_INEXACT_SCORE * scores.total)
    is_aligned = is_copy | is_rigid(finalists)
    may_cross = is_aligned & (np.minimum(scores.as_copy, total) >= settings.THRESHOLD)
    return Scored(
        replace(poses, score=total), is_aligned, may_cross, finalists.alignment.agreement.edges
    )


def fits(search: Search, found: Scored) -> Floats:
    """For choosing between examples. Rigid copies come first: the closer and larger, the better."""
    area = search.appearance.tight_size.prod() * found.poses.scale**2
    rigid = closeness(found.edges) + np.log(area)
    return np.where(found.may_cross, 1 + rigid, found.poses.score)


def best_first(found: Scored, least: float) -> Ints:
    order = np.flatnonzero(found.poses.score >= least)
    return order[np.argsort(-found.poses.score[order], kind="stable")]


def distinct_objects(outline: Outline, found: Scored, least: float, limit: int | None) -> Ints:
    """The indices of the best candidate for each object that scores at least `least`."""
    poses, order = found.poses, best_first(found, least)
    if limit == 1 or len(order) < 2:
        return order[:1]
    rigid = found.may_cross[order]
    corners = poses[order[rigid]].corners(outline.size)
    own = suppress(corners, overlap=settings.MAX_CROSSING, footprint=outline.footprint)
    kept = np.union1d(np.flatnonzero(rigid)[own], np.flatnonzero(~rigid))
    order, corners = order[kept], poses[order[kept]].corners(outline.tight_size)
    return order[suppress(corners, limit, overlap=settings.MAX_OVERLAP, exempt=rigid[kept])]


def is_taken(outline: Outline, candidates: Candidates, copies: Candidates) -> Array:
    """Which candidates one of some sure copies would suppress, whatever they scored."""
    corners = Candidates.joined([copies, candidates]).corners(outline.size)
    sides = 1 + (np.arange(len(corners)) >= len(copies))
    kept = suppress(
        corners, overlap=settings.MAX_CROSSING, footprint=outline.footprint, exempt=sides
    )
    return ~np.isin(len(copies) + np.arange(len(candidates)), kept)


def _footprint(appearance: Appearance) -> Footprint:
    """All of the example that is neither masked nor the plain background at its rim."""
    spacing = appearance.side / settings.FOOTPRINT_SIDE
    columns, rows = np.maximum(np.rint(appearance.size / spacing), 3).astype(int).tolist()
    pose, tone = np.array([[0, 0, spacing, 0]]), Tone(appearance.renderings[0].tones, False)
    if appearance.mask is None:
        patch = appearance.patches(0, pose, blur_at(spacing), rows, columns, tone)[0]
        rim = np.hstack([patch[:, 0], patch[:, -1], patch[:, :, 0], patch[:, :, -1]])
        strength = np.linalg.norm(patch - np.median(rim, axis=1)[:, None, None], axis=0)
    else:
        strength = appearance.coverage(pose, blur_at(spacing), rows, columns)[0]
    covers = strength >= settings.FOOTPRINT_LEVEL * np.quantile(strength, 0.98)
    places = (np.argwhere(covers)[:, ::-1] + 0.5) / [columns, rows] - 0.5
    points = places[(spread_over(128)[:, 0] * len(places)).astype(int)]
    return Footprint(np.ascontiguousarray(points), covers)


def as_matches(search: Search, found: Candidates) -> Matches:
    """Matches of the example as it was given. A pose very near a round one is taken for it."""
    appearance = search.appearance
    pixels = max(settings.SNAP_PIXELS, settings.SNAP_SHARE * appearance.side)
    share = pixels / (math.hypot(*appearance.size) / 2)
    scale, degrees = found.scale.copy(), np.degrees(found.radians).round(9)
    quarters = 90 * np.rint(degrees / 90)
    if search.poses.scales is None:
        powers = 2 ** np.rint(np.log2(scale))
        scale = _snapped(scale, powers, share * powers)
    if search.poses.radians is None:
        degrees = _snapped(degrees, quarters, math.degrees(share))
    centers = replace(found, scale=scale, radians=np.radians(degrees)).moved(*appearance.offset)
    sizes = np.outer(scale, appearance.full_size)
    halves = np.where(degrees[:, None] % 180 == 0, sizes, sizes[:, ::-1]) / 2
    on_pixels = np.rint(centers.centers - halves) + halves
    placed = _snapped(centers.centers, on_pixels, pixels * (degrees == quarters)[:, None])
    corners = rectangles(placed, sizes, np.radians(degrees))
    if (slanted := found.is_slanted).any():
        centered = found[slanted].moved(*appearance.offset)
        corners[slanted] = centered.corners(appearance.full_size)
        scale[slanted], degrees[slanted] = centered.scale, np.degrees(centered.radians)
    return Matches(corners, found.score, scale, half_turns(degrees), 0.0)


def _snapped(values: Floats, targets: Floats, tolerance: Floats | float) -> Floats:
    return np.where(np.abs(values - targets) < tolerance, targets, values)
