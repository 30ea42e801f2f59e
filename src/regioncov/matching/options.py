"""Checking the options that every kind of search shares."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Floats, real_array

MAX_POSES = 1000


def check_selection(limit: int | None, threshold: float | None) -> None:
    if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 1):
        raise ValueError(f"limit must be a whole number from 1, or None for all, not {limit!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ValueError(f"threshold must be a number from 0 to 1, not {threshold!r}.")


def checked_numbers(values: ArrayLike | None, name: str) -> Floats | None:
    if values is None:
        return None
    numbers = np.unique(real_array(values, name).astype(np.float64))
    if not 0 < len(numbers) <= MAX_POSES or not np.isfinite(numbers).all():
        raise ValueError(f"{name} must hold from 1 to {MAX_POSES} finite numbers.")
    return numbers


def checked_scales(values: ArrayLike | None) -> Floats | None:
    scales = checked_numbers(values, "scales")
    if scales is not None and scales[0] <= 0:
        raise ValueError(f"scales must be above 0, not {scales[0]:g}. The example's own size is 1.")
    return scales
