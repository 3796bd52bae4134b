"""Inside a kernel, a vector of sixteen floats (its lanes) is one value, with + - * and /.

Written out as vectors, a loop runs on the widest instructions that the processor has and still
adds in one fixed order. Every operation but `multiply_add` rounds alike on all processors.
A lane of int32 can instead hold two 16-bit integers, which x86 multiplies twice as fast as floats.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16

intrinsic: Any = extending.intrinsic  # Its stub would count the typing context as an argument.


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(shape: tuple[int, ...], dtype: np.typing.DTypeLike) -> np.ndarray:
    """Return zeros that start on a cache line, so that no load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % 64
    return np.ndarray(shape, dtype, memory, start)


def to_tiles(weights: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    """Arrange weights as (tiles, features, LANES), so one load is a feature of sixteen units."""
    n_units, n_features = weights.shape
    tiles = aligned_zeros((padded(n_units) // LANES, n_features, LANES), dtype)
    whole, rest = divmod(n_units, LANES)
    by_unit = tiles.transpose(0, 2, 1)
    by_unit[:whole] = weights[: whole * LANES].reshape(whole, LANES, n_features)
    by_unit[whole:, :rest] = weights[whole * LANES :]
    return tiles


def from_tiles(tiles: np.ndarray, n_units: int) -> np.ndarray:
    return tiles.transpose(0, 2, 1).reshape(-1, tiles.shape[1])[:n_units].copy()


def padded_with_infinity(values: np.ndarray, dtype: np.typing.DTypeLike) -> np.ndarray:
    """Pad one value per unit to whole tiles, so that a spare lane can never be the lowest."""
    result = aligned_zeros((padded(len(values)),), dtype)
    result[: len(values)], result[len(values) :] = values, np.inf
    return result


class Vector(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    suffix = f"v{LANES}f{32 if kind.element == ir.FloatType() else 64}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, vectors)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    lanes = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, lanes)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(Vector(kind.dtype))
    return builder.bitcast(builder.gep(data, [index]), vector.as_pointer())


def _lower(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda a, b: a if isinstance(a, Vector) and a == b else None)
    lower_builtin(symbol, Vector, Vector)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values)
    )


for _symbols, _instruction in (
    ((operator.add, operator.iadd), "fadd"),
    ((operator.sub,), "fsub"),
    ((operator.mul, operator.imul), "fmul"),
    ((operator.truediv,), "fdiv"),
):
    for _symbol in _symbols:
        _define_operator(_symbol, _instruction)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Load LANES values of a contiguous array from flat `index`, without checking bounds."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """Load one value at flat `index`, without the test for a negative index."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.load(builder.gep(data, [values[1]], inbounds=True))

    return array.dtype(array, types.intp), emit


@intrinsic
def splat(_: Any, value: Any, like: Any) -> Any:
    """Put `value` in every lane, in the number type of the array or vector `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        first = builder.insert_element(empty, values[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return Vector(like.dtype)(like.dtype, like), emit


@intrinsic
def convert(_: Any, vector: Any, like: Any) -> Any:
    """Convert `vector` to the number type of `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if vector.dtype == like.dtype:
            return values[0]
        change = builder.fpext if like.dtype == types.float64 else builder.fptrunc
        change = builder.sitofp if vector.dtype == types.int32 else change
        return change(values[0], context.get_value_type(signature.return_type))

    return Vector(like.dtype)(vector, like), emit


def _lanewise(emit: Callable[..., Any], *vectors: Any) -> Any:
    return vectors[0](*vectors), lambda _, builder, __, values: emit(builder, *values)


@intrinsic
def absolute(_: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, v: _call(builder, "fabs", v), vector)


@intrinsic
def lower(_: Any, a: Any, b: Any) -> Any:
    """Return the lower value in each lane, or b where either is NaN."""
    return _lanewise(_lower, a, b)


@intrinsic
def root(_: Any, vector: Any) -> Any:
    return _lanewise(lambda builder, v: _call(builder, "sqrt", v), vector)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, fused if the processor can. Never use this for a stored number.

    With two integers in each lane of a and b, both of their products are added.
    """

    def in_pairs(builder: Any, a: Any, b: Any, c: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(v, narrow), wide) for v in (a, b)))
        even, odd = (_shuffle(builder, products, [*range(at, 2 * LANES, 2)]) for at in (0, 1))
        return builder.add(c, builder.add(even, odd))

    if a.dtype == types.int32:
        return _lanewise(in_pairs, a, b, c)
    return _lanewise(lambda builder, *v: _call(builder, "fmuladd", *v), a, b, c)


@intrinsic
def store_rounded(_: Any, pairs: Any, index: Any, vector: Any) -> Any:
    """Round float32 lanes to 16-bit integers, and store them in int32 `pairs` from flat `index`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        wide, narrow = (ir.VectorType(ir.IntType(bits), LANES) for bits in (32, 16))
        # Adding this leaves the nearest integer in the low bits.
        summed = builder.fadd(values[2], ir.Constant(values[2].type, [1.5 * 2**23] * LANES))
        rounded = builder.trunc(builder.bitcast(summed, wide), narrow)
        address = _address(context, builder, pairs, *values[:2])
        builder.store(rounded, builder.bitcast(address, narrow.as_pointer()), align=4)

    return types.void(pairs, types.intp, Vector(types.float32)), emit


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` where a < b, and `otherwise` elsewhere or where either is NaN."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


def _reduction(combine: Callable[..., Any], vector: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        (rest,) = values
        while half := rest.type.count // 2:
            halves = (_shuffle(builder, rest, [*range(at, at + half)]) for at in (0, half))
            rest = combine(builder, *halves)
        return builder.extract_element(rest, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    return _reduction(_add, vector)


@intrinsic
def lowest(_: Any, vector: Any) -> Any:
    return _reduction(_lower, vector)


@intrinsic
def not_above(_: Any, a: Any, b: Any) -> Any:
    """Return an integer with a bit set for each lane where a > b is false."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered("<=", *values), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), emit


@intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def many_registers(_: Any) -> Any:
    """Say whether the processor holds 32 vectors in its registers. Others hold at most 8."""

    def emit(context: Any, *_: Any) -> Any:
        _, _, features = context.codegen().magic_tuple()
        return context.get_constant(types.boolean, "+avx512f" in features)

    return types.boolean(), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching the cache line at flat `index`, which may lie past the end."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        word = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), emit
