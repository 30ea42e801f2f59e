"""Covariances to vectors and kernels."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from ..runtime.arrays import Array, Floats, real_array
from ..spd.distances import embed, pairwise_distances
from ..spd.stacks import triangle_size

MAX_SAMPLES = 20_000
"""For training a kernel method, which holds the square of this in memory."""

_WIDTH = 0.3


def as_samples(values: ArrayLike, like: Array | None = None) -> Array:
    """(n, p) vectors as they are, and matrices as (n, regions, d, d)."""
    samples = real_array(values, "X")
    samples = samples[:, None] if samples.ndim == 3 else samples
    if samples.ndim not in (2, 4) or (samples.ndim == 4 and samples.shape[2] != samples.shape[3]):
        raise ValueError(
            f"X must be (n, d, d) or (n, regions, d, d) matrices, not {np.shape(values)}. "
            "RegionCovariances makes them from images."
        )
    if like is not None and samples.shape[1:] != like.shape[1:]:
        raise ValueError(
            f"X holds {samples.shape[1:]} samples, but was fitted on {like.shape[1:]}."
        )
    return samples


def squared_distances(a: Array, b: Array | None, metric: str) -> Floats:
    """Between samples, summed over their regions."""
    if a.ndim == 2:
        if not len(a):
            return np.empty((0, len(a if b is None else b)))
        squares: Floats = euclidean_distances(a, b, squared=True)
        return squares
    squares = np.zeros((len(a), len(a if b is None else b)))
    for region in range(a.shape[1]):
        others = None if b is None else b[:, region]
        squares += np.square(pairwise_distances(a[:, region], others, metric=metric))
    return squares


def feature_space(gram: Floats) -> tuple[Floats, Floats]:
    """Coordinates whose dot products are `gram`, and the matrix that takes kernel rows to them.

    The negative part of a kernel that is not positive definite is dropped.
    """
    values, vectors = np.linalg.eigh(gram)
    kept = values > max(1e-10 * values[-1], -values[0], 1e-300)
    roots = np.sqrt(values[kept])
    return vectors[:, kept] * roots, vectors[:, kept] / roots


class Embedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn covariances into one vector a sample, as `embed` does, with regions end to end."""

    def __init__(self, metric: str = "logeuclid") -> None:
        self.metric = metric

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """There is nothing to learn but the number of columns, for naming them."""
        shape = as_samples(X).shape
        self._n_features_out = shape[1] * triangle_size(shape[-1])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        vectors = embed(as_samples(X), metric=self.metric)
        return vectors.reshape(len(vectors), int(np.prod(vectors.shape[1:])))


class Kernel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn covariances, or vectors, into exp(-gamma d^2) to each training sample.

    That is the input of `SVC(kernel="precomputed")` and `KernelPCA(kernel="precomputed")`.

    Parameters
    ----------
    metric : {"logeuclid", "riemann", "logdet", "euclid"}
        Only `logeuclid` and `euclid` always give a positive definite kernel, which SVC assumes.
    gamma : float, optional
        By default, 0.3 over the median of d^2 between the training samples.
    """

    def __init__(self, metric: str = "logeuclid", *, gamma: float | None = None) -> None:
        self.metric, self.gamma = metric, gamma

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self.fit_gram(X)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Floats:
        return self.fit_gram(X)

    def transform(self, X: ArrayLike) -> Floats:
        return self.rows(X)

    # Our own estimators call the next two, whose arrays `set_output` never turns into tables.
    def fit_gram(self, X: ArrayLike) -> Floats:
        samples = as_samples(X)
        if not 0 < len(samples) <= MAX_SAMPLES:
            raise ValueError(f"A kernel takes 1 to {MAX_SAMPLES:,} samples, not {len(samples):,}.")
        if self.gamma is not None and not 0 < self.gamma < np.inf:
            raise ValueError(f"gamma must be a positive number, not {self.gamma!r}.")
        self.samples_ = samples.astype(np.float64)
        squares = squared_distances(self.samples_, None, self.metric)
        some = squares[:: 1 + len(squares) // 500]
        apart = some[some > 1e-12 * some.max()]
        self.gamma_ = self.gamma or _WIDTH / (float(np.median(apart)) if len(apart) else 1.0)
        self._n_features_out = len(samples)
        return self._from_squares(squares)

    def rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        samples = as_samples(X, self.samples_).astype(np.float64)
        return self._from_squares(squared_distances(samples, self.samples_, self.metric))

    def _from_squares(self, squares: Floats) -> Floats:
        squares *= -self.gamma_
        np.exp(squares, out=squares)
        return squares
