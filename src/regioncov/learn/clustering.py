"""Kernel k-means."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.utils.validation import check_is_fitted

from ..runtime.arrays import Ints
from .kernels import Kernel, feature_space

_STARTS = 10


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

    def fit(self, matrices: ArrayLike, labels: Any = None) -> Self:
        self.kernel_ = Kernel(self.metric, gamma=self.gamma)
        points, self.projection_ = feature_space(self.kernel_.fit_transform(matrices))
        self.kmeans_ = KMeans(self.n_clusters, n_init=_STARTS, random_state=self.seed).fit(points)
        self.labels_, self.inertia_ = self.kmeans_.labels_, self.kmeans_.inertia_
        return self

    def predict(self, matrices: ArrayLike) -> Ints:
        check_is_fitted(self)
        labels: Ints = self.kmeans_.predict(self.kernel_.transform(matrices) @ self.projection_)
        return labels
