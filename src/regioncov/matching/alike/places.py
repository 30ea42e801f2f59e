"""From the candidates of a kind's examples to one place for each object, and its standing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from ...cells.candidates import Table, rectangles
from ...cells.suppression import suppress
from ...runtime.arrays import Floats, Ints
from ..default.evidence import Evidence
from . import settings

_NEIGHBOURS = 6


@dataclass(frozen=True)
class Boxes(Table):
    """Rotated rectangles in the image."""

    centers: Floats
    sizes: Floats
    scale: Floats
    radians: Floats
    example: Ints

    @property
    def corners(self) -> Floats:
        return rectangles(self.centers, self.sizes, self.radians)

    @property
    def sides(self) -> Floats:
        sides: Floats = np.sqrt(self.sizes.prod(axis=1))
        return sides


class Measured(NamedTuple):
    """The candidates of one or more examples."""

    boxes: Boxes
    evidence: Evidence

    @classmethod
    def joined(cls, parts: Sequence[Measured]) -> Measured:
        names = parts[0].evidence
        evidence = {name: np.concatenate([part.evidence[name] for part in parts]) for name in names}
        return cls(Boxes.joined([part.boxes for part in parts]), evidence)


def places(candidates: Measured, log_odds: Floats) -> Measured:
    """The best candidate at each place, moved towards the others there, and how it stands."""
    order = np.argsort(-log_odds, kind="stable")
    order = order[: max(np.count_nonzero(log_odds > settings.MIN_LOG_ODDS), 1)]
    boxes, log_odds = candidates.boxes[order], log_odds[order]
    kept = suppress(boxes.corners, overlap=settings.MAX_OVERLAP)
    best, odds = boxes[kept], log_odds[kept]
    groups = KDTree(boxes.centers).query_ball_point(best.centers, settings.SAME_PLACE * best.sides)
    owner = np.arange(len(kept)).repeat([len(group) for group in groups])
    member = np.concatenate(list(groups)).astype(np.int64)

    by_example = np.full((len(kept), boxes.example.max() + 1), settings.MIN_LOG_ODDS)
    np.maximum.at(by_example, (owner, boxes.example[member]), log_odds[member])
    by_example = by_example[:, np.unique(candidates.boxes.example[order])]
    chances = expit(odds)
    usual = np.average(np.minimum(odds, 6), weights=chances + 1e-9)
    evidence = {name: values[order[kept]] for name, values in candidates.evidence.items()} | {
        "likeness": odds,
        "other examples": by_example.mean(axis=1) - odds,
        "usual likeness": np.full(len(odds), usual),
        "count": np.full(len(odds), np.log(chances.sum() + 1)),
        "crowding": _crowding(best, chances),
    }
    weights = np.exp(np.minimum(log_odds[member] - odds[owner], 0))
    averaged = _averaged(best, boxes[member], owner, weights)
    # Two places on one large object can move onto each other.
    apart = suppress(averaged.corners, overlap=settings.MAX_OVERLAP)
    return Measured(averaged[apart], {name: values[apart] for name, values in evidence.items()})


def _crowding(best: Boxes, chances: Floats) -> Floats:
    """How much of each place the better ones take up: a gap between objects has their edges."""
    count = min(_NEIGHBOURS + 1, len(best))
    _, near = KDTree(best.centers).query(best.centers, list(range(1, count + 1)))
    corners = best.corners
    low, high = corners.min(axis=1), corners.max(axis=1)
    shared = np.minimum(high[:, None], high[near]) - np.maximum(low[:, None], low[near])
    shares = np.maximum(shared, 0).prod(axis=2) / (high - low).prod(axis=1)[:, None]
    is_better = near < np.arange(len(best))[:, None]
    crowding: Floats = (shares * chances[near] * is_better).sum(axis=1)
    return crowding


def _averaged(best: Boxes, members: Boxes, owner: Ints, weights: Floats) -> Boxes:
    """Candidates are a quarter octave apart, and each example has a shape of its own."""

    def mean(values: Floats, weights: Floats) -> Floats:
        sums = [np.bincount(owner, weights * column, len(best)) for column in values.T]
        means: Floats = np.column_stack(sums) / np.bincount(owner, weights, len(best))[:, None]
        return means

    sizes = np.exp(mean(np.log(members.sizes), weights * (members.radians == best.radians[owner])))
    scale = best.scale * np.sqrt(sizes.prod(axis=1)) / best.sides
    return Boxes(mean(members.centers, weights), sizes, scale, best.radians, best.example)
