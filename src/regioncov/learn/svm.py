"""A support vector machine that predicts from its own arrays, so that it can be saved."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.svm import SVC

from ..runtime.arrays import Floats
from ..runtime.pool import imap
from .kernels import Kernel
from .labels import encoded
from .neighbors import ProbableClassifier

_PENALTY = 100.0
_SHARPNESS = 4.0


class SvmClassifier(ProbableClassifier):
    """Each class against the rest, on a `Kernel`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.kernel_ = Kernel()
        gram = self.kernel_.fit_gram(X)
        self.classes_, codes = encoded(y, len(gram))
        self.weights_ = np.zeros((len(gram) + 1, len(self.classes_)))
        """A row for each sample, and last the intercepts."""

        def separate(code: int) -> SVC:
            return SVC(C=_PENALTY, kernel="precomputed", random_state=0).fit(gram, codes == code)

        for code, machine in enumerate(imap(separate, range(len(self.classes_)))):
            self.weights_[machine.support_, code] = machine.dual_coef_[0]
            self.weights_[-1, code] = machine.intercept_[0]
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        margins = self.kernel_.rows(X) @ self.weights_[:-1] + self.weights_[-1]
        shares: Floats = softmax(_SHARPNESS * margins, axis=1)
        return shares
