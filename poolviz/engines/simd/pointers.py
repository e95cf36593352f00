"""A kernel's way to memory."""

from typing import Any

import numpy as np
from llvmlite import ir

from poolviz.engines.simd import target
from poolviz.engines.simd.control import cases, either
from poolviz.engines.simd.values import (
    BUILDER,
    INT32,
    INT64,
    LANES,
    Value,
    as_value,
    constant,
    first_lanes,
    llvm_type,
    shuffle,
)

ADDRESS = ir.PointerType()
AHEAD = 2048  # bytes


def intrinsic(name: str, result: Any, *arguments: Any) -> Any:
    builder, kind = BUILDER.get(), ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, kind, name), arguments)


def keep_order() -> None:
    """No access to memory moves past this. In long straight code, LLVM would put all the prefetches in one burst."""
    BUILDER.get().asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)


class Pointer:
    """Made from an address, or from LLVM's pointer. It is indexed, and added to, in cells."""

    def __init__(self, address: Any, dtype: Any = INT64) -> None:
        self.code = BUILDER.get().inttoptr(address.code, ADDRESS) if isinstance(address, Value) else address
        self.dtype = np.dtype(dtype)

    def __add__(self, cells: Any) -> "Pointer":
        if isinstance(cells, int) and not cells:
            return self
        moved = BUILDER.get().gep(self.code, [as_value(cells).code], source_etype=llvm_type(self.dtype))
        return Pointer(moved, self.dtype)

    @property
    def address(self) -> Value:
        return Value(BUILDER.get().ptrtoint(self.code, llvm_type(INT64)), INT64)

    def __getitem__(self, at: Any) -> Value:
        return self.load(at, 0)

    def __setitem__(self, at: Any, value: Any) -> None:
        self.store(at, as_value(value, self.dtype))

    def _masked(self, action: str, lanes: int) -> str:
        return f"llvm.masked.{action}.v{lanes}{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}.p0"

    def load(self, at: Any, lanes: int = LANES, mask: Value | None = None) -> Value:
        """Where a mask is false, this touches no memory, and gives 0."""
        kind, place = llvm_type(self.dtype, lanes), (self + at).code
        if mask is None:
            return Value(BUILDER.get().load(place, align=1, typ=kind), self.dtype)
        arguments = place, constant(1, INT32).code, mask.code, kind(None)
        return Value(intrinsic(self._masked("load", lanes), kind, *arguments), self.dtype)

    def store(self, at: Any, value: Value, mask: Value | None = None) -> None:
        assert value.dtype == self.dtype, (value.dtype, self.dtype)
        if mask is None:
            BUILDER.get().store(value.code, (self + at).code, align=1)
        else:
            arguments = value.code, (self + at).code, constant(1, INT32).code, mask.code
            intrinsic(self._masked("store", value.lanes), ir.VoidType(), *arguments)

    def load_first(self, at: Any, count: Any, lanes: int = LANES) -> Value:
        """A vector, but no more than `count` cells of it. The other lanes hold some number."""

        def load(is_whole: bool) -> list[Value]:
            if is_whole or isinstance(count, Value) or target.masks_loads(self.dtype.itemsize):
                return [self.load(at, lanes, None if is_whole else first_lanes(count, lanes))]
            half = 1 << count.bit_length() - 1
            order = [lane if lane < half else min(lane + 2 * half - count, 2 * half - 1) for lane in range(lanes)]
            return [shuffle(self.load(at, half), self.load(at + (count - half), half), order)]

        return either(count >= lanes, load)[0]

    def store_first(self, at: Any, vector: Value, count: Any) -> None:
        """Store a vector, but no more than `count` cells of it."""
        for is_whole in cases(count >= vector.lanes):
            if is_whole:
                self.store(at, vector)
            elif isinstance(count, Value) or (target.HAS_MASKS and count.bit_count() > 1):
                self.store(at, vector, first_lanes(count, vector.lanes))
            else:
                for size in (1 << bit for bit in range(count.bit_length()) if count >> bit & 1):
                    start = count & -2 * size
                    self.store(at + start, shuffle(vector, None, range(start, start + size)))

    def prefetch_after(self, at: Any) -> None:
        """For a sweep through memory that is now at this cell."""
        self.prefetch(at + AHEAD // self.dtype.itemsize)

    def prefetch(self, at: Any) -> None:
        """Ask for a cache line, which need not exist."""
        intrinsic("llvm.prefetch.p0", ir.VoidType(), (self + at).code, *(constant(n, INT32).code for n in (0, 3, 1)))
