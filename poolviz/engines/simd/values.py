"""Numbers and vectors that stand for those of a kernel: computing with one emits LLVM code.

A kernel's Python runs once, as it is compiled. So its own loops are unrolled, and its own numbers become constants.
Operators work lane by lane, and a scalar beside a vector stands for itself in every lane.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from poolviz.engines.dtypes import DType

LANES = 16  # of the kernels that do not follow the processor's own width
BOOL, INT32, INT64 = np.dtype(bool), np.dtype(np.int32), np.dtype(np.int64)
BUILDER: ContextVar[Any] = ContextVar("builder")


def llvm_type(dtype: DType, lanes: int = 0) -> Any:
    if dtype.kind == "f":
        element = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        element = ir.IntType(1 if dtype == BOOL else 8 * dtype.itemsize)
    return ir.VectorType(element, lanes) if lanes else element


def _arithmetic(for_floats: str, signed: str, unsigned: str = "", swaps: bool = False) -> Callable[..., "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        a, b = alike(other, self) if swaps else alike(self, other)
        name = for_floats if a.dtype.kind == "f" else unsigned if a.dtype.kind == "u" and unsigned else signed
        return Value(getattr(BUILDER.get(), name)(a.code, b.code), a.dtype)

    return apply


def _comparison(sign: str) -> Callable[..., Any]:
    for_floats = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"

    def apply(self: "Value", other: Any) -> "Value":
        a, b = alike(self, other)
        name = {"f": for_floats, "i": "icmp_signed"}.get(a.dtype.kind, "icmp_unsigned")
        return Value(getattr(BUILDER.get(), name)(sign, a.code, b.code), BOOL)

    return apply


class Value:
    """A scalar or a vector. `//` and `%` are for numbers that are not negative."""

    __array_ufunc__ = None  # so that a NumPy scalar on the left leaves the operator to this class

    def __init__(self, code: Any, dtype: DType) -> None:
        self.code, self.dtype, self.lanes = code, dtype, getattr(code.type, "count", 0)

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swaps=True)
    __rtruediv__ = _arithmetic("fdiv", "", swaps=True)
    __truediv__, __floordiv__, __mod__ = _arithmetic("fdiv", ""), _arithmetic("", "udiv"), _arithmetic("", "urem")
    __and__ = __rand__ = _arithmetic("", "and_")
    __or__ = __ror__ = _arithmetic("", "or_")
    __xor__, __lshift__, __rshift__ = _arithmetic("", "xor"), _arithmetic("", "shl"), _arithmetic("", "ashr", "lshr")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")

    def __divmod__(self, other: Any) -> tuple["Value", "Value"]:
        return self // other, self % other

    def __invert__(self) -> "Value":
        return Value(BUILDER.get().not_(self.code), self.dtype)

    def __bool__(self) -> bool:
        raise TypeError("This is known only when the kernel runs. Use `when` or `where`.")

    def astype(self, dtype: Any) -> "Value":
        old, new = self.dtype, np.dtype(dtype)
        if old.kind == "f":
            name = "fptosi" if new.kind != "f" else "fpext" if new.itemsize > old.itemsize else "fptrunc"
        elif new.kind == "f":
            name = "sitofp" if old.kind == "i" else "uitofp"
        else:
            name = "trunc" if new.itemsize < old.itemsize else "sext" if old.kind == "i" else "zext"
        return Value(getattr(BUILDER.get(), name)(self.code, llvm_type(new, self.lanes)), new)

    def view(self, dtype: Any) -> "Value":
        return Value(BUILDER.get().bitcast(self.code, llvm_type(np.dtype(dtype), self.lanes)), np.dtype(dtype))

    def any(self) -> "Value":
        """Whether a mask holds in some lane."""
        builder, word = BUILDER.get(), ir.IntType(self.lanes)
        return Value(builder.icmp_unsigned("!=", builder.bitcast(self.code, word), word(0)), BOOL)


def constant(numbers: Any, dtype: Any = INT64) -> Value:
    """A scalar from a number, or a vector from a list."""
    array = np.asarray(numbers, dtype)
    return Value(ir.Constant(llvm_type(array.dtype, array.size if array.ndim else 0), array.tolist()), array.dtype)


def as_value(number: Any, dtype: DType = INT64, lanes: int = 0) -> Value:
    """A Python number or a value, in this type. A scalar is spread over the lanes."""
    if not isinstance(number, Value):
        return constant([number] * lanes if lanes else number, dtype)
    value = number if number.dtype == dtype else number.astype(dtype)
    if value.lanes or not lanes:
        return value
    first = BUILDER.get().insert_element(llvm_type(dtype, 1)(ir.Undefined), value.code, constant(0).code)
    return shuffle(Value(first, dtype), None, [0] * lanes)


def alike(a: Any, b: Any, lanes: int = 0) -> tuple[Value, Value]:
    """Both in the type of the first vector, or else of the first value."""
    model = max((each for each in (a, b) if isinstance(each, Value)), key=lambda each: each.lanes, default=None)
    dtype, lanes = (INT64, lanes) if model is None else (model.dtype, model.lanes or lanes)
    return as_value(a, dtype, lanes), as_value(b, dtype, lanes)


def where(mask: Any, a: Any, b: Any) -> Any:
    if not isinstance(mask, Value):
        return a if mask else b
    a, b = alike(a, b, mask.lanes)
    return Value(BUILDER.get().select(mask.code, a.code, b.code), a.dtype)


def lesser(a: Any, b: Any) -> Any:
    """`a`, unless `b` is less."""
    return where(b < a, b, a)


def greater(a: Any, b: Any) -> Any:
    """`a`, unless `b` is greater. So of tied zeros it gives the first, and a NaN counts only if it comes first."""
    return where(b > a, b, a)


def ramp(lanes: int = LANES) -> Value:
    """Each lane's own number: 0, 1, 2 and so on."""
    return constant(range(lanes), INT32)


def first_lanes(count: Any, lanes: int = LANES) -> Any:
    """A mask of the lanes before `count`, which may be any number."""
    if isinstance(count, Value):
        return ramp(lanes) < greater(lesser(count, lanes), 0)
    return constant(np.arange(lanes) < count, BOOL)


def mask_from(word: Value, lanes: int) -> Value:
    """The mask whose lanes are an integer's lowest bits."""
    builder = BUILDER.get()
    return Value(builder.bitcast(builder.trunc(word.code, ir.IntType(lanes)), llvm_type(BOOL, lanes)), BOOL)


def shuffle(a: Value, b: Value | None, lanes: Sequence[int | None]) -> Value:
    """These lanes of `a` and `b`, numbered as one row. None gives a lane that must never decide anything."""
    text = ", ".join(f"i32 {'undef' if lane is None else lane}" for lane in lanes)
    # llvmlite refuses a lane that is left open, so the order goes in afterwards.
    code = BUILDER.get().shuffle_vector(a.code, (a if b is None else b).code, stand_in := _zeros(len(lanes)))
    code.replace_usage(stand_in, _Text(stand_in.type, f"<{text}>"))
    return Value(code, a.dtype)


class _Text(NamedTuple):
    """A constant as LLVM writes it."""

    type: Any
    text: str

    def get_reference(self) -> str:
        return self.text


@cache
def _zeros(lanes: int) -> Any:
    return constant([0] * lanes, INT32).code


def transposed(rows: Sequence[Value]) -> list[Value]:
    """A square of vectors. The steps within 128 bits come first, which every processor has an instruction for."""
    rows, lanes = list(rows), len(rows)
    for half in (1 << power for power in range(lanes.bit_length() - 1)):  # swap the blocks off the diagonal
        low = [lane + lanes - half if lane & half else lane for lane in range(lanes)]
        for number in (n for n in range(lanes) if not n & half):
            a, b = rows[number], rows[number + half]
            rows[number], rows[number + half] = shuffle(a, b, low), shuffle(a, b, [lane + half for lane in low])
    return rows
