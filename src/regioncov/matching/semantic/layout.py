"""Finding windows that repeat the arrangement of an example's parts."""

import itertools

import numpy as np
from scipy.ndimage import maximum_filter

from ...cells.candidates import rectangles
from ...cells.suppression import suppress
from ...runtime.arrays import Floats, Singles
from . import settings
from .description import Described
from .statistics import Gaussian
from .tokens import part_weights, unit


class Layout:
    """The likeness of each of an example's parts to each token of a grid. Boxes are in tokens."""

    def __init__(self, example: Described, usual: Gaussian, directions: Singles) -> None:
        self._aspect = float(np.divide(*example.size))
        parts = usual.directions(example.parts)
        # Without their mean, a window that lies within one object, or over two, scores nothing.
        self._likeness = np.tensordot(unit(parts - parts.mean(axis=(0, 1))), directions, (2, 2))
        self._room = np.array(directions.shape[1::-1])

    def correlation(self, box: Floats) -> float:
        return float(self._correlations(box[:1], box[1:2], box[2:] - box[:2])[0, 0])

    def _correlations(self, lefts: Floats, tops: Floats, size: Floats) -> Floats:
        """(tops, lefts), less what chance gives to a small window."""
        down = part_weights(tops, size[1], self._room[1])
        across = part_weights(lefts, size[0], self._room[0])
        bands = (down[:, None] @ self._likeness).sum(axis=0)
        total: Floats = (bands @ across.transpose(0, 2, 1)).sum(axis=0) / settings.PARTS**2
        trust = float(size.prod() / (size.prod() + settings.CHANCE_TOKENS)) ** 0.5
        total *= trust
        return total

    def peaks(self, least: float, most: float) -> tuple[Floats, Floats]:
        """The boxes and correlations of the local maxima, for sides from `least` to `most`."""
        boxes, scores = [np.empty((0, 4))], [np.empty(0)]
        sides = np.exp(np.arange(np.log(least), np.log(most), np.log(settings.WINDOW_STEP)))
        for side, aspect in itertools.product(sides, settings.WINDOW_ASPECTS):
            size = side * (aspect * self._aspect) ** np.array([0.5, -0.5])
            if (size > self._room).any():
                continue
            steps = np.maximum(size / (3 * settings.PARTS), 0.5)  # A third of a part.
            room = self._room - size + 1e-9
            lefts, tops = (np.arange(0, room[k], steps[k], dtype=np.float64) for k in (0, 1))
            values = self._correlations(lefts, tops, size)
            y, x = np.nonzero((values == maximum_filter(values, 3)) & (values > values.max() / 3))
            corners = np.column_stack([lefts[x], tops[y]])
            boxes.append(np.hstack([corners, corners + size]))
            scores.append(values[y, x])
        return np.concatenate(boxes), np.concatenate(scores)


def corners_of(boxes: Floats) -> Floats:
    centers, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    return rectangles(centers, sizes, np.zeros(len(boxes)))


def distinct(boxes: Floats, scores: Floats, overlap: float) -> tuple[Floats, Floats]:
    """Non-maximum suppression."""
    order = np.argsort(-scores, kind="stable")
    kept = order[suppress(corners_of(boxes[order]), settings.MAX_PLACES, overlap=overlap)]
    return boxes[kept], scores[kept]
