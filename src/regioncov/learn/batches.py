"""Checking the lists of pictures and labels that estimators take."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image
from sklearn.utils.multiclass import check_classification_targets

from ..media.pictures import Picture, PictureLike
from ..runtime.arrays import Array, Ints

Pictures = Iterable[PictureLike]


def listed(images: Pictures) -> list[PictureLike]:
    """An (n, H, W) array is n grey pictures, unless its last axis is as short as a colour one."""
    shape: tuple[int, ...] = getattr(images, "shape", ())
    one_array = len(shape) == 2 or (len(shape) == 3 and shape[2] in (3, 4))
    if one_array or isinstance(images, str | os.PathLike | Image.Image | Picture):
        raise TypeError("images must be a list of pictures. For one, write [image].")
    return list(images)


def encoded(labels: Any, count: int) -> tuple[Array, Ints]:
    """The sorted classes, and each label's place among them."""
    values = np.asarray(labels)
    if values.shape != (count,):
        raise ValueError(
            f"There are {count} samples, but the labels have the shape {values.shape}."
        )
    check_classification_targets(np.tile(values, 3))  # Alone, one sample a class draws a warning.
    classes, codes = np.unique(values, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"Learning needs two classes or more, but the labels have {len(classes)}.")
    return classes, codes
