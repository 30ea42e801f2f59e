"""Exact nearest neighbours in a fixed database, pruned by a log-Euclidean lower bound."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Floats, Ints, Singles
from ..runtime.blocks import LANES
from ..runtime.compiling import kernel, step
from ..runtime.lanes import any_lane, lanes
from ..runtime.pool import for_slices
from .distance_kernel import measure_pairs
from .distances import distance_table
from .euclidean import VectorBlocks
from .means import intrinsic_mean_factor
from .prepared_rows import prepare, scratch_for, tangent_vectors
from .stacks import EUCLID, LOGDET, LOGEUCLID, RIEMANN, Stack, as_list, metric_code, pack

_BOUNDS_PER_TASK = 2**20
_CENTER_SAMPLE = 128
_QUERIES_WORTH_BOUNDS = {EUCLID: 8, LOGEUCLID: 8, RIEMANN: 6, LOGDET: 32}


class Neighbors:
    """A database of covariance matrices, prepared once for exact nearest-neighbour queries.

    Parameters
    ----------
    database : (n, d, d) array
        It is copied, so later changes to it have no effect.
    metric : {"riemann", "logeuclid", "logdet", "euclid"}

    Examples
    --------
    >>> neighbors = Neighbors([np.eye(2), 3 * np.eye(2), 9 * np.eye(2)])
    >>> distances, indices = neighbors.query([4 * np.eye(2)], k=2)
    >>> indices
    array([[1, 2]])
    """

    def __init__(self, database: ArrayLike, *, metric: str = "riemann") -> None:
        self.metric = metric
        self._code = metric_code(metric)
        stack = as_list(database, "database")
        _check_k(1, len(stack))
        self._d = stack.d
        self._rows = prepare(stack, self._code)
        self._base: Floats | None = None
        vectors = self._vectors(stack, self._rows)
        sample = vectors[:: 1 + len(vectors) // _CENTER_SAMPLE]
        self._center = sample.mean(axis=0)
        self._unit = float(np.abs(sample - self._center).max()) or 1.0
        self._blocks = VectorBlocks(self._normalized(vectors), np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def query(self, queries: ArrayLike, k: int = 1) -> tuple[Floats, Ints]:
        """Return the distances and indices of each query's `k` nearest, as in `nearest`."""
        stack = as_list(queries, "queries", d=self._d)
        k = _check_k(k, len(self))
        rows = prepare(stack, self._code)
        vectors = self._normalized(self._vectors(stack, rows))
        distances, indices = np.empty((len(rows), k)), np.empty((len(rows), k), np.int64)

        def work(part: slice) -> None:
            distances[part], indices[part] = self._search(rows[part], vectors[part], k)

        for_slices(work, len(rows), 4 * min(max(_BOUNDS_PER_TASK // (4 * len(self)), 1), 64))
        return distances, indices

    def _vectors(self, stack: Stack, rows: Floats) -> Floats:
        """Vectors whose distances are at most the `riemann` ones, or equal the metric's."""
        if self._code in (EUCLID, LOGEUCLID):
            return rows
        factors = rows if self._code == RIEMANN else prepare(stack, RIEMANN)
        if self._base is None:
            # Whitening leaves `riemann` as it is, and the bound is tightest near the identity.
            sample = factors[:: 1 + len(factors) // _CENTER_SAMPLE]
            weights = np.full(len(sample), 1 / len(sample))
            self._base = pack(intrinsic_mean_factor(sample, weights, self._d, tolerance=0.2))
        return tangent_vectors(factors, self._base, self._d)

    def _normalized(self, vectors: Floats) -> Singles:
        result = np.empty(vectors.shape, np.float32)

        def work(part: slice) -> None:
            # Clipping only brings vectors nearer, so the bounds hold, and stay finite.
            result[part] = np.clip((vectors[part] - self._center) * (1 / self._unit), -1e15, 1e15)

        for_slices(work, len(vectors), 2048)
        return result

    def _search(self, rows: Floats, vectors: Singles, k: int) -> tuple[Floats, Ints]:
        scratch = scratch_for(self._d)
        rounding = (vectors.shape[1] + 8) * float(np.finfo(np.float32).eps)
        bounds = self._blocks.squared_distances(vectors, slice(0, len(self)), rounding)
        bounds[:, len(self) :] = np.inf

        # The most promising few give a radius, and nothing whose bound is outside it can win.
        likely = np.empty((len(rows), min(2 * k + 14, len(self))), np.int64)
        _pick_smallest(bounds, likely)
        owners = np.repeat(np.arange(len(rows)), likely.shape[1])
        found = measure_pairs(rows, owners, self._rows, likely.ravel(), self._code, scratch)
        radius = np.partition(found.reshape(likely.shape), k - 1, axis=1)[:, k - 1]

        with np.errstate(over="ignore"):
            limits = np.square(self._reach(radius) / self._unit).astype(np.float32) + 1e-30
        within = bounds <= limits[:, None]
        within[owners, likely.ravel()] = within[:, len(self) :] = False
        more_owners, more = np.divmod(np.flatnonzero(within), bounds.shape[1])
        more_found = measure_pairs(rows, more_owners, self._rows, more, self._code, scratch)

        close = more_found <= radius[more_owners]
        owners = np.concatenate([owners, more_owners[close]])
        indices = np.concatenate([likely.ravel(), more[close]])
        found = np.concatenate([found, more_found[close]])
        order = np.lexsort((indices, found, owners))
        best = order[np.searchsorted(owners[order], np.arange(len(rows)))[:, None] + np.arange(k)]
        return found[best], indices[best]

    def _reach(self, radius: Floats) -> Floats:
        """How far apart the vectors of two matrices within `radius` can be, with a margin."""
        if self._code == LOGDET:
            # S >= ln cosh(riemann / 2), with equality when one eigenvalue holds all the difference.
            stein = radius**2 + 1e-6
            radius = 2 * (stein + np.log1p(np.sqrt(-np.expm1(-2 * stein))))
        return radius * (1 + 1e-5) + (0 if self._code == EUCLID else 1e-5)


def nearest(
    queries: ArrayLike, database: ArrayLike, *, k: int = 1, metric: str = "riemann"
) -> tuple[Floats, Ints]:
    """Find each query's `k` nearest matrices, exactly.

    Parameters
    ----------
    queries : (m, d, d) or (d, d) array
    database : (n, d, d) array
    k : int
    metric : {"riemann", "logeuclid", "logdet", "euclid"}

    Returns
    -------
    distances, indices : (m, k) ndarray
        Nearest first. Of equally near matrices, the earlier comes first.

    Examples
    --------
    >>> nearest(4 * np.eye(2), [np.eye(2), 3 * np.eye(2)])[1]
    array([[1]])
    """
    code = metric_code(metric)
    stack = as_list(database, "database")
    asked = as_list(queries, "queries", d=stack.d)
    k = _check_k(k, len(stack))
    if len(asked) >= _QUERIES_WORTH_BOUNDS[code]:
        return Neighbors(database, metric=metric).query(queries, k)
    table = distance_table(prepare(asked, code), prepare(stack, code), stack.d, code)
    indices = np.empty((len(asked), k), np.int64)
    for row, distances in zip(indices, table, strict=True):
        row[:] = smallest(distances, k)
    return np.take_along_axis(table, indices, axis=1), indices


def smallest(values: Floats, k: int) -> Ints:
    """The indices of the `k` smallest values in order; of equal values, the earliest."""
    if k >= len(values):
        return np.argsort(values, kind="stable")
    within = np.flatnonzero(values <= np.partition(values, k - 1)[k - 1])
    return within[np.argsort(values[within], kind="stable")[:k]]


def _check_k(k: int, count: int) -> int:
    if count == 0:
        raise ValueError("The database is empty.")
    if not 1 <= operator.index(k) <= count:
        raise ValueError(f"k must be from 1 to the database's size, {count}, not {k}.")
    return int(k)


@kernel
def _pick_smallest(table: Singles, picked: Ints) -> None:
    """Fill each row of `picked` with the places of the smallest values in that row of `table`."""
    size = picked.shape[1]
    for row in range(len(table)):
        values, heap = table[row], picked[row]
        for place in range(size):
            child = place
            while child > 0 and values[heap[(child - 1) // 2]] < values[place]:
                heap[child] = heap[(child - 1) // 2]
                child = (child - 1) // 2
            heap[child] = place
        for first in range(size - size % LANES, len(values), LANES):
            if not any_lane(lanes(values, LANES)[first] < values[heap[0]]):
                continue
            for place in range(max(first, size), first + LANES):
                if values[place] < values[heap[0]]:
                    _replace_largest(values, heap, place)


@step
def _replace_largest(values: Singles, heap: Ints, place: int) -> None:
    parent = 0
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and values[heap[child + 1]] > values[heap[child]]:
            child += 1
        if values[heap[child]] <= values[place]:
            break
        heap[parent] = heap[child]
        parent = child
    heap[parent] = place
