"""Classifying covariances by their nearest neighbours."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..runtime.arrays import Array, Floats, Ints
from ..spd.distances import distance_table
from ..spd.neighbors import Neighbors
from ..spd.prepared_rows import prepare
from ..spd.stacks import as_list, metric_code
from .kernels import as_samples
from .labels import encoded

_DISTANCES_AT_ONCE = 2**22


class ProbableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that predicts its most probable class."""

    def predict(self, X: Any) -> Array:
        return self.likeliest(self.predict_proba(X))

    def likeliest(self, shares: Floats) -> Array:
        labels: Array = self.classes_[shares.argmax(axis=1)]
        return labels


class NeighborsClassifier(ProbableClassifier):
    """Give (n, d, d) or (n, regions, d, d) covariances the class of their `k` nearest.

    Parameters
    ----------
    metric : {"riemann", "logeuclid", "logdet", "euclid"}
    k : int
        Of classes with equal votes, the one with the nearest neighbour wins.
    vote : bool
        With it, each region finds its nearest among all training regions, and the regions vote.
        Without, like regions are compared, and their distances added, less the largest.
    """

    def __init__(self, metric: str = "riemann", *, k: int = 1, vote: bool = False) -> None:
        self.metric, self.k, self.vote = metric, k, vote

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        if not (isinstance(self.k, int | np.integer) and self.k >= 1):
            raise ValueError(f"k must be a whole number from 1, not {self.k!r}.")
        self.samples_ = as_samples(X).astype(np.float64)
        self.classes_, self.codes_ = encoded(y, len(self.samples_))
        self._pooled = self.vote or self.samples_.shape[1] == 1
        if self._pooled:
            self._neighbors = Neighbors(_each_region(self.samples_), metric=self.metric)
        else:
            self._rows = self._prepared(self.samples_)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Each class's share of the votes."""
        check_is_fitted(self)
        samples = as_samples(X, None if self.vote else self.samples_)
        if not self._pooled:
            return self._shares(self._nearest_by_like_regions(samples))
        k = min(self.k, len(self._neighbors))
        found = self._neighbors.query(_each_region(samples), k)[1]
        codes = self.codes_[found // self.samples_.shape[1]]
        if samples.shape[1] > 1:
            same = (codes[:, :, None] == codes[:, None]).sum(axis=2)
            codes = codes[np.arange(len(codes)), same.argmax(axis=1)].reshape(samples.shape[:2])
        return self._shares(codes)

    def _prepared(self, samples: Floats) -> list[Floats]:
        code = metric_code(self.metric)
        return [prepare(as_list(region, "X"), code) for region in samples.swapaxes(0, 1)]

    def _nearest_by_like_regions(self, samples: Floats) -> Ints:
        codes = np.empty((len(samples), min(self.k, len(self.codes_))), np.int64)
        size = max(1, _DISTANCES_AT_ONCE // (len(self.codes_) * samples.shape[1]))
        d, code = samples.shape[2], metric_code(self.metric)
        for start in range(0, len(samples), size):
            pairs = zip(self._prepared(samples[start : start + size]), self._rows, strict=True)
            distances = np.stack([distance_table(a, b, d, code) for a, b in pairs])
            order = np.argsort(distances.sum(axis=0) - distances.max(axis=0), kind="stable")
            codes[start : start + size] = self.codes_[order[:, : codes.shape[1]]]
        return codes

    def _shares(self, codes: Ints) -> Floats:
        """Earlier votes count a hair more, which settles ties."""
        weights = 1 + 1e-6 * 0.5 ** np.arange(codes.shape[1])
        shares = np.zeros((len(codes), len(self.classes_)))
        np.add.at(shares, (np.arange(len(codes))[:, None], codes), weights / weights.sum())
        return shares


def _each_region(samples: Floats) -> Floats:
    return samples.reshape(-1, *samples.shape[2:])
