"""Finalists as rigid copies: aligned, tried at a slant, and compared pixel by pixel."""

import numpy as np

from . import settings
from .alignment import Alignment, align
from .differences import measure_differences
from .evidence import Finalists
from .gates import MEASURE, SLANT, Gates, after_aligning, after_voting, is_open
from .perspective import with_slants
from .search import Search
from .shortlist import Votes
from .views import Views


def examine_copies(
    search: Search, votes: Votes, usual_rank: float, gates: Gates, *, several: bool
) -> Finalists:
    """The best is measured whatever its gate says, so that a refusal has a score and a reason."""
    alignment, count = align(search, votes.candidates, settings.MIN_EDGES), len(votes)
    is_settled = (alignment.agreement.edges > settings.TWIN_EDGES).any()
    tries = count if several else 0 if is_settled else settings.SLANT_TRIES
    is_tried = is_open(gates, SLANT, after_voting(search, votes, usual_rank))
    is_tried[tries:] = False
    alignment = with_slants(search, votes.candidates, alignment, is_tried)

    is_hopeless = ~is_open(gates, MEASURE, after_aligning(search, votes, usual_rank, alignment))
    is_hopeless[0] = False
    alignment[is_hopeless] = Alignment.blank(1)
    differences = measure_differences(search, alignment.candidates, alignment.defocus)
    unseen = Views.blank(count), np.zeros(count)
    return Finalists(votes, np.full(count, usual_rank), alignment, differences, *unseen)
