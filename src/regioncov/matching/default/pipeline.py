"""The default matcher: exact copies, then propose > vote > align > measure > score > compete."""

import functools
from collections import deque
from collections.abc import Sequence

import numpy as np

from ...cells.appearance import Appearance
from ...cells.candidates import PoseRange
from ...cells.example import Example
from ...cells.proposals import Proposer, find_peaks
from ...cells.scene import as_scene
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Progress, Singles
from ...runtime.pool import imap
from ..competition import winners
from ..matches import Matches
from . import settings
from .context import Context
from .evidence import describe_setting
from .exact import exact_candidates
from .explanation import Explanation, explain
from .inquiry import Inquiry
from .scoring import SCREEN, probability, shipped_weights
from .search import Search


class DefaultMatcher:
    """Some examples, and what has been worked out from them."""

    threshold = settings.THRESHOLD

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.appearances = [Appearance(example) for example in examples]
        self.contexts = [Context(*example.frame) if example.frame else None for example in examples]

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.examples,)

    def begin(self, picture: Picture, scales: Floats | None, angles: Floats | None) -> list[Search]:
        scene, poses = as_scene(picture), PoseRange.of(scales, angles)
        return [Search.of(appearance, scene, poses) for appearance in self.appearances]

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches:
        inquiries = self._inquiries(self.begin(picture, scales, angles), limit, threshold, progress)
        return self._winners(inquiries, threshold, limit)

    def _inquiries(
        self, searches: list[Search], limit: int | None, threshold: float, progress: Progress | None
    ) -> list[Inquiry]:
        weights, inquiries = shipped_weights(), []
        for search, context in zip(searches, self.contexts, strict=True):
            inquiry = Inquiry(search, context, limit, weights, exact_candidates(search, limit))
            inquiries.append(inquiry)
        has_exact = any(len(inquiry.exact) for inquiry in inquiries)
        if has_exact and threshold > settings.MAX_INEXACT_SCORE:
            return inquiries
        for number in range(1 if searches[0].poses.scales is not None else 2):
            if limit is not None and self._has_enough(inquiries, limit):
                break
            if number == 0 and threshold >= settings.THRESHOLD:
                for inquiry in inquiries:
                    inquiry.upright_copies = _is_surely_a_screen(inquiry.search)
            examine_round(inquiries, number, progress)
        return inquiries

    def _has_enough(self, inquiries: list[Inquiry], limit: int) -> bool:
        if len(inquiries) == 1:
            return inquiries[0].has_enough()
        return len(self._winners(inquiries, settings.SURE, limit)) == limit

    def _winners(self, inquiries: list[Inquiry], least: float, limit: int | None) -> Matches:
        pairs = zip(inquiries, self.examples, strict=True)
        return winners([inquiry.entries(example.label, least) for inquiry, example in pairs], limit)

    def heatmap(self, picture: Picture, scales: Floats | None, angles: Floats | None) -> Singles:
        searches = self.begin(picture, scales, angles)
        maps = (Proposer(s.appearance, s.scene, s.poses).heatmap() for s in searches)
        return functools.reduce(np.maximum, maps)

    def explain(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        threshold: float,
        origin: Floats,
    ) -> Explanation:
        searches = self.begin(picture, scales, angles)
        inquiries = self._inquiries(searches, 1, min(threshold, settings.MAX_INEXACT_SCORE), None)
        if not self._winners(inquiries, threshold, 1) and any(i.upright_copies for i in inquiries):
            inquiries = self._inquiries(searches, 1, 0, None)  # A rotated one may be what is meant.
        best = max(inquiries, key=lambda one: np.fmax.reduce(one.scored().poses.score, initial=-1))
        found = best.scored()
        row = best.best(found, 0)
        return explain(best.search, best.placed(found[row]), best.finalists, row, threshold, origin)


def examine_round(inquiries: list[Inquiry], number: int, progress: Progress | None = None) -> None:
    """Search the usual scales, or the further ones, in one pass for all the examples."""
    proposers = [inquiry.proposer for inquiry in inquiries]
    peaks = find_peaks(proposers, [proposer.rounds()[number] for proposer in proposers], progress)
    # A picture has no more objects for there being more examples, so each needs fewer tries.
    effort = len(inquiries) ** -0.5
    work = list(zip(inquiries, peaks, strict=True))
    deque(imap(lambda pair: pair[0].examine(pair[1], effort), work), maxlen=0)


def _is_surely_a_screen(search: Search) -> bool:
    chance = probability(describe_setting(search), shipped_weights()[SCREEN])
    return bool(chance > settings.SURE_SCREEN)
