"""The status word of x86, in which the processor notes a NaN or an overflow at no cost to the kernel.

LLVM does not know of it. So a kernel reads it only before and after its loop over tasks, which no arithmetic can leave.
"""

from typing import Any

from llvmlite import ir

from poolviz.engines.dtypes import DType
from poolviz.engines.simd import target
from poolviz.engines.simd.control import Variable
from poolviz.engines.simd.pointers import intrinsic
from poolviz.engines.simd.values import BUILDER, INT32, Value, constant, shuffle

INVALID, OVERFLOW = 1, 8
_MAX_OF_NAN = "vpcmpeqd %xmm0, %xmm0, %xmm0; vmaxps %xmm0, %xmm0, %xmm0"


class Status:
    """What the arithmetic meets from here on."""

    def __init__(self) -> None:
        self._word = Variable(constant(0, INT32))
        BUILDER.get().asm(ir.FunctionType(ir.VoidType(), []), _MAX_OF_NAN, "~{xmm0}", [], side_effect=True)
        word = self._read()
        self._is_dead = word & INVALID == 0  # as under an emulator that keeps no flags
        self._word.value = word & ~(INVALID | OVERFLOW)
        intrinsic("llvm.x86.sse.ldmxcsr", ir.VoidType(), self._word.place)

    def _read(self) -> Any:
        intrinsic("llvm.x86.sse.stmxcsr", ir.VoidType(), self._word.place)
        return self._word.value

    def may_have_met(self, event: int) -> Any:
        return self._is_dead | (self._read() & event != 0)


def serves(dtype: DType, lanes: int) -> bool:
    """Whether there is a status word, and `noting_max` takes such vectors."""
    return target.HAS_STATUS and dtype.kind == "f" and dtype.itemsize * lanes >= target.VECTOR_BYTES


def noting_max(earlier: Value, later: Value) -> Value:
    """`greater`, by the one instruction that is sure to note a NaN. LLVM might turn a comparison into a quiet one."""
    bits, half = 8 * earlier.dtype.itemsize * earlier.lanes, earlier.lanes // 2
    if bits > 8 * target.VECTOR_BYTES:
        parts = range(half), range(half, 2 * half)
        low, high = (noting_max(shuffle(earlier, None, part), shuffle(later, None, part)) for part in parts)
        return shuffle(low, high, range(2 * half))
    family, rounding = ("avx512", [constant(4, INT32).code]) if bits == 512 else ("avx", [])
    name = f"llvm.x86.{family}.max.p{'s' if earlier.dtype.itemsize == 4 else 'd'}.{bits}"
    return Value(intrinsic(name, earlier.code.type, later.code, earlier.code, *rounding), earlier.dtype)
