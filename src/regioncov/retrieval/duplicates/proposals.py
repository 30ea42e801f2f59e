"""Pairs of images whose sketches align, and how.

A view's *key* is its lowest cosine frequencies, in which a turn or a mirror only swaps entries and
signs. Each view asks for its nearest keys, as it is and cropped in several ways.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...runtime.arrays import Array, Floats, Ints, Progress, Singles
from ...runtime.compiling import kernel
from ...runtime.lanes import any_lane, lanes
from ...runtime.pool import imap
from ...runtime.tiling import spans
from ...spd.euclidean import VectorBlocks
from ..alignment import align
from ..sketches import SIDE, onto

_ORDERS = 8  # Keys hold the frequencies (u, v) with 0 < u + v < this.
_U, _V = np.array([(u, v) for u in range(_ORDERS) for v in range(_ORDERS - u)][1:]).T
_WHITENING = np.hypot(_U, _V).astype(np.float32)  # A photograph's spectrum falls as 1 / f.
_CROPS = np.array(
    [
        (x, y, x + side, y + side)
        for side, count in ((1, 1), (0.92, 2), (0.85, 3))
        for x in (np.arange(count) + 0.25) / (count - 0.5) * (1 - side)
        for y in (np.arange(count) + 0.25) / (count - 0.5) * (1 - side)
    ]
)
_TURNS = [(swap, x, y) for swap in (False, True) for x in (1, -1) for y in (1, -1)]

_CANDIDATES = 20  # Keys that each image finds.
_NEIGHBOURS = 5  # Of those are aligned. A larger group is joined through its members' neighbours.
_FARTHEST_KEY = 0.5  # Squared, between unit vectors: a correlation of 0.75.
_CROWDED_KEY = 0.15  # Look-alikes come this near, so among such keys the sketches decide.
_CELL_SIZE, _PROBES = 400, 8  # Keys in a cell of the inverted file, and cells that a query visits.
_PICTURES_AT_ONCE, _ROWS_AT_ONCE = 1024, 512
_STEPS = 5
_LEAST_AGREEMENT = 0.5  # Of two sketches' edges. Different photographs hardly ever reach it.
_HOPELESS = 0.3  # An agreement, after one step, that further steps do not redeem.
_SCAN = 16


class Links(NamedTuple):
    """(n, 2) pairs of images, the pose from the first to the second, and its agreement."""

    pairs: Ints
    poses: Floats
    agreement: Floats


class _Candidates(NamedTuple):
    """Queries, the turns that bring them near a key, those keys, and their squared distances."""

    query: Ints
    turn: Ints
    key: Ints
    distance: Singles


def propose(sketches: Sequence[Array], progress: Progress | None = None) -> Links:
    """Link each image to its nearest few, and to those with the very same sketch."""
    pixels = np.concatenate([views["pixels"] for views in sketches])
    boxes = np.concatenate([views["box"] for views in sketches])
    _mend_cut_sides(pixels, boxes)
    frames = onto(boxes)
    starts = np.cumsum([0, *map(len, sketches)])
    owners = np.repeat(np.arange(len(sketches)), np.diff(starts))
    parts = np.array_split(pixels, 1 + len(pixels) // _PICTURES_AT_ONCE)
    cells = _Cells(np.vstack([_keys(part, 1)[:, 0] for part in parts]))

    report, batches = progress or (lambda *_: None), spans(len(sketches), _PICTURES_AT_ONCE)

    def nearest(pictures: range) -> _Candidates:
        first, last = starts[[pictures.start, pictures.stop]]
        queries = _keys(pixels[first:last], len(_CROPS)).reshape(-1, len(_U))
        askers = np.repeat(owners[first:last], len(_CROPS))
        found = cells.nearest(queries, askers - pictures.start, owners - pictures.start)
        return found._replace(query=found.query + first * len(_CROPS))

    def aligned(some: Ints) -> list[Array]:
        key, (view, crop) = near.key[some], np.divmod(near.query[some], len(_CROPS))
        pairs, rough = (
            np.column_stack([key, view]),
            onto(_CROPS)[crop] @ _TURN_POSES[near.turn[some]],
        )
        poses, agreement = align(pixels, pixels, pairs, rough, _STEPS, _HOPELESS)
        poses = frames[view] @ poses @ np.linalg.inv(frames[key])
        parts = owners[pairs], poses, agreement, nearest_few[some]
        return [part[agreement >= _LEAST_AGREEMENT] for part in parts]

    lists = []
    for found in imap(nearest, batches):
        lists.append(found)
        report(len(lists), 2 * len(batches))
    near = _Candidates(*map(np.concatenate, zip(*lists, strict=True)))
    nearest_few = _among_least(owners[near.query // len(_CROPS)], owners[near.key], near.distance)
    chosen, lots = np.flatnonzero(nearest_few | (near.distance <= _CROWDED_KEY)), []
    for some in imap(aligned, np.array_split(chosen, len(batches))):
        lots.append(some)
        report(len(batches) + len(lots), 2 * len(batches))
    pairs, poses, agreement, wanted = map(np.concatenate, zip(*lots, strict=True))
    wanted |= _among_least(pairs[:, 0], pairs[:, 1], -agreement)
    links = pairs[wanted], poses[wanted], agreement[wanted]
    return Links(*map(np.concatenate, zip(_equal(sketches), links, strict=True)))


def _mend_cut_sides(pixels: Array, boxes: Array) -> None:
    """A border bleeds into the line beside it, and would be a dull image's strongest edge."""
    for axis, lines in enumerate((pixels.swapaxes(1, 2), pixels)):
        before, after = boxes[:, axis] > 0, boxes[:, 2 + axis] < 1
        lines[before, 0], lines[after, -1] = lines[before, 1], lines[after, -2]


def _among_least(askers: Ints, owners: Ints, distances: Array) -> Array:
    """Whether each candidate is among the nearest few for either of their two images.

    A crop is found only by its original, whose own nearest may all be other copies.
    """
    order = np.argsort(distances, kind="stable")
    wanted = np.zeros(len(order), bool)
    for pictures in (askers, owners):
        by_picture = order[np.argsort(pictures[order], kind="stable")]
        runs = pictures[by_picture]
        wanted[by_picture] |= np.arange(len(runs)) - np.searchsorted(runs, runs) < _NEIGHBOURS
    return wanted


def _equal(sketches: Sequence[Array]) -> list[Array]:
    """Copies of a blank image have no edges to agree on, and a thousand have no nearest few."""
    firsts: dict[int, int] = {}
    leaders = np.array([firsts.setdefault(hash(s.tobytes()), k) for k, s in enumerate(sketches)])
    later = np.flatnonzero(leaders != np.arange(len(leaders)))
    poses = np.tile(np.eye(3), (len(later), 1, 1))
    return [np.column_stack([leaders[later], later]), poses, np.ones(len(later))]


def _keys(pixels: Array, crops: int) -> Singles:
    """(views, crops, entries) unit vectors, for the first few of the crops."""
    planes = pixels - pixels.mean(axis=(1, 2), keepdims=True, dtype=np.float32)
    across, down = (_COSINES[axis][:crops] for axis in (0, 1))
    spectra = down @ planes[:, None] @ across.swapaxes(1, 2)
    keys: Singles = spectra[..., _V, _U] * _WHITENING
    keys /= np.linalg.norm(keys, axis=2, keepdims=True) + np.float32(1e-3)
    return keys


def _cosines(starts: Floats, stops: Floats) -> Singles:
    """(spans, orders, SIDE): each cosine over a span of a view, integrated over each pixel."""
    edges = np.clip(
        (np.arange(SIDE + 1) / SIDE - starts[:, None]) / (stops - starts)[:, None], 0, 1
    )
    integrals = edges[:, None] * np.sinc(np.arange(_ORDERS)[:, None] * edges[:, None])
    integrals[:, 0] *= 0.5**0.5
    return np.diff(integrals).astype(np.float32)


def _turn_pose(swap: bool, x: int, y: int) -> Floats:
    flip = np.array([[x, 0, x < 0], [0, y, y < 0], [0, 0, 1]], np.float64)
    return flip[[1, 0, 2]] if swap else flip


_COSINES = [_cosines(_CROPS[:, axis], _CROPS[:, 2 + axis]) for axis in (0, 1)]
_TURN_POSES = np.array([_turn_pose(*turn) for turn in _TURNS])
_TURN_ORDERS = np.array([np.lexsort((_U, _V) if swap else (_V, _U)) for swap, _, _ in _TURNS])
_TURN_SIGNS = np.array([x**_U * y**_V for _, x, y in _TURNS], np.float32)


def _turned(keys: Singles) -> Singles:
    """(n, turns, entries): the keys of views sampled through each of the turns' poses."""
    turned: Singles = keys[:, _TURN_ORDERS] * _TURN_SIGNS
    return turned


def _undone(keys: Singles, rows: Ints, turns: Ints) -> Singles:
    """Some of the keys, each turned back."""
    result = np.empty((len(rows), len(_U)), np.float32)
    _permute(keys, rows, _INVERSES[turns], _TURN_ORDERS, _TURN_SIGNS, result)
    return result


@kernel
def _permute(
    keys: Singles, rows: Ints, turns: Ints, orders: Ints, signs: Singles, out: Singles
) -> None:
    for k in range(len(rows)):
        key, order, sign = keys[rows[k]], orders[turns[k]], signs[turns[k]]
        for entry in range(len(key)):
            out[k, entry] = key[np.uint32(order[entry])] * sign[entry]


class _Cells:
    """An inverted file. Each key is kept once, in the turn that is nearest to a cell's centre."""

    def __init__(self, keys: Singles) -> None:
        count = 1 + len(keys) // _CELL_SIZE
        centres = keys[np.random.default_rng(0).choice(len(keys), count, replace=False)]
        for _ in range(3):  # Spherical k-means, up to turns.
            self._centres = VectorBlocks(_turned(centres).reshape(-1, len(_U)), np.float32)
            self._count = count
            cell, self._turns = (part[:, 0] for part in self._probes(keys, 1))
            upright = _undone(keys, np.arange(len(keys)), self._turns)
            np.add.at(centres, cell, upright)
            centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-6
        self._members = _grouped(cell, count)
        self._blocks = [VectorBlocks(upright[rows], np.float32) for rows in self._members]

    def _probes(self, queries: Singles, count: int) -> tuple[Ints, Ints]:
        """The nearest cells, and the turns of their centres."""
        labels = np.arange(self._count * len(_TURNS))
        best = _Nearest(len(queries), count, np.inf)
        for rows in spans(len(queries), _ROWS_AT_ONCE):
            table = self._centres.squared_distances(queries[rows], slice(0, len(labels)))
            own = np.array(rows)
            best.offer(table, own, own, labels, -np.ones_like(labels))
        return np.divmod(best.labels, len(_TURNS))

    def nearest(self, queries: Singles, askers: Ints, owners: Ints) -> _Candidates:
        """For each asker, the nearest keys of other owners."""
        cell, turn = (part.ravel() for part in self._probes(queries, _PROBES))
        best = _Nearest(askers[-1] + 1, _CANDIDATES, _FARTHEST_KEY)
        visits = _grouped(cell, self._count)
        for members, blocks, probes in zip(self._members, self._blocks, visits, strict=True):
            for part in spans(len(probes), _ROWS_AT_ONCE):
                some = probes[part.start : part.stop]
                upright = _undone(queries, some // _PROBES, turn[some])
                table = blocks.squared_distances(upright, slice(0, len(members)))
                best.offer(table, askers[some // _PROBES], some, members, owners[members])
        filled = best.labels >= 0
        probe, key = best.sources[filled], best.labels[filled]
        turns = _PRODUCTS[_INVERSES[turn[probe]], self._turns[key]]
        return _Candidates(probe // _PROBES, turns, key, best.distances[filled])


_PRODUCTS = np.square((_TURN_POSES[:, None] @ _TURN_POSES)[:, :, None] - _TURN_POSES)
_PRODUCTS = _PRODUCTS.sum(axis=(3, 4)).argmin(axis=2)
_INVERSES = _PRODUCTS.argmin(axis=1)


def _grouped(labels: Ints, count: int) -> Sequence[Ints]:
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])


class _Nearest:
    """For each asker, the few least distances so far, each with another label."""

    def __init__(self, askers: int, count: int, limit: float) -> None:
        self.distances = np.full((askers, count), limit, np.float32)
        self.labels, self.sources = np.full((2, askers, count), -1)

    def offer(
        self, table: Singles, askers: Ints, sources: Ints, labels: Ints, owners: Ints
    ) -> None:
        """A row has an asker and a source. A column has a label, and an owner who may not ask."""
        _offer(table, askers, sources, labels, owners, self.distances, self.labels, self.sources)


@kernel
def _offer(
    table: Singles,
    askers: Ints,
    sources: Ints,
    labels: Ints,
    owners: Ints,
    kept: Singles,
    kept_labels: Ints,
    kept_sources: Ints,
) -> None:
    many, last = lanes(table, _SCAN), kept.shape[1] - 1
    for row in range(len(table)):
        asker = askers[row]
        least, names, whence = kept[asker], kept_labels[asker], kept_sources[asker]
        for start in range(0, len(labels), _SCAN):
            if not any_lane(many[row, start] < least[last]):
                continue
            for column in range(start, min(start + _SCAN, len(labels))):
                distance, place = table[row, column], 0
                if distance >= least[last] or owners[column] == asker:
                    continue
                while place < last and names[place] != labels[column]:
                    place += 1
                if distance >= least[place]:
                    continue
                while place and least[place - 1] > distance:
                    least[place], names[place] = least[place - 1], names[place - 1]
                    whence[place] = whence[place - 1]
                    place -= 1
                least[place], names[place], whence[place] = distance, labels[column], sources[row]
