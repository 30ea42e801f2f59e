"""Array types, and the allocation and normalisation that kernels rely on."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Ints = NDArray[np.int64]

type Progress = Callable[[int, int], None]
"""Called with the work done so far and the total."""

CACHE_LINE = 64


def plain(values: ArrayLike, dtype: DTypeLike = np.float64) -> Array:
    """Return `values` in the one layout that kernels are compiled for."""
    array: Array = np.ascontiguousarray(values, dtype)
    return array if array.flags.writeable and array.flags.aligned else array.copy()


def aligned(*shape: int, dtype: DTypeLike = np.float64, zero: bool = False) -> Array:
    """Allocate on a cache line: a vector that straddles two costs twice as much to load."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = (np.zeros if zero else np.empty)(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % CACHE_LINE)


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def real_array(values: ArrayLike, name: str) -> Array:
    """Convert an argument to an array of real numbers, keeping its type."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The parts of {name} must all have the same shape.") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.")
    return array


def distinct_values(values: Any) -> list[Any]:
    """An option's values without repeats. One value may stand for a list of it."""
    single = isinstance(values, str) or not isinstance(values, Iterable)
    return list(dict.fromkeys([values] if single else values))
