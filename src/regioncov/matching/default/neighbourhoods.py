"""3 x 3 filters of stacks of small maps, whose edges are repeated. SciPy's are far slower."""

import numpy as np

from ...runtime.arrays import Singles, plain
from ...runtime.compiling import kernel, step

_MEAN, _MAXIMUM, _MINIMUM = range(3)


def smoothed(maps: Singles) -> Singles:
    return _filtered(maps, _MEAN)


def dilated(maps: Singles) -> Singles:
    return _filtered(maps, _MAXIMUM)


def eroded(maps: Singles) -> Singles:
    return _filtered(maps, _MINIMUM)


def padded(
    maps: Singles, before: tuple[int, int], after: tuple[int, int], *, edge: bool
) -> Singles:
    """(n, rows, columns) maps with more rows and columns: zeros, or else their edges repeated."""
    (count, rows, columns), (top, left) = maps.shape, before
    bottom, right = top + rows, left + columns
    out = np.zeros((count, bottom + after[0], right + after[1]), np.float32)
    out[:, top:bottom, left:right] = maps
    if edge:
        out[:, top:bottom, :left], out[:, top:bottom, right:] = maps[..., :1], maps[..., -1:]
        out[:, :top], out[:, bottom:] = out[:, top, None], out[:, bottom - 1, None]
    return out


def _filtered(maps: Singles, how: int) -> Singles:
    stack = plain(maps, np.float32).reshape(-1, *maps.shape[-2:])
    out = np.empty_like(stack)
    _filter(stack, how, np.empty(stack.shape[2] + 2, np.float32), out)
    return out.reshape(maps.shape)


@step
def _combine(how: int, a: Singles, b: Singles, c: Singles, out: Singles) -> None:
    if how == _MEAN:
        for k in range(len(out)):
            out[k] = (a[k] + b[k] + c[k]) * np.float32(1 / 3)
    elif how == _MAXIMUM:
        for k in range(len(out)):
            out[k] = max(a[k], b[k], c[k])
    else:
        for k in range(len(out)):
            out[k] = min(a[k], b[k], c[k])


@kernel
def _filter(maps: Singles, how: int, line: Singles, out: Singles) -> None:
    count, rows, _ = maps.shape
    for index in range(count):
        for y in range(rows):
            above, below = maps[index, max(y - 1, 0)], maps[index, min(y + 1, rows - 1)]
            _combine(how, above, maps[index, y], below, line[1:-1])
            line[0], line[-1] = line[1], line[-2]
            _combine(how, line[0:], line[1:], line[2:], out[index, y])
