"""After Wu et al.: a particle filter, whose model is the covariance of all past pixels."""

import numpy as np

from ..descriptors.covariances import box_covariances
from ..descriptors.feature_maps import FeatureSource
from ..descriptors.features import Features, X, Y
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints
from ..spd.distances import distance
from ..spd.stacks import unpack
from .sighting import Sighting, sighting_at

FORGETTING = 0.95
_PARTICLES = 300
_WANDER = np.array([0.2, 0.2, 0.007])  # Each frame: x and y in sides of the box, and ln(scale).
_SHARPNESS = 4.0
_SMALLEST_SIDE = 4
_FARTHEST = 1.25  # The distance at which the target is lost, over the root of d.
_REGIONS = np.array([[0, 0, 2, 2], [0, 0, 1, 1], [1, 0, 2, 1], [0, 1, 1, 2], [1, 1, 2, 2]]) / 2


class IncrementalCovariance:
    """The covariance of every sample so far, each batch weighing `FORGETTING` of the next."""

    def __init__(self, d: int) -> None:
        self._weight = self._weight2 = 0.0
        self._mean, self._scatter = np.zeros(d), np.zeros((d, d))

    def add(self, count: int, mean: Floats, covariance: Floats) -> Floats:
        """Take in a batch, and return the covariance of all."""
        old, shift = FORGETTING * self._weight, mean - self._mean
        self._weight, self._weight2 = old + count, FORGETTING**2 * self._weight2 + count
        self._scatter = FORGETTING * self._scatter + (count - 1) * covariance
        self._scatter += old * count / self._weight * np.outer(shift, shift)
        self._mean += count / self._weight * shift
        return self._scatter / (self._weight - self._weight2 / self._weight)


class IctlTracker:
    def __init__(
        self, frame: Picture, box: Ints, *, features: Features = "tuzel", seed: int = 0
    ) -> None:
        source = FeatureSource(frame, features)
        self._features, self._random = features, np.random.default_rng(seed)
        self._box, self._size = box, box[2:] - box[:2]
        self._room = np.array([frame.width, frame.height])
        self._particles = np.tile([*(box[:2] + box[2:]) / 2, 0.0], (_PARTICLES, 1))
        self._models = [IncrementalCovariance(source.d) for _ in _REGIONS]
        self._axes = np.equal.outer([X, Y], source.codes)
        self._learn(source, self._describe(source, box[None])[0])

    def update(self, frame: Picture) -> Sighting:
        source = FeatureSource(frame, self._features)
        boxes = self._wander()
        descriptors = self._describe(source, boxes)
        costs = np.square(distance(descriptors, self.expected)).sum(axis=1)
        best = int(costs.argmin())
        typical = float(np.sqrt(costs[best] / len(_REGIONS)))
        sighting = sighting_at(boxes[best], self._box, typical, _FARTHEST * source.d**0.5)
        if sighting.found:
            self._box = boxes[best]
            self._learn(source, descriptors[best])
        # Systematic resampling.
        weights = np.cumsum(np.exp(-_SHARPNESS * (costs - costs[best])))
        ticks = (np.arange(_PARTICLES) + self._random.random()) * (weights[-1] / _PARTICLES)
        self._particles = self._particles[np.searchsorted(weights[:-1], ticks)]
        return sighting

    def _wander(self) -> Ints:
        """Move the particles at random, within the frame, and return their boxes."""
        centers, logs = self._particles[:, :2], self._particles[:, 2:]
        steps = _WANDER * self._random.standard_normal(self._particles.shape)
        limits = np.log([_SMALLEST_SIDE / self._size.min(), (self._room / self._size).min()])
        logs[:] = np.clip(logs + steps[:, 2:], *limits)
        sizes = np.rint(self._size * np.exp(logs))
        centers += steps[:, :2] * np.sqrt(sizes.prod(axis=1, keepdims=True))
        centers[:] = np.clip(centers, sizes / 2, self._room - sizes / 2)
        corners = np.rint(centers - sizes / 2)
        return np.hstack([corners, corners + sizes]).astype(np.int64)

    def _units(self, boxes: Ints) -> Floats:
        """(n, d) factors that put coordinates in the first box's units."""
        units: Floats = 1 + (self._size / (boxes[:, 2:] - boxes[:, :2]) - 1) @ self._axes
        return units

    def _describe(self, source: FeatureSource, boxes: Ints) -> Floats:
        """(n, regions, d, d)."""
        triangles = box_covariances(source, _regions(boxes).reshape(-1, 4))
        matrices = unpack(triangles, source.d).reshape(len(boxes), -1, source.d, source.d)
        units = self._units(boxes)[:, None]
        return matrices * (units[..., None] * units[..., None, :])

    def _learn(self, source: FeatureSource, descriptors: Floats) -> None:
        origin, units = (self._box[:2] - 0.5) @ self._axes, self._units(self._box[None])[0]
        expected = []
        regions = _regions(self._box[None])[0].tolist()
        for model, (x0, y0, x1, y1), matrix in zip(self._models, regions, descriptors, strict=True):
            count, bands = (x1 - x0) * (y1 - y0), source.bands(x0, y0, x1, y1)
            total = sum(planes[:, :, : x1 - x0].sum(axis=(1, 2)) for _, planes in bands)
            expected.append(model.add(count, (total / count - origin) * units, matrix))
        self.expected = np.array(expected)


def _regions(boxes: Ints) -> Ints:
    """(n, regions, 4): each box whole, and its quarters."""
    corners, sizes = (np.tile(v, 2)[:, None] for v in (boxes[:, :2], boxes[:, 2:] - boxes[:, :2]))
    regions: Ints = corners + (_REGIONS * sizes).astype(np.int64)
    return regions
