"""The two ways to reduce lines of cells by a table of windows. Each is generated for a reader and a writer."""

from collections.abc import Callable
from typing import Any, NamedTuple

from poolviz.engines.simd.control import Variable, accumulate, cases, either, loop, when
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.reductions import Reduction
from poolviz.engines.simd.values import LANES, Value, lesser, where

Read = Callable[[Any, Any], Value]  # (position, offset in the line)
Write = Callable[[Any, Any, Value, Any], None]  # (window, offset in the line, total, divisor)


class AxisTable(NamedTuple):
    """The windows of one axis. Those from `inner_low` to `inner_high` follow a formula, and the rest are in a table."""

    size: int = 0
    windows: int = 0
    step: int = 0
    inner_low: int = 0
    inner_high: int = 0
    start: int = 0
    stride: int = 0
    taps: int = 0
    divisor: int = 0
    edges: int = 0  # the address of rows of (first, taps, divisor)
    cut: int = 0  # for `scan`


def window(axis: Any, at: Any) -> list[Value]:
    """A window's first cell, taps and divisor."""

    def find(is_inner: bool) -> list[Value]:
        if is_inner:
            return [axis.start + at * axis.stride, axis.taps, axis.divisor]
        row = Pointer(axis.edges) + 3 * where(at < axis.inner_low, at, at - axis.inner_high + axis.inner_low)
        return [row[0], row[1], row[2]]

    return either((axis.inner_low <= at) & (at < axis.inner_high), find)


class Lines(NamedTuple):
    """The windows of an axis from `low` to `high`, on lines of `length` cells."""

    axis: Any
    low: Any
    high: Any
    length: Any
    read: Read
    write: Write


def fold(reduction: Reduction, lines: Lines) -> None:
    """Each window on its own."""
    axis, low, high, length, read, write = lines
    for at in loop(low, high):
        first, taps, divisor = window(axis, at)

        def tap(number: Any, offset: Any, first: Any = first) -> Value:
            return read(first + number * axis.step, offset)

        def total(offset: Any, is_short: bool, taps: Any = taps) -> list[Value]:
            if not is_short:
                return accumulate([reduction.identity], taps, reduction.combine, lambda n: [tap(n, offset)])
            two = reduction.combine(tap(0, offset), tap(1, offset))
            return either(taps == 3, lambda more: [reduction.combine(two, tap(2, offset)) if more else two])

        for is_short in cases((taps == 2) | (taps == 3)):  # most windows need no loop
            for offset in loop(0, length, LANES):
                write(at, offset, total(offset, is_short)[0], divisor)


def scan(reduction: Reduction, lines: Lines, tails: Pointer) -> None:
    """Van Herk's method: a window is a stored tail, up to a cut, and the running head that follows the cut.

    That is three steps a cell for any kernel. Nothing is subtracted, so an outlier spoils only its own windows.
    """
    (axis, low, high, length, read, write), identity = lines, reduction.identity
    tails.store(0, identity)
    for offset in loop((length - 1) // LANES * LANES, -1, -LANES):  # the last first, since it may overrun
        multiple, last_cut, reached, head = Variable(0), Variable(-1), Variable(0), Variable(identity)
        for at in loop(low, high):
            first, taps, divisor = window(axis, at)
            total = Variable(identity)
            with when(taps > 0):
                with when(first > multiple.value):
                    multiple.value = (first + axis.cut - 1) // axis.cut * axis.cut
                with when((cut := lesser(multiple.value, first + taps)) != last_cut.value):
                    last_cut.value, reached.value, head.value = cut, cut, identity
                    for back in loop(1, cut - first + 1):
                        total.value = reduction.combine(read(cut - back, offset), total.value)
                        tails.store(back * LANES, total.value)
                for position in loop(reached.value, first + taps):
                    head.value = reduction.combine(head.value, read(position, offset))
                reached.value, total.value = (
                    first + taps,
                    reduction.combine(tails.load((cut - first) * LANES), head.value),
                )
            write(at, offset, total.value, divisor)
