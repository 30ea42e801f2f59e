"""All Euclidean distances between two sets of vectors, at the speed of a matrix product."""

import math

import numpy as np
from numpy.typing import DTypeLike

from ..runtime.arrays import Array, Floats, aligned, round_up
from ..runtime.blocks import LANES
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes
from ..runtime.products import ROWS, row_products

_CANCELLED = 1e-4


class VectorBlocks:
    """Vectors laid out as (blocks, entries, lanes), for comparing with many others."""

    def __init__(self, vectors: Array, dtype: DTypeLike) -> None:
        count, size = vectors.shape
        whole, rest = divmod(count, LANES)
        self.blocks = aligned(whole + (rest > 0), size + 1, LANES, dtype=dtype)
        by_vector = self.blocks[:, :size].transpose(0, 2, 1)
        by_vector[:whole] = vectors[: whole * LANES].reshape(whole, LANES, size)
        by_vector[whole:] = 0
        by_vector[whole:, :rest] = vectors[whole * LANES :]
        self.blocks[:, size] = np.einsum("blk,blk->bl", by_vector, by_vector)

    def squared_distances(self, vectors: Array, part: slice, slack: float = 0.0) -> Array:
        """(1 - slack) (|a|^2 + |b|^2) - 2 a.b, with rows padded to whole blocks."""
        blocks = self.blocks[part.start // LANES : -(-part.stop // LANES)]
        rows = np.zeros((round_up(len(vectors), ROWS), blocks.shape[1]), blocks.dtype)
        rows[: len(vectors), :-1] = -2 * vectors
        rows[:, -1] = 1 - slack
        norms = (0.25 * (1 - slack)) * np.einsum("ik,ik->i", rows[:, :-1], rows[:, :-1])
        result = aligned(len(vectors), len(blocks) * LANES, dtype=blocks.dtype)
        _multiply(rows, norms, blocks, result)
        return result


class EuclideanTable:
    """Distances to a fixed set of vectors, to about 1e-11 relative."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = vectors
        self.center = vectors[:: 1 + len(vectors) // 256].mean(axis=0)
        self.blocks = VectorBlocks(vectors - self.center, np.float64)

    def distances(self, others: Floats, part: slice) -> Floats:
        """From each of `others` to a part of the set that starts on a block."""
        centered = others - self.center
        squares = self.blocks.squared_distances(centered, part)
        least = _CANCELLED * np.einsum("ik,ik->i", centered, centered)
        distances = np.empty((len(others), part.stop - part.start))
        _take_roots(squares, least, others, self.vectors[part], distances)
        return distances


@kernel
def _multiply(rows: Array, norms: Array, blocks: Array, result: Array) -> None:
    out = lanes(result, LANES)
    if len(result) == 1:  # Memory sets the pace, and it serves several streams faster than one.
        quarter = (len(blocks) + 3) // 4
        for index in range(quarter):
            places = (
                index,
                min(index + quarter, len(blocks) - 1),
                min(index + 2 * quarter, len(blocks) - 1),
                min(index + 3 * quarter, len(blocks) - 1),
            )
            values = lanes(blocks, LANES)
            a = b = c = d = full(values, norms[0])
            for entry in range(rows.shape[1]):
                weight = rows[0, entry]
                a, b = a + weight * values[places[0], entry], b + weight * values[places[1], entry]
                c, d = c + weight * values[places[2], entry], d + weight * values[places[3], entry]
            out[0, places[0] * LANES], out[0, places[1] * LANES] = a, b
            out[0, places[2] * LANES], out[0, places[3] * LANES] = c, d
        return
    for index in range(len(blocks)):
        for first in range(0, len(rows), ROWS):
            products = row_products(rows, first, lanes(blocks[index], LANES), 0)
            for row in range(min(ROWS, len(result) - first)):
                out[first + row, index * LANES] = products[row] + norms[first + row]


@kernel
def _take_roots(squares: Floats, least: Floats, a: Floats, b: Floats, distances: Floats) -> None:
    """Take roots, recomputing the squares under `least`, which cancellation made inaccurate."""
    for i in range(len(a)):
        cancelled = False
        for j in range(len(b)):
            distances[i, j] = math.sqrt(abs(squares[i, j]))
            cancelled |= not squares[i, j] > least[i]
        for j in range(len(b) if cancelled else 0):
            if not squares[i, j] > least[i]:
                total = 0.0
                for k in range(a.shape[1]):
                    total += (a[i, k] - b[j, k]) ** 2
                distances[i, j] = math.sqrt(total)
