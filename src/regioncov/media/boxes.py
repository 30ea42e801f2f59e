"""Checking boxes, and measuring how they overlap."""

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Floats, Ints, real_array
from .pictures import Picture


def pixel_boxes(boxes: ArrayLike, picture: Picture, name: str, *, clip: bool = False) -> Ints:
    """Round (4,) or (n, 4) boxes to whole pixels, and check that they lie in the image."""
    values = real_array(boxes, name)
    if values.shape == (0,):
        values = values.reshape(0, 4)
    if values.ndim not in (1, 2) or values.shape[-1] != 4:
        raise ValueError(f"{name} must be x0, y0, x1, y1 or rows of them, not {values.shape}.")
    given = values.reshape(-1, 4)
    limits = np.array([picture.width, picture.height] * 2)
    rounded = np.floor(given + 0.5)
    inside = np.clip(rounded, 0, limits)
    for faulty, cause in (
        (~np.isfinite(rounded), "is not finite"),
        (rounded[:, 2:] <= rounded[:, :2], "is empty. Boxes are x0, y0, x1, y1, not x, y, w, h"),
        (
            inside[:, 2:] <= inside[:, :2] if clip else inside != rounded,
            f"goes outside the image, which is {picture.width} x {picture.height}",
        ),
    ):
        if faulty.any():
            index = int(np.argmax(faulty.any(axis=1)))
            label = f"{name}[{index}]" if values.ndim == 2 else name
            raise ValueError(f"{label} ({', '.join(f'{v:g}' for v in given[index])}) {cause}.")
    return inside.astype(np.int64).reshape(values.shape)


def pixel_box(
    box: ArrayLike, picture: Picture, name: str, *, clip: bool = False
) -> tuple[int, int, int, int]:
    boxes = pixel_boxes(box, picture, name, clip=clip)
    if boxes.size != 4:
        raise ValueError(f"{name} must be one box: x0, y0, x1, y1.")
    x0, y0, x1, y1 = boxes.ravel().tolist()
    return x0, y0, x1, y1


def area(boxes: Floats) -> Floats:
    result: Floats = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    return result


def intersection(a: Floats, b: Floats) -> Floats:
    """The area that upright (..., 4) boxes share."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    result: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return result


def iou(a: ArrayLike, b: ArrayLike) -> Floats:
    """Intersection over union of upright (..., 4) boxes."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared)


def corners_of(boxes: Floats) -> Floats:
    """(n, 4, 2), clockwise from the top left."""
    return boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
