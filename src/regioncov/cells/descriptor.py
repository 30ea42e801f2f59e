"""Cell maps: the region covariance of every 6 x 6 cell, 2 samples apart, as a vector.

The features are x, y, three opponent colours of log RGB, and the gradient of lightness with its
magnitude. With K the Cholesky factor of their covariance, a cell's vector holds the three mean
colours, then for each feature after x and y its K_ij / K_ii and ln K_ii.

A grey image has no opponent colours, so its cells are made without them, in about half the time.
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Floats, Singles, aligned, round_up
from ..runtime.blocks import LANES
from ..runtime.pool import thread_scratch
from .cell_kernels import cell_scratch, fill_maps, project_all, quantise_all
from .constants import CELL, DARKEST, FEATURES, NOISE, SIZE, STRIDE
from .sampling import WIDTH, Pyramid

_SPARE = 4 * LANES  # Values after a map, which lanes may read and write.

IS_SPREAD = np.concatenate([[False] * 3, np.equal(*np.tril_indices(FEATURES + 2))[3:]])
"""Which entries of a vector are the logarithms of deviations."""

_IS_CHROMA = np.isin(np.arange(FEATURES + 2), [3, 4])
_HAS_CHROMA = np.logical_or.outer(_IS_CHROMA, _IS_CHROMA)[np.tril_indices(FEATURES + 2)][3:]
ALL_ENTRIES = np.arange(SIZE + 1)
GREY_ENTRIES = np.flatnonzero([True, False, False, *~_HAS_CHROMA, True])
"""Those that vary in a grey image, and the final 1."""
_GREY_CELL = np.append(IS_SPREAD * 0.5 * math.log(NOISE), 0).astype(np.float32)
_GREY_CELL[GREY_ENTRIES] = 0
"""The values of the others."""


def cell_frames(
    pyramid: Pyramid, poses: Floats, blur: Floats | float, rows: int, columns: int
) -> Floats:
    """Grids of cells centred on the poses, and one more sample all round for the gradient."""
    return pyramid.frames(
        poses, blur, STRIDE * (rows - 1) + CELL + 2, STRIDE * (columns - 1) + CELL + 2
    )


RAW = np.zeros((0, SIZE + 1), np.float32)
"""The projection that leaves cell vectors as they are."""


class QuantisedCells(NamedTuple):
    """(n, rows, columns) projected cells in fixed point. The arrays are flat, with spare lanes."""

    pairs: Array
    """(n, entries / 2, rows, columns) data, as `runtime.fixed_point` has it."""
    lengths2: Singles
    """(n, rows, columns)."""
    shape: tuple[int, int, int, int]
    """That of `pairs`."""

    @classmethod
    def allocate(cls, count: int, planes: int, rows: int, columns: int) -> "QuantisedCells":
        size = count * rows * columns
        lengths2 = np.empty(size + _SPARE, np.float32)
        lengths2[size:] = 0  # Lanes that weigh nothing may read a little past the end.
        pairs = np.empty(planes * size + _SPARE, np.int16)
        return cls(pairs, lengths2, (count, planes, rows, columns))

    def unflattened(self) -> tuple[Array, Singles]:
        count, _, *shape = self.shape
        pairs, lengths2 = self.pairs[:-_SPARE], self.lengths2[:-_SPARE]
        return pairs.reshape(self.shape), lengths2.reshape(count, *shape)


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
    memory = np.empty(math.prod(full_shape) + _SPARE, np.float32)
    maps = memory[:-_SPARE].reshape(full_shape)
    if not len(projection) and _is_grey(pyramid, colours):
        maps[:] = _GREY_CELL[:, None, None]
    _fill(pyramid, poses, blur, colours, projection, (np.empty(0, np.int16), memory, full_shape))
    return maps


def quantised_cells(
    pyramid: Pyramid,
    poses: Floats,
    blur: Floats | float,
    shape: tuple[int, int],
    colours: Singles,
    projection: Singles,
) -> QuantisedCells:
    """As `cell_maps`."""
    cells = QuantisedCells.allocate(len(poses), len(projection) // 2, *shape)
    _fill(pyramid, poses, blur, colours, projection, (cells.pairs, cells.lengths2, cells.shape))
    return cells


def _is_grey(pyramid: Pyramid, colours: Singles) -> bool:
    """Whether the image is, or `colours` mixes its channels alike for each plane."""
    return pyramid.depth == 1 or bool(colours[0, 0] == colours[1, 0])


def _fill(
    pyramid: Pyramid,
    poses: Floats,
    blur: Floats | float,
    colours: Singles,
    projection: Singles,
    out: tuple[Array, Singles, tuple[int, ...]],
) -> None:
    entries = ALL_ENTRIES
    if _is_grey(pyramid, colours):
        colours, entries, constants = colours[:1], GREY_ENTRIES, projection @ _GREY_CELL
        projection = projection.take(entries, axis=1)
        projection[:, -1] += constants
    planes = np.arange(len(projection) + 1) if len(projection) else entries
    frames, scratch = cell_frames(pyramid, poses, blur, *out[2][2:]), thread_scratch(cell_scratch)
    fill_maps(pyramid.buffer, frames, colours, projection, planes, out, *scratch)


def log_light(colours: Singles) -> Singles:
    """The logarithm that cells take of RGB, in which a change of light is an offset."""
    return np.log(np.maximum(colours, 0) + np.float32(DARKEST))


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
    project_all(padded, projection, out)
    return out[:, :count]


def quantised(projected: Singles) -> QuantisedCells:
    """One row of cells, from the result of `project`."""
    entries, count = projected.shape
    padded = np.zeros((entries, count + WIDTH), np.float32)
    padded[:, :count] = projected
    cells = QuantisedCells.allocate(1, entries // 2, 1, count)
    quantise_all(padded, cells.pairs, cells.lengths2, count)
    return cells
