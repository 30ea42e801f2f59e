"""The distance kernel, on prepared rows: for listed pairs, and for all pairs of two sets."""

import numpy as np

from ..runtime.arrays import Floats, Ints
from ..runtime.blocks import Width, gather, lane_count, pick_listed, pick_run
from ..runtime.compiling import kernel, step
from ..runtime.elementary import log, maximum
from ..runtime.lanes import Lanes, View, any_lane, full, lanes, sqrt, triangle, where
from .cholesky import log_det_of_midpoint, times_transpose, whiten
from .jacobi import orthogonalize
from .prepared_rows import Scratch
from .stacks import LOGDET, RIEMANN
from .theta import theta_squared_logs
from .tridiagonal import sum_squared_logs, tridiagonalize

_JACOBI_RIEMANN = -1
_WIDE_SPREAD = 100.0
_THETA_FROM = 4  # Smaller matrices need too few QR sweeps for it to pay.


def measure_pairs(
    a: Floats, a_index: Ints, b: Floats, b_index: Ints, metric: int, scratch: Scratch
) -> Floats:
    """The distance from `a[a_index[k]]` to `b[b_index[k]]` for each k."""
    distances = np.empty((1, len(a_index)))
    if _measure(a, a_index, b, b_index, metric, distances, *scratch):
        again = np.flatnonzero(np.isnan(distances))
        pairs = (a, a_index[again], b, b_index[again])
        distances[0, again] = measure_pairs(*pairs, _JACOBI_RIEMANN, scratch)
    return distances.ravel()


def measure_table(a: Floats, b: Floats, metric: int, scratch: Scratch) -> Floats:
    """The (len(a), len(b)) distances. The rows of `b` fill the lanes, so let it be the longer."""
    distances = np.empty((len(a), len(b)))
    unlisted = scratch.picks[:0]
    if _measure(a, unlisted, b, unlisted, metric, distances, *scratch):
        rows, columns = np.divmod(np.flatnonzero(np.isnan(distances)), len(b))
        distances[rows, columns] = measure_pairs(a, rows, b, columns, _JACOBI_RIEMANN, scratch)
    return distances


@step
def _squared_logs_by_sign(
    factor: View, square: Floats, vectors: Floats, width: Width
) -> tuple[Lanes, Lanes]:
    """Sum ln^2 of the eigenvalues of X X' that are above 1, and of those below."""
    orthogonalize(factor, square, vectors, width)
    values = lanes(vectors[0], lane_count(width))
    above = below = full(factor, 0.0)
    for i in range(len(square)):
        logarithm = log(values[i])
        above += where(logarithm > 0.0, logarithm * logarithm, 0.0)
        below += where(logarithm > 0.0, 0.0, logarithm * logarithm)
    return above, below


@step
def _squared_riemann(triangles: Floats, vectors: Floats, d: int, width: Width) -> Lanes:
    """Negative in the lanes whose eigenvalues are too widely spread for QR."""
    n = lane_count(width)
    a, b = triangle(triangles[0], n), triangle(triangles[1], n)
    whitened, product = triangle(triangles[2], n), triangle(triangles[3], n)
    diagonal, off_diagonal = lanes(vectors[0], n), lanes(vectors[1], n)
    whiten(a, b, whitened, d)
    times_transpose(whitened, product, d)
    tridiagonalize(product, diagonal, off_diagonal, d)
    total = full(a, -1.0)
    if d >= _THETA_FROM:
        terms, work = lanes(triangles[3], n), lanes(triangles[3, d + 1 :], n)
        total = theta_squared_logs(diagonal, off_diagonal, whitened, terms, work, d)
    if any_lane(total < 0.0):
        total = where(total < 0.0, sum_squared_logs(diagonal, off_diagonal, whitened, d), total)
    return total


@step
def _jacobi_squared_riemann(
    triangles: Floats, square: Floats, vectors: Floats, width: Width
) -> Lanes:
    d, n = len(square), lane_count(width)
    a, b = triangle(triangles[0], n), triangle(triangles[1], n)
    whitened = triangle(triangles[2], n)
    whiten(a, b, whitened, d)
    above, below = _squared_logs_by_sign(whitened, square, vectors, width)
    # Eigenvalues far below the largest are lost even so. In the inverse they are the large ones.
    lost = (above > _WIDE_SPREAD) & (below > _WIDE_SPREAD)
    if any_lane(lost):
        whiten(b, a, whitened, d)
        below = where(lost, _squared_logs_by_sign(whitened, square, vectors, width)[0], below)
    return above + below


@step
def _squared_distance(
    metric: int, triangles: Floats, square: Floats, vectors: Floats, width: Width
) -> Lanes:
    """Between the blocks in `triangles[0]` and `triangles[1]`, which are left as they are."""
    d, n = len(square), lane_count(width)
    if metric == RIEMANN:
        return _squared_riemann(triangles, vectors, d, width)
    if metric == _JACOBI_RIEMANN:
        return _jacobi_squared_riemann(triangles, square, vectors, width)
    a, b = triangle(triangles[0], n), triangle(triangles[1], n)
    if metric == LOGDET:
        midpoint = log_det_of_midpoint(a, b, triangle(triangles[2], n), d)
        return maximum(midpoint - 0.5 * (a[d, 0] + b[d, 0]), 0.0)
    total = full(a, 0.0)
    for i in range(d):
        for j in range(i + 1):
            total += (a[i, j] - b[i, j]) * (a[i, j] - b[i, j])
    return total


@kernel
def _measure(
    a: Floats,
    a_index: Ints,
    b: Floats,
    b_index: Ints,
    metric: int,
    distances: Floats,
    triangles: Floats,
    square: Floats,
    vectors: Floats,
    picks: Ints,
    width: Width,
) -> bool:
    """Return whether some pairs were left as NaN, to be gathered into blocks of their own."""
    unfinished, n = False, lane_count(width)
    listed, count = len(a_index) > 0, distances.shape[1]
    for first in range(0, count, n):
        if listed:
            if first == 0 or len(a) > 1:  # A single row stays in its block.
                pick_listed(picks, a_index, first)
                gather(a, picks, triangles[0])
            pick_listed(picks, b_index, first)
        else:
            pick_run(picks, first, count)
        if first == 0 or len(b) > 1:
            gather(b, picks, triangles[1])
        for row in range(len(distances)):
            if not listed:
                repeated = lanes(triangles[0], n)
                for entry in range(a.shape[1]):
                    repeated[entry] = a[row, entry]
            squared = _squared_distance(metric, triangles, square, vectors, width)
            unfinished |= any_lane(squared < 0.0)
            result = sqrt(squared)
            if first + n <= count:
                lanes(distances, n)[row, first] = result
            else:
                lanes(vectors[0], n)[0] = result
                for lane in range(count - first):
                    distances[row, first + lane] = vectors[0, 0, lane]
    return unfinished
