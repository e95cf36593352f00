"""One description of each reduction, from which every fast kernel is generated.

Cells are lifted into totals, totals are combined, and a total is finished into outputs.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from poolviz.engines.dtypes import DType, nearest_value
from poolviz.engines.simd import status
from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, when
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.values import LANES, Value, as_value, first_lanes, greater, ramp, where

TOP = 2**31 - 1


def _stored(dtype: DType) -> DType:
    """Not every processor converts float16, so it is held as its bits."""
    return np.dtype(np.uint16) if dtype == np.float16 else dtype


def _from_half(halves: Value) -> Value:
    """The bits are moved into place, and a product mends the exponent."""
    word = halves.astype(np.int32)
    shifted = (word & 0x7FFF) << 13
    size = where(shifted < 0x7C00 << 13, (shifted.view(np.float32) * 2.0**112).view(np.int32), shifted | 0x7F800000)
    return Value.view(size | ((word & 0x8000) << 16), np.float32)


def _to_half(values: Value) -> Value:
    word = values.astype(np.float32).view(np.int32)
    size = word & TOP
    tiny = (size.view(np.float32) + 0.5).view(np.int32) - 0x3F000000  # the sum rounds it
    normal = (size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13  # to nearest, and ties to even
    finite = where(size < 113 << 23, tiny, where(size < 143 << 23, normal, 0x7C00))
    return Value.astype(where(size < 0x7F800001, finite, 0x7E00) | ((word >> 16) & 0x8000), np.uint16)


def needs_order(formula: Formula) -> bool:
    """Whether the cells must come as they lie in memory, or else the wrong one of tied zeros may win."""
    return formula.name.startswith("max") and formula.total.kind == "f" and formula.identity < 0


class Reduction:
    """A `Formula` within one kernel, on vectors of `lanes` lanes. An argmax must know the interleaved `channels`."""

    is_idempotent = True  # a cell may be taken twice

    def __init__(self, formula: Formula, call: Call, lanes: int, channels: Any, watches: bool) -> None:
        self.formula, self.call, self.lanes, self.channels = formula, call, lanes, channels
        self.identity = as_value(formula.identity, formula.total, lanes)
        self.needs_order, self.seen = needs_order(formula), Variable(as_value(0, formula.total, lanes))
        may_flag = formula.name == "max_flag_nan" or (formula.total == np.float32 and not self.is_idempotent)
        self.status = status.Status() if may_flag and watches and status.serves(formula.total, lanes) else None

    def read(self, cells: Value) -> Value:
        return _from_half(cells) if self.formula.source == np.float16 else cells

    def written(self, values: Value) -> Value:
        return _to_half(values) if self.formula.result == np.float16 else values.astype(self.formula.result)

    def lift(self, cells: Value, place: Any) -> Value:
        """`place` is that of the first lane in its plane."""
        return self.read(cells).astype(self.formula.total)

    def watch(self, totals: Sequence[Value]) -> None:
        """Look for NaN among lifted cells."""

    def combine(self, earlier: Value, later: Value) -> Any:
        return greater(earlier, later)

    def fold(self, totals: Iterable[Value]) -> Value:
        return functools.reduce(self.combine, totals)

    def outputs(self, total: Value, divisors: Any, meant: Value | None) -> list[Value]:
        """What goes to y, and maybe to the argmax. Only the lanes that are `meant` may raise the flag."""
        raise NotImplementedError

    def finish(self, at: Any, total: Value, divisors: Any, count: Any, room: Any = None) -> None:
        """Store `count` outputs. Where there is `room` that will be overwritten later, a whole vector is quicker."""
        is_whole = not isinstance(count, Value) and count >= total.lanes
        outputs = self.outputs(total, divisors, None if is_whole else first_lanes(count, total.lanes))
        for array, output in zip((self.call.y, self.call.argmax), outputs, strict=False):
            array.store_first(at, output, count if room is None else room)

    def flag(self) -> Any:
        return 0


class Sum(Reduction):
    """It flags a float32 total that may have overflowed."""

    is_idempotent = False

    def combine(self, earlier: Value, later: Value) -> Value:
        return earlier + later

    def outputs(self, total: Value, divisors: Any, meant: Value | None) -> list[Value]:
        seen = self.seen.value
        self.seen.value = seen + total if meant is None else where(meant, seen + total, seen)
        total = total + 0  # as if it had started from +0
        return [self.written(total / divisors if self.formula.name == "mean" else total)]

    def flag(self) -> Any:
        if self.status:
            return self.status.may_have_met(status.OVERFLOW)
        seen = self.seen.value
        return (seen - seen != 0).any() if self.formula.total == np.float32 else 0


class Max(Reduction):
    """Of floats, "max_skip_nan" and "max_keep_nan" are as named. "max_flag_nan" is quicker, and wrong if it flags."""

    def written(self, values: Value) -> Value:
        if self.formula.result == np.float16:  # a start value below its range stands for its lowest
            values = where((values < -65504) & (values > -np.inf), -65504, values)
        return super().written(values)

    def lift(self, cells: Value, place: Any) -> Any:
        values = self.read(cells)
        return greater(self.identity, values) if self.formula.name == "max_skip_nan" else values

    def watch(self, totals: Sequence[Value]) -> None:
        if self.formula.name == "max_flag_nan" and totals and not self.status:  # LLVM tests two vectors at once
            pairs = [(a != a) | (b != b) for a, b in zip(totals[::2], [*totals[1::2], totals[-1]], strict=False)]
            bits = f"i{self.formula.total.itemsize}"  # all ones is a NaN. LLVM would pack and unpack a plain mask.
            found = where(functools.reduce(operator.or_, pairs), as_value(-1, np.dtype(bits), self.lanes), 0)
            self.seen.value = (self.seen.value.view(bits) | found).view(self.formula.total)

    def combine(self, earlier: Value, later: Value) -> Any:
        best = status.noting_max(earlier, later) if self.status else greater(earlier, later)
        return where(later == later, best, later) if self.formula.name == "max_keep_nan" else best

    def outputs(self, total: Value, divisors: Any, meant: Value | None) -> list[Value]:
        has_start = self.formula.identity > nearest_value(-np.inf, self.formula.total)
        return [self.written(self.combine(self.identity, total) if has_start else total)]

    def flag(self) -> Any:
        seen = self.seen.value
        return self.status.may_have_met(status.INVALID) if self.status else (seen != seen).any()


class Argmax(Max):
    """A max with its index is one 64-bit key, whose high word orders the values and whose low word breaks ties.

    The low word is 2 × (place + 1), inverted so that the first wins. A float's sign is its last bit, since −0 ties +0.
    """

    def lift(self, cells: Value, place: Any) -> Any:
        values, rank = self.read(cells), ramp(cells.lanes) * 2 + 2 * (place + 1)
        if values.dtype.kind == "f":
            word, is_number = values.view(np.int32), values == values
            sign, nan = word >> 31, TOP if self.formula.name == "argmax_keep_nan" else -TOP
            order = where(is_number, ((word & TOP) ^ sign) - sign, nan)
            rank = where(is_number, (rank - sign) ^ -1, rank - sign)  # but of NaNs, the last wins
        else:
            order, rank = values.astype(np.int32), rank ^ -1
        return (Value.astype(order, np.int64) << 32) | rank.view(np.uint32).astype(np.int64)

    def outputs(self, total: Value, divisors: Any, meant: Value | None) -> list[Value]:
        total = greater(self.identity, total)
        order, rank = (total >> 32).astype(np.int32), total.astype(np.int32)
        rank = rank ^ (rank >> 31)
        places = (rank >> 1) - 1
        if isinstance(self.channels, Value) or self.channels > 1:
            share = 1 / as_value(self.channels, np.dtype(float))
            places = where(places < 0, places, ((places.astype(float) + 0.5) * share).astype(np.int32))
        if self.formula.source.kind == "f":
            order = (where(order < 0, 0 - order, order) | (rank << 31)).view(np.float32)
        return [self.written(order), places.astype(np.int64)]


def reducing(
    function: Callable[[Call, Reduction], None],
    job: Any,
    formula: Formula,
    lanes: int = LANES,
    channels: Callable[[Any], Any] = lambda job: 1,
    watches: bool = True,
) -> Kernel:
    """The kernel that runs `function`. `channels` finds the interleaved channels in its job.

    A max that keeps NaN takes twice as long. So a function that `watches` goes without, and again if it meets one.
    Such a function must compute on nothing but cells, or the scratch's junk could raise the flag.
    """
    kind = {"sum": Sum, "mean": Sum, "max": Max, "argmax": Argmax}[formula.name.partition("_")[0]]

    def kernel(call: Call) -> Any:
        def run(formula: Formula) -> Any:
            function(call, reduction := kind(formula, call, lanes, channels(call.job), watches))
            return reduction.flag()

        if not watches or formula.name != "max_keep_nan":
            return run(formula)
        with when(run(formula._replace(name="max_flag_nan"))):
            run(formula)
        return 0

    return Kernel(kernel, job, _stored(formula.source), _stored(formula.result), formula.total)
