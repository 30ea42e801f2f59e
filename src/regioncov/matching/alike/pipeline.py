"""The matcher for `alike=True`: propose > compare with example and seeds > place > score."""

import functools
import json
from importlib import resources
from typing import Any, NoReturn

import numpy as np

from ...cells.candidates import Candidates
from ...cells.proposals import Proposer, find_peaks
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Progress
from ..competition import Entries, winners
from ..default.pipeline import DefaultMatcher
from ..default.scoring import Weights, log_odds, probability
from ..default.search import Search
from ..default.settings import MAX_INEXACT_SCORE
from ..matches import Matches
from . import settings
from .likeness import measure_likeness, proposals
from .places import Boxes, Measured, places

LIKENESS, KIND = "likeness", "kind"
"""The questions: how like the kind a candidate is, and whether a place holds one."""


@functools.cache
def shipped_weights() -> Weights:
    weights: Weights = json.loads(
        resources.files(__package__).joinpath("weights.json").read_bytes()
    )
    return weights


class AlikeMatcher(DefaultMatcher):
    """Examples of one or more kinds."""

    threshold = settings.THRESHOLD

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches:
        searches, entries = self.begin(picture, scales, angles), [Entries.by_score(Matches.none())]
        labels = [example.label for example in self.examples]
        for label, candidates in measure_kinds(searches, labels, progress).items():
            found = as_matches(candidates, shipped_weights(), label)
            found = found[found.score >= threshold]
            # They may touch and overlap, as rigid copies do.
            entries.append(Entries(found, found.score, np.ones(len(found), bool)))
        return winners(entries, limit)

    def explain(self, *_: Any) -> NoReturn:
        raise ValueError("An explanation compares one thing with its example. Leave out alike.")


def measure_kinds(
    searches: list[Search], labels: list[str], progress: Progress | None = None
) -> dict[str, Measured]:
    """The candidates for each name that has any."""
    proposers = [Proposer(search.appearance, search.scene, search.poses) for search in searches]
    scales = [proposer.rounds()[0] for proposer in proposers]
    found = find_peaks(proposers, scales, progress, screened=False)
    kinds: dict[str, list[Measured]] = {}
    for index, (search, label, peaks) in enumerate(zip(searches, labels, found, strict=True)):
        if len(peaks):
            kinds.setdefault(label, []).append(_measured(search, proposals(search, peaks), index))
    return {label: Measured.joined(parts) for label, parts in kinds.items()}


def _measured(search: Search, proposed: Candidates, example: int) -> Measured:
    poses, evidence = measure_likeness(search, proposed)
    centers = poses.moved(*search.appearance.offset).centers
    sizes = np.outer(poses.scale, search.appearance.full_size)
    examples = np.full(len(poses), example)
    return Measured(Boxes(centers, sizes, poses.scale, poses.radians, examples), evidence)


def as_matches(candidates: Measured, weights: Weights, label: str = "") -> Matches:
    boxes, evidence = places(candidates, log_odds(candidates.evidence, weights[LIKENESS]))
    scores = MAX_INEXACT_SCORE * probability(evidence, weights[KIND])
    degrees = np.degrees(boxes.radians).round(9)
    return Matches.placed(boxes.centers, boxes.sizes, scores, boxes.scale, degrees, label)
