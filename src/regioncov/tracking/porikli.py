"""After Porikli, Tuzel and Meer: the nearest window anywhere, and a mean of the recent ones."""

import dataclasses
import math
from collections import deque

import numpy as np

from ..descriptors.covariances import box_covariances
from ..descriptors.feature_maps import FeatureSource
from ..descriptors.features import Features
from ..descriptors.integral_image import sweep
from ..descriptors.sliding_windows import Shapes
from ..media.pictures import Picture
from ..runtime.arrays import Floats, Ints
from ..runtime.pool import imap
from ..spd.distances import distance
from ..spd.means import intrinsic_mean_factor
from ..spd.prepared_rows import prepare_packed, scratch_for
from ..spd.stacks import RIEMANN, pack, unpack
from ..spd.top_k import Shortlist
from .sighting import Sighting, sighting_at

HISTORY = 20
_STEPS_PER_SIDE = 8
_REFINED = 4
_FARTHEST = 0.8  # The distance at which the target is lost, over the root of d.
_CLOSEST = 1e-3  # Bounds the weight of a match that equals the model.


def updated_model(model: Floats, matches: Floats, tolerance: float = 1e-4) -> Floats:
    """The `riemann` mean of (n, d, d) matches, weighted by 1 / distance to the old model."""
    weights, d = 1 / np.maximum(distance(matches, model), _CLOSEST), len(model)
    factors = prepare_packed(pack(matches), RIEMANN, scratch_for(d))
    factor = intrinsic_mean_factor(factors, weights / weights.sum(), d, tolerance=tolerance)
    return unpack(pack(factor @ factor.T), d)


class PorikliTracker:
    def __init__(self, frame: Picture, box: Ints, *, features: Features = "tuzel") -> None:
        source = FeatureSource(frame, features)
        self._features, self._box, self._room = features, box, (frame.width, frame.height)
        self._model = unpack(box_covariances(source, box[None]), source.d)[0]
        self._matches = deque([self._model], maxlen=HISTORY)
        width, height = (box[2:] - box[:2]).tolist()
        self._step = max(2, round(math.sqrt(width * height) / _STEPS_PER_SIDE))
        shapes = Shapes.fitting((width, height), 0, np.ones(1), np.zeros(1, np.int64), self._room)
        self._shapes = dataclasses.replace(shapes, step=np.array([self._step]))
        self._tiles = [
            self._shapes.inner_boxes(*self._shapes.grid(tile, self._room))
            for tile in self._shapes.tiles(self._room, source.d)
        ]

    def update(self, frame: Picture) -> Sighting:
        source = FeatureSource(frame, self._features)
        parts = imap(lambda boxes: self._nearest(source, boxes, _REFINED), self._tiles)
        distances, boxes = (np.concatenate(part) for part in zip(*parts, strict=True))
        boxes, spacing = boxes[np.argsort(distances, kind="stable")[:_REFINED]], self._step
        while spacing > 1:
            spacing = -(-spacing // 5)
            refined = [self._nearest(source, self._around(box, spacing), 1) for box in boxes]
            distances, boxes = min(refined, key=lambda pair: pair[0][0])
        sighting = sighting_at(boxes[0], self._box, float(distances[0]), _FARTHEST * source.d**0.5)
        if sighting.found:
            self._box = boxes[0]
            self._matches.append(unpack(box_covariances(source, boxes), source.d)[0])
            self._model = updated_model(self._model, np.array(self._matches))
        return sighting

    def _nearest(self, source: FeatureSource, boxes: Ints, count: int) -> tuple[Floats, Ints]:
        nearest = Shortlist(pack(self._model[None]), source.d, RIEMANN, count)
        kinds = np.zeros(len(boxes), np.int64)
        for indices, triangles, _ in (
            sweep(source, boxes, np.ones((1, source.d)), kinds) if len(boxes) else ()
        ):
            nearest.offer(triangles, indices, slice(0, 1))
        distances, indices = nearest.best()
        return distances, boxes[indices]

    def _around(self, box: Ints, spacing: int) -> Ints:
        size = box[2:] - box[:2]
        offsets = spacing * np.mgrid[-3:4, -3:4].reshape(2, -1).T
        corners = np.clip(box[:2] + offsets, 0, self._room - size)
        return np.hstack([corners, corners + size])
