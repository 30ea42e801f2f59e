"""Turning each matrix, once, into the row from which its distances are quickest.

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
from ..runtime.blocks import LANES, gather, pick_run, scatter
from ..runtime.compiling import kernel, step
from ..runtime.lanes import Lanes, View, any_lane, full, lanes, sqrt, triangle, where
from ..runtime.pool import for_slices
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
    SOUND,
    Stack,
    embedding_weights,
    triangle_size,
)

_ASYMMETRY = 1e-5  # As a correlation; products formed in float32 stay below it.
_FEW, _LARGE = 2, 20
_SQRT2 = math.sqrt(2)


class Scratch(NamedTuple):
    """Working memory for one block. A kernel takes it as `*scratch`."""

    triangles: Floats
    square: Floats
    vectors: Floats
    picks: Ints


def scratch_for(d: int) -> Scratch:
    entries = triangle_size(d) + 1
    memory = aligned(4 * entries + d * d + 2 * d, LANES)
    square_end = 4 * entries + d * d
    return Scratch(
        memory[: 4 * entries].reshape(4, entries, LANES),
        memory[4 * entries : square_end].reshape(d, d, LANES),
        memory[square_end:].reshape(2, d, LANES),
        np.empty(LANES, np.int64),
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
        if fault != SOUND:
            raise stack.fault(first + task.start + index, fault)

    for_slices(work, len(rows), task_size(stack.d))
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
    if metric == LOGEUCLID and outcome[1] == SOUND:
        d = len(scratch.square)
        if 0 < len(rows) <= _FEW and d >= _LARGE:
            _take_few_logarithms(rows, aligned(triangle_size(d), _FEW), aligned(d + 1, d, _FEW))
        else:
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
    poison = full(matrix, 0.0)
    asymmetric = poison > 0.0
    for i in range(d):
        matrix[i, i] = square[i, i]
        poison += 0.0 * square[i, i]
        deviations[i] = sqrt(abs(square[i, i]))
        for j in range(i):
            difference = square[j, i] - square[i, j]
            poison += 0.0 * difference
            size = deviations[i] * deviations[j] + abs(square[i, j])
            asymmetric |= abs(difference) > _ASYMMETRY * size
            matrix[i, j] = square[i, j] + 0.5 * difference
    return where(poison == 0.0, where(asymmetric, full(poison, NOT_SYMMETRIC), SOUND), NOT_FINITE)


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
) -> tuple[int, int]:
    """Fill `rows` from whole matrices, or from trusted triangles. Return the first fault."""
    d = len(square)
    matrix, factor = triangle(triangles[0], LANES), triangle(triangles[1], LANES)
    for first in range(0, len(source), LANES):
        pick_run(picks, first, len(source))
        faults = full(matrix, SOUND)
        gather(source, picks, triangles[0] if trusted else square.reshape(d * d, LANES))
        if not trusted:
            faults = _symmetrize(lanes(square, LANES), matrix, lanes(vectors[0], LANES), d)
        if metric == EUCLID:
            _weigh_off_diagonal(matrix, d)
        else:
            indefinite = repair_and_factor(matrix, factor, d)
            faults = where(indefinite & (faults == SOUND), INDEFINITE, faults)
        if not trusted and any_lane(faults > SOUND):
            lanes(vectors[0], LANES)[0] = faults
            for lane in range(LANES):
                if vectors[0, 0, lane] != SOUND:
                    return first + lane, int(vectors[0, 0, lane])
        if metric == LOGDET:
            matrix[d, 0] = log_det_of_midpoint(matrix, matrix, factor, d)
        scatter(triangles[1] if metric == RIEMANN else triangles[0], rows, first)
    return 0, SOUND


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
) -> None:
    """Embed the logarithms of factored matrices, whitened by `base` if that has a row."""
    d = len(square)
    factor, whitener = triangle(triangles[0], LANES), triangle(triangles[1], LANES)
    if len(base):
        pick_run(picks, 0, 1)
        gather(base, picks, triangles[1])
    for first in range(0, len(factors), LANES):
        pick_run(picks, first, len(factors))
        gather(factors, picks, triangles[0])
        if len(base):
            whiten(whitener, factor, factor, d)
        logarithm(factor, saturate, lanes(square, LANES), lanes(vectors[0], LANES), factor, d)
        _weigh_off_diagonal(factor, d)
        scatter(triangles[0], rows, first)


@kernel
def _take_few_logarithms(rows: Floats, entries: Floats, square: Floats) -> None:
    """The same steps on narrow lanes, since full ones of a large matrix overflow the cache."""
    d, factor = square.shape[1], triangle(entries, _FEW)
    for entry in range(len(entries)):
        for lane in range(_FEW):
            entries[entry, lane] = rows[min(lane, len(rows) - 1), entry]
    logarithm(factor, False, lanes(square, _FEW), lanes(square[d], _FEW), factor, d)
    _weigh_off_diagonal(factor, d)
    for lane in range(len(rows)):
        for entry in range(len(entries)):
            rows[lane, entry] = entries[entry, lane]
