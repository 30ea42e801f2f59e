"""The kernels that make cell maps, which `descriptor.py` defines.

Planes are flat, row after row, so that lanes run on across the ends of rows. What they compute
there is never used.
"""

from typing import NamedTuple

import numpy as np

from ..descriptors.feature_kernels import sobel
from ..runtime.arrays import Array, Floats, Ints, Singles, aligned
from ..runtime.blocks import LANES
from ..runtime.compiling import inline, kernel, step
from ..runtime.elementary import inverse_root, log, maximum, minimum
from ..runtime.fixed_point import LONGEST_DATA, data_pairs
from ..runtime.lanes import Lanes, View, any_lane, deinterleave, full, lanes, sqrt, triangle, where
from ..runtime.products import ROWS, SINGLES, row_products
from ..spd.cholesky import cholesky
from .constants import CELL, CHROMA, CONTRAST, DARKEST, FEATURES, NOISE, PLACE, SHRINK, SIZE
from .interpolation import sample, sampling_scratch
from .sampling import WIDTH

_MOMENTS = 3 * FEATURES + FEATURES * (FEATURES + 1) // 2
_TILE_BLOCKS, _TILE_COLUMNS = 1280, 62
_STRIP = 8  # Columns that are summed at once. A tile's rows of blocks are a multiple of this long.
_RAMP = np.arange(WIDTH, dtype=np.float32)
_ROUNDING = 1e-6  # Of white: what sampling may leave of a flat area.

CELL_UNIT = 12
"""What 1 is in a quantised cell. The few cells that would be too long for that are shortened."""


class CellScratch(NamedTuple):
    sampling: Singles
    pixels: Singles
    moments: Singles
    triangles: Singles
    vectors: Singles


def cell_scratch() -> CellScratch:
    # Odd numbers of cache lines between planes keep them out of each other's cache sets.
    return CellScratch(
        sampling_scratch(),
        aligned(FEATURES, 16 * 449, dtype=np.float32, zero=True),
        aligned(_MOMENTS, _TILE_BLOCKS + 5 * WIDTH, dtype=np.float32, zero=True),
        aligned(3, 4 * SIZE, LANES, dtype=np.float32, zero=True),
        aligned(SIZE + 1, _TILE_BLOCKS + 5 * WIDTH, dtype=np.float32, zero=True),
    )


@step
def _rows_repeat(pixels: Singles, colours: int, rows: int, columns: int) -> bool:
    planes, last = lanes(pixels, _STRIP), (rows - 1) * columns - _STRIP
    for start in range(0, last + _STRIP, _STRIP):
        k = min(start, last)
        for plane in range(colours):
            if any_lane(abs(planes[plane, k + columns] - planes[plane, k]) > _ROUNDING):
                return False
    return True


@step
def _features(pixels: Singles, colours: int, rows: int, columns: int) -> None:
    """Turn one plane, or RGB, into the features. The gradient at k is that of k + columns + 1."""
    planes = lanes(pixels, WIDTH)
    for k in range(0, rows * columns, WIDTH):
        if colours == 1:
            planes[0, k] = _log_light(planes[0, k])
            continue
        red, green = _log_light(planes[0, k]), _log_light(planes[1, k])
        blue = _log_light(planes[2, k])
        planes[0, k] = (red + green + blue) * (1 / 3)
        planes[1, k], planes[2, k] = CHROMA * (red - green), CHROMA * (0.5 * (red + green) - blue)
    for k in range(0, (rows - 2) * columns, WIDTH):
        ix, iy = sobel(lanes(pixels[0], WIDTH), k, columns)
        planes[colours, k], planes[colours + 1, k] = ix, iy
        planes[colours + 2, k] = sqrt(ix * ix + iy * iy)


@inline
def _log_light(value: Lanes) -> Lanes:
    return CONTRAST * log(maximum(value, 0.0) + DARKEST)


@step
def _block_moments(
    pixels: Singles, count: int, rows: int, columns: int, quads: Singles, moments: Singles
) -> None:
    """Sum each feature, its products with x and y, and each pair's product, over 2 x 2 blocks."""
    planes, quad, out = lanes(pixels, WIDTH), lanes(quads, WIDTH), lanes(moments, WIDTH)
    stride = 2 * columns + 2
    for row in range(rows):
        for column in range(0, columns, WIDTH):
            block, product = row * _in_whole_strips(columns) + column, 3 * count
            for i in range(count):
                k = 2 * (row * stride + column) + (stride + 1 if i < count - 3 else 0)
                a, b = deinterleave(planes[i, k], planes[i, k + WIDTH])
                c, d = deinterleave(planes[i, k + stride], planes[i, k + stride + WIDTH])
                quad[4 * i], quad[4 * i + 1], quad[4 * i + 2], quad[4 * i + 3] = a, b, c, d
                out[i, block] = (a + b) + (c + d)
                out[count + i, block] = 0.5 * ((b - a) + (d - c))
                out[2 * count + i, block] = 0.5 * ((c + d) - (a + b))
                for j in range(0, 4 * i + 1, 4):
                    out[product, block] = (
                        a * quad[j] + b * quad[j + 1] + c * quad[j + 2] + d * quad[j + 3]
                    )
                    product += 1


@inline
def _in_whole_strips(columns: int) -> int:
    return (columns + _STRIP - 1) // _STRIP * _STRIP


@inline
def _across(sums: View, k: int) -> Lanes:
    return sums[k] + sums[k + 1] + sums[k + 2]


@step
def _cell_moments(moments: Singles, count: int, rows: int, stride: int) -> None:
    """Replace the blocks' sums by those of the 3 x 3 blocks that start there."""
    for plane in range(3 * count + count * (count + 1) // 2 - 1, -1, -1):
        sums = lanes(moments[plane], _STRIP)
        for first in range(0, stride, _STRIP):
            upper, middle = _across(sums, first), _across(sums, first + stride)
            upper_tilt = sums[first + 2] - sums[first]
            middle_tilt = sums[first + stride + 2] - sums[first + stride]
            for k in range(first, rows * stride, stride):
                lower = _across(sums, k + 2 * stride)
                if plane < count:  # The outer blocks' middles are two samples from the cell's.
                    lower_tilt = sums[k + 2 * stride + 2] - sums[k + 2 * stride]
                    tilt = upper_tilt + middle_tilt + lower_tilt
                    lanes(moments, _STRIP)[count + plane, k] += 2.0 * tilt
                    lanes(moments, _STRIP)[2 * count + plane, k] += 2.0 * (lower - upper)
                    upper_tilt, middle_tilt = middle_tilt, lower_tilt
                sums[k] = upper + middle + lower
                upper, middle = middle, lower


@step
def _cell_vectors(moments: Singles, count: int, k: int, triangles: Singles) -> None:
    """Write the raw vectors of the cells from k on to `triangles[2]`."""
    sums, vector = lanes(moments, LANES), lanes(triangles[2], LANES)
    matrix, factor = triangle(triangles[0], LANES), triangle(triangles[1], LANES)
    share, product = 1 / CELL**2, 3 * count
    matrix[0, 0] = matrix[1, 1] = PLACE**2 * (CELL**2 - 1) / 12 + NOISE
    matrix[1, 0] = 0.0
    for i in range(count):
        mean = vector[i] = share * sums[i, k]
        matrix[i + 2, 0] = PLACE * share * sums[count + i, k]
        matrix[i + 2, 1] = PLACE * share * sums[2 * count + i, k]
        for j in range(i + 1):
            matrix[i + 2, j + 2] = share * sums[product, k] - mean * vector[j]
            product += 1
        matrix[i + 2, i + 2] += NOISE
    cholesky(matrix, full(sums, 0.0), factor, count + 2)
    entry = count - 3  # Only the colours keep their means.
    for i in range(2, count + 2):
        inverse = 1.0 / factor[i, i]
        for j in range(i):
            vector[entry + j] = factor[i, j] * inverse
        vector[entry + i] = log(factor[i, i])
        entry += i + 1
    vector[entry] = 1.0


@step
def _project(raw: Singles, column: int, projection: Singles, out: Singles, k: int) -> None:
    """Whiten, then pull the lengths together so that no one cell rules a window."""
    result = lanes(out, SINGLES)
    for part in range(0, LANES, SINGLES):
        at, length2 = k + part, full(result, 1e-12)
        for first in range(0, len(projection), ROWS):
            values = row_products(projection, first, lanes(raw, SINGLES), column + part)
            for row in range(ROWS):
                result[first + row, at] = values[row]
                length2 += values[row] * values[row]
        shrink = inverse_root(length2, SHRINK)
        for entry in range(len(projection)):
            result[entry, at] *= shrink
        result[len(projection), at] = length2 * shrink * shrink


@kernel
def project_all(raw: Singles, projection: Singles, out: Singles) -> None:
    for k in range(0, raw.shape[1], LANES):
        _project(raw, k, projection, out, k)


@inline
def _store(target: View, at: int, values: Lanes, count: int) -> None:
    """Only the first `count` lanes."""
    target[at] = where(lanes(_RAMP, WIDTH)[0] < count, values, target[at])


@step
def _quantise_row(
    vectors: Singles, first: int, count: int, pairs: Array, lengths2: Singles, plane_size: int
) -> None:
    """Write `count` cells from column `first` of `vectors`, whose last plane is their length."""
    source, out = lanes(vectors, WIDTH), lanes(pairs, WIDTH)
    for k in range(0, count, WIDTH):
        length2 = source[len(vectors) - 1, first + k]
        unit = minimum(LONGEST_DATA / sqrt(length2), CELL_UNIT)
        _store(lanes(lengths2, WIDTH), k, length2 * unit * unit * CELL_UNIT**-2.0, count - k)
        for plane in range(len(vectors) // 2):
            even, odd = source[2 * plane, first + k], source[2 * plane + 1, first + k]
            _store(out, plane * plane_size + k, data_pairs(unit * even, unit * odd, out), count - k)


@kernel
def quantise_all(vectors: Singles, pairs: Array, lengths2: Singles, count: int) -> None:
    _quantise_row(vectors, 0, count, pairs, lengths2, count)


@kernel
def fill_maps(
    buffer: Array,
    frames: Floats,
    colours: Singles,
    projection: Singles,
    planes: Ints,
    out: tuple[Array, Singles, tuple[int, ...]],
    sampling: Singles,
    pixels: Singles,
    moments: Singles,
    triangles: Singles,
    vectors: Singles,
) -> None:
    """Fill each map a tile at a time, so that every stage's planes stay in cache.

    `out` is as `QuantisedCells`. Without pairs, entry k goes to the floats' plane `planes[k]`.
    """
    pairs, floats, (_, depth, height, width) = out
    tile_width = -(-width // -(-width // _TILE_COLUMNS))
    tile_width = min(_in_whole_strips(tile_width + 2) - 2, width)
    tile_height = _TILE_BLOCKS // _in_whole_strips(tile_width + 2) - 2
    count, size, vectors = len(colours) + 3, height * width, vectors[: len(planes)]
    for index in range(len(frames)):
        for top in range(0, height, tile_height):
            for left in range(0, width, tile_width):
                rows, columns = min(tile_height, height - top), min(tile_width, width - left)
                stride = _in_whole_strips(columns + 2)
                part = 2 * top, 2 * left, 2 * rows + 6, 2 * columns + 6
                sample(buffer, frames[index], colours, part, sampling, pixels)
                # In a flat part of a screen, one row of cells does for all.
                made = 1 if _rows_repeat(pixels, len(colours), part[2], part[3]) else rows
                _features(pixels, len(colours), 2 * made + 6, part[3])
                _block_moments(pixels, count, made + 2, columns + 2, triangles[0], moments)
                _cell_moments(moments, count, made, stride)
                for k in range(0, made * stride, LANES):
                    _cell_vectors(moments, count, k, triangles)
                    if len(projection):
                        _project(triangles[2], 0, projection, vectors, k)
                    else:
                        for entry in range(len(planes)):
                            lanes(vectors, LANES)[entry, k] = lanes(triangles[2], LANES)[entry]
                for row in range(rows):
                    at, k = (top + row) * width + left, row % made * stride
                    first = index * depth * size + at
                    if len(pairs):
                        lengths2 = floats[index * size + at :]
                        _quantise_row(vectors, k, columns, pairs[first:], lengths2, size)
                    else:
                        _copy_row(vectors, k, columns, planes, floats[first:], size)


@step
def _copy_row(
    vectors: Singles, first: int, count: int, planes: Ints, out: Singles, plane_size: int
) -> None:
    for entry in range(len(planes)):
        for k in range(0, count, WIDTH):
            values = lanes(vectors, WIDTH)[entry, first + k]
            _store(lanes(out, WIDTH), planes[entry] * plane_size + k, values, count - k)
