"""The detector's second stage: a closer look at each window's cells, and box regression."""

import functools
from typing import NamedTuple

import numpy as np

from ..cells.correlation import CHANNELS
from ..runtime.arrays import Floats, Ints, Singles
from .perceptron import Perceptron, affine

# Stored detectors depend on these, so they are constants of the format.
_BINS = 6  # Each way, whatever the window's shape.
_FURTHEST = 0.5  # In sides and in ln(side). No training window was further from its object.
SIZE = CHANNELS * _BINS**2


class Refiner(NamedTuple):
    """What a class's objects look like, and how they were boxed in training."""

    perceptron: Perceptron
    regression: Singles
    """(SIZE + 1, 4): from pooled cells to `box_offsets`."""
    size_spread: float
    """The standard deviation of ln(side) among the training boxes."""
    max_overlap: float
    """The fraction of the smaller box above which two are taken for one object."""

    def refine(self, pooled: Singles, boxes: Floats) -> tuple[Floats, Singles]:
        """The corrected boxes, and log-odds."""
        offsets = np.clip(affine(pooled, self.regression), -_FURTHEST, _FURTHEST)
        centers, sizes = _centers_and_sizes(boxes)
        centers, half = centers + offsets[:, :2] * sizes, sizes * np.exp(offsets[:, 2:]) / 2
        return np.hstack([centers - half, centers + half]), self.perceptron.odds(pooled)


def box_offsets(boxes: Floats, targets: Floats) -> Floats:
    """As in R-CNN: the centre's shift in sides, and the logarithm of each side's growth."""
    (centers, sizes), (new_centers, new_sizes) = map(_centers_and_sizes, (boxes, targets))
    return np.hstack([(new_centers - centers) / sizes, np.log(new_sizes / sizes)])


def pooled_cells(cells_by_kind: list[Singles], kinds: Ints) -> Singles:
    """(n, SIZE): each window's cells, averaged over a grid of bins."""
    pooled = np.empty((len(kinds), CHANNELS, _BINS, _BINS), np.float32)
    for kind, cells in enumerate(cells_by_kind):
        pooled[kinds == kind] = _shares(cells.shape[2]) @ cells @ _shares(cells.shape[3]).T
    return pooled.reshape(-1, SIZE)


@functools.cache
def _shares(count: int) -> Singles:
    """(_BINS, count): how much of each bin each of `count` cells in a row takes up."""
    edges, starts = np.linspace(0, count, _BINS + 1)[:, None], np.arange(count)
    lengths = np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts)
    shares: Singles = (np.maximum(lengths, 0) * _BINS / count).astype(np.float32)
    return shares


def _centers_and_sizes(boxes: Floats) -> tuple[Floats, Floats]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
