"""The mean and covariance of a set of tokens."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ...runtime.arrays import Singles
from . import settings
from .tokens import unit


@dataclass(frozen=True, eq=False)
class Gaussian:
    """There are fewer tokens than a covariance needs, so it is shrunk towards the identity."""

    mean: Singles
    whitening: Singles

    @classmethod
    def of(cls, vectors: Singles) -> Gaussian:
        mean, identity = vectors.mean(axis=0), np.eye(vectors.shape[1], dtype=np.float32)
        centred = vectors - mean
        covariance = centred.T @ centred / len(vectors) + settings.SHRINKAGE * identity
        return cls(mean, solve_triangular(cholesky(covariance), identity))

    def whitened(self, vectors: Singles) -> Singles:
        return (vectors - self.mean) @ self.whitening

    def directions(self, vectors: Singles) -> Singles:
        """Unit vectors, in whose products what is usual in the set counts for little."""
        return unit(self.whitened(vectors))

    def squared_distances(self, vectors: Singles) -> Singles:
        """Mahalanobis distances from the mean."""
        distances: Singles = np.square(self.whitened(vectors)).sum(axis=-1)
        return distances
