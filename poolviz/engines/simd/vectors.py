"""Vectors for Numba kernels, as LLVM's own vector types, which it lowers to AVX-512, AVX2, NEON or plain code.

Operators work lane by lane, and a scalar on the right stands for itself in every lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

LANES = 16
_INDEX = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector({element})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), LANES))


def builtin(define: Callable[..., Any]) -> Any:
    """`define` takes the arguments' types, and returns the signature and a function that emits the code."""
    return intrinsic(prefer_literal=True)(define)


def _shuffled(builder: Any, a: Any, b: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes)))


def _spread(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    if isinstance(source, Vector):
        return value
    empty = ir.Constant(context.get_value_type(target), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, source, target.element), _INDEX(0))
    return _shuffled(builder, first, empty, [0] * LANES)


def _define(operation: Any, emit: Callable[[Any, Any, Any, Any], Any], is_test: bool = False) -> None:
    @infer_global(operation)
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: Any, keywords: Any) -> Any:
            if isinstance(arguments[0], Vector):
                return (Vector(types.boolean) if is_test else arguments[0])(*arguments)
            return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        return emit(builder, left.element, values[0], _spread(context, builder, values[1], right, left))

    for right in (Vector, types.Number):
        lower_builtin(operation, Vector, right)(lower)


def _arithmetic(for_floats: str, for_integers: str) -> Callable[[Any, Any, Any, Any], Any]:
    return lambda builder, kind, a, b: getattr(builder, for_floats if kind in types.real_domain else for_integers)(a, b)


def _comparison(sign: str) -> Callable[[Any, Any, Any, Any], Any]:
    def emit(builder: Any, kind: Any, a: Any, b: Any) -> Any:
        if kind in types.real_domain:
            return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(sign, a, b)
        return (builder.icmp_signed if kind.signed else builder.icmp_unsigned)(sign, a, b)

    return emit


for _name, _floats, _integers in [
    *[("add", "fadd", "add"), ("sub", "fsub", "sub"), ("mul", "fmul", "mul"), ("truediv", "fdiv", "sdiv")],
    *[("and_", "", "and_"), ("or_", "", "or_"), ("xor", "", "xor"), ("lshift", "", "shl"), ("rshift", "", "ashr")],
]:
    _define(getattr(operator, _name), _arithmetic(_floats, _integers))
for _name, _sign in (("gt", ">"), ("lt", "<"), ("eq", "=="), ("ne", "!=")):
    _define(getattr(operator, _name), _comparison(_sign), is_test=True)


@builtin
def splat(typing: Any, value: Any) -> Any:
    result = Vector(types.unliteral(value))
    return result(value), lambda context, builder, _, values: _spread(context, builder, values[0], value, result)


@builtin
def ramp(typing: Any) -> Any:
    """Each lane's own number: 0, 1, 2 and so on."""
    return Vector(types.int32)(), lambda *_: ir.Constant(ir.VectorType(_INDEX, LANES), list(range(LANES)))


@builtin
def where(typing: Any, mask: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(values[0], values[1], _spread(context, builder, values[2], b, a))

    return a(mask, a, b), emit


@builtin
def bits(typing: Any, mask: Any) -> Any:
    """A mask as a number, with lane 0 as its lowest bit."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), emit


@builtin
def convert(typing: Any, vector: Any, kind: Any) -> Any:
    old, new = vector.element, kind.instance_type
    if old in types.real_domain:
        name = "fptosi" if new not in types.real_domain else "fpext" if new.bitwidth > old.bitwidth else "fptrunc"
    elif new in types.real_domain:
        name = "sitofp" if old.signed else "uitofp"
    else:
        name = "trunc" if new.bitwidth < old.bitwidth else "sext" if old.signed else "zext"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, name)(values[0], context.get_value_type(signature.return_type))

    return Vector(new)(vector, kind), emit


@builtin
def reinterpret(typing: Any, vector: Any, kind: Any) -> Any:
    result = Vector(kind.instance_type)
    return result(vector, kind), lambda context, builder, _, v: builder.bitcast(v[0], context.get_value_type(result))


def picking(starts: Sequence[int], stride: int) -> Any:
    """A function from some vectors in a row to one vector for each start: that lane, and every `stride`th after it."""

    def picked(builder: Any, vectors: list[Any], start: int) -> Any:
        sources = [divmod(start + lane * stride, LANES) for lane in range(LANES)]
        result, kept = vectors[sources[0][0]], [at for _, at in sources]
        for number in range(sources[0][0] + 1, max(sources[-1][0], sources[0][0] + 1) + 1):
            lanes = [LANES + at if source == number else kept[lane] for lane, (source, at) in enumerate(sources)]
            result, kept = _shuffled(builder, result, vectors[min(number, len(vectors) - 1)], lanes), list(range(LANES))
        return result

    def define(typing: Any, vectors: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            parts = cgutils.unpack_tuple(builder, values[0])
            return context.make_tuple(builder, signature.return_type, [picked(builder, parts, at) for at in starts])

        return types.UniTuple(vectors[0], len(starts))(vectors), emit

    return builtin(define)


@builtin
def pointer(typing: Any, address: Any, kind: Any) -> Any:
    result = types.CPointer(kind.instance_type)
    return result(address, kind), lambda context, builder, _, v: builder.inttoptr(v[0], context.get_value_type(result))


def _address(builder: Any, place: Sequence[Any], vector: Any) -> Any:
    return builder.bitcast(builder.gep(place[0], [place[1]]), vector.as_pointer())


def _masked(builder: Any, name: str, vector: Any, result: Any, *values: Any) -> Any:
    element = vector.element
    suffix = f"i{element.width}" if isinstance(element, ir.IntType) else {"float": "f32", "double": "f64"}[str(element)]
    kind = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.masked.{name}.v{LANES}{suffix}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@builtin
def load(typing: Any, start: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(builder, values, context.get_value_type(signature.return_type)), align=1)

    return Vector(start.dtype)(start, types.int64), emit


@builtin
def store(typing: Any, start: Any, at: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(builder, values[:2], values[2].type), align=1)

    return (types.void(start, types.int64, vector), emit) if vector.element == start.dtype else None


@builtin
def load_masked(typing: Any, start: Any, at: Any, mask: Any) -> Any:
    """Touches no memory where the mask is false, and gives 0 there."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        address = _address(builder, values[:2], vector)
        return _masked(builder, "load", vector, vector, address, _INDEX(1), values[2], vector(None))

    return Vector(start.dtype)(start, types.int64, mask), emit


@builtin
def store_masked(typing: Any, start: Any, at: Any, vector: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(builder, values[:2], values[2].type)
        _masked(builder, "store", values[2].type, ir.VoidType(), values[2], address, _INDEX(1), values[3])

    return (types.void(start, types.int64, vector, mask), emit) if vector.element == start.dtype else None


@builtin
def prefetch(typing: Any, start: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(builder.gep(values[0], [values[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[_INDEX] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.void(start, types.int64), emit


@builtin
def transpose(typing: Any, start: Any, source: Any, source_pitch: Any, target: Any, target_pitch: Any) -> Any:
    """Within one buffer, a square of 16 vectors, each a pitch after the last."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        vector = context.get_value_type(Vector(start.dtype))

        def row(first: Any, pitch: Any, number: int) -> Any:
            return _address(builder, [values[0], builder.add(first, builder.mul(pitch, pitch.type(number)))], vector)

        rows = [builder.load(row(values[1], values[2], number), align=1) for number in range(LANES)]
        for half in (8, 4, 2, 1):  # swap the blocks off the diagonal, at each size
            low = [lane + LANES - half if lane & half else lane for lane in range(LANES)]
            high = [lane + half for lane in low]
            for number in (n for n in range(LANES) if not n & half):
                a, b = rows[number], rows[number + half]
                rows[number], rows[number + half] = _shuffled(builder, a, b, low), _shuffled(builder, a, b, high)
        for number, each in enumerate(rows):
            builder.store(each, row(values[3], values[4], number), align=1)

    return types.void(start, *[types.int64] * 4), emit


@builtin
def advanced(typing: Any, start: Any, by: Any) -> Any:
    return start(start, types.int64), lambda context, builder, _, values: builder.gep(values[0], [values[1]])
