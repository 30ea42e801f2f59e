"""Converting each matrix, once, to the row from which its distances are quickest.

| Metric    | Row                                                          |
|-----------|--------------------------------------------------------------|
| euclid    | the lower triangle, times sqrt(2) off the diagonal           |
| logeuclid | the same, of the repaired matrix's logarithm                 |
| riemann   | the Cholesky factor of the repaired matrix                   |
| logdet    | the repaired lower triangle, followed by the log-determinant |
"""

import math
from typing import NamedTuple

import numpy as np

from ..runtime.arrays import Floats, Ints, aligned, plain
from ..runtime.blocks import LANES, Width, gather, lane_count, pick_run, scatter
from ..runtime.compiling import kernel, step
from ..runtime.lanes import Lanes, View, any_lane, full, lanes, sqrt, triangle, where
from ..runtime.pool import for_slices
from ..runtime.products import SINGLES
from .cholesky import log_det_of_midpoint, repair_and_factor, whiten
from .jacobi import logarithm
from .stacks import (
    EUCLID,
    INDEFINITE,
    LOGDET,
    LOGEUCLID,
    NOT_FINITE,
    NOT_SYMMETRIC,
    RIEMANN,
    VALID,
    Stack,
    embedding_weights,
    triangle_size,
)

_ASYMMETRY = 1e-5  # As a correlation; products formed in float32 stay below it.
_SQRT2 = math.sqrt(2)

WIDE: Width = (0,) * SINGLES
"""Four registers of float64. More would spill, and a block would leave the first-level cache."""

NARROW: Width = (0, 0)
"""For one or two matrices, which would leave most of a wide block idle."""

_NARROW_FROM = 12  # Smaller matrices gain too little to be worth compiling a second kernel.


class Scratch(NamedTuple):
    """Working memory for one block. A kernel takes it as `*scratch`."""

    triangles: Floats
    square: Floats
    vectors: Floats
    picks: Ints
    width: Width


def scratch_for(d: int, width: Width = WIDE) -> Scratch:
    entries, n = triangle_size(d) + 1, len(width)
    square_end = 4 * entries + d * d
    size = square_end + 2 * d
    memory = np.empty((size, n)) if width is NARROW else aligned(size, n)
    return Scratch(
        memory[: 4 * entries].reshape(4, entries, n),
        memory[4 * entries : square_end].reshape(d, d, n),
        memory[square_end:].reshape(2, d, n),
        np.empty(n, np.int64),
        width,
    )


def row_size(d: int, metric: int) -> int:
    return triangle_size(d) + (metric == LOGDET)


def task_size(d: int) -> int:
    """Matrices in one thread's task: about a millisecond of work."""
    return LANES * max(1, 16384 // (d * d + 8))


def prepare(stack: Stack, metric: int, part: slice | None = None) -> Floats:
    """Check and prepare the matrices of a stack, or a slice of them."""
    first, end, _ = (part or slice(None)).indices(len(stack))
    rows = np.empty((end - first, row_size(stack.d, metric)))

    def work(task: slice) -> None:
        flat = plain(stack.flat[first:end][task])
        index, fault = _fill_rows(flat, metric, rows[task], scratch_for(stack.d))
        if fault != VALID:
            raise stack.fault(first + task.start + index, fault)

    for_slices(work, len(rows), task_size(stack.d))
    return rows


def prepare_pair(a: Stack, b: Stack, metric: int, scratch: Scratch) -> Floats:
    """Check and prepare two single matrices in one block."""
    rows = np.empty((2, row_size(a.d, metric)))
    flat = plain(np.concatenate((a.flat, b.flat)))
    index, fault = _fill_rows(flat, metric, rows, scratch)
    if fault != VALID:
        raise (a, b)[index].fault(0, fault)
    return rows


def prepare_packed(triangles: Floats, metric: int, scratch: Scratch) -> Floats:
    """Prepare packed covariances that we computed ourselves, and so need no checks."""
    rows = np.empty((len(triangles), row_size(len(scratch.square), metric)))
    _fill_rows(triangles, metric, rows, scratch, trusted=True)
    return rows


def _fill_rows(
    source: Floats, metric: int, rows: Floats, scratch: Scratch, *, trusted: bool = False
) -> tuple[int, int]:
    form = RIEMANN if metric == LOGEUCLID else metric
    outcome = _prepare_rows(source, trusted, form, rows, *scratch)
    if metric == LOGEUCLID and outcome[1] == VALID:
        if len(rows) <= len(NARROW) < len(scratch.width) and len(scratch.square) >= _NARROW_FROM:
            scratch = scratch_for(len(scratch.square), NARROW)
        _take_logarithms(rows, rows[:0], False, rows, *scratch)
    return outcome


def tangent_vectors(factors: Floats, base: Floats, d: int, *, saturate: bool = False) -> Floats:
    """Embed log(B^-1 A B^-T) for the Cholesky factor B in `base` and each A in `factors`.

    With `saturate`, embed 2 tanh(log / 2), which is to `logdet` what the log is to `riemann`.
    """
    vectors = np.empty_like(factors)

    def work(task: slice) -> None:
        _take_logarithms(factors[task], base[None], saturate, vectors[task], *scratch_for(d))

    for_slices(work, len(factors), task_size(d))
    return vectors


def unembed(vectors: Floats, d: int) -> Floats:
    """The packed triangles that embedded rows stand for."""
    return vectors / embedding_weights(d)


@step
def _symmetrize(square: View, matrix: View, deviations: View, d: int) -> Lanes:
    """Average the two triangles; return each lane's fault."""
    nan_if_not_finite = full(matrix, 0.0)
    asymmetric = nan_if_not_finite > 0.0
    for i in range(d):
        matrix[i, i] = square[i, i]
        nan_if_not_finite += 0.0 * square[i, i]
        deviations[i] = sqrt(abs(square[i, i]))
        for j in range(i):
            difference = square[j, i] - square[i, j]
            nan_if_not_finite += 0.0 * difference
            size = deviations[i] * deviations[j] + abs(square[i, j])
            asymmetric |= abs(difference) > _ASYMMETRY * size
            matrix[i, j] = square[i, j] + 0.5 * difference
    return where(
        nan_if_not_finite == 0.0,
        where(asymmetric, full(nan_if_not_finite, NOT_SYMMETRIC), VALID),
        NOT_FINITE,
    )


@step
def _weigh_off_diagonal(matrix: View, d: int) -> None:
    for i in range(d):
        for j in range(i):
            matrix[i, j] *= _SQRT2


@kernel
def _prepare_rows(
    source: Floats,
    trusted: bool,
    metric: int,
    rows: Floats,
    triangles: Floats,
    square: Floats,
    vectors: Floats,
    picks: Ints,
    width: Width,
) -> tuple[int, int]:
    """Fill `rows` from whole matrices, or from trusted triangles. Return the first fault."""
    d, n = len(square), lane_count(width)
    matrix, factor = triangle(triangles[0], n), triangle(triangles[1], n)
    for first in range(0, len(source), n):
        pick_run(picks, first, len(source))
        faults = full(matrix, VALID)
        gather(source, picks, triangles[0] if trusted else square.reshape(d * d, n))
        if not trusted:
            faults = _symmetrize(lanes(square, n), matrix, lanes(vectors[0], n), d)
        if metric == EUCLID:
            _weigh_off_diagonal(matrix, d)
        else:
            indefinite = repair_and_factor(matrix, factor, d)
            faults = where(indefinite & (faults == VALID), INDEFINITE, faults)
        if not trusted and any_lane(faults > VALID):
            lanes(vectors[0], n)[0] = faults
            for lane in range(n):
                if vectors[0, 0, lane] != VALID:
                    return first + lane, int(vectors[0, 0, lane])
        if metric == LOGDET:
            matrix[d, 0] = log_det_of_midpoint(matrix, matrix, factor, d)
        scatter(triangles[1] if metric == RIEMANN else triangles[0], rows, first)
    return 0, VALID


@kernel
def _take_logarithms(
    factors: Floats,
    base: Floats,
    saturate: bool,
    rows: Floats,
    triangles: Floats,
    square: Floats,
    vectors: Floats,
    picks: Ints,
    width: Width,
) -> None:
    """Embed the logarithms of factored matrices, whitened by `base` if that has a row."""
    d, n = len(square), lane_count(width)
    factor, whitener = triangle(triangles[0], n), triangle(triangles[1], n)
    if len(base):
        pick_run(picks, 0, 1)
        gather(base, picks, triangles[1])
    for first in range(0, len(factors), n):
        pick_run(picks, first, len(factors))
        gather(factors, picks, triangles[0])
        if len(base):
            whiten(whitener, factor, factor, d)
        logarithm(factor, saturate, factor, square, vectors, width)
        _weigh_off_diagonal(factor, d)
        scatter(triangles[0], rows, first)
