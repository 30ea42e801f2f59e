"""Giving each place to the one example that fits it best."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from ..cells.suppression import suppress
from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats, Progress
from .matches import Matches

SAME_PLACE = 0.6  # Of the smaller box. With more, even two rigid copies are one object.
MAX_OVERLAP = 0.3  # The same when either is not a rigid copy.
PART_OCTAVES = 1.0  # A match smaller by more, under another name, is a part of the larger one.


class Matcher(Protocol):
    """What a `Finder` asks of each method."""

    @property
    def threshold(self) -> float: ...

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches: ...


class Entries(NamedTuple):
    """One example's matches, none of which repeats another."""

    matches: Matches
    fit: Floats
    """Of two in one place, the higher wins."""
    is_rigid: Array

    @classmethod
    def by_score(cls, matches: Matches) -> Entries:
        return cls(matches, matches.score, np.zeros(len(matches), bool))


def winners(entries: Sequence[Entries], limit: int | None) -> Matches:
    """The best match at each place, in order of score."""
    if len(entries) == 1:
        return entries[0].matches[:limit]
    found = Matches.concatenated([entry.matches for entry in entries])
    example = np.repeat(np.arange(len(entries)), [len(entry.matches) for entry in entries])
    is_rigid = np.concatenate([entry.is_rigid for entry in entries])
    order = np.argsort(-np.concatenate([entry.fit for entry in entries]), kind="stable")

    def distinct(order: Array, octaves: float) -> Array:
        for overlap, exempt in ((SAME_PLACE, example + 1), (MAX_OVERLAP, is_rigid)):
            nearness = (math.inf, octaves, math.inf)
            kept = suppress(
                found.corners[order], overlap=overlap, nearness=nearness, exempt=exempt[order]
            )
            order = order[kept]
        return order

    order = distinct(order, PART_OCTAVES)
    by_name = [distinct(order[found.label[order] == name], math.inf) for name in set(found.label)]
    return Matches.joined([found[np.sort(np.concatenate([order[:0], *by_name]))]])[:limit]


class Separately:
    """Several examples for a method that searches for one at a time."""

    def __init__(self, matchers: Sequence[Matcher], labels: Sequence[str]) -> None:
        self._matchers, self._labels = matchers, labels

    @property
    def threshold(self) -> float:
        return self._matchers[0].threshold

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches:
        entries = []
        for matcher, label in zip(self._matchers, self._labels, strict=True):
            found = matcher.search(picture, scales, angles, limit, threshold, None)
            entries.append(Entries.by_score(replace(found, label=np.array(label))))
            if progress:
                progress(len(entries), len(self._matchers))
        return winners(entries, limit)
