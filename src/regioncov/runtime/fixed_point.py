"""Dot products in 16-bit fixed point, which processors do twice as fast as in float32.

A *pair* is an int32 that holds two neighbouring entries of a vector.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from .arrays import Array, Singles, plain
from .compiling import inline, kernel, step
from .elementary import maximum, minimum
from .lanes import Lanes, View, full, lanes

_LARGEST, _WIDTH = 2.0**15 - 1, 8


def paired(planes: Singles, unit: float) -> Array:
    """(k, n) pairs of (2k, n) values, of which 1 becomes `unit`."""
    count = planes.shape[1]
    if count < _WIDTH:
        planes = np.pad(planes, ((0, 0), (0, _WIDTH - count)))
    pairs = np.empty((len(planes) // 2, planes.shape[1]), np.int32)
    _pair_all(plain(planes, np.float32), float(unit), pairs)
    return pairs[:, :count]


@step
def fill_pairs(planes: Singles, unit: float, pairs: Array) -> None:
    """From 8 columns up. Values are rounded towards zero, so that no correlation can pass 1."""
    values, out, count = lanes(planes, _WIDTH), lanes(pairs, _WIDTH), planes.shape[1]
    for index in range(len(pairs)):
        for start in range(0, count, _WIDTH):
            k = min(start, count - _WIDTH)  # The last lanes overlap those before.
            even, odd = unit * values[2 * index, k], unit * values[2 * index + 1, k]
            out[index, k] = _pack(_clipped(even), _clipped(odd), out)


@inline
def pair_row_products(rows: Array, first: int, block: View, column: int) -> tuple[Lanes, ...]:
    """As `row_products`, for pairs."""
    s0 = s1 = s2 = s3 = full(block, 0)
    for entry in range(rows.shape[1]):
        values = block[entry, column]
        s0 += pair_products(values, rows[first, entry])
        s1 += pair_products(values, rows[first + 1, entry])
        s2 += pair_products(values, rows[first + 2, entry])
        s3 += pair_products(values, rows[first + 3, entry])
    return s0, s1, s2, s3


@inline
def pair_products(pairs: Lanes, pair: int) -> Lanes:
    """The dot product of each lane's pair with one pair."""
    return _multiply_add(pairs, full(pairs, pair))


@inline
def _clipped(values: Lanes) -> Lanes:
    return minimum(maximum(values, -_LARGEST), _LARGEST)


@kernel
def _pair_all(planes: Singles, unit: float, pairs: Array) -> None:
    fill_pairs(planes, unit, pairs)


def _typed_multiply_add(_: Any, a: Any, b: Any) -> Any:
    """Written in the form that LLVM turns into one instruction, such as x86's pmaddwd."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * a.width) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in args))
        orders = (args[0].type(list(range(first, 2 * a.width, 2))) for first in (0, 1))
        return builder.add(*(builder.shuffle_vector(products, products, o) for o in orders))

    return a(a, b), lower


def _typed_pack(_: Any, low: Any, high: Any, like: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = context.get_value_type(like.item)
        first, second = (builder.fptosi(values, integers) for values in args[:2])
        return builder.or_(builder.and_(first, integers(0xFFFF)), builder.shl(second, integers(16)))

    return like.item(low, high, like), lower


_pack: Any = intrinsic(_typed_pack)
_multiply_add: Any = intrinsic(_typed_multiply_add)
