"""Checking the labels that estimators take."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from ..media.pictures import PictureLike
from ..runtime.arrays import Array, Ints

Pictures = Iterable[PictureLike]


def encoded(labels: Any, count: int) -> tuple[Array, Ints]:
    """The sorted classes, and each label's place among them."""
    values = np.asarray(labels)
    if values.shape != (count,):
        raise ValueError(
            f"There are {count} samples, but the labels have the shape {values.shape}."
        )
    if missing := [k for k, label in enumerate(labels) if label is None or label != label]:
        raise ValueError(f"The label at {missing[0]} is missing.")
    check_classification_targets(np.tile(values, 3))  # Alone, one sample a class draws a warning.
    classes, codes = np.unique(values, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"Learning needs two classes or more, but the labels have {len(classes)}.")
    return classes, codes
