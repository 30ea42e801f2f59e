"""One factor's dictionary: keys of typical patches, each with a filter for the missing detail.

Every patch is looked up in its eight rotated and mirrored views, and the results are averaged.
A block of patches is (TAPS, count), each minus its centre pixel.
"""

import functools
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Array, Ints, Singles, aligned, round_up
from ..runtime.blocks import LANES
from ..runtime.compiling import kernel
from ..runtime.lanes import full, lanes, where
from ..runtime.products import ROWS, SINGLES, row_products
from . import keys as patch_keys

SIDE = 7
TAPS = SIDE * SIDE
VIEWS = 8
OUTPUTS = 16
"""The pixels that one becomes, padded to those of the largest factor."""

_WINDOW, _PIXEL_WINDOW = np.array([1.0, 7, 7, 1]), np.array([1.0, 3, 3, 1]) / 8
_CONTRAST_WEIGHT = 0.05
_NEAR = np.add.outer(SIDE * np.arange(2, 5), np.arange(2, 5)).ravel()


@functools.cache
def views(side: int) -> Ints:
    """(VIEWS, side^2): where each pixel of a view comes from."""
    square = np.arange(side * side).reshape(side, side)
    return np.array([np.rot90(square.T if k >= 4 else square, k).ravel() for k in range(VIEWS)])


def empty_block(count: int) -> Singles:
    # An odd number of cache lines keeps the rows out of each other's cache sets.
    return aligned(TAPS, round_up(count, LANES) + 16, dtype=np.float32, zero=True)


def block_of(padded: Singles, top: int, bottom: int) -> Singles:
    """The patches of some rows of a plane that has a margin of SIDE // 2."""
    rows, columns = bottom - top, padded.shape[1] - SIDE + 1
    block, half = empty_block(rows * columns), SIDE // 2
    center = padded[top + half : bottom + half, half : half + columns]
    for tap, out in enumerate(block[:, : rows * columns]):
        y, x = divmod(tap, SIDE)
        np.subtract(
            padded[top + y : bottom + y, x : x + columns], center, out=out.reshape(rows, -1)
        )
    return block


def keys_of(block: Singles, retrieval: str) -> list[Singles]:
    """(entries, count) for each view. A patch and its negative have the same keys and filter."""
    signed = block * np.where(block[_NEAR].sum(axis=0) < 0, np.float32(-1), np.float32(1))
    count, result = block.shape[1] - 16, []
    for view in views(SIDE).reshape(VIEWS, SIDE, SIDE):
        if retrieval == "pixels":
            weights = np.outer(_PIXEL_WINDOW, _PIXEL_WINDOW).reshape(-1, 1).astype(np.float32)
            pixels = signed[view[2:6, 2:6].ravel(), :count]
            pixels = (pixels - (weights * pixels).sum(axis=0)) * np.sqrt(weights)
            keys = np.insert(
                pixels, patch_keys.CONTRAST, np.sqrt(np.square(pixels).sum(0) + 1e-4), 0
            )
        else:
            offsets = view[1:, 1:] * block.shape[1]
            keys = patch_keys.covariance_keys(signed.reshape(-1), offsets, _WINDOW, count)
            keys[0] *= 0.5
        if retrieval == "paper":
            keys = patch_keys.paper_keys(keys, 0.7)
        else:
            contrast = keys[patch_keys.CONTRAST].copy()
            keys *= 1 / contrast
            keys[patch_keys.CONTRAST] = _CONTRAST_WEIGHT * np.log(contrast)
        result.append(keys)
    return result


class Atoms(NamedTuple):
    factor: int
    keys: Singles
    """(atoms, entries), where there are a multiple of four."""
    filters: Singles
    """(atoms, TAPS, OUTPUTS)."""

    def retrieve(self, block: Singles, retrieval: str) -> Array:
        """(VIEWS, count) indices of the nearest atoms."""
        nearest = np.empty((VIEWS, block.shape[1] - 16), np.float32)
        halves = 0.5 * np.square(self.keys).sum(axis=1)
        for keys, out in zip(keys_of(block, retrieval), nearest, strict=True):
            _find_nearest(self.keys, halves, keys, out)
        return nearest.astype(np.uint16)

    def detail(self, block: Singles, chosen: Array) -> Singles:
        """(count, factor^2) values to add to an interpolation."""
        parts = np.empty((chosen.shape[1], self.factor**2), np.float32)
        scratch = aligned(VIEWS, OUTPUTS, dtype=np.float32)
        _apply(block, chosen, views(SIDE), views(self.factor), self.filters, scratch, parts)
        return parts


@kernel
def _find_nearest(atoms: Singles, halves: Singles, keys: Singles, nearest: Singles) -> None:
    values = lanes(keys, SINGLES)
    for k in range(0, len(nearest), SINGLES):
        best, index = full(values, -1e30), full(values, 0.0)
        for first in range(0, len(atoms), ROWS):
            products = row_products(atoms, first, values, k)
            for row in range(ROWS):
                closeness = products[row] - halves[first + row]
                closer = closeness > best
                best, index = where(closer, closeness, best), where(closer, first + row, index)
        lanes(nearest, SINGLES)[k] = index


@kernel
def _apply(
    block: Singles,
    chosen: Array,
    sources: Ints,
    targets: Ints,
    filters: Singles,
    answers: Singles,
    out: Singles,
) -> None:
    rows = lanes(filters, OUTPUTS)
    for k in range(len(out)):
        for view in range(0, VIEWS, 4):  # Four sums at once hide each other's latency.
            a = b = c = d = full(rows, 0.0)
            for tap in range(TAPS):
                a += block[np.uint64(sources[view, tap]), k] * rows[chosen[view, k], tap]
                b += block[np.uint64(sources[view + 1, tap]), k] * rows[chosen[view + 1, k], tap]
                c += block[np.uint64(sources[view + 2, tap]), k] * rows[chosen[view + 2, k], tap]
                d += block[np.uint64(sources[view + 3, tap]), k] * rows[chosen[view + 3, k], tap]
            sums = lanes(answers, OUTPUTS)
            sums[view], sums[view + 1], sums[view + 2], sums[view + 3] = a, b, c, d
        for pixel in range(out.shape[1]):
            out[k, pixel] = 0
        for view in range(VIEWS):
            for pixel in range(out.shape[1]):
                out[k, np.uint64(targets[view, pixel])] += answers[view, pixel] * (1 / VIEWS)
