"""What an index keeps of each image: the default signature, or one descriptor of your choice."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..cells.sampling import Pyramid
from ..descriptors.covariances import describe
from ..descriptors.features import feature_names
from ..estimators.covariance import check_estimator
from ..media.image_reader import read_reduced
from ..media.pictures import Picture
from ..runtime.arrays import Array
from ..spd.stacks import metric_code, pack, triangle_size
from . import signatures

DEFAULT = "default"

_SHORTER_SIDE, _MOST_ELONGATED = 319, 8


@dataclass(frozen=True)
class Recipe:
    features: str = DEFAULT
    estimator: str = "sample"
    metric: str = DEFAULT

    @classmethod
    def chosen(cls, features: str | None, estimator: str | None, metric: str | None) -> Recipe:
        if features is estimator is metric is None:
            return cls()
        if not isinstance(features, str | None):
            raise TypeError("An index stores its features by name, so they must be a string.")
        recipe = cls(
            "+".join(feature_names(features or "tuzel")), estimator or "sample", metric or "riemann"
        )
        if "channel" in recipe.features:
            raise ValueError('An index holds image files, so use "rgb" or "gray", not "channels".')
        metric_code(recipe.metric)
        check_estimator(recipe.estimator, recipe.metric)
        return recipe

    def __str__(self) -> str:
        named = f"features {self.features}, estimator {self.estimator} and metric {self.metric}"
        return "the default descriptors" if self.is_default else named

    @property
    def is_default(self) -> bool:
        return self.features == DEFAULT

    @property
    def d(self) -> int:
        return len(feature_names(self.features))

    @property
    def row_type(self) -> np.dtype[np.void]:
        """How one image's numbers are stored."""
        return np.dtype(
            ("<f4", signatures.SIZE) if self.is_default else ("<f8", (triangle_size(self.d),))
        )

    def read(self, path: Path) -> Picture:
        return Picture(
            read_reduced(path, signatures.LEAST_SIDE if self.is_default else _SHORTER_SIDE),
            str(path),
        )

    def row(self, picture: Picture) -> Array:
        if self.is_default:
            return signatures.signature(picture)
        # At one size, so that coordinates and derivatives mean the same in every image.
        size = np.array([picture.width, picture.height])
        spacing, pyramid = size.min() / _SHORTER_SIDE, Pyramid(picture.opaque())
        columns, rows = (
            np.minimum(np.rint(size / spacing), _MOST_ELONGATED * _SHORTER_SIDE)
            .astype(int)
            .tolist()
        )
        pose = np.array([[*size / 2, spacing, 0]])
        resized = pyramid.patches(pose, 0.4 * spacing, rows, columns, pyramid.colours())[0]
        return pack(
            describe(resized.transpose(1, 2, 0), features=self.features, estimator=self.estimator)
        )
