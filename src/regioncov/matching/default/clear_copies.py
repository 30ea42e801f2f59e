"""Copies so plain that they are sure without votes, which cost more than measuring them does."""

from collections.abc import Callable, Iterator

import numpy as np

from ...cells.candidates import Candidates
from ...cells.settings import SAME_OCTAVES, SAME_PLACE, SAME_RADIANS, TIE_SHARE
from ...runtime.arrays import Array, Progress
from ...runtime.pool import imap
from ...runtime.progress import stage
from . import settings
from .alignment import align
from .differences import measure_differences
from .evidence import Finalists
from .exact import too_many_error
from .perspective import with_slants
from .search import Search
from .shortlist import Votes
from .views import Views

Judge = Callable[[Finalists], Array]


def clear_copies(
    search: Search, peaks: Candidates, are_sure: Judge, limit: int | None, progress: Progress
) -> Iterator[Finalists]:
    """Take the best peak together with its ties, and then the best of the others, while it pays."""
    peaks = peaks[peaks.score > settings.MIN_CLEAR_PEAK]
    if limit is None:
        _refuse_too_many(search, peaks, are_sure)
    while len(peaks):
        is_tied = peaks.score > TIE_SHARE * peaks.score.max()
        tied, peaks = peaks[is_tied], peaks[~is_tied]
        tied = tied[tied.distinct(search.appearance.size, None, SAME_OCTAVES, SAME_RADIANS)]
        if limit == 1 and len(tied) > settings.FIRST_CLEAR_BATCH:
            return
        found = [Finalists.empty()]
        for done, sure in _batches(search, tied, are_sure):
            found.append(sure)
            progress(done, len(tied))
        if not len(copies := Finalists.joined(found)):
            return
        yield copies
        progress = stage(None, 0, 1)  # The first ties are nearly all of the work.
        peaks = away_from(search, peaks, copies.alignment.candidates)


def away_from(search: Search, peaks: Candidates, copies: Candidates) -> Candidates:
    """The peaks that are not in the middle of any of the copies."""
    if not len(copies) or not len(peaks):
        return peaks
    taken, size = np.zeros((search.scene.height, search.scene.width), bool), search.appearance.size
    is_upright = np.abs(np.sin(copies.radians))[:, None] < 0.1
    reach = SAME_PLACE * copies.scale[:, None] * np.where(is_upright, size, size.min())
    boxes = np.maximum(np.hstack([copies.centers - reach, copies.centers + reach + 1]), 0)
    for x0, y0, x1, y1 in boxes.astype(int).tolist():
        taken[y0:y1, x0:x1] = True
    x, y = np.clip(peaks.centers, 0, np.subtract(taken.shape[::-1], 1)).astype(int).T
    return peaks[~taken[y, x]]


def _batches(search: Search, tied: Candidates, are_sure: Judge) -> Iterator[tuple[int, Finalists]]:
    """How many are done, and each batch's sure copies, until one has none. The first is small."""
    first, size = settings.FIRST_CLEAR_BATCH, settings.CLEAR_BATCH
    if not len(sure := _sure_copies(search, tied[:first], are_sure)):
        return
    yield len(tied[:first]), sure
    starts = range(first, len(tied), size)
    results = imap(lambda start: _sure_copies(search, tied[start : start + size], are_sure), starts)
    for start, sure in zip(starts, results, strict=True):
        if not len(sure):
            return
        yield min(start + size, len(tied)), sure


def _refuse_too_many(search: Search, peaks: Candidates, are_sure: Judge) -> None:
    """If even those past the limit are copies, the others need not be measured to know."""
    if len(peaks) <= settings.MAX_MATCHES:
        return
    count = settings.MAX_MATCHES + settings.FIRST_CLEAR_BATCH
    places = peaks.distinct(search.appearance.size, count, np.inf, np.inf)
    beyond = peaks[places[settings.MAX_MATCHES :]]
    if len(beyond) and len(_sure_copies(search, beyond, are_sure)):
        raise too_many_error(search)


def _sure_copies(search: Search, peaks: Candidates, are_sure: Judge) -> Finalists:
    alignment = align(search, search.pushed_inside(peaks), settings.TWIN_EDGES)
    alignment = alignment[np.isfinite(alignment.defocus)]
    if not (count := len(alignment)):
        return Finalists.empty()
    alignment = with_slants(search, alignment.candidates, alignment, is_tried=False)
    differences = measure_differences(search, alignment.candidates, alignment.defocus)
    unranked = Votes.blank(count), np.full(count, np.nan)
    copies = Finalists(*unranked, alignment, differences, Views.blank(count), np.zeros(count))
    return copies[are_sure(copies)]
