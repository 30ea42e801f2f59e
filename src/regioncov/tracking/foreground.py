"""Which cells of a window look like the target's, wherever they lie. This outlasts a new pose."""

import numpy as np
from scipy.ndimage import correlate1d

from ..cells.descriptor import log_light
from ..runtime.arrays import Floats, Ints, Singles
from .correlation import centered

_BINS, _BIN_WIDTH = 24, 0.12
_OPPONENTS = np.array([[1 / 6, 1 / 6, 1 / 6], [1, -1, 0], [0.5, 0.5, -1]], np.float32) / _BIN_WIDTH
_FIRST_BINS = np.array([[22], [12.5], [12.5]], np.float32)
_RIDGE = 0.05
_CORE = 0.8


class Foreground:
    """The target and its surroundings, each as a covariance of cells and a colour histogram."""

    def __init__(self, taper: Singles, target: Floats) -> None:
        self._shape = rows, columns = taper.shape
        y, x = centered((rows, columns))
        within = (abs(y) < target[0] / 2) & (abs(x) < target[1] / 2)
        inside = within * np.exp(-0.5 * ((y / target[0]) ** 2 + (x / target[1]) ** 2) / 0.3**2)
        outside = taper * ((abs(y) > target[0] / 2 + 1) | (abs(x) > target[1] / 2 + 1))
        self._weights = np.stack([w.ravel() / w.sum() for w in (inside, outside)]).astype(
            np.float32
        )
        self._moments: Floats | float = 0.0
        self._counts = np.zeros((2, _BINS**3), np.float32)
        # With the length's parity, the result lines up with the correlation filter's.
        lengths = [
            2 * int(_CORE * side / 2) + 2 - n % 2
            for side, n in zip(target, taper.shape, strict=True)
        ]
        self._averages = [np.full(length, 1 / length) for length in lengths]

    def learn(self, cells: Singles, colours: Singles, share: float) -> None:
        vectors, bins = _with_constant(cells), _bins(colours)
        moments = (vectors * self._weights.reshape(2, len(vectors), 1, -1) @ vectors.mT).sum(axis=1)
        self._moments += share * (moments - self._moments)
        self._counts *= 1 - share
        for counts, weights in zip(self._counts, self._weights, strict=True):
            np.add.at(counts, bins, share * weights)
        ridged = self._moments + _RIDGE * np.eye(vectors.shape[1])
        inverses, log_dets = np.linalg.inv(ridged), np.linalg.slogdet(ridged)[1]
        self._form = (inverses[1] - inverses[0]).astype(np.float32)
        self._form[-1, -1] += log_dets[1] - log_dets[0]

    def respond(self, cells: Singles, colours: Singles) -> Singles:
        """(2, rows, columns): the shares of a box's cells, and of its colours, that fit."""
        vectors = _with_constant(cells)
        # Half the log-likelihood ratio of the two Gaussians, since the entries are not independent.
        log_odds = 0.25 * ((self._form @ vectors) * vectors).sum(axis=1).ravel() - 0.5
        inside, outside = self._counts[:, _bins(colours)]
        odds = [0.5 + 0.5 * np.tanh(0.5 * log_odds), inside / (inside + 2 * outside + 1e-4)]
        shares: Singles = np.reshape(odds, (2, *self._shape))
        for axis, average in enumerate(self._averages, 1):
            shares = correlate1d(shares, average, axis, mode="constant")
        return shares


def _with_constant(cells: Singles) -> Singles:
    """(rows, entries + 1, columns). Products of single rows are too small for BLAS to thread."""
    return np.concatenate([cells, np.ones_like(cells[:1])]).swapaxes(0, 1)


def _bins(colours: Singles) -> Ints:
    places = _OPPONENTS @ log_light(colours.reshape(3, -1)) + _FIRST_BINS
    light, red, yellow = np.clip(places, 0, _BINS - 1).astype(np.int64)
    bins: Ints = (light * _BINS + red) * _BINS + yellow
    return bins
