"""One example's way through the stages after the first: vote > align > measure > score."""

import math
from dataclasses import replace

import numpy as np

from ...cells.candidates import Candidates
from ...cells.proposals import Proposer
from ...runtime.arrays import Ints
from ..competition import Entries
from . import settings
from .alignment import align
from .context import Context
from .differences import measure_differences
from .evidence import Finalists, tabulate
from .scoring import Weights, score
from .search import Search
from .selection import Outline, Scored, as_matches, distinct_objects, fits, score_finalists
from .shortlist import Votes, finalist_count, ranked, usual_rank
from .views import Views, examine_views


class Inquiry:
    """What has been found out so far about one example in one picture.

    Parameters
    ----------
    weights
        Without them no candidate is ever sure, so all are measured, as fitting needs.
    exact
        The pixel-for-pixel copies.

    Attributes
    ----------
    upright_copies
        Whether nothing else could be accepted, so that rotations and views need no search.
    """

    def __init__(
        self,
        search: Search,
        context: Context | None,
        limit: int | None,
        weights: Weights | None,
        exact: Candidates,
    ) -> None:
        self.search, self.context, self.limit, self.weights = search, context, limit, weights
        self.exact, self.upright_copies = Scored.exact(exact), False
        self.finalists, self._usual_rank = Finalists.blank(0), math.nan

    @property
    def proposer(self) -> Proposer:
        search, poses = self.search, self.search.poses
        if self.upright_copies and poses.radians is None:
            poses = replace(poses, radians=np.zeros(1))
        return Proposer(search.appearance, search.scene, poses)

    def examine(self, peaks: Candidates, effort: float = 1) -> None:
        """Measure batches of the peaks until enough are sure, or one brings nothing new."""
        search, several = self.search, self.limit != 1
        for number, batch in enumerate(
            self.proposer.batches(peaks, several=several, effort=effort)
        ):
            votes, earlier = ranked(search, batch), len(self.finalists)
            if not earlier:
                self._usual_rank = usual_rank(search, votes)
            votes = votes[: finalist_count(search, votes, effort, several=several)]
            copies = as_copies(search, votes, self._usual_rank)
            self.finalists = Finalists.joined([self.finalists, copies])
            if number == 0 and not self.upright_copies and not self.has_enough():
                self._as_views_too(earlier + np.arange(min(len(copies), settings.VIEWS)))
            if self.has_enough() or not (several and self._found_more(earlier)):
                return

    def scored(self) -> Scored:
        """The exact copies, and then the finalists."""
        if self.weights is None:
            return self.exact
        return Scored.joined(
            [self.exact, score_finalists(self.search, self.finalists, self.weights)]
        )

    def has_enough(self) -> bool:
        return self.limit is not None and len(self.best(self.scored(), settings.SURE)) == self.limit

    def best(self, found: Scored, least: float) -> Ints:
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

    def _as_views_too(self, rows: Ints) -> None:
        finalists = self.finalists
        finalists.views[rows] = examine_views(self.search, finalists.votes.candidates[rows])
        if self.context:
            views = finalists.views.votes.candidates[rows]
            finalists.reverse_lead[rows] = self.context.reverse_leads(self.search, views)

    def _found_more(self, earlier: int) -> bool:
        """Whether the last batch had a new copy or twin, so that the next may have another."""
        search, finalists = self.search, self.finalists
        promising = finalists.alignment.agreement.edges > settings.TWIN_EDGES
        if self.weights is not None:
            promising |= score(tabulate(search, finalists), self.weights).copy > settings.THRESHOLD
        rows = np.flatnonzero(promising)
        places = replace(finalists.alignment.candidates[rows], score=-rows.astype(np.float64))
        kept = places.distinct(search.appearance.size, None, math.inf, math.inf)
        return bool((rows[kept] >= earlier).any())


def as_copies(search: Search, votes: Votes, usual: float) -> Finalists:
    """Align and measure. They have not been looked at as changed views yet."""
    alignment, count = align(search, votes.candidates), len(votes)
    differences = measure_differences(search, alignment.candidates, alignment.defocus)
    unseen = Views.blank(count), np.zeros(count)
    return Finalists(votes, np.full(count, usual), alignment, differences, *unseen)
