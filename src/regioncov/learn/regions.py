"""Images to region covariances."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ..descriptors.covariances import describe
from ..descriptors.features import Features, feature_names
from ..descriptors.sliding_windows import five_regions
from ..estimators.covariance import suits
from ..media.pictures import Picture, attempts, listed
from ..runtime.arrays import Floats, Ints
from ..spd.singular import repair
from .labels import Pictures

_REGIONS = ("whole", "five", "grid", "squares")
_SIDES = (16, 128)
_MOST = 10_000
_LEAST_EIGENVALUE = 1e-14  # As a fraction of the largest: some 50 times the rounding of float64.


class RegionCovariances(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turn images into (n, d, d) covariances, or (n, regions, d, d) for several regions.

    Singular ones are repaired, and none has an eigenvalue under 1e-14 of its largest. Those of
    `comedian-raw` are left as they are.

    Parameters
    ----------
    regions : {"whole", "five", "grid", "squares"}
        `five` is the whole and its left, right, top and bottom halves. `grid` is `count` by
        `count` boxes, 3 by default. `squares` is `count` random ones of 16 to 128 px, 100 by
        default.
    features, estimator
        As in `describe`.
    count : int, optional
    size : (width, height), optional
        Resize every image to this first.
    seed : int
        Images of one size get the same squares, whatever batch they come in.

    Examples
    --------
    >>> RegionCovariances("five", features="rcm1").transform([np.eye(8)] * 2).shape
    (2, 5, 7, 7)
    """

    def __init__(
        self,
        regions: str = "whole",
        *,
        features: Features = "tuzel",
        estimator: str = "sample",
        count: int | None = None,
        size: tuple[int, int] | None = None,
        seed: int = 0,
    ) -> None:
        self.regions, self.features, self.estimator = regions, features, estimator
        self.count, self.size, self.seed = count, size, seed

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Pictures, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def set_output(self, *, transform: str | None = None) -> Self:
        """Matrices are no table, so they stay arrays while a pipeline's other steps obey."""
        return self

    def transform(self, X: Pictures) -> Floats:
        if self.regions not in _REGIONS:
            raise ValueError(
                f"Unknown regions {self.regions!r}. Choose from {', '.join(_REGIONS)}."
            )
        if self.count is not None and not 1 <= self.count <= _MOST:
            raise ValueError(f"count must be from 1 to {_MOST:,}, not {self.count}.")
        matrices = [matrix for _, matrix in attempts(self.of, listed(X))]
        if not matrices:
            d, regions = len(feature_names(self.features)), self._boxes(_MOST, _MOST).shape[:-1]
            return np.empty((0, *regions, d, d))
        if len({matrix.shape for matrix in matrices}) > 1:
            raise ValueError("The images give different numbers of features.")
        return (
            _well_conditioned(matrices) if suits(self.estimator, "riemann") else np.stack(matrices)
        )

    def of(self, picture: Picture) -> Floats:
        """The covariances of one image, unrepaired."""
        picture = picture.resized(*self.size) if self.size else picture
        boxes = self._boxes(picture.width, picture.height)
        if ((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) < 2).any():
            raise ValueError(f"{picture.name} is too small for these regions.")
        return describe(picture, boxes, features=self.features, estimator=self.estimator)

    def _boxes(self, width: int, height: int) -> Ints:
        whole = np.array([0, 0, width, height])
        if self.regions == "grid":
            return grid(width, height, self.count or 3)
        if self.regions == "squares":
            random, most = np.random.default_rng(self.seed), min(width, height, _SIDES[1])
            sides = random.integers(min(_SIDES[0], -(-most // 2)), most + 1, (self.count or 100, 1))
            corners = random.integers(0, whole[2:] - sides + 1)
            return np.hstack([corners, corners + sides])
        return five_regions(whole[None])[0] if self.regions == "five" else whole


def _well_conditioned(matrices: list[Floats]) -> Floats:
    """Grey images and flat regions give singular matrices, which other libraries refuse.

    `repair` is enough for a Cholesky factor, which ignores units. Those libraries take eigenvalues,
    and lose its ridge in rounding beside the coordinates of a large image.
    """
    repaired = repair(matrices)
    values = np.linalg.eigvalsh(repaired)
    lacking = np.maximum(_LEAST_EIGENVALUE * values[..., -1] - values[..., 0], 0)
    lifted: Floats = repaired + lacking[..., None, None] * np.eye(repaired.shape[-1])
    return lifted


def grid(width: int, height: int, count: int, span: int = 1) -> Ints:
    """`count` by `count` boxes, row by row. With a `span` of 2, neighbours overlap by half."""
    rows, columns = np.divmod(np.arange(count * count), count)
    edges = np.column_stack([columns, rows, columns + span, rows + span])
    boxes: Ints = edges * [width, height, width, height] // (count + span - 1)
    return boxes
