"""Dot products in 8-bit fixed point, which x86 processors do four times as fast as in float32.

A *pair* is an int16 that holds two neighbouring entries of a vector. One side of a product is
*data*, whose bytes are unsigned, with `ZERO` for 0. The other is *weights*, whose bytes are signed.
Sums wrap around, so one that starts from the weights' `bias` is right if the result fits an int16.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import Array, Singles
from .compiling import inline
from .lanes import Lanes, View, full

ZERO = 128
ZERO_PAIR = ZERO * 257 - 2**16
LONGEST_DATA = 127
LONGEST_WEIGHTS = 88
"""Vectors' lengths. With longer weights, the sum of a pair's two products could saturate."""


class Weights(NamedTuple):
    pairs: Array
    """(..., entries / 2)."""
    bias: Array
    """The same shape: what to add to the product of each pair with data."""

    @classmethod
    def rounded(cls, vectors: Singles) -> "Weights":
        """Of (..., entries) vectors that are no longer than `LONGEST_WEIGHTS`."""
        values = np.rint(vectors).astype(np.int8, order="C")
        sums = values[..., ::2].astype(np.int16) + values[..., 1::2]
        return cls(values.view(np.int16), sums * np.int16(-ZERO))

    def doubled(self) -> Array:
        """Each pair twice in an int32, which a processor spreads over lanes as it loads it."""
        return np.repeat(self.pairs, 2, axis=-1).view(np.int32)


@inline
def data_pairs(even: Lanes, odd: Lanes, like: View) -> Lanes:
    """Round two planes of floats from -127 to 127."""
    return _pack(even + (ZERO + 0.5), odd + (ZERO + 0.5), like)


@inline
def four_products(
    data: View, at: int, plane_size: int, doubled: Array, count: int, sums: tuple[Lanes, ...]
) -> tuple[Lanes, ...]:
    """Add the products of the first `count` planes of flat data with (4, planes) weights."""
    s0, s1, s2, s3 = sums
    for entry in range(count):
        values = data[at + entry * plane_size]
        s0 += pair_products(values, doubled[0, entry])
        s1 += pair_products(values, doubled[1, entry])
        s2 += pair_products(values, doubled[2, entry])
        s3 += pair_products(values, doubled[3, entry])
    return s0, s1, s2, s3


@inline
def four_from(like: View, values: Array) -> tuple[Lanes, ...]:
    return (
        full(like, values[0]),
        full(like, values[1]),
        full(like, values[2]),
        full(like, values[3]),
    )


def _shuffled(builder: Any, first: Any, second: Any, order: range | list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.VectorType(ir.IntType(32), len(order))([*order])
    )


def _portable_products(builder: Any, data: Any, weights: Any) -> Any:
    eight = data.type(8)
    low = builder.and_(data, data.type(255)), builder.ashr(builder.shl(weights, eight), eight)
    high = builder.lshr(data, eight), builder.ashr(weights, eight)
    return builder.add(builder.mul(*low), builder.mul(*high))


def _x86_products(builder: Any, data: Any, weights: Any, features: str) -> Any:
    """pmaddubsw, a register at a time."""
    count = data.type.count
    is_wide = "+avx512bw" in features and count >= 32
    width, name = (32, "avx512.pmaddubs.w.512") if is_wide else (16, "avx2.pmadd.ub.sw")
    if count > width:
        halves = range(count // 2), range(count // 2, count)
        parts = [[_shuffled(builder, side, side, h) for side in (data, weights)] for h in halves]
        first, second = (_x86_products(builder, a, b, features) for a, b in parts)
        return _shuffled(builder, first, second, range(count))
    octets = ir.VectorType(ir.IntType(8), 2 * width)
    kind = ir.FunctionType(data.type, [octets, octets])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}")
    return builder.call(function, [builder.bitcast(side, octets) for side in (data, weights)])


def _typed_pair_products(_: Any, data: Any, weights: Any) -> Any:
    """The dot product in each of 16 or more lanes. `weights` are lanes too, or one doubled pair."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, factors = args
        if isinstance(weights, types.Integer):
            empty = ir.VectorType(factors.type, data.width // 2)(ir.Undefined)
            first = builder.insert_element(empty, factors, factors.type(0))
            spread = _shuffled(builder, first, empty, [0] * empty.type.count)
            factors = builder.bitcast(spread, values.type)
        features = context.codegen().magic_tuple()[2]
        if "+avx2" in features:
            return _x86_products(builder, values, factors, features)
        return _portable_products(builder, values, factors)

    return data(data, weights), lower


def _typed_pack(_: Any, low: Any, high: Any, like: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide = ir.VectorType(ir.IntType(32), low.width)
        first, second = (builder.fptosi(values, wide) for values in args[:2])
        pairs = builder.or_(first, builder.shl(second, wide(8)))
        return builder.trunc(pairs, context.get_value_type(like.item))

    return like.item(low, high, like), lower


_pack: Any = intrinsic(_typed_pack)
pair_products: Any = intrinsic(_typed_pair_products)
