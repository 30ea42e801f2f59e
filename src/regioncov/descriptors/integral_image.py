"""The integral image, swept down the image so that only its current row is ever held.

A box takes the row's values at its top edge and again at its bottom edge, when its covariance is
complete. The sums of one pixel are its d features and then the lower triangle of their products,
in tiles of 8; `integral[t, x]` is tile t of them, summed left of column x.

A box then costs the same whatever its size. One with no neighbours is left to `single_box.py`.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Floats, Ints, aligned, round_up
from ..runtime.blocks import TILE
from ..runtime.compiling import inline, kernel, step
from ..runtime.lanes import Lanes, View, full, lanes, transpose
from ..spd.stacks import lower_indices, triangle_size
from .feature_maps import FeatureSource
from .single_box import typical_values

_EPSILON = float(np.finfo(np.float64).eps)
_ROUGH = 2e8  # A variance under this many roundings of its sums may be off by 1e-8 or more.

PRECISE, FLATTENED, ROUGH = 0, 1, 2


class Finished(NamedTuple):
    """The boxes that end in one band. The arrays are reused for the next."""

    indices: Ints
    triangles: Floats
    quality: Array


def sweep(source: FeatureSource, boxes: Ints, units: Floats, kinds: Ints) -> Iterator[Finished]:
    """Yield the packed covariances of the boxes, box i's features times `units[kinds[i]]`."""
    d, size = source.d, triangle_size(source.d)
    x0, y0, x1, y1 = (int(f(boxes[:, i])) for i, f in enumerate((np.min, np.min, np.max, np.max)))
    boxes = np.subtract(boxes, [x0, y0, x0, y0], order="C")
    opening, opened_by = _order_by_row(boxes[:, 1], y1 - y0)
    closing, closed_by = _order_by_row(boxes[:, 3], y1 - y0)
    factors = _factors(d)
    most_open = int((opened_by - closed_by).max())
    free = np.arange(most_open + 1)  # A stack of unused slots, whose last entry is its height.
    slots, sums = np.empty(len(boxes), np.int64), aligned(most_open + 1, len(factors) + TILE)
    padded_units = np.ones((len(units), round_up(d, TILE)))
    padded_units[:, :d] = units
    integral: Array
    row: Array
    triangles = np.empty(0)
    done = 0
    for top, planes in source.bands(x0, y0, x1, y1):
        if top == y0:
            integral = aligned(len(factors) // TILE, planes.shape[2] + 1, TILE, zero=True)
            row = aligned(d + 1, planes.shape[2])
            row[d] = 1
            center = typical_values(planes, x1 - x0)
        count = int(closed_by[top - y0 + planes.shape[1]]) - done
        if len(triangles) < count * size + TILE:
            triangles = np.empty(2 * count * size + TILE)
        quality = np.empty(count, np.uint8)
        events = (boxes, opening, opened_by, closing, closed_by, slots, free, sums)
        results = (padded_units, kinds, triangles, quality)
        _advance(planes, top - y0, center, factors, row, integral, *events, *results)
        if count:
            rows = triangles[: count * size].reshape(count, size)
            yield Finished(closing[done : done + count], rows, quality)
        done += count


def _order_by_row(rows: Ints, height: int) -> tuple[Ints, Ints]:
    """The order of the rows, and how many are at or above each. Narrow types sort by radix."""
    order = np.argsort(rows.astype(np.min_scalar_type(height)), kind="stable")
    return order, np.cumsum(np.bincount(rows, minlength=height + 1))


@functools.cache
def _factors(d: int) -> Ints:
    """The two features that each sum multiplies. Feature d is the constant 1."""
    factors = np.full((round_up(d + triangle_size(d), TILE), 2), d)
    factors[:d, 0] = np.arange(d)
    factors[d : d + triangle_size(d)] = np.column_stack(lower_indices(d))
    return factors


@inline
def _product(row: View, pairs: Ints, k: int, x: int) -> Lanes:
    return row[pairs[k, 0], x] * row[pairs[k, 1], x]


@step
def _add_row(row: Floats, factors: Ints, integral: Floats) -> None:
    """Multiply along x, then transpose so that the running sum is one addition a pixel."""
    values = lanes(row, TILE)
    for t in range(len(integral)):
        pairs, sums = factors[t * TILE :], lanes(integral[t], TILE)
        running = full(sums, 0.0)
        for x in range(0, row.shape[1], TILE):
            pixels = transpose(
                (
                    _product(values, pairs, 0, x),
                    _product(values, pairs, 1, x),
                    _product(values, pairs, 2, x),
                    _product(values, pairs, 3, x),
                    _product(values, pairs, 4, x),
                    _product(values, pairs, 5, x),
                    _product(values, pairs, 6, x),
                    _product(values, pairs, 7, x),
                )
            )
            for k in range(TILE):
                running += pixels[k]
                sums[x + k + 1] += running


@inline
def _write_covariance(sums: Floats, count: int, units: Floats, d: int, out: Floats) -> None:
    """Each row is written in whole tiles, and the next row overwrites the excess."""
    moments, unit, result = lanes(sums, TILE), lanes(units, TILE), lanes(out, TILE)
    inverse_count, divisor = 1.0 / count, 1.0 / (count - 1)
    start = 0
    for i in range(d):
        mean, weight = sums[i] * inverse_count, units[i] * divisor
        for j in range(0, i + 1, TILE):
            centered = moments[d + start + j] - mean * moments[j]
            result[start + j] = centered * (weight * unit[j])
        start += i + 1


@inline
def _zero_flat_features(sums: Floats, integral: Floats, box: Ints, d: int, out: Floats) -> int:
    """Zero what is only rounding error, which `spd` could not tell from a small unit."""
    width, height = box[2] - box[0], box[3] - box[1]
    inverse_count, quality = 1.0 / (width * height), PRECISE
    for i in range(d):
        entry = d + i * (i + 3) // 2
        mean = sums[i] * inverse_count
        scatter = sums[entry] - mean * sums[i]
        rounding = _EPSILON * (integral[entry >> 3, box[2], entry & 7] + box[2] * box[3] * mean**2)
        if scatter > _ROUGH * rounding:
            continue
        if scatter > 2 * (width + height) * rounding:
            quality |= ROUGH
            continue
        quality |= FLATTENED if rounding > 0 else PRECISE
        for j in range(d):
            out[max(i, j) * (max(i, j) + 1) // 2 + min(i, j)] = 0.0
    return quality


@kernel
def _advance(
    planes: Floats,
    top: int,
    center: Floats,
    factors: Ints,
    row: Floats,
    integral: Floats,
    boxes: Ints,
    opening: Ints,
    opened_by: Ints,
    closing: Ints,
    closed_by: Ints,
    slots: Ints,
    free: Ints,
    sums: Floats,
    units: Floats,
    kinds: Ints,
    triangles: Floats,
    quality: Array,
) -> None:
    """Sweep through one band: open the boxes that start in it, and finish those that end."""
    d, current, held = len(planes), lanes(integral, TILE), lanes(sums, TILE)
    whole = len(sums) - 1  # The last slot, where a finished box is put together.
    for y in range(top, top + planes.shape[1]):
        for event in range(opened_by[y - 1] if y else 0, opened_by[y]):
            index = opening[event]
            free[-1] -= 1
            slot = slots[index] = free[free[-1]]
            for t in range(len(integral)):
                held[slot, t * TILE] = current[t, boxes[index, 2]] - current[t, boxes[index, 0]]
        for i in range(d):
            for x in range(0, planes.shape[2], TILE):
                lanes(row, TILE)[i, x] = lanes(planes, TILE)[i, y - top, x] - center[i]
        _add_row(row, factors, integral)
        for event in range(closed_by[y], closed_by[y + 1]):
            index, place = closing[event], event - closed_by[top]
            box, slot = boxes[index], slots[index]
            for t in range(len(integral)):
                between = current[t, box[2]] - current[t, box[0]]
                held[whole, t * TILE] = between - held[slot, t * TILE]
            free[free[-1]] = slot
            free[-1] += 1
            out = triangles[place * (d * (d + 1) // 2) :]
            count = (box[2] - box[0]) * (box[3] - box[1])
            _write_covariance(sums[whole], count, units[kinds[index]], d, out)
            quality[place] = _zero_flat_features(sums[whole], integral, box, d, out)
