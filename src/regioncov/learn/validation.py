"""How well a classifier does on its own training images, each left out in turn with others."""

from collections import Counter
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from ..runtime.arrays import Array
from .classifier import ImageClassifier

FOLDS = 5
_MOST = 3000


class Validation(NamedTuple):
    tested: int
    confusions: list[tuple[tuple[str, str], int]]
    """(true, predicted) and how often, the commonest first."""

    @property
    def accuracy(self) -> float | None:
        return 1 - sum(count for _, count in self.confusions) / self.tested if self.tested else None


def cross_validated(model: ImageClassifier, descriptors: Array, labels: Array) -> Validation:
    """A class's only image always trains. Of very many images, one fold is tested."""
    order, folds = np.random.default_rng(model.seed).permutation(len(labels)), np.empty(len(labels))
    folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % FOLDS
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    folds[counts[codes] == 1] = -1
    pairs: list[tuple[str, str]] = []
    for fold in range(FOLDS if len(labels) <= _MOST else 1):
        if (held := folds == fold).any():
            trained = clone(model).fit_descriptors(descriptors[~held], labels[~held])
            predicted = trained.likeliest(trained.proba_of_descriptors(descriptors[held]))
            pairs += zip(labels[held].tolist(), predicted.tolist(), strict=True)
    return Validation(len(pairs), Counter(p for p in pairs if p[0] != p[1]).most_common())
