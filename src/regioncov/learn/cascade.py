"""What a detector has learnt, and how it scores windows."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..cells.descriptor import STRIDE
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Singles
from .strips import strip_features
from .windows import SIDE, Layout, View, Windows, scan

_PER_OCTAVE = 4
_SMALLER = 1.5


@dataclass
class Cascade:
    FINEST = 0.4

    layout: Layout
    sides: Floats
    """The least and the median side of the training boxes, in pixels."""
    filters: list[Singles] = field(default_factory=list)
    hidden: Singles = field(default_factory=lambda: np.empty((0, 0), np.float32))
    output: Singles = field(default_factory=lambda: np.empty(0, np.float32))
    """The perceptron's layers, each with its biases last."""

    def spacings(self, picture: Picture) -> Floats:
        finest = max(self.sides[0] / _SMALLER / (STRIDE * SIDE), self.FINEST)
        extents = self.layout.extent(np.arange(len(self.layout.aspects)))
        coarsest = 1.2 * ([picture.width, picture.height] / (STRIDE * extents)).min(axis=1).max()
        steps = np.arange(math.ceil(_PER_OCTAVE * math.log2(coarsest / finest)))
        spacings: Floats = finest * 2 ** (steps / _PER_OCTAVE)
        return spacings

    def propose(self, view: View, spacings: Floats, count: int) -> tuple[Windows, Floats]:
        return scan(view, self.layout, self.filters, spacings, count)

    def inputs(self, view: View, windows: Windows) -> Singles:
        kinds = np.eye(len(self.layout.aspects), dtype=np.float32)[windows.kinds]
        return np.hstack([strip_features(view, self.layout, windows), kinds])

    def judge(self, view: View, windows: Windows, responses: Floats) -> Floats:
        """Log-odds from both stages."""
        hidden = (
            np.einsum("ni,ih->nh", self.inputs(view, windows), self.hidden[:-1]) + self.hidden[-1]
        )
        second = np.einsum("nh,h->n", np.maximum(hidden, 0), self.output[:-1]) + self.output[-1]
        odds: Floats = responses + second
        return odds
