"""The detector of format version 1, which is no longer trained but predicts as it always did."""

from dataclasses import dataclass

import numpy as np

from ..cells.suppression import suppress
from ..media.boxes import corners_of
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Singles
from .cascade import Sizes, box_voting, is_crowded, strip_inputs
from .perceptron import Perceptron
from .sliding_windows import Layout, Search, View, scan

_MAX_OVERLAP = 0.3  # Of the smaller window. With more, two are the same object.
_CROWDED, _GROWTH = 0.02, 4  # If this fraction of the weaker candidates pass, more are judged.


@dataclass(frozen=True)
class Version1Cascade:
    """One class with no name, in which strips judge every window that the filters propose."""

    layout: Layout
    sizes: Sizes
    filters: list[Singles]
    strips: Perceptron

    def detections(self, view: View, scales: Floats | None, count: int) -> tuple[Floats, Floats]:
        """One box for each place, and its log-odds."""
        search = self._search(view.pyramid.picture, scales)
        while True:
            [(windows, responses)] = scan(view, [search], count)
            odds = responses + self.strips.odds(strip_inputs(view, self.layout, windows))
            if not is_crowded(odds, count, _CROWDED):
                break
            count *= _GROWTH
        order = np.argsort(-odds, kind="stable")
        boxes, odds = self.layout.boxes(windows)[order], odds[order]
        kept = suppress(corners_of(boxes), overlap=_MAX_OVERLAP)
        return box_voting(boxes, odds, kept), odds[kept]

    def _search(self, picture: Picture, scales: Floats | None) -> Search:
        if scales is None:
            spacings = self.sizes.spacings(self.layout, picture, shared=False)
        else:
            spacings = self.sizes.spacings_at(scales)
        return Search(self.layout, self.filters, spacings, 0 * spacings)
