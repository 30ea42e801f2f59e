"""The box that is reported: the filter's, with each edge moved to where the target's masks end.

The filter holds a rigid thing well, but slides onto a part of one that bends or turns. Masks see
the whole of it, but spill onto whatever is alike. Fitted weights say how far to go by each.
"""

import math

import numpy as np

from ..cells.constants import STRIDE
from ..runtime.arrays import Floats, Singles
from . import settings
from .appearance_model import Window
from .foreground import MASKS
from .poses import Pose, warped

_USED = MASKS[:3]
_BY_MASK = ("edge", "moved")
TERMS = (*(f"{mask} {term}" for term in _BY_MASK for mask in _USED), "slant", "growth")
OUTWARDS = np.array([-1, -1, 1, 1])

_HALF, _REACH = 10, 24  # Samples from the middle to the box's edge, and to the grid's.
_CORE, _RING = 7, 15  # The same to the end of what is surely target, and to surely background.
_STAY = 0.3  # What moving an edge costs a sample, where a row of the target gains 1.
_SETTLING = 30  # Frames in which the user's own idea of the box fades.
_RIGID, _SOFTNESS = 0.65, 0.3  # The filter's response to a rigid target, and the unit below it.
_MOST_INWARDS, _MOST_OUTWARDS = 0.3, 0.6  # Of the box's width or height.


def mask_edges(masks: Singles) -> tuple[Floats, Floats]:
    """For masks on a grid around a box: how far out each edge lies, in widths or heights of the
    box; and how clearly each mask stands out, from 0 to 1."""
    core, box, near = (slice(_REACH - k, _REACH + k) for k in (_CORE, _HALF, _RING))
    inside = masks[:, core, core].mean(axis=(1, 2))
    ring = masks.sum(axis=(1, 2)) - masks[:, near, near].sum(axis=(1, 2))
    ring /= 4 * (_REACH**2 - _RING**2)
    # The root mean square lets a thin limb count for more than its area.
    squares = np.square(masks)
    lines = np.stack([squares[:, box].sum(axis=1), squares[:, :, box].sum(axis=2)], axis=1)
    outwards = np.concatenate([lines[..., _REACH - 1 :: -1], lines[..., _REACH:]], axis=1)
    profiles = np.sqrt(outwards / (2 * _HALF)) - ring[:, None, None]
    level = np.maximum(profiles[..., : _CORE - 1].mean(axis=(1, 2), keepdims=True), 0.05) / 2
    steps = np.arange(1, _REACH + 1) - _HALF
    gains = np.clip(profiles / level - 1, -1, 1).cumsum(axis=2) - _STAY * abs(steps)
    chances = np.exp(gains - gains.max(axis=2, keepdims=True))
    clarity = np.maximum((inside - ring) / (inside + ring + 0.1) - 0.1, 0)
    return chances @ steps / chances.sum(axis=2) / (2 * _HALF), clarity[:, None]


class Outline:
    def __init__(self, window: Window, box: Floats) -> None:
        self._first_edges = mask_edges(_around(window, box))[0]
        self._first_size = box[2:] - box[:2]
        self.terms = np.zeros((len(TERMS), 4))
        """What the weights multiply, for each edge."""
        self._margins, self._softness = np.zeros(4), 0.0

    def measure(self, window: Window, pose: Pose, box: Floats, usual: float, age: int) -> None:
        """`box` is the filter's at `pose`. The lower its `usual` response, the less rigid the
        target is, and the more the masks may count."""
        edges, clarity = mask_edges(_around(window, box))
        self._softness = min(age / _SETTLING, 1) * min(max((_RIGID - usual) / _SOFTNESS, 0), 1.5)
        growth = np.log((box[2:] - box[:2]) / self._first_size)
        by_mask = self._softness * clarity * edges, clarity * (edges - self._first_edges)
        terms = np.vstack([*by_mask, [math.sin(2 * pose.radians) ** 2] * 4, [*growth, *growth]])
        self.terms = self.terms + settings.OUTLINE_RATE * (terms - self.terms)

    def weigh(self, weights: dict[str, float]) -> None:
        margins = [weights[name] for name in TERMS] @ self.terms
        self._margins = OUTWARDS * np.clip(margins, -_MOST_INWARDS, _MOST_OUTWARDS)

    def around(self, box: Floats, share: float = 1.0) -> Floats:
        """The filter's box, with its edges moved this fraction of the way."""
        width, height = (share * (box[2:] - box[:2])).tolist()
        moved: Floats = box + self._margins * [width, height, width, height]
        return moved

    def to_learn(self, box: Floats) -> Floats:
        """A soft target is learnt a little towards its masks, so that the filter comes to hold
        all of it. A rigid one is not: a face would grow into a head."""
        return self.around(box, settings.NUDGE * min(self._softness, 1) ** 2)


def _around(window: Window, box: Floats) -> Singles:
    to_cells = np.linalg.inv(STRIDE * window.pose.axes())
    center = to_cells @ ((box[:2] + box[2:]) / 2 - window.pose[:2])
    axes = to_cells * (box[2:] - box[:2]) / (2 * _HALF)
    return warped(window.masks[: len(_USED)], center, axes, (2 * _REACH, 2 * _REACH))
