"""Kernel k-means."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dtrtri
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted

from ..runtime.arrays import Floats, Ints
from ..runtime.pool import limit_openmp
from .kernels import Kernel, feature_space

_STARTS = 10
_RIDGE = 1e-9


class KernelKMeans(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster covariances by k-means in the feature space of a `Kernel`. It sets `labels_`.

    Examples
    --------
    >>> import numpy as np
    >>> labels = KernelKMeans(2).fit_predict([size * np.eye(2) for size in (1, 1.1, 9, 10)])
    >>> (labels == labels[0]).tolist()
    [True, True, False, False]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "logeuclid",
        gamma: float | None = None,
        seed: int = 0,
    ) -> None:
        self.n_clusters, self.metric, self.gamma, self.seed = n_clusters, metric, gamma, seed

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        self.kernel_ = Kernel(self.metric, gamma=self.gamma)
        points, self.projection_ = _points(self.kernel_.fit_gram(X))
        self.kmeans_ = KMeans(self.n_clusters, n_init=_STARTS, random_state=self.seed)
        with limit_openmp():
            self.kmeans_.fit(points)
        self.labels_, self.inertia_ = self.kmeans_.labels_, self.kmeans_.inertia_
        return self

    def predict(self, X: ArrayLike) -> Ints:
        check_is_fitted(self)
        labels: Ints = self.kmeans_.predict(self.kernel_.rows(X) @ self.projection_)
        return labels


def _points(gram: Floats) -> tuple[Floats, Floats]:
    """As `feature_space`, but many times quicker for a kernel that is positive definite."""
    try:
        factor: Any = np.linalg.cholesky(gram + _RIDGE * np.eye(len(gram)))
    except np.linalg.LinAlgError:
        return feature_space(gram)
    return factor, dtrtri(factor, lower=True)[0].T
