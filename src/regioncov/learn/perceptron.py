"""A perceptron with one hidden layer: scikit-learn fits it, and we keep only its arrays."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from ..runtime.arrays import Array, Singles

_HIDDEN, _EPOCHS = 64, 15
_DECAY = 1.0  # Strong, since the positives are jittered copies of few objects.
_LEAST_DEVIATION = 0.02  # Keeps an input that hardly varies from being blown up.


class Perceptron(NamedTuple):
    """Its two layers, each with the biases last."""

    hidden: Singles
    output: Singles

    def odds(self, inputs: Singles) -> Singles:
        """Log-odds."""
        hidden = np.maximum(affine(inputs, self.hidden), 0)
        odds: Singles = np.einsum("nh,h->n", hidden, self.output[:-1]) + self.output[-1]
        return odds


def affine(inputs: Singles, layer: Singles) -> Singles:
    # Not BLAS, whose sums depend on its number of threads.
    outputs: Singles = np.einsum("ni,ih->nh", inputs, layer[:-1]) + layer[-1]
    return outputs


class Standardizer:
    """Scales inputs for fitting, and folds that scaling into the fitted layer."""

    def __init__(self, samples: Singles) -> None:
        self._mean, self._deviation = samples.mean(axis=0), samples.std(axis=0) + _LEAST_DEVIATION
        self.samples = (samples - self._mean) / self._deviation

    def layer(self, weights: Array, biases: Array) -> Singles:
        weights = weights / self._deviation[:, None]
        return np.vstack([weights, biases - self._mean @ weights], dtype=np.float32)


def fit_perceptron(samples: Singles, labels: Array, seed: int) -> Perceptron:
    scaled = Standardizer(samples)
    network = MLPClassifier(_HIDDEN, alpha=_DECAY, max_iter=_EPOCHS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("error", "Training interrupted")  # It would swallow Ctrl-C.
        try:
            network.fit(scaled.samples, labels)
        except UserWarning:
            raise KeyboardInterrupt from None
    output = np.append(network.coefs_[1], network.intercepts_[1]).astype(np.float32)
    return Perceptron(scaled.layer(network.coefs_[0], network.intercepts_[0]), output)
