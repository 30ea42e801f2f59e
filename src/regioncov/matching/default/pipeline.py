"""The default matcher: exact copies, then propose > vote > align > measure > score."""

import math
from dataclasses import replace

import numpy as np

from ...cells.appearance import Appearance
from ...cells.candidates import Candidates, PoseRange
from ...cells.example import Example
from ...cells.proposals import Proposer
from ...cells.scene import as_scene
from ...media.pictures import Picture
from ...runtime.arrays import Floats, Progress, Singles
from ..matches import Matches
from . import settings
from .alignment import align
from .context import Context
from .differences import measure_differences
from .evidence import Finalists, tabulate
from .exact import exact_candidates
from .explanation import Explanation, explain
from .scoring import Weights, score, shipped_weights
from .search import Search
from .selection import Outline, Scored, as_matches, distinct_objects, score_finalists
from .shortlist import Votes, finalist_count, ranked, usual_rank
from .views import Views, examine_views


class DefaultMatcher:
    """An example, and what has been worked out from it."""

    threshold = settings.THRESHOLD

    def __init__(self, example: Example) -> None:
        self.example, self.appearance = example, Appearance(example)
        self.context = Context(*example.frame) if example.frame else None

    def __reduce__(self) -> tuple[object, ...]:
        return DefaultMatcher, (self.example,)

    def begin(self, picture: Picture, scales: Floats | None, angles: Floats | None) -> Search:
        return Search.of(self.appearance, as_scene(picture), PoseRange.of(scales, angles))

    def search(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        limit: int | None,
        threshold: float,
        progress: Progress | None,
    ) -> Matches:
        search = self.begin(picture, scales, angles)
        found, _ = self._scored(search, limit, threshold, progress)
        chosen = distinct_objects(Outline.of(self.appearance), found, threshold, limit)
        matches = as_matches(search, self._placed(search, found[chosen]))
        return replace(matches, best_score=float(np.fmax.reduce(found.poses.score, initial=0)))

    def _scored(
        self, search: Search, limit: int | None, threshold: float, progress: Progress | None
    ) -> tuple[Scored, Finalists]:
        """The exact copies, and then the finalists unless those copies settle the search."""
        exact = Scored.exact(exact_candidates(search, limit))
        only_exact = len(exact) and threshold > settings.MAX_INEXACT_SCORE
        if only_exact or _has_enough(search, exact, limit):
            return exact, Finalists.blank(0)
        weights = shipped_weights()
        finalists = self.examine(search, limit, weights, exact, progress)
        return Scored.joined([exact, score_finalists(search, finalists, weights)]), finalists

    def _placed(self, search: Search, chosen: Scored) -> Candidates:
        if self.context and len(chosen) and not chosen.is_aligned[0]:
            chosen.poses[:1] = self.context.steadied(search, chosen.poses[:1])
        return chosen.poses

    def examine(
        self,
        search: Search,
        limit: int | None,
        weights: Weights | None,
        exact: Scored,
        progress: Progress | None = None,
    ) -> Finalists:
        """Measure candidates until enough are sure. Without weights none is, as fitting needs."""

        def is_done(finalists: Finalists) -> bool:
            if weights is None or limit is None:
                return False
            found = Scored.joined([exact, score_finalists(search, finalists, weights)])
            return _has_enough(search, found, limit)

        proposer = Proposer(self.appearance, search.scene, search.poses)
        finalists, usual = Finalists.blank(0), math.nan
        for scales in proposer.rounds():
            batches = proposer.batches(scales, several=limit != 1, progress=progress)
            for number, proposals in enumerate(batches):
                votes = ranked(search, proposals)
                usual = usual if len(finalists) else usual_rank(search, votes)
                votes = votes[: finalist_count(search, votes, several=limit != 1)]
                batch = as_copies(search, votes, usual)
                if number == 0 and not is_done(Finalists.joined([finalists, batch])):
                    batch = self._as_views_too(search, batch)
                earlier, finalists = finalists, Finalists.joined([finalists, batch])
                if is_done(finalists):
                    return finalists
                if not _found_more(search, earlier, finalists, weights):
                    break
        return finalists

    def _as_views_too(self, search: Search, batch: Finalists) -> Finalists:
        best = np.s_[: settings.VIEWS]
        batch.views[best] = examine_views(search, batch.votes.candidates[best])
        if self.context:
            views = batch.views.votes.candidates[best]
            batch.reverse_lead[best] = self.context.reverse_leads(search, views)
        return batch

    def heatmap(self, picture: Picture, scales: Floats | None, angles: Floats | None) -> Singles:
        return Proposer(self.appearance, as_scene(picture), PoseRange.of(scales, angles)).heatmap()

    def explain(
        self,
        picture: Picture,
        scales: Floats | None,
        angles: Floats | None,
        threshold: float,
        origin: Floats,
    ) -> Explanation:
        search = self.begin(picture, scales, angles)
        found, finalists = self._scored(search, 1, 0, None)
        best = distinct_objects(Outline.of(self.appearance), found, 0, 1)
        return explain(
            search, self._placed(search, found[best]), finalists, best, threshold, origin
        )


def as_copies(search: Search, votes: Votes, usual: float) -> Finalists:
    """Align and measure. They have not been looked at as changed views yet."""
    alignment, count = align(search, votes.candidates), len(votes)
    differences = measure_differences(search, alignment.candidates, alignment.defocus)
    unseen = Views.blank(count), np.zeros(count)
    return Finalists(votes, np.full(count, usual), alignment, differences, *unseen)


def _has_enough(search: Search, found: Scored, limit: int | None) -> bool:
    sure = distinct_objects(Outline.of(search.appearance), found, settings.SURE, limit)
    return len(sure) == limit


def _found_more(
    search: Search, earlier: Finalists, finalists: Finalists, weights: Weights | None
) -> bool:
    """Whether the last batch had a new copy or twin, so that the next may have another."""
    promising = finalists.alignment.agreement.edges > settings.TWIN_EDGES
    if weights is not None:
        promising |= score(tabulate(search, finalists), weights).copy > settings.THRESHOLD
    rows = np.flatnonzero(promising)
    places = replace(finalists.alignment.candidates[rows], score=-rows.astype(np.float64))
    kept = places.distinct(search.appearance.size, None, math.inf, math.inf)
    return bool((rows[kept] >= len(earlier)).any())
