"""An image's sketch: tiny grey views of it, whole and without its borders.

Stored indexes depend on `sketch`: a change needs a new format version.
"""

from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image

from ..media.drawing import displayable
from ..media.pictures import Picture
from ..runtime.arrays import Array, Floats
from .margins import Box, inside_frame, inside_margins

SIDE = 32
VIEW = np.dtype([("box", "<f4", 4), ("aspect", "<f4"), ("pixels", "u1", (SIDE, SIDE))])
"""A box in shares of the image's sides, its width over its height, and its pixels made square."""

_WORKING_SIDE = 160  # Pixels: the shorter side is reduced to under twice this.
_SAME_BOX = 0.025  # Of the box's sides. Alignment makes up for less.


def sketch(
    picture: Picture, finders: Iterable[Callable[[Array], Box]] = (inside_frame, inside_margins)
) -> Array:
    """One to three views, the whole image first."""
    image = Image.fromarray(displayable(picture)).convert("L")
    factor = max(min(image.size) // _WORKING_SIDE, 1)
    size, image = np.tile(image.size, 2) / factor, image.reduce(factor)
    grey, boxes = np.asarray(image), [size * [0, 0, 1, 1]]
    for find in finders:
        box = np.minimum(find(grey), size)
        slack = _SAME_BOX * np.tile(box[2:] - box[:2], 2)
        if all((np.abs(box - other) > slack).any() for other in boxes):
            boxes.append(box)
    views = np.empty(len(boxes), VIEW)
    for index, box in enumerate(boxes):
        pixels = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, tuple(box))
        views[index] = box / size, (box[2] - box[0]) / (box[3] - box[1]), np.asarray(pixels)
    return views


def onto(boxes: Array) -> Floats:
    """The (..., 3, 3) matrices that take the unit square to each box."""
    matrices = np.zeros((*boxes.shape[:-1], 3, 3))
    for axis in (0, 1):
        matrices[..., axis, axis] = boxes[..., 2 + axis] - boxes[..., axis]
    matrices[..., :2, 2], matrices[..., 2, 2] = boxes[..., :2], 1
    return matrices
