"""`ImageClassifier`: images in, labels out."""

import itertools
import math
import operator
import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ..descriptors.features import Features, feature_names, uses_bands
from ..media.archives import Archive
from ..media.pictures import Picture, attempts, listed
from ..runtime.arrays import Array, Floats, Progress
from ..runtime.blas import limit_blas
from ..spd.stacks import metric_code, pack, triangle_size, unpack
from .coding import CodingClassifier
from .kernels import MAX_SAMPLES, Kernel
from .labels import Pictures, encoded
from .neighbors import NeighborsClassifier, ProbableClassifier
from .regions import RegionCovariances
from .summary import SIZE, TEXTURE_SIZE, summary
from .svm import SvmClassifier

METHODS = ("svm", "coding", "texture", "gabor")
_DEFAULTS = {"texture": ("gray+d1+ixx+iyy", "riemann"), "gabor": ("grcm2", "logeuclid")}
_LARGEST_FACE = 128
_DARKEST = 1 / 12
_AT_ONCE = 1024


class ImageClassifier(ProbableClassifier):
    """Learn classes from a few labelled images each. They may differ in size, and in colour.

    Parameters
    ----------
    method : {"svm", "coding", "texture", "gabor"}
        `svm` and `coding` work on one descriptor of texture and layout, and suit any images.
        `texture` is Tuzel's voting squares, and `gabor` Pang's five regions for aligned faces.
    features, metric : optional
        For `texture` and `gabor`, in place of their own.
    seed : int

    Examples
    --------
    >>> stripes = np.tile([0.2, 0.2, 0.8, 0.8], (32, 8))
    >>> model = ImageClassifier().fit([stripes, stripes.T], ["upright", "level"])
    >>> model.predict([np.roll(stripes, 1) ** 2]).tolist()
    ['upright']
    """

    def __init__(
        self,
        method: str = "svm",
        *,
        features: Features | None = None,
        metric: str | None = None,
        seed: int = 0,
    ) -> None:
        self.method, self.features, self.metric, self.seed = method, features, metric, seed

    def fit(
        self,
        images: Pictures,
        labels: ArrayLike | None = None,
        *,
        y: ArrayLike | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """`y` is scikit-learn's name for `labels`."""
        given = [values for values in (labels, y) if values is not None]
        if len(given) != 1:
            raise TypeError("Give the images' classes once, as labels or as y.")
        images, labels = listed(images), given[0]
        encoded(labels, len(images))
        return self.fit_descriptors(self.first_descriptors(images, progress)[0], labels)

    def predict(self, images: Pictures, *, progress: Progress | None = None) -> Array:
        return self.likeliest(self.predict_proba(images, progress=progress))

    def predict_proba(self, images: Pictures, *, progress: Progress | None = None) -> Floats:
        """(n, classes) shares that add up to 1, in the order of `classes_`."""
        check_is_fitted(self, "head_")
        described = attempts(self.describe, listed(images), progress)
        parts = [np.empty((0, len(self.classes_)))]
        while batch := [descriptor for _, descriptor in itertools.islice(described, _AT_ONCE)]:
            parts.append(self.proba_of_descriptors(np.stack(batch)))
        return np.concatenate(parts)

    def first_descriptors(
        self,
        images: list[Any],
        progress: Progress | None = None,
        on_error: Callable[[Any, Exception], None] | None = None,
    ) -> tuple[Array, list[int]]:
        """Settle how images are described. Return the descriptors, and whose they are."""
        self._check()
        if len(images) > MAX_SAMPLES:
            raise ValueError(f"{len(images):,} images are over the limit of {MAX_SAMPLES:,}.")
        sample = attempts(_measure, images[:: 1 + len(images) // 16], on_error=lambda *_: None)
        measures = np.array([measure for _, measure in sample] or [(1, 1, 1)])
        size, peak = np.median(measures[:, :2], axis=0), float(measures[:, 2].max())
        size *= min(1, _LARGEST_FACE / math.sqrt(size.prod()))
        self.size_ = np.clip(size.round(), 4, _LARGEST_FACE**2).astype(int).tolist()
        self.white_ = _white_for(peak)
        """What deep and float images are divided by, for a camera that uses few of its bits."""
        described = dict(attempts(self.describe, images, progress, on_error))
        if not described:
            raise ValueError("There are no images to learn from.")
        if len({descriptor.shape for descriptor in described.values()}) > 1:
            raise ValueError("The images give different numbers of features.")
        return np.array(list(described.values())), list(described)

    def describe(self, picture: Picture) -> Array:
        """One image's descriptor. Images in the range of training keep their exposure."""
        peak = _measure(picture)[2]
        white = self.white_ if _DARKEST < peak / self.white_ < 2 else _white_for(peak)
        if white != 1 and picture.pixels.dtype != np.uint8:
            own = self.features is not None and uses_bands(self.features, picture.channels)
            picture = picture if own else picture.opaque()
            picture = picture.with_pixels(picture.floats(np.float32) / np.float32(white))
        if self.method not in _DEFAULTS:
            return summary(picture)
        regions = "squares" if self.method == "texture" else "five"
        size = (self.size_[0], self.size_[1]) if self.method == "gabor" else None
        return RegionCovariances(regions, features=self._features, size=size, seed=self.seed).of(
            picture
        )

    def fit_descriptors(self, descriptors: Array, labels: ArrayLike) -> Self:
        self.head_: Any
        if self.method in _DEFAULTS:
            vote, metric = self.method == "texture", self.metric or _DEFAULTS[self.method][1]
            self.head_ = NeighborsClassifier(metric, k=5 if vote else 1, vote=vote)
        else:
            # Texture and layout count alike, whichever varies more.
            parts = np.split(descriptors, [TEXTURE_SIZE], axis=1)
            spreads = [math.sqrt(part.var(axis=0, dtype=float).sum()) or 1.0 for part in parts]
            self.units_ = np.repeat(
                np.reciprocal(spreads).astype(np.float32), [p.shape[1] for p in parts]
            )
            descriptors = descriptors * self.units_
            self.head_ = (
                SvmClassifier() if self.method == "svm" else CodingClassifier(seed=self.seed)
            )
        self.classes_ = self.head_.fit(descriptors, labels).classes_
        return self

    def proba_of_descriptors(self, descriptors: Array) -> Floats:
        scaled = descriptors if self.method in _DEFAULTS else descriptors * self.units_
        with limit_blas(1):  # How BLAS rounds depends on its threads.
            shares: Floats = self.head_.predict_proba(scaled)
        return shares

    @property
    def _features(self) -> Features:
        return _DEFAULTS[self.method][0] if self.features is None else self.features

    def _names(self) -> list[str]:
        named = self.method in _DEFAULTS and not callable(self.features)
        return feature_names(self._features) if named else []

    def _check(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"Unknown method {self.method!r}. Choose from {', '.join(METHODS)}.")
        if self.method not in _DEFAULTS and (self.features, self.metric) != (None, None):
            raise ValueError('Only method="texture" and method="gabor" take features and metric.')
        metric_code(self.metric or "riemann")
        self._names()  # Refuses unknown features once, not for every image.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `rc.load` opens."""
        check_is_fitted(self, "head_")
        if callable(self.features):
            raise ValueError("A model whose features are a callable cannot be saved.")
        settings = self.get_params() | {
            "seed": int(self.seed),
            "size": self.size_,
            "white": self.white_,
        }
        settings["classes"], head = self.classes_.tolist(), self.head_
        if self.method in _DEFAULTS:
            settings |= {"features": self._features, "metric": head.metric}
            arrays = {"samples": pack(head.samples_), "codes": head.codes_}
        else:
            samples = head.kernel_.samples_.astype(np.float32)
            arrays = {
                "samples": samples,
                "units": self.units_,
                "gamma": np.array([head.kernel_.gamma_]),
            }
            names = ["weights"] if self.method == "svm" else ["combinations", "gram", "owners"]
            arrays |= {name: getattr(head, f"{name}_") for name in names}
        Archive("ImageClassifier", settings, arrays).save(path)

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        settings = archive.settings
        model = cls(**{name: settings[name] for name in ("method", "features", "metric", "seed")})
        model._check()
        np.random.default_rng(operator.index(model.seed))  # Refuses a bad seed now, not on use.
        model.size_, classes = settings["size"], np.array(settings["classes"])
        model.white_ = float(settings["white"])
        width, height = map(operator.index, model.size_)
        if not (0 < width * height <= 8 * _LARGEST_FACE**2 and width > 0 and model.white_ > 0):
            raise ValueError("its settings are impossible")
        if model.method in _DEFAULTS:
            samples = archive.array("samples", np.float64, None, None, None)
            matrices = unpack(samples, math.isqrt(2 * samples.shape[2]))
            names = model._names()
            if "channel0" not in names and triangle_size(len(names)) != samples.shape[2]:
                raise ValueError("its features do not suit its samples")
            return model.fit_descriptors(
                matrices, classes[archive.array("codes", np.int64, len(samples))]
            )
        kernel = Kernel()
        kernel.samples_ = archive.array("samples", np.float32, None, SIZE).astype(np.float64)
        kernel.gamma_, count = (
            abs(archive.array("gamma", np.float64, 1).item()),
            len(kernel.samples_),
        )
        if model.method == "svm":
            head: Any = SvmClassifier()
            head.weights_ = archive.array("weights", np.float64, count + 1, len(classes))
        else:
            head = CodingClassifier()
            head.owners_ = np.arange(len(classes))[archive.array("owners", np.int64, None)]
            atoms = len(head.owners_)
            head.combinations_ = archive.array("combinations", np.float64, count, atoms)
            head.gram_ = archive.array("gram", np.float64, atoms, atoms)
            if not np.allclose(head.gram_.diagonal(), 1):
                raise ValueError("its atoms are impossible")
        head.kernel_, head.classes_ = kernel, classes
        model.head_, model.classes_, model.units_ = (
            head,
            classes,
            archive.array("units", np.float32, SIZE),
        )
        return model


def _measure(picture: Picture) -> tuple[int, int, float]:
    return picture.width, picture.height, 1.0 if picture.pixels.dtype == np.uint8 else picture.peak


def _white_for(peak: float) -> float:
    """1, unless the values use few of their type's bits, or are floats of another range.

    Saved classifiers hold this guess and were fitted under it, so it is not `tonal_range`.
    """
    if peak <= 0 or _DARKEST < peak < 2:
        return 1.0
    return 255.0 if _DARKEST < peak / 255 <= 1 else 2.0 ** math.ceil(math.log2(peak))
