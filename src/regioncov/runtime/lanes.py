"""A vector type for Numba, so that a kernel written like scalar code works on many values.

`lanes(array, width)` is a view whose items are `width` neighbours along the last axis: with an
index for every axis they start there, and with one index fewer they start at 0. Arithmetic and
comparisons act on each lane, and scalars are broadcast. LLVM splits the vectors into whatever
registers the processor has, so speed does not hang on its loop vectoriser.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

Lanes: TypeAlias = Any
View: TypeAlias = Any

_INT32 = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({dtype}, {width})")


class _ViewType(types.Type):  # type: ignore[misc]
    def __init__(self, array: Any, width: int, *, triangular: bool = False) -> None:
        self.array, self.triangular = array, triangular
        self.item = _LanesType(array.dtype, width)
        super().__init__(f"view({array}, {width}, {triangular})")


register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width)
    )
)
register_model(_ViewType)(
    lambda manager, kind: models.StructModel(manager, kind, [("array", kind.array)])
)


def _intrinsic(definition: Callable[..., Any]) -> Any:
    return intrinsic(prefer_literal=True)(definition)


def _wrap_array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, args[:1])


@_intrinsic
def lanes(_: Any, array: Any, width: Any) -> Any:
    """View an array whose last axis is contiguous as vectors of a constant `width`."""
    if isinstance(width, types.IntegerLiteral):
        return _ViewType(array, width.literal_value)(array, width), _wrap_array
    return None


@_intrinsic
def triangle(_: Any, array: Any, width: Any) -> Any:
    """View lower triangles, packed by rows into (entries, width), as `view[i, j]` for j <= i."""
    if isinstance(width, types.IntegerLiteral):
        return _ViewType(array, width.literal_value, triangular=True)(array, width), _wrap_array
    return None


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    view, index = signature.args[:2]
    array = context.make_array(view.array)(context, builder, builder.extract_value(args[0], 0))
    several = isinstance(index, types.BaseTuple)
    values = cgutils.unpack_tuple(builder, args[1]) if several else [args[1]]
    kinds = index if several else [index]
    indices = [context.cast(builder, *pair, types.intp) for pair in zip(values, kinds, strict=True)]
    number = context.get_value_type(types.intp)
    if view.triangular:
        row, column = indices
        above = builder.lshr(builder.mul(row, builder.add(row, number(1))), number(1))
        start = builder.mul(builder.add(above, column), number(view.item.width))
        indices, pointer = [builder.add(above, column), number(0)], builder.gep(array.data, [start])
    else:
        indices += [number(0)] * (view.array.ndim - len(indices))
        pointer = cgutils.get_item_pointer(context, builder, view.array, array, indices)
    if context.enable_boundscheck:
        for last in (indices[-1], builder.add(indices[-1], number(view.item.width - 1))):
            place = [*indices[:-1], last]
            cgutils.get_item_pointer(context, builder, view.array, array, place, boundscheck=True)
    return builder.bitcast(pointer, context.get_value_type(view.item).as_pointer())


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    if isinstance(kind, _LanesType):
        if kind != target:
            raise TypeError(f"Cannot mix {kind} with {target}.")
        return value
    empty = context.get_value_type(target)(ir.Undefined)
    scalar = context.cast(builder, value, kind, target.dtype)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return _shuffle(builder, first, empty, [0] * target.width)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(order))(order))


def _widest(kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    target = _widest(kinds)
    return [_broadcast(context, builder, *pair, target) for pair in zip(values, kinds, strict=True)]


def _declare(function: Any, result: Callable[..., Any]) -> None:
    """Give a Python operator the type `result(*argument_types)`, where that is not None."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: Any, keywords: Any) -> Any:
            kind = result(*args)
            return kind and kind(*args)

    infer_global(function)(Template)


_declare(operator.getitem, lambda view, _: view.item if isinstance(view, _ViewType) else None)
_declare(operator.setitem, lambda view, *_: types.none if isinstance(view, _ViewType) else None)


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=1)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = _broadcast(context, builder, args[2], signature.args[2], signature.args[0].item)
    builder.store(value, _address(context, builder, signature, args), align=1)
    return context.get_dummy_value()


lower_builtin(operator.getitem, _ViewType, types.Any)(_load)
lower_builtin(operator.setitem, _ViewType, types.Any, types.Any)(_store)
lower_cast(_LanesType, _LanesType)(lambda context, builder, source, target, value: value)


def _define(
    functions: Any, emit: Callable[..., Any], *, arity: int = 2, mask: bool = False
) -> None:
    def result(*kinds: Any) -> Any:
        kind = _widest(kinds)
        return _LanesType(types.boolean, kind.width) if kind and mask else kind

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature.args, args))

    mixed = [(_LanesType, types.Number), (types.Number, _LanesType)] if arity == 2 else []
    for function in functions:
        _declare(function, result)
        for kinds in [(_LanesType,) * arity, *mixed]:
            lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            return getattr(builder, name.removeprefix("f"))(a, b)
        return getattr(builder, name)(a, b, flags=("contract",))

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        whole = isinstance(a.type.element, ir.IntType)
        return (builder.icmp_signed if whole else builder.fcmp_ordered)(symbol, a, b)

    return emit


def _call(builder: Any, name: str, result: Any, *values: Any, flags: Any = ()) -> Any:
    vector = values[-1].type
    kind = ir.FunctionType(result, [value.type for value in values])
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, kind, full_name)
    return builder.call(function, values, fastmath=flags)


_define([operator.add, operator.iadd], _arithmetic("fadd"))
_define([operator.sub, operator.isub], _arithmetic("fsub"))
_define([operator.mul, operator.imul], _arithmetic("fmul"))
_define([operator.truediv, operator.itruediv], _arithmetic("fdiv"))
_define([operator.and_, operator.iand], lambda builder, a, b: builder.and_(a, b))
_define([operator.or_, operator.ior], lambda builder, a, b: builder.or_(a, b))
_define([operator.rshift], lambda builder, a, b: builder.ashr(a, b))
_define([operator.xor], lambda builder, a, b: builder.xor(a, b))
_define([operator.lt], _comparison("<"), mask=True)
_define([operator.le], _comparison("<="), mask=True)
_define([operator.gt], _comparison(">"), mask=True)
_define([operator.ge], _comparison(">="), mask=True)
_define([operator.eq], _comparison("=="), mask=True)
_define([operator.neg], lambda builder, a: builder.fneg(a), arity=1)
_define([operator.invert], lambda builder, a: builder.not_(a), arity=1)
_define([abs], lambda builder, a: _call(builder, "fabs", a.type, a), arity=1)


@_intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane. One of the two values may be a scalar."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_operands(context, builder, signature.args[1:], args[1:]))

    return _widest([chosen, otherwise])(mask, chosen, otherwise), lower


@_intrinsic
def full(_: Any, like: Any, value: Any) -> Any:
    """Repeat a scalar in lanes of the same type as `like`, which is lanes or a view."""
    kind = like.item if isinstance(like, _ViewType) else like
    return kind(like, value), lambda context, builder, _, args: _broadcast(
        context, builder, args[1], value, kind
    )


def _unary(name: str) -> Any:
    def definition(_: Any, value: Any) -> Any:
        return value(value), lambda context, builder, _, args: _call(
            builder, name, args[0].type, args[0]
        )

    return _intrinsic(definition)


def _reduction(name: str) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = args[0].type.element
        if isinstance(scalar, ir.IntType):
            return _call(builder, f"vector.reduce.{name.removeprefix('f')}", scalar, args[0])
        start, flags = ([scalar(0)], ("reassoc",)) if name == "fadd" else ([], ("nnan",))
        return _call(builder, f"vector.reduce.{name}", scalar, *start, args[0], flags=flags)

    return _intrinsic(lambda _, value: (value.dtype(value), lower))


sqrt, floor, count_bits = _unary("sqrt"), _unary("floor"), _unary("ctpop")
any_lane, sum_lanes, max_lane = _reduction("or"), _reduction("fadd"), _reduction("fmax")


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading the cache line of `array[index]`, which may lie past the end."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])
        return context.get_dummy_value()

    return types.none(array, types.intp), lower


@_intrinsic
def lane_bits(_: Any, mask: Any) -> Any:
    """The mask as an integer, with the first lane in the lowest bit."""
    return types.int64(mask), lambda context, builder, _, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(mask.width)), ir.IntType(64)
    )


@_intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The first lane that is set in the result of `lane_bits`."""
    return bits(bits), lambda context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(0))


@_intrinsic
def to_float(_: Any, value: Any, like: Any) -> Any:
    """Convert lanes of integers or floats to the float type of `like`."""
    kind = like.item if isinstance(like, _ViewType) else like

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(value.dtype, types.Integer):
            convert = builder.sitofp if value.dtype.signed else builder.uitofp
        else:
            is_wider = kind.dtype.bitwidth > value.dtype.bitwidth
            convert = builder.fpext if is_wider else builder.fptrunc
        return convert(args[0], context.get_value_type(kind))

    return kind(value, like), lower


@_intrinsic
def to_int(_: Any, value: Any) -> Any:
    """Convert floats, which are rounded towards zero, or narrow unsigned integers to int32."""
    kind = _LanesType(types.int32, value.width)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convert = builder.fptosi if isinstance(value.dtype, types.Float) else builder.zext
        return convert(args[0], context.get_value_type(kind))

    return kind(value), lower


@_intrinsic
def narrowed(_: Any, value: Any, like: Any) -> Any:
    """Keep the low bits of integers, for the type of the view `like`."""
    return like.item(value, like), lambda context, builder, _, args: builder.trunc(
        args[0], context.get_value_type(like.item)
    )


def _bit_layout(kind: Any) -> tuple[Any, int, int]:
    """Return the integer vector type of the same size, the fraction's bits and the bias."""
    integers = ir.VectorType(ir.IntType(kind.dtype.bitwidth), kind.width)
    return (integers, 52, 1023) if kind.dtype == types.float64 else (integers, 23, 127)


@_intrinsic
def is_single(_: Any, value: Any) -> Any:
    """Whether the lanes are float32, as a constant."""
    answer = value.dtype == types.float32
    return types.boolean(value), lambda context, *_: context.get_constant(types.boolean, answer)


@_intrinsic
def split_exponent(_: Any, value: Any) -> Any:
    """Write positive normal numbers as m * 2**e with 1 <= m < 2, and return (m, e)."""
    integers, fraction, bias = _bit_layout(value)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], integers)
        mantissa = builder.and_(bits, integers((1 << fraction) - 1))
        mantissa = builder.bitcast(builder.or_(mantissa, integers(bias << fraction)), args[0].type)
        exponent = builder.sub(builder.lshr(bits, integers(fraction)), integers(bias))
        narrow = builder.trunc(exponent, ir.VectorType(_INT32, value.width))
        parts = [mantissa, builder.sitofp(narrow, args[0].type)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(value, 2)(value), lower


@_intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    """Return 2**e for whole numbers e within the range of normal floats."""
    integers, fraction, bias = _bit_layout(exponent)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.fptosi(args[0], ir.VectorType(_INT32, exponent.width))
        biased = builder.add(builder.sext(whole, integers), integers(bias))
        return builder.bitcast(builder.shl(biased, integers(fraction)), args[0].type)

    return exponent(exponent), lower


@_intrinsic
def deinterleave(_: Any, first: Any, second: Any) -> Any:
    """Return the even and the odd lanes of two vectors laid end to end."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        orders = [list(range(start, 2 * first.width, 2)) for start in (0, 1)]
        parts = [_shuffle(builder, args[0], args[1], order) for order in orders]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(first, 2)(first, second), lower


@_intrinsic
def transpose_fours(_: Any, upper: Any, lower: Any) -> Any:
    """Transpose eight vectors of four lanes, given in two tuples, into four of eight."""
    result = types.UniTuple(_LanesType(upper.dtype.dtype, 8), 4)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def mixed(first: Any, second: Any, order: list[int]) -> Any:
            """The same in each half, which is what the quick shuffles do."""
            return _shuffle(builder, first, second, order + [lane + 4 for lane in order])

        halves = zip(*(cgutils.unpack_tuple(builder, rows) for rows in args), strict=True)
        a, b, c, d = (_shuffle(builder, low, high, [*range(8)]) for low, high in halves)
        columns = [
            mixed(mixed(a, b, zipped), mixed(c, d, zipped), half)
            for zipped in ([0, 8, 1, 9], [2, 10, 3, 11])
            for half in ([0, 1, 8, 9], [2, 3, 10, 11])
        ]
        return context.make_tuple(builder, result, columns)

    return result(upper, lower), emit


@_intrinsic
def transpose(_: Any, rows: Any) -> Any:
    """Transpose a tuple of as many vectors as each has lanes, a power of two."""
    size = len(rows)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = cgutils.unpack_tuple(builder, args[0])
        for bit in (1 << level for level in range(size.bit_length() - 1)):
            # Swap this bit of the row number with the same bit of the lane number.
            low = [size + lane - bit if lane & bit else lane for lane in range(size)]
            high = [size + lane if lane & bit else lane + bit for lane in range(size)]
            vectors = [
                _shuffle(
                    builder, vectors[row & ~bit], vectors[row | bit], high if row & bit else low
                )
                for row in range(size)
            ]
        return context.make_tuple(builder, rows, vectors)

    return rows(rows), lower
