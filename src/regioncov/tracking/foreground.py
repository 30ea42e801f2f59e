"""Which cells of a window look like the target's, wherever they lie. This outlasts a new pose."""

import numpy as np

from ..cells.descriptor import log_light
from ..runtime.arrays import Floats, Ints, Singles
from .correlation_filter import centered

MASKS = ("texture", "colour", "rarity", "first colour")
"""A cell is like the target's, has its colour, is unlike the surroundings, has its first colour."""

_BINS, _BIN_WIDTH = 24, 0.12
_OPPONENTS = np.array([[1 / 6, 1 / 6, 1 / 6], [1, -1, 0], [0.5, 0.5, -1]], np.float32) / _BIN_WIDTH
_FIRST_BINS = np.array([[22], [12.5], [12.5]], np.float32)
_RIDGE = 0.05
_CORE = 0.8  # Of the box, whose corners are often background.
_RARE = 28  # The squared Mahalanobis distance that one cell of the surroundings in twenty passes.


class Foreground:
    """The target and its surroundings, each as a covariance of cells and a colour histogram."""

    def __init__(self, taper: Singles, target: Floats) -> None:
        self._shape = rows, columns = taper.shape
        y, x = centered((rows, columns))
        within = (abs(y) < target[0] / 2) & (abs(x) < target[1] / 2)
        inside = within * np.exp(-0.5 * ((y / target[0]) ** 2 + (x / target[1]) ** 2) / 0.3**2)
        outside = taper * ((abs(y) > target[0] / 2 + 1) | (abs(x) > target[1] / 2 + 1))
        self._weights = np.array([w.ravel() / w.sum() for w in (inside, outside)], np.float32)
        self._moments: Floats | float = 0.0
        self._counts = np.zeros((3, _BINS**3), np.float32)
        """Of the target, of its surroundings, and of the target in the first frame."""
        self._averages = _averaging(rows, _CORE * target[0]), _averaging(columns, _CORE * target[1])

    def learn(self, cells: Singles, bins: Ints, share: float) -> None:
        vectors = _with_constant(cells)
        moments = (vectors * self._weights.reshape(2, len(vectors), 1, -1) @ vectors.mT).sum(axis=1)
        self._moments += share * (moments - self._moments)
        self._counts[:2] *= 1 - share
        for counts, weights in zip(self._counts[:2], self._weights, strict=True):
            np.add.at(counts, bins, share * weights)
        if share == 1:
            self._counts[2] = self._counts[0]
        ridged = self._moments + _RIDGE * np.eye(vectors.shape[1])
        log_dets = np.linalg.slogdet(ridged)[1]
        self._inverses = np.linalg.inv(ridged).astype(np.float32)[:, None]
        self._log_ratio = float(log_dets[1] - log_dets[0])

    def masks(self, cells: Singles, bins: Ints) -> Singles:
        """(MASKS, rows, columns), from 0 to 1."""
        vectors = _with_constant(cells)
        own, other = np.einsum("nijk,ijk->nik", self._inverses @ vectors, vectors).reshape(2, -1)
        # Half the log-likelihood ratio of the two Gaussians, since the entries are not independent.
        log_odds = 0.25 * (other - own + self._log_ratio) - 0.5
        inside, outside, first = self._counts.take(bins, axis=1)
        elsewhere = 2 * outside + 1e-4
        masks = [
            0.5 + 0.5 * np.tanh(0.5 * log_odds),
            inside / (inside + elsewhere),
            1 - np.exp(-np.square(np.minimum(other / _RARE, 5))),
            first / (first + elsewhere),
        ]
        return np.reshape(masks, (len(MASKS), *self._shape))

    def shares(self, masks: Singles) -> Singles:
        """Each mask's mean over the target's core at every shift, laid out as the filter's."""
        shares: Singles = self._averages[0] @ masks @ self._averages[1].T
        return shares


def colour_bins(colours: Singles) -> Ints:
    places = _OPPONENTS @ log_light(colours.reshape(3, -1)) + _FIRST_BINS
    light, red, yellow = np.clip(places, 0, _BINS - 1).astype(np.int64)
    bins: Ints = (light * _BINS + red) * _BINS + yellow
    return bins


def _averaging(count: int, length: float) -> Singles:
    """The matrix that averages over this length. Its row count // 2 is centred on the middle."""
    places = np.arange(count)
    apart = abs(places - places[:, None] + count // 2 - (count - 1) / 2)
    matrix: Singles = (np.clip((length + 1) / 2 - apart, 0, 1) / length).astype(np.float32)
    return matrix


def _with_constant(cells: Singles) -> Singles:
    """(rows, entries + 1, columns). Products of single rows are too small for BLAS to thread."""
    return np.concatenate([cells, np.ones_like(cells[:1])]).swapaxes(0, 1)
