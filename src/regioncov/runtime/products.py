"""Small matrix products on lanes. BLAS would bring threads of its own, and a call's overhead."""

import llvmlite.binding
import numba

from .arrays import Array
from .compiling import inline, step
from .lanes import Lanes, View, full, lanes, sum_lanes

ROWS = 4
"""Rows that share each load of a block."""

_FEATURES = numba.config.CPU_FEATURES or llvmlite.binding.get_host_cpu_features().flatten()
SINGLES = 32 if "+avx512f" in _FEATURES else 16
"""Lanes of float32 whose four sums fit in the registers."""

DOT_WIDTH = 32


@inline
def row_products(rows: Array, first: int, block: View, column: int) -> tuple[Lanes, ...]:
    """Four rows from `first`, each times the lanes of `block` that start at `column`."""
    s0 = s1 = s2 = s3 = full(block, 0.0)
    for entry in range(rows.shape[1]):
        values = block[entry, column]
        s0 += rows[first, entry] * values
        s1 += rows[first + 1, entry] * values
        s2 += rows[first + 2, entry] * values
        s3 += rows[first + 3, entry] * values
    return s0, s1, s2, s3


@step
def weighted_gram(planes: Array, weights: Array, gram: Array) -> None:
    """The weighted dot products of all pairs of planes, whose length is a multiple of 32."""
    values, weight = lanes(planes, DOT_WIDTH), lanes(weights, DOT_WIDTH)
    for i in range(len(planes)):
        for j in range(i + 1):
            total = full(values, 0.0)
            for k in range(0, planes.shape[1], DOT_WIDTH):
                total += weight[k] * values[i, k] * values[j, k]
            gram[i, j] = gram[j, i] = sum_lanes(total)
