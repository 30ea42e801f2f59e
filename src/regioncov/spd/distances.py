"""Distances between covariance matrices, and the kernels and vectors that follow from them."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..runtime.arrays import Floats, Ints, round_up
from ..runtime.blocks import LANES
from ..runtime.pool import for_slices
from .distance_kernel import measure_pairs, measure_table
from .euclidean import EuclideanTable
from .prepared_rows import NARROW, prepare, prepare_pair, scratch_for, task_size
from .singular import check_treatment, independent_masks
from .stacks import EUCLID, LOGEUCLID, RIEMANN, Stack, as_list, as_stack, metric_code

MAX_DISTANCES = 2**31
"""The most that one call returns: 16 GiB of results."""

_STRIP = 4 * LANES


def distance(
    a: ArrayLike, b: ArrayLike, *, metric: str = "riemann", singular: str = "repair"
) -> Floats:
    """Measure the distance between covariance matrices, broadcasting over leading axes.

    Parameters
    ----------
    a, b : (..., d, d) array
        Symmetric positive semi-definite matrices. `euclid` also accepts indefinite ones.
    metric : {"riemann", "logeuclid", "logdet", "euclid"}
    singular : {"repair", "drop"}
        Give each singular matrix a tiny ridge, or compare each pair only on the features that
        are independent in both.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> round(float(distance(np.eye(2), np.diag([np.e**2, 1]))), 6)
    2.0
    """
    code = metric_code(metric)
    check_treatment(singular)
    first = as_stack(a, "a")
    second = as_stack(b, "b", d=first.d)
    if len(first) == len(second) == 1 and singular == "repair":
        return _pair_distance(first, second, code).reshape(max(first.shape, second.shape))[()]
    try:
        shape = np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise ValueError(
            f"Stacks of {first.shape} and {second.shape} matrices do not broadcast. "
            "For every pair, use pairwise_distances."
        ) from None
    _check_size(shape)
    measure = _repaired_distances if singular == "repair" else _dropped_distances
    return measure(first, second, shape, code).reshape(shape)[()]


def _pair_distance(a: Stack, b: Stack, metric: int) -> Floats:
    scratch = scratch_for(a.d, NARROW)
    rows = prepare_pair(a, b, metric, scratch)
    return measure_table(rows[:1], rows[1:], metric, scratch)


def _broadcast_indices(stack: Stack, shape: tuple[int, ...], part: slice) -> Ints:
    if len(stack) == 1:
        return np.zeros(part.stop - part.start, np.int64)
    indices: Ints = np.broadcast_to(np.arange(len(stack)).reshape(stack.shape), shape).flat[part]
    return indices


def _repaired_distances(a: Stack, b: Stack, shape: tuple[int, ...], metric: int) -> Floats:
    distances = np.empty(math.prod(shape))

    def rows_of(stack: Stack) -> Callable[[slice], tuple[Floats, Ints]]:
        if len(stack) == len(distances):  # Each is used once, so prepare it while it is in cache.
            return lambda part: (prepare(stack, metric, part), np.arange(part.stop - part.start))
        rows = prepare(stack, metric)
        return lambda part: (rows, _broadcast_indices(stack, shape, part))

    a_rows, b_rows = rows_of(a), rows_of(b)

    def work(part: slice) -> None:
        distances[part] = measure_pairs(*a_rows(part), *b_rows(part), metric, scratch_for(a.d))

    for_slices(work, len(distances), task_size(a.d))
    return distances


def _dropped_distances(a: Stack, b: Stack, shape: tuple[int, ...], metric: int) -> Floats:
    distances = np.zeros(math.prod(shape))
    sides = []
    for stack in (a, b):
        prepare(stack, EUCLID if metric == EUCLID else RIEMANN)  # Only to check the values.
        matrices = stack.flat.reshape(-1, stack.d, stack.d)
        indices = _broadcast_indices(stack, shape, slice(0, len(distances)))
        sides.append((matrices, indices, independent_masks(matrices)[indices]))
    masks, groups = np.unique(sides[0][2] & sides[1][2], axis=0, return_inverse=True)
    for group, mask in enumerate(masks):
        pairs, kept = np.flatnonzero(groups == group), np.flatnonzero(mask)
        if len(kept):
            first, second = (
                as_stack(matrices[np.ix_(indices[pairs], kept, kept)], stack.name)
                for (matrices, indices, _), stack in zip(sides, (a, b), strict=True)
            )
            distances[pairs] = _repaired_distances(first, second, first.shape, metric)
    return distances


def pairwise_distances(
    a: ArrayLike, b: ArrayLike | None = None, *, metric: str = "riemann", singular: str = "repair"
) -> Floats:
    """Measure the distance from every matrix of `a` to every matrix of `b`, or of `a` itself.

    Parameters
    ----------
    a : (n, d, d) array
    b : (m, d, d) array, optional
    metric, singular
        As in `distance`.

    Returns
    -------
    (n, m) ndarray
        Without `b`, exactly symmetric with a zero diagonal.

    Examples
    --------
    >>> pairwise_distances([np.eye(4), 2 * np.eye(4)], metric="euclid")
    array([[0., 2.],
           [2., 0.]])
    """
    code = metric_code(metric)
    check_treatment(singular)
    first = as_list(a, "a")
    second = first if b is None else as_list(b, "b", d=first.d)
    shape = (len(first), len(second))
    _check_size(shape)
    if singular == "drop":
        column = Stack(first.flat, (len(first), 1), first.d, first.name)
        table = _dropped_distances(column, second, shape, code).reshape(shape)
        return table if b is not None else np.maximum(table, table.T)
    rows = prepare(first, code)
    return distance_table(rows, None if b is None else prepare(second, code), first.d, code)


def distance_table(a: Floats, b: Floats | None, d: int, metric: int) -> Floats:
    """All distances between prepared rows."""
    symmetric = b is None
    columns = a if b is None else b
    if len(columns) < min(LANES, len(a)):  # Too few to fill the lanes.
        return np.ascontiguousarray(distance_table(columns, a, d, metric).T)
    table = np.empty((len(a), len(columns)))
    if not table.size:
        return table
    by_product = metric in (EUCLID, LOGEUCLID) and len(a) >= LANES
    euclidean = EuclideanTable(columns) if by_product else None
    height = min(_STRIP if by_product else LANES, len(a))
    width = round_up(max(height, task_size(d) * (128 if by_product else 8) // height), LANES)
    tiles = [
        (slice(top, min(top + height, len(a))), slice(left, min(left + width, len(columns))))
        for top in range(0, len(a), height)
        for left in range(top if symmetric else 0, len(columns), width)
    ]

    def work(task: slice) -> None:
        rows, part = tiles[task.start]
        if euclidean:
            tile = euclidean.distances(a[rows], part)
        else:
            tile = measure_table(a[rows], columns[part], metric, scratch_for(d))
        if symmetric:
            if rows.start == part.start:
                corner = tile[:, : len(tile)]
                corner[:] = np.maximum(corner, corner.T)
            table[part, rows] = tile.T
        table[rows, part] = tile

    for_slices(work, len(tiles), 1)
    return table


def _check_size(shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_DISTANCES:
        raise ValueError(
            f"{' x '.join(map(str, shape))} distances are over the limit of {MAX_DISTANCES:,} a "
            "call. Use nearest, or work in parts."
        )


def kernel(
    a: ArrayLike,
    b: ArrayLike | None = None,
    *,
    gamma: float,
    metric: str = "logeuclid",
    squared: bool = True,
) -> Floats:
    """Compute the kernel matrix exp(-gamma d^2), or exp(-gamma d) with `squared=False`.

    Both are positive definite for `euclid` and `logeuclid`, and not in general for the others.

    Examples
    --------
    >>> kernel([np.eye(2), np.diag([np.e, 1])], gamma=1.0).round(3)
    array([[1.   , 0.368],
           [0.368, 1.   ]])
    """
    if not 0 < gamma < math.inf:
        raise ValueError(f"gamma must be a positive number, not {gamma!r}.")
    values = pairwise_distances(a, b, metric=metric)
    if squared:
        values *= values
    values *= -gamma
    np.exp(values, out=values)
    return values


def embed(matrices: ArrayLike, *, metric: str = "logeuclid") -> Floats:
    """Turn (..., d, d) matrices into vectors whose Euclidean distance is `logeuclid` or `euclid`.

    A vector is the lower triangle by rows, times sqrt(2) off the diagonal: d (d + 1) / 2 numbers.

    Examples
    --------
    >>> embed(np.diag([np.e, 1.0])).round(6)
    array([1., 0., 0.])
    """
    code = metric_code(metric)
    if code not in (EUCLID, LOGEUCLID):
        raise ValueError(f'No vectors reproduce {metric!r}. Use "logeuclid" or "euclid".')
    stack = as_stack(matrices, "matrices")
    rows = prepare(stack, code)
    return rows.reshape(*stack.shape, rows.shape[1])
