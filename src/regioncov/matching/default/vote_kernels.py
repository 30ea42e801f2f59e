"""The kernels of the second stage, on quantised cells: correlation, nearest cells and votes."""

from typing import NamedTuple

import numpy as np

from ...cells.cell_kernels import CELL_UNIT
from ...cells.descriptor import QuantisedCells
from ...runtime.arrays import Array, Ints, Singles, aligned, round_up
from ...runtime.compiling import kernel, step
from ...runtime.elementary import maximum
from ...runtime.fixed_point import (
    LONGEST_WEIGHTS,
    Weights,
    four_from,
    four_products,
    pair_products,
)
from ...runtime.lanes import full, lanes, sum_lanes, to_float, where
from ...runtime.products import ROWS
from . import settings

_WIDTH = 32

_REACH = settings.VOTE_REACH
_KERNEL_WIDTH = 2 * _REACH + 2
_FALLOFF = 1 / (1 + np.hypot(*np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 2]) / 2)
_KERNEL = (np.maximum(_FALLOFF - 0.2, 0) / 0.8).astype(np.float32)
"""How much a vote counts for the windows near its own."""


class FlatTemplate(NamedTuple):
    """A cell map with the row length of the patches, so that each shift is one flat dot product."""

    pairs: Array
    bias: Array
    shares: Singles
    gain: float

    @classmethod
    def of(cls, cells: Singles, shares: Singles, stride: int) -> "FlatTemplate":
        """From (entries, rows, columns) cells, and how much each place's length counts."""
        entries, rows, columns = cells.shape
        unit = LONGEST_WEIGHTS / (float(np.square(cells).sum(axis=0).max()) ** 0.5 + 1e-6)
        weights, length = Weights.rounded(unit * cells.transpose(1, 2, 0)), rows * stride
        planes = aligned(entries // 2 + 1, round_up(length, _WIDTH), dtype=np.int16, zero=True)
        flat_shares = np.zeros(planes.shape[1], np.float32)
        inside = planes[:, :length].reshape(-1, rows, stride)[..., :columns]
        inside[:-1], inside[-1] = weights.pairs.transpose(2, 0, 1), weights.bias.sum(axis=2)
        flat_shares[:length].reshape(rows, stride)[:, :columns] = shares
        return cls(planes[:-1], planes[-1], flat_shares, 1 / (unit * CELL_UNIT))


class Codewords(NamedTuple):
    """Cells to choose the nearest among. Their number is a multiple of four."""

    doubled: Array
    starts: Array
    """The bias, less `halves`."""
    halves: Array
    """Half of each one's squared length, in the unit of a sum."""
    gain: float
    """From that unit to 1."""

    @classmethod
    def of(cls, cells: Singles) -> "Codewords":
        """From (entries + 1, n) whitened cells."""
        unit = LONGEST_WEIGHTS / max(float(cells[-1].max()) ** 0.5, 1)
        weights = Weights.rounded(unit * cells[:-1].T)
        halves = np.minimum(0.5 * unit * CELL_UNIT * cells[-1], 2**14).astype(np.int16)
        starts = weights.bias.sum(axis=1, dtype=np.int16) - halves
        return cls(weights.doubled(), starts, halves, 1 / (unit * CELL_UNIT))


class Codebook(NamedTuple):
    """The example's cells that may be voted for."""

    codewords: Codewords
    places: Ints
    shares: Singles
    commonness: Singles


def correlations(patches: QuantisedCells, template: FlatTemplate, out: Singles) -> None:
    """Fill (n, shifts, shifts) maps. `shifts` is a multiple of three."""
    _correlate(patches, template, out)


def nearest_codewords(cells: QuantisedCells, codewords: Codewords) -> Array:
    """For the first map of `cells`."""
    count = cells.shape[2] * cells.shape[3]
    choices = np.empty((2, count + _WIDTH), np.int16)
    _choose(cells.pairs, count, codewords.doubled, codewords.starts, choices)
    return choices[0, :count]


def add_votes(patches: QuantisedCells, codebook: Codebook, share: float, out: Singles) -> None:
    """Add to (n, shifts, shifts) maps."""
    shifts, count = out.shape[1], patches.shape[2] * patches.shape[3]
    scratch = (
        np.empty((2, count + _WIDTH), np.int16),
        np.empty(len(codebook.shares), np.float32),
        np.empty((shifts + 2 * _REACH, shifts + _KERNEL_WIDTH), np.float32),
    )
    softening = np.float32(share * codebook.codewords.gain) * _KERNEL
    per_vote = settings.COMMONNESS_PER_VOTE
    _vote(patches, codebook, per_vote, softening, scratch, out)


@kernel
def _choose(pairs: Array, count: int, doubled: Array, starts: Array, choices: Array) -> None:
    """For each of `count` cells: the nearest codeword, and its sum."""
    data, chosen = lanes(pairs, _WIDTH), lanes(choices, _WIDTH)
    for k in range(0, count, _WIDTH):
        best, index = full(data, -(2**15)), full(data, 0)
        for first in range(0, len(starts), ROWS):
            sums = four_from(data, starts[first:])
            sums = four_products(data, k, count, doubled[first:], doubled.shape[1], sums)
            for row in range(ROWS):
                index, best = where(sums[row] > best, first + row, index), maximum(sums[row], best)
        chosen[0, k], chosen[1, k] = index, best


@kernel
def _correlate(patches: QuantisedCells, flat: FlatTemplate, out: Singles) -> None:
    (pairs, lengths2, (count, planes, rows, columns)), (template, bias, shares, gain) = (
        patches,
        flat,
    )
    data, squares, size = lanes(pairs, _WIDTH), lanes(lengths2, _WIDTH), rows * columns
    for index in range(count):
        for y in range(0, out.shape[1], 3):  # Three rows of shifts share each load of the template.
            for x in range(out.shape[2]):
                upper = middle = lower = full(squares, 0.0)
                for k in range(0, len(bias), _WIDTH):
                    a = b = c = lanes(bias, _WIDTH)[k]
                    for plane in range(planes):
                        weights = lanes(template, _WIDTH)[plane, k]
                        at = (index * planes + plane) * size + y * columns + x + k
                        a += pair_products(data[at], weights)
                        b += pair_products(data[at + columns], weights)
                        c += pair_products(data[at + 2 * columns], weights)
                    upper, middle = upper + to_float(a, upper), middle + to_float(b, upper)
                    lower += to_float(c, upper)
                for row, dots in enumerate((upper, middle, lower)):
                    length = _length(lengths2[index * size + (y + row) * columns + x :], shares)
                    out[index, y + row, x] = gain * sum_lanes(dots) / length


@step
def _length(lengths2: Singles, shares: Singles) -> float:
    total = full(lanes(shares, _WIDTH), 1e-9)
    for k in range(0, len(shares), _WIDTH):
        total += lanes(shares, _WIDTH)[k] * lanes(lengths2, _WIDTH)[k]
    return float(np.sqrt(sum_lanes(total)))


@kernel
def _vote(
    patches: QuantisedCells,
    codebook: Codebook,
    per_vote: float,
    softening: Singles,
    scratch: tuple[Array, Singles, Singles],
    out: Singles,
) -> None:
    pairs, lengths2, (count, planes, rows, columns) = patches
    (doubled, starts, halves, _), places, shares, commonness = codebook
    (choices, nearby, accumulator), size = scratch, rows * columns
    for index in range(count):
        _choose(pairs[index * planes * size :], size, doubled, starts, choices)
        accumulator[:], nearby[:] = 0, 0
        for k in range(size):
            nearby[choices[0, k]] += per_vote
        for row in range(rows):
            for column in range(columns):
                k = row * columns + column
                cell = choices[0, k]
                y, x = row - places[cell, 0] + _REACH, column - places[cell, 1] + _REACH
                if 0 <= y < accumulator.shape[0] and 0 <= x < accumulator.shape[1]:
                    dot = max(choices[1, k] + halves[cell], 0)
                    length2 = max(lengths2[index * size + k], np.float32(CELL_UNIT**-2.0))
                    divisor = np.sqrt(length2 * (commonness[cell] + nearby[cell]))
                    accumulator[y, x] += shares[cell] * np.float32(dot) / divisor
        votes, soft = lanes(accumulator, _KERNEL_WIDTH), lanes(softening, _KERNEL_WIDTH)
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                total = full(votes, 0.0)
                for row in range(len(softening)):
                    total += soft[row] * votes[y + row, x]
                out[index, y, x] += sum_lanes(total)
