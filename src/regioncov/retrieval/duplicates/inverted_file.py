"""Approximate nearest neighbours among keys, under all eight turns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Ints, Singles, aligned, plain, round_up
from ...runtime.compiling import inline, kernel
from ...runtime.lanes import lane_bits, lanes, trailing_zeros
from ...runtime.products import ROWS, SINGLES, row_products
from .keys import KEY_SIZE, TURN_INVERSES, TURN_ORDERS, TURN_PRODUCTS, TURN_SIGNS, TURNS, turned

_CELL_SIZE = 400  # Keys.
# Cells that a query visits. In a large file, the last four would take a third of the time to find
# one copy in a thousand.
_PROBES, _PROBES_IF_LARGE, _LARGE_CELLS = 8, 4, 100
_NOBODY = -1


class Candidates(NamedTuple):
    """Queries, the turns that bring them near a key, those keys, and their squared distances."""

    query: Ints
    turn: Ints
    key: Ints
    distance: Singles


class InvertedFile:
    """Each key is kept once, in the turn that is nearest to a cell's centre."""

    def __init__(self, keys: Singles, owners: Ints) -> None:
        count = 1 + len(keys) // _CELL_SIZE
        centres = keys[np.random.default_rng(0).choice(len(keys), count, replace=False)]
        labels = np.arange(count * len(TURNS))
        for _ in range(3):  # Spherical k-means, up to turns.
            every_turn = turned(centres).reshape(-1, KEY_SIZE)
            self._centres = _cell(every_turn, labels, np.full_like(labels, _NOBODY))
            cell, self._turns = self._probes(keys, 1)
            back = TURN_INVERSES[self._turns]
            upright = np.take_along_axis(keys, TURN_ORDERS[back], 1) * TURN_SIGNS[back]
            np.add.at(centres, cell, upright)
            centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6
        self._cells = [_cell(upright[rows], rows, owners[rows]) for rows in _grouped(cell, count)]

    def _probes(self, queries: Singles, count: int) -> tuple[Ints, Ints]:
        """The nearest cells of each query in turn, and the turns of their centres."""
        best, each = _Nearest(len(queries), count, np.inf), np.arange(len(queries))
        best.offer(self._centres, queries, np.column_stack([each, 0 * each, each, each]))
        return np.divmod(best.labels.ravel(), len(TURNS))

    def nearest(self, queries: Singles, askers: Ints, count: int, limit: float) -> Candidates:
        """For each asker, up to `count` keys of other owners, at squared distances under `limit`.

        `askers` holds each query's owner, in rising order.
        """
        queries = plain(queries, np.float32)  # Once, and not for each cell.
        probes = _PROBES if len(self._cells) < _LARGE_CELLS else _PROBES_IF_LARGE
        cell, turn = self._probes(queries, probes)
        probe, back = np.arange(len(cell)), TURN_INVERSES[turn]
        visits = np.column_stack([probe // probes, back, askers.repeat(probes), probe])
        best = _Nearest(askers[-1] + 1 - askers[0], count, limit, askers[0])
        for keys, some in zip(self._cells, _grouped(cell, len(self._cells)), strict=True):
            best.offer(keys, queries, visits.take(some, axis=0))
        filled = best.labels >= 0
        probe, key = best.sources[filled], best.labels[filled]
        turns = TURN_PRODUCTS[back[probe], self._turns[key]]
        return Candidates(probe // probes, turns, key, best.distances[filled])


def _grouped(labels: Ints, count: int) -> Sequence[Ints]:
    ends = np.cumsum(np.bincount(labels, minlength=count))
    narrow = labels.astype(np.min_scalar_type(count))  # NumPy has a radix sort up to 16 bits.
    return np.split(np.argsort(narrow, kind="stable"), ends[:-1])


type _Cell = tuple[Singles, Ints, Ints]
"""Blocks of keys, and each key's label and owner."""


def _cell(keys: Singles, labels: Ints, owners: Ints) -> _Cell:
    """A block is (entries + 1, lanes), so that its product with [q, 1] is |k|^2 - 2 q.k."""
    rows = np.zeros((round_up(len(keys), SINGLES), KEY_SIZE + 1), np.float32)
    rows[: len(keys)] = np.column_stack([-2 * keys, np.square(keys).sum(axis=1)])
    rows[len(keys) :, -1] = np.inf
    blocks = aligned(len(rows) // SINGLES, KEY_SIZE + 1, SINGLES, dtype=np.float32)
    blocks[:] = rows.reshape(-1, SINGLES, KEY_SIZE + 1).swapaxes(1, 2)
    return blocks, labels, owners


class _Nearest:
    """For each asker from `first`, the few least distances so far, each with another label."""

    def __init__(self, askers: int, count: int, limit: float, first: int = 0) -> None:
        self.distances = np.full((askers, count), limit, np.float32)
        self.labels, self.sources = np.full((2, askers, count), -1)
        self._first = int(first)
        self._scratch = (
            np.ones((ROWS, KEY_SIZE + 1), np.float32),
            np.empty(ROWS, np.float32),
            np.empty((ROWS, SINGLES), np.float32),
        )

    def offer(self, cell: _Cell, queries: Singles, visits: Ints) -> None:
        """A visit is a row of: a query, the turn to give it, its asker, and a source to note."""
        best, turns = (self.distances, self.labels, self.sources), (TURN_ORDERS, TURN_SIGNS)
        _scan(cell, plain(queries, np.float32), visits, turns, self._first, self._scratch, best)


@kernel
def _scan(
    cell: _Cell,
    queries: Singles,
    visits: Ints,
    turns: tuple[Ints, Singles],
    first_asker: int,
    scratch: tuple[Singles, Singles, Singles],
    best: tuple[Singles, Ints, Ints],
) -> None:
    """No table of distances is written: nearly all are too great, and are dropped in registers."""
    (blocks, labels, owners), (orders, signs), (rows, norms, distances) = cell, turns, scratch
    for start in range(0, len(visits), ROWS):
        count = min(ROWS, len(visits) - start)
        for row in range(count):
            query, turn = queries[visits[start + row, 0]], visits[start + row, 1]
            norm = np.float32(0)
            for entry in range(KEY_SIZE):
                value = query[np.uint32(orders[turn, entry])] * signs[turn, entry]
                rows[row, entry], norm = value, norm + value * value
            norms[row] = norm
        for block in range(len(blocks)):
            products, out = (
                row_products(rows, 0, lanes(blocks[block], SINGLES), 0),
                lanes(distances, SINGLES),
            )
            out[0], out[1] = products[0] + norms[0], products[1] + norms[1]
            out[2], out[3] = products[2] + norms[2], products[3] + norms[3]
            for row in range(count):
                asker, source = visits[start + row, 2], visits[start + row, 3]
                own = np.uint32(asker - first_asker)
                nearer = lane_bits(out[row] < best[0][own, best[0].shape[1] - 1])
                while nearer:
                    lane = trailing_zeros(nearer)
                    nearer &= nearer - 1
                    key = block * SINGLES + lane
                    if owners[key] != asker:
                        _insert(best, own, distances[row, lane], labels[key], source)


@inline
def _insert(
    best: tuple[Singles, Ints, Ints], asker: np.uint32, distance: float, label: int, source: int
) -> None:
    """Into the asker's sorted list, in place of the same label or else of the last."""
    least, labels, sources = best[0][asker], best[1][asker], best[2][asker]
    place = 0
    while place < len(least) - 1 and labels[place] != label:
        place += 1
    if distance >= least[place]:
        return
    while place and least[place - 1] > distance:
        least[place], labels[place] = least[place - 1], labels[place - 1]
        sources[place] = sources[place - 1]
        place -= 1
    least[place], labels[place], sources[place] = distance, label, source
