"""The default matcher: exact copies, then propose > vote > align > measure > score > compete."""

import functools
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...cells.appearance import Appearance
from ...cells.candidates import PoseRange
from ...cells.example import Example
from ...cells.proposals import Proposer, find_peaks
from ...cells.scene import as_scene
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Progress, Singles
from ...runtime.pool import imap
from ...runtime.progress import stage
from ..competition import winners
from ..matches import Matches
from . import settings
from .claims import Claims
from .context import Context
from .evidence import describe_setting
from .exact import exact_candidates
from .explanation import Explanation, explain
from .scoring import SCREEN, probability, shipped_weights
from .search import Search
from .verifier import Verifier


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
        verifiers = self._verifiers(self.begin(picture, scales, angles), limit, threshold, progress)
        stage(progress, 0, 1)(1, 1)
        return self._winners(verifiers, threshold, limit)

    def _verifiers(
        self, searches: list[Search], limit: int | None, threshold: float, progress: Progress | None
    ) -> list[Verifier]:
        weights = shipped_weights()
        verifiers = [
            Verifier(search, context, limit, weights, exact_candidates(search, limit), threshold)
            for search, context in zip(searches, self.contexts, strict=True)
        ]
        claims = Claims.empty()
        has_exact = any(len(verifier.exact) for verifier in verifiers)
        if has_exact and threshold > settings.MAX_INEXACT_SCORE:
            return verifiers
        shares = [(0, 1)] if searches[0].poses.scales is not None else [(0, 0.7), (0.7, 1)]
        for number, share in enumerate(shares):
            if limit is not None and self._has_enough(verifiers, limit):
                break
            for verifier in verifiers if number == 0 else []:  # An exact copy has no need of this.
                verifier.search = replace(verifier.search, on_screen=_is_screen(verifier.search))
            claims = examine_round(verifiers, number, claims, stage(progress, *share))
        return verifiers

    def _has_enough(self, verifiers: list[Verifier], limit: int) -> bool:
        if len(verifiers) == 1:
            return verifiers[0].has_enough()
        return len(self._winners(verifiers, verifiers[0].sure_score, limit)) == limit

    def _winners(self, verifiers: list[Verifier], least: float, limit: int | None) -> Matches:
        pairs = zip(verifiers, self.examples, strict=True)
        return winners(
            [verifier.entries(example.label, least) for verifier, example in pairs], limit
        )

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
        verifiers = self._verifiers(searches, 1, min(threshold, settings.MAX_INEXACT_SCORE), None)
        if not self._winners(verifiers, threshold, 1) and any(i.upright_copies for i in verifiers):
            verifiers = self._verifiers(searches, 1, 0, None)  # A rotated one may be what is meant.
        best = max(verifiers, key=lambda one: np.fmax.reduce(one.scored().poses.score, initial=-1))
        found = best.scored()
        row = best.best(found, 0)
        return explain(best.search, best.placed(found[row]), best.finalists, row, threshold, origin)


def examine_round(
    verifiers: list[Verifier], number: int, claims: Claims, progress: Progress | None = None
) -> Claims:
    """Search the usual scales, or the further ones, in one pass. Give the claims made so far."""
    proposers = [verifier.proposer for verifier in verifiers]
    scales, report = [proposer.rounds()[number] for proposer in proposers], stage(progress, 0, 0.8)
    if len(verifiers) == 1:
        peaks = [verifiers[0].look_for_clear_copies(scales[0], report)]
    else:
        peaks = find_peaks(proposers, scales, report)
    # An image has no more objects for there being more examples, so each needs fewer tries.
    effort = len(verifiers) ** -0.5 * (settings.FURTHER_EFFORT if number else 1)
    work = list(zip(verifiers, peaks, strict=True))
    voted = list(imap(lambda pair: pair[0].begin_round(pair[1], effort), work))
    if len(verifiers) > 1:
        made = map(Claims.of, (verifier.search for verifier in verifiers), voted)
        claims = Claims.joined([claims, *made])
    deque(imap(lambda verifier: verifier.finish_round(claims), verifiers), maxlen=0)
    return claims


def _is_screen(search: Search) -> bool:
    chance = probability(describe_setting(search), shipped_weights()[SCREEN])
    return bool(chance > settings.SURE_SCREEN)
