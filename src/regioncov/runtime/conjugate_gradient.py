"""The conjugate gradient method, for a fixed number of steps.

SciPy's `cg` would solve for one colour plane at a time, and hides the steps, with which the
tracker updates its filter's spectrum and so saves a transform a frame.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .arrays import Array

_SOLVED = 1e-20  # A squared residual. Going on would divide by nearly zero.


def _dot(a: Array, b: Array) -> float:
    return float((a * b).sum())


def conjugate_gradient_steps(
    multiply: Callable[[Array], Array],
    residual: Array,
    steps: int,
    *,
    precondition: Callable[[Array], Array] = lambda residual: residual,
    dot: Callable[[Array, Array], Any] = _dot,
) -> Iterator[tuple[Any, Array]]:
    """Yield the length and the direction of each step towards A x = b, for the caller to add to x.

    `multiply` applies the positive definite A, and `residual`, which is overwritten, is b - A x.
    A `dot` that returns an array solves that many systems at once.
    """
    direction, size = np.zeros_like(residual), 1.0
    for _ in range(steps):
        scaled = precondition(residual)
        before, size = size, dot(residual, scaled)
        if np.all(size < _SOLVED):
            return
        direction = scaled + size / before * direction
        product = multiply(direction)
        length = size / dot(direction, product)
        yield length, direction
        residual -= length * product
