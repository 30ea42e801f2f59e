"""Cell maps: the region covariance of every 6 x 6 cell, 2 samples apart, as a vector.

The features are x, y, three opponent colours of log RGB, and the gradient of lightness with its
magnitude. With K the Cholesky factor of their covariance, a cell's vector holds the three mean
colours, then for each feature after x and y its K_ij / K_ii and ln K_ii.

Planes are flat, row after row, so that lanes run on across the ends of rows. What they compute
there is never used.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from ..descriptors.feature_kernels import sobel
from ..runtime.arrays import Array, Floats, Singles, aligned, round_up
from ..runtime.blocks import LANES
from ..runtime.compiling import inline, kernel, step
from ..runtime.elementary import exp, log, maximum
from ..runtime.lanes import Lanes, View, deinterleave, full, lanes, sqrt, triangle
from ..runtime.pool import thread_scratch
from ..runtime.products import ROWS, SINGLES, row_products
from ..spd.cholesky import cholesky
from .sampling import WIDTH, Pyramid, sample, sampling_scratch

CELL, STRIDE = 6, 2
FEATURES = 6
SIZE = 3 + (FEATURES + 2) * (FEATURES + 3) // 2 - 3

IS_SPREAD = np.concatenate([[False] * 3, np.equal(*np.tril_indices(FEATURES + 2))[3:]])
"""Which entries of a vector are the logarithms of deviations."""

_MOMENTS = 3 * FEATURES + FEATURES * (FEATURES + 1) // 2
_TILE_BLOCKS, _TILE_COLUMNS = 1280, 62

# Stored detectors depend on these, so they are constants of the format.
_DARKEST = 0.08  # Added before the logarithm, so that noise in shadows does not swell.
_CONTRAST, _CHROMA, _PLACE = 0.4, 2.0, 0.06
_NOISE = 2e-4  # Added to every variance: differences below its root do not count.
_SHRINK = 0.4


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


def cell_frames(
    pyramid: Pyramid, poses: Floats, blur: Floats | float, rows: int, columns: int
) -> Floats:
    """Grids of cells centred on the poses, and one more sample all round for the gradient."""
    return pyramid.frames(
        poses, blur, STRIDE * (rows - 1) + CELL + 2, STRIDE * (columns - 1) + CELL + 2
    )


RAW = np.zeros((0, SIZE + 1), np.float32)
"""The projection that leaves cell vectors as they are."""


def cell_maps(
    pyramid: Pyramid,
    poses: Floats,
    blur: Floats | float,
    shape: tuple[int, int],
    colours: Singles,
    projection: Singles = RAW,
) -> Singles:
    """(n, entries + 1, rows, columns) maps. The last entry is the squared length, or 1 if raw."""
    full_shape = (len(poses), (len(projection) or SIZE) + 1, *shape)
    memory = np.empty(math.prod(full_shape) + 4 * LANES, np.float32)
    memory[-4 * LANES :] = 0  # Lanes that weigh nothing may read a little past the end.
    maps = memory[: -4 * LANES].reshape(full_shape)
    frames = cell_frames(pyramid, poses, blur, *shape)
    _fill_each(pyramid.buffer, frames, colours, projection, maps, *thread_scratch(cell_scratch))
    return maps


def log_light(colours: Singles) -> Singles:
    """The logarithm that cells take of RGB, in which a change of light is an offset."""
    return np.log(np.maximum(colours, 0) + np.float32(_DARKEST))


def with_margin(maps: Singles) -> Singles:
    """The result of `cell_maps`, flat, and followed by some lanes of zeros."""
    return cast(Singles, maps.base)


def mirror(raw: Singles) -> Singles:
    """The raw (SIZE + 1, rows, columns) map of the image flipped left to right."""
    flips = np.array([-1, 1, 1, 1, 1, -1, 1, 1], np.float32)  # x and the gradient along it.
    signs = np.outer(flips, flips)[np.tril_indices(FEATURES + 2)]
    signs = np.concatenate([np.ones(3, np.float32), signs[3:], np.ones(1, np.float32)])
    flipped: Singles = raw[:, :, ::-1] * signs[:, None, None]
    return flipped


def project(raw: Singles, projection: Singles) -> Singles:
    """Project (SIZE + 1, n) raw vectors, as `cell_maps` would have."""
    count = raw.shape[1]
    padded = aligned(SIZE + 1, round_up(count, LANES), dtype=np.float32, zero=True)
    padded[:, :count] = raw
    out = aligned(len(projection) + 1, padded.shape[1], dtype=np.float32)
    _project_all(padded, projection, out)
    return out[:, :count]


@step
def _colour_features(pixels: Singles, rows: int, columns: int) -> None:
    """Turn RGB planes into the six features. The gradient at k is that of k + columns + 1."""
    planes = lanes(pixels, WIDTH)
    for k in range(0, rows * columns, WIDTH):
        red, green, blue = (
            _log_light(planes[0, k]),
            _log_light(planes[1, k]),
            _log_light(planes[2, k]),
        )
        planes[0, k] = (red + green + blue) * (1 / 3)
        planes[1, k], planes[2, k] = _CHROMA * (red - green), _CHROMA * (0.5 * (red + green) - blue)
    for k in range(0, (rows - 2) * columns, WIDTH):
        ix, iy = sobel(lanes(pixels[0], WIDTH), k, columns)
        planes[3, k], planes[4, k], planes[5, k] = ix, iy, sqrt(ix * ix + iy * iy)


@inline
def _log_light(value: Lanes) -> Lanes:
    return _CONTRAST * log(maximum(value, 0.0) + _DARKEST)


@step
def _block_moments(
    pixels: Singles, rows: int, columns: int, quads: Singles, moments: Singles
) -> None:
    """Sum each feature, its products with x and y, and each pair's product, over 2 x 2 blocks."""
    planes, quad, out = lanes(pixels, WIDTH), lanes(quads, WIDTH), lanes(moments, WIDTH)
    stride = 2 * columns + 2
    for row in range(rows):
        for column in range(0, columns, WIDTH):
            block, product = row * columns + column, 3 * FEATURES
            for i in range(FEATURES):
                k = 2 * (row * stride + column) + (stride + 1 if i < 3 else 0)
                a, b = deinterleave(planes[i, k], planes[i, k + WIDTH])
                c, d = deinterleave(planes[i, k + stride], planes[i, k + stride + WIDTH])
                quad[4 * i], quad[4 * i + 1], quad[4 * i + 2], quad[4 * i + 3] = a, b, c, d
                out[i, block] = (a + b) + (c + d)
                out[FEATURES + i, block] = 0.5 * ((b - a) + (d - c))
                out[2 * FEATURES + i, block] = 0.5 * ((c + d) - (a + b))
                for j in range(0, 4 * i + 1, 4):
                    out[product, block] = (
                        a * quad[j] + b * quad[j + 1] + c * quad[j + 2] + d * quad[j + 3]
                    )
                    product += 1


@inline
def _across(sums: View, plane: int, k: int) -> Lanes:
    return sums[plane, k] + sums[plane, k + 1] + sums[plane, k + 2]


@inline
def _over_cell(sums: View, plane: int, k: int, stride: int) -> Lanes:
    return (
        _across(sums, plane, k)
        + _across(sums, plane, k + stride)
        + _across(sums, plane, k + 2 * stride)
    )


@step
def _cell_vectors(moments: Singles, k: int, stride: int, triangles: Singles) -> None:
    """Write the raw vectors of the cells from k on to `triangles[2]`."""
    sums, vector = lanes(moments, LANES), lanes(triangles[2], LANES)
    matrix, factor = triangle(triangles[0], LANES), triangle(triangles[1], LANES)
    share, product = 1 / CELL**2, 3 * FEATURES
    matrix[0, 0] = matrix[1, 1] = _PLACE**2 * (CELL**2 - 1) / 12 + _NOISE
    matrix[1, 0] = 0.0
    for i in range(FEATURES):
        mean = vector[i] = share * _over_cell(sums, i, k, stride)
        right = full(sums, 0.0)
        for row in range(3):
            right += sums[i, k + row * stride + 2] - sums[i, k + row * stride]
        down = _across(sums, i, k + 2 * stride) - _across(sums, i, k)
        matrix[i + 2, 0] = (
            _PLACE * share * (_over_cell(sums, FEATURES + i, k, stride) + 2.0 * right)
        )
        matrix[i + 2, 1] = (
            _PLACE * share * (_over_cell(sums, 2 * FEATURES + i, k, stride) + 2.0 * down)
        )
        for j in range(i + 1):
            matrix[i + 2, j + 2] = share * _over_cell(sums, product, k, stride) - mean * vector[j]
            product += 1
        matrix[i + 2, i + 2] += _NOISE
    cholesky(matrix, full(sums, 0.0), factor, FEATURES + 2)
    entry = 3
    for i in range(2, FEATURES + 2):
        inverse = 1.0 / factor[i, i]
        for j in range(i):
            vector[entry + j] = factor[i, j] * inverse
        vector[entry + i] = log(factor[i, i])
        entry += i + 1
    vector[SIZE] = 1.0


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
        shrink = exp(-0.5 * _SHRINK * log(length2))
        for entry in range(len(projection)):
            result[entry, at] *= shrink
        result[len(projection), at] = length2 * shrink * shrink


@kernel
def _project_all(raw: Singles, projection: Singles, out: Singles) -> None:
    for k in range(0, raw.shape[1], LANES):
        _project(raw, k, projection, out, k)


@kernel
def _fill_each(
    buffer: Array,
    frames: Floats,
    colours: Singles,
    projection: Singles,
    maps: Singles,
    sampling: Singles,
    pixels: Singles,
    moments: Singles,
    triangles: Singles,
    vectors: Singles,
) -> None:
    """Fill each map a tile at a time, so that every stage's planes stay in cache."""
    _, entries, height, width = maps.shape
    tile_width = -(-width // -(-width // _TILE_COLUMNS))
    tile_height = _TILE_BLOCKS // (tile_width + 2) - 2
    for index in range(len(frames)):
        for top in range(0, height, tile_height):
            for left in range(0, width, tile_width):
                rows, columns = min(tile_height, height - top), min(tile_width, width - left)
                size = (2 * rows + 6, 2 * columns + 6)
                sample(
                    buffer,
                    frames[index],
                    colours,
                    2 * top,
                    2 * left,
                    size[0],
                    size[1],
                    sampling,
                    pixels,
                )
                _colour_features(pixels, size[0], size[1])
                _block_moments(pixels, rows + 2, columns + 2, triangles[0], moments)
                for k in range(0, rows * (columns + 2) - 2, LANES):
                    _cell_vectors(moments, k, columns + 2, triangles)
                    if len(projection):
                        # A literal 0 would make Numba compile the step a second time.
                        _project(triangles[2], k - k, projection, vectors, k)
                    else:
                        for entry in range(entries):
                            lanes(vectors, LANES)[entry, k] = lanes(triangles[2], LANES)[entry]
                for entry in range(entries):
                    for row in range(rows):
                        _copy(
                            vectors[entry, row * (columns + 2) :],
                            maps[index, entry, top + row, left:],
                            columns,
                        )


@inline
def _copy(source: Singles, target: Singles, count: int) -> None:
    if count < 8:
        for k in range(count):
            target[k] = source[k]
        return
    for start in range(0, count, 8):
        k = min(start, count - 8)
        lanes(target, 8)[k] = lanes(source, 8)[k]
