"""Short vectors for compiled functions, which LLVM maps to the widest registers that the processor has.

A vector holds 64 numbers, so that one 64-bit word is a *mask* with a bit for each of them. A vector of words
holds eight. Arithmetic and bitwise operators work on each lane, and take a plain number on their right.
`a < b` gives a mask.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES, WORD_LANES = 64, 8
BLOCK = LANES * WORD_LANES
"""The bits in a vector of words."""
_CACHE_LINE = 64  # bytes


def aligned(shape: int | tuple[int, ...], dtype: type) -> np.ndarray:
    """Returns zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, dtype=np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype, self.lanes = dtype, WORD_LANES if dtype.bitwidth == 64 else LANES
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """Returns a vector as it is, and a number in every lane."""
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, vector.dtype), cgutils.int32_t(0)
    )
    return builder.shuffle_vector(
        first, empty, ir.Constant(ir.VectorType(cgutils.int32_t, vector.lanes), None)
    )


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Returns a pointer to the vector that starts at `array[index]`, which are the first two arguments."""
    (array, kinds), (values, index) = signature.args[:2], arguments[:2]
    several = isinstance(kinds, types.BaseTuple)
    pairs = zip(cgutils.unpack_tuple(builder, index), kinds, strict=True) if several else [(index, kinds)]
    indices = [context.cast(builder, one, kind, types.intp) for one, kind in pairs]
    data = context.make_array(array)(context, builder, values)
    first = cgutils.get_item_pointer(
        context, builder, array, data, indices, boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(first, context.get_value_type(Vector(array.dtype)).as_pointer())


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    """Returns the value of one of LLVM's own functions of 64 floats."""
    kind = ir.FunctionType(result, [one.type for one in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, arguments, fastmath=flags)


def _less(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
    return (builder.fcmp_ordered if vector.dtype == types.float32 else builder.icmp_signed)("<", a, b)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Returns the vector that starts at `array[index]`."""
    return Vector(array.dtype)(array, index), lambda *given: given[1].load(_address(*given), align=1)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Writes the vector to `array`, from `index` on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        lanes = _spread(context, builder, arguments[2], vector, Vector(array.dtype))
        builder.store(lanes, _address(context, builder, signature, arguments), align=1)

    return types.none(array, index, vector), build


@intrinsic
def full(_: Any, number: Any) -> Any:
    """Returns a vector with the number in every lane."""
    vector = Vector(number)
    return vector(number), lambda context, builder, _, given: _spread(
        context, builder, given[0], number, vector
    )


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Returns `otherwise`, but with `chosen` in the lanes whose bit of the mask is 1."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        bits = builder.bitcast(given[0], ir.VectorType(ir.IntType(1), LANES))
        return builder.select(bits, _spread(context, builder, given[1], chosen, otherwise), given[2])

    return otherwise(types.int64, chosen, otherwise), build


@intrinsic
def minimum(_: Any, vector: Any, other: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        a, b = given[0], _spread(context, builder, given[1], other, vector)
        return builder.select(_less(builder, vector, a, b), a, b)

    return vector(vector, other), build


@intrinsic
def maximum(_: Any, vector: Any, other: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        a, b = given[0], _spread(context, builder, given[1], other, vector)
        return builder.select(_less(builder, vector, b, a), a, b)

    return vector(vector, other), build


@intrinsic
def sqrt(_: Any, floats: Any) -> Any:
    return floats(floats), lambda _, builder, __, given: _call(builder, "sqrt", given[0].type, *given)


@intrinsic
def as_floats(_: Any, integers: Any) -> Any:
    floats = Vector(types.float32)
    return floats(integers), lambda context, builder, _, given: builder.sitofp(
        *given, context.get_value_type(floats)
    )


@intrinsic
def sum_of(_: Any, floats: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        zero = ir.FloatType()(0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, *given, flags=("reassoc",))

    return types.float32(floats), build


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """Returns the place of the word's lowest 1."""
    return types.int64(types.int64), lambda _, builder, __, given: builder.cttz(*given, cgutils.true_bit)


def _define(function: Any, build: Callable[[Any, Vector, Any, Any], Any], result: Any = None) -> None:
    """Gives vectors an operator. Its `result` is of their own type by default."""

    @type_callable(function)
    def declare(_: Any) -> Any:
        return lambda a, b: (
            (result or a) if isinstance(a, Vector) and (a == b or isinstance(b, types.Number)) else None
        )

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def implement(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        vector, other = signature.args
        return build(builder, vector, given[0], _spread(context, builder, given[1], other, vector))


def _define_arithmetic(name: str, instruction: str) -> None:
    def build(builder: Any, vector: Vector, a: Any, b: Any) -> Any:
        return getattr(builder, "f" * (vector.dtype == types.float32) + instruction)(a, b)

    _define(getattr(operator, f"__{name}__"), build)
    _define(getattr(operator, f"__i{name}__"), build)


# Each operator's name in Python and in LLVM. A shift to the right brings in zeros.
for _names in {
    **{"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"},
    **{"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "lshr"},
}.items():
    _define_arithmetic(*_names)
_define(
    operator.lt, lambda builder, *given: builder.bitcast(_less(builder, *given), ir.IntType(64)), types.int64
)
