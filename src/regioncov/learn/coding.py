"""Kernel sparse coding and dictionary learning, after Harandi and Salzmann.

An atom is a combination of training samples in the kernel's feature space: a column of V.
"""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import sparse_encode
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ..runtime.arrays import Floats, Ints
from .kernels import Kernel, feature_space
from .labels import encoded
from .neighbors import ProbableClassifier

_ROUNDS = 5
_SHARPNESS = 12.0


def sparse_codes(rows: Floats, gram: Floats, alpha: float) -> Floats:
    """Minimise |x - D y|^2 / 2 + alpha |y|_1, given each x's kernel row and the atoms' Gram."""
    atoms, projection = feature_space(gram)
    if not len(rows):
        return np.empty((0, len(gram)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Twin atoms.
        codes: Floats = sparse_encode(rows @ projection, atoms, algorithm="lasso_lars", alpha=alpha)
    return codes


def learn_atoms(gram: Floats, count: int, alpha: float, seed: int) -> Floats:
    """V, by turns of coding and of V = Y' (Y Y')^-1. With too few samples, each is an atom."""
    if count < 1 or not alpha > 0:
        raise ValueError(f"atoms must be at least 1 and alpha above 0, not {count} and {alpha}.")
    atoms = np.eye(len(gram))
    if count >= len(gram):
        return atoms
    atoms = atoms[:, np.random.default_rng(seed).permutation(len(gram))[:count]]
    for _ in range(_ROUNDS):
        codes = sparse_codes(gram @ atoms, atoms.T @ gram @ atoms, alpha)
        updated = np.linalg.pinv(codes, rtol=1e-6).T
        lengths2 = np.einsum("na,na->a", updated, gram @ updated)
        used = lengths2 > 1e-9
        atoms[:, used] = updated[:, used] / np.sqrt(lengths2[used])
    return atoms


class KernelCoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learn a dictionary of covariances, and turn covariances into (n, atoms) sparse codes.

    Parameters
    ----------
    atoms : int
    alpha : float
        The weight of the codes' sum of absolute values.
    metric, gamma
        As in `Kernel`.
    seed : int
    """

    def __init__(
        self,
        atoms: int = 32,
        *,
        alpha: float = 0.01,
        metric: str = "logeuclid",
        gamma: float | None = None,
        seed: int = 0,
    ) -> None:
        self.atoms, self.alpha, self.metric, self.gamma, self.seed = (
            atoms,
            alpha,
            metric,
            gamma,
            seed,
        )

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self.kernel_ = Kernel(self.metric, gamma=self.gamma)
        gram = self.kernel_.fit_gram(X)
        self.combinations_ = self._learn(gram, y)
        self.gram_ = self.combinations_.T @ gram @ self.combinations_
        self._n_features_out = len(self.gram_)
        return self

    def _learn(self, gram: Floats, labels: Any) -> Floats:
        return learn_atoms(gram, self.atoms, self.alpha, self.seed)

    def transform(self, X: ArrayLike) -> Floats:
        return sparse_codes(self._rows(X), self.gram_, self.alpha)

    def _rows(self, matrices: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows: Floats = self.kernel_.rows(matrices) @ self.combinations_
        return rows


class CodingClassifier(ProbableClassifier, KernelCoder):
    """Learn `atoms` for each class, code with them all, and choose by the least residual.

    The parameters are those of `KernelCoder`.
    """

    def _learn(self, gram: Floats, labels: Any) -> Floats:
        self.classes_, codes = encoded(labels, len(gram))
        members = [np.flatnonzero(codes == code) for code in range(len(self.classes_))]
        parts = [
            learn_atoms(gram[np.ix_(m, m)], self.atoms, self.alpha, self.seed) for m in members
        ]
        self.owners_: Ints = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        atoms: Floats = block_diag(*parts)[np.argsort(np.concatenate(members))]
        return atoms

    def predict_proba(self, X: ArrayLike) -> Floats:
        """A softmax of the residuals, which ranks classes but is not calibrated."""
        rows = self._rows(X)
        codes = sparse_codes(rows, self.gram_, self.alpha)
        within = self.gram_ * (self.owners_[:, None] == self.owners_)
        explained = (codes * (2 * rows - codes @ within)) @ np.eye(len(self.classes_))[self.owners_]
        shares: Floats = softmax(_SHARPNESS * explained, axis=1)
        return shares
