"""Operations on the bits of float vectors, by which a max keeps track of −0."""

from typing import Any

from llvmlite import ir
from numba import types

from poolviz.engines.simd.vectors import LANES, Vector, builtin


def _as_words(builder: Any, vector: Any) -> Any:
    word = ir.IntType(32 if vector.type.element == ir.FloatType() else 64)
    return builder.bitcast(vector, ir.VectorType(word, LANES))


@builtin
def is_negative_zero(typing: Any, floats: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.icmp_signed("==", _as_words(builder, values[0]), _as_words(builder, values[0].type(-0.0)))

    return Vector(types.boolean)(floats), emit


@builtin
def keeping_negative_zero(typing: Any, a: Any, b: Any) -> Any:
    """Floats that are −0 where `a` or `b` is, and only there. As an integer, −0 is the least of all."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        words = [_as_words(builder, value) for value in values]
        return builder.bitcast(builder.select(builder.icmp_signed("<", *words), *words), values[0].type)

    return a(a, b), emit


@builtin
def bits_of_both(typing: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(builder.or_(*(_as_words(builder, value) for value in values)), values[0].type)

    return a(a, b), emit
