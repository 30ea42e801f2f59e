"""One example's way through the stages after the first: vote > align > measure > score."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from ...cells.candidates import Candidates
from ...cells.proposals import Proposer, find_peaks
from ...runtime.arrays import Array, Floats, Ints, Progress
from ...runtime.progress import stage
from ..competition import Entries
from . import gates, settings
from .claims import Claims
from .clear_copies import away_from, clear_copies
from .context import Context
from .copies import examine_copies
from .evidence import Finalists, tabulate
from .gates import Gates
from .scoring import Weights, score
from .search import Search
from .selection import (
    Outline,
    Scored,
    as_matches,
    best_first,
    distinct_objects,
    fits,
    is_taken,
    score_finalists,
)
from .shortlist import Votes, finalist_count, ranked, usual_rank
from .views import examine_views


class Verifier:
    """What has been found out so far about one example in one image.

    Parameters
    ----------
    weights
        Without them no candidate is ever sure, so all are measured, as fitting needs.
    exact
        The pixel-for-pixel copies.
    threshold
        Below the default, every gate is open, and screens are searched for rotations and views.
    """

    def __init__(
        self,
        search: Search,
        context: Context | None,
        limit: int | None,
        weights: Weights | None,
        exact: Candidates,
        threshold: float,
    ) -> None:
        self.search, self.context, self.limit, self.weights = search, context, limit, weights
        self.exact, self._thorough = Scored.exact(exact), threshold < settings.THRESHOLD
        self.sure_score = max(settings.SURE, threshold)
        self.finalists, self._sure = Finalists.empty(), exact
        self._usual_rank, self._effort = math.nan, 1.0
        self._scored = self.finalists, self.exact
        self._batches: Iterator[Votes] = iter([])

    @property
    def upright_copies(self) -> bool:
        return self.search.on_screen and not self._thorough

    @property
    def _gates(self) -> Gates:
        return {} if self._thorough or self.search.on_screen else gates.shipped_gates()

    @property
    def proposer(self) -> Proposer:
        search, poses = self.search, self.search.poses
        if self.upright_copies and poses.radians is None:
            poses = replace(poses, radians=np.zeros(1))
        return Proposer(search.appearance, search.scene, poses)

    def look_for_clear_copies(self, scales: Floats, progress: Progress | None) -> Candidates:
        """Find the peaks at some scales, and keep the clear copies among them.

        The small windows cost most, so they are left out if the large ones give enough.
        """
        search, proposer, found = self.search, self.proposer, [Candidates.empty()]
        parts = [scales] if self.limit is None else proposer.large_and_small(scales)
        for number, part in enumerate(parts):
            start, middle, end = (number + np.array([0, 0.6, 1])) / len(parts)
            found += find_peaks([proposer], [part], stage(progress, start, middle))
            if self.weights is None:
                continue
            peaks = away_from(search, found[-1], self._sure)
            report = stage(progress, middle, end)
            for copies in clear_copies(search, peaks, self._are_sure, self.limit, report):
                self.finalists = Finalists.joined([self.finalists, copies])
                self._sure = Candidates.joined([self._sure, copies.alignment.candidates])
                if self.has_enough():
                    return Candidates.empty()
        return Candidates.joined(found)

    def _are_sure(self, finalists: Finalists) -> Array:
        scored = score_finalists(self.search, finalists, cast(Weights, self.weights))
        return scored.poses.score >= self.sure_score

    def begin_round(self, peaks: Candidates, effort: float) -> Candidates:
        """Vote for the first batch of the peaks, and say where that leads."""
        self._effort = effort
        if not (len(peaks) or len(self.scored())):
            peaks = self.proposer.middle()  # So that a blank screen too has a best candidate.
        # A few sure copies stay among the candidates, to show what a copy's rank is.
        peaks = away_from(self.search, peaks, self._sure[settings.RIVALS + 1 :])
        batches = self.proposer.batches(peaks, several=self.limit != 1, effort=effort)
        votes = map(partial(ranked, self.search), batches)
        first = next(votes, None)
        self._batches = iter([]) if first is None else itertools.chain([first], votes)
        return Candidates.empty() if first is None else first.candidates

    def finish_round(self, claims: Claims) -> None:
        """Measure batch after batch until enough are sure, or one brings nothing new."""
        search, several = self.search, self.limit != 1
        for number, votes in enumerate(self._batches):
            if is_first := math.isnan(self._usual_rank):
                self._usual_rank = usual_rank(search, votes)
            votes = votes[: finalist_count(search, votes, self._effort, several=several)]
            votes = votes[self._worth_aligning(votes, claims, keep_best=is_first)]
            if not len(votes):
                return
            earlier = len(self.finalists)
            copies = examine_copies(search, votes, self._usual_rank, self._gates, several=several)
            self.finalists = Finalists.joined([self.finalists, copies])
            if number == 0 and not self.upright_copies and not self.has_enough():
                promising = self._worth_viewing(votes)
                if is_first or len(promising):  # So that a refusal has a score.
                    self._as_views_too(earlier, promising)
            if self.has_enough() or not (several and self._found_more(earlier)):
                return

    def _worth_aligning(self, votes: Votes, claims: Claims, *, keep_best: bool) -> Array:
        search, passes = self.search, ~self._is_taken(votes)
        passes[0] |= keep_best  # The others' deficits are measured from it.
        if claims and self.upright_copies:
            is_weak = votes.candidates.score < settings.MIN_RANK_FOR_SEVERAL
            passes &= ~(is_weak | claims.beat(search, votes.candidates))
        return passes

    def _worth_viewing(self, votes: Votes) -> Ints:
        evidence = gates.after_voting(self.search, votes, self._usual_rank)
        passes = gates.is_open(self._gates, gates.VIEW, evidence) & ~self._is_taken(votes)
        return np.flatnonzero(passes)

    def _is_taken(self, votes: Votes) -> Array:
        found = self.scored()
        copies = found.poses[found.may_cross & (found.poses.score >= self.sure_score)]
        if not len(copies):
            return np.zeros(len(votes), bool)
        return is_taken(Outline.of(self.search.appearance), votes.candidates, copies)

    def scored(self) -> Scored:
        """The exact copies, and then the finalists."""
        if self.weights is not None and self._scored[0] is not self.finalists:
            inexact = score_finalists(self.search, self.finalists, self.weights)
            self._scored = self.finalists, Scored.joined([self.exact, inexact])
        return self._scored[1]

    def has_enough(self) -> bool:
        return (
            self.limit is not None and len(self.best(self.scored(), self.sure_score)) == self.limit
        )

    def best(self, found: Scored, least: float) -> Ints:
        if self.limit == 1:  # Which needs no outline.
            return best_first(found, least)[:1]
        return distinct_objects(Outline.of(self.search.appearance), found, least, self.limit)

    def placed(self, chosen: Scored) -> Candidates:
        if self.context and len(chosen) and not chosen.is_aligned[0]:
            chosen.poses[:1] = self.context.steadied(self.search, chosen.poses[:1])
        return chosen.poses

    def entries(self, label: str, least: float) -> Entries:
        found = self.scored()
        chosen = found[self.best(found, least)]
        best_score = float(np.fmax.reduce(found.poses.score, initial=0))
        matches = as_matches(self.search, self.placed(chosen))
        matches = replace(matches, best_score=best_score, label=np.array(label))
        return Entries(matches, fits(self.search, chosen), chosen.may_cross)

    def _as_views_too(self, first: int, promising: Ints) -> None:
        """For the finalists from `first`. The others are judged beside the best, so it goes too."""
        rows = first + np.union1d([0], promising)[: settings.VIEWS]
        finalists = self.finalists = self.finalists.copy()
        candidates, resized = finalists.votes.candidates[rows], len(promising) > 0
        finalists.views[rows] = examine_views(self.search, candidates, resized=resized)
        if self.context:
            views = finalists.views.votes.candidates[rows]
            finalists.reverse_lead[rows] = self.context.reverse_leads(self.search, views)

    def _found_more(self, earlier: int) -> bool:
        """Whether the last batch had a new copy or twin, so that the next may have another."""
        search, finalists = self.search, self.finalists
        if self.weights is None:
            promising = finalists.alignment.agreement.edges > settings.TWIN_EDGES
        else:
            promising = score(tabulate(search, finalists), self.weights).copy > settings.THRESHOLD
        rows = np.flatnonzero(promising)
        places = replace(finalists.alignment.candidates[rows], score=-rows.astype(np.float64))
        kept = places.distinct(search.appearance.size, None, math.inf, math.inf)
        return bool((rows[kept] >= earlier).any())
