"""The two ways to reduce lines of cells by a table of windows. Each is generated for a reader and a writer."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import inline
from poolviz.engines.simd.vectors import LANES, load, pointer, store

Read = Callable[[Any, int, int], Any]  # (source, position, offset in the line)
Write = Callable[[Any, int, int, Any, int], int]  # (sink, window, offset in the line, total, divisor): flags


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
    scans: int = 0  # the windows overlap so much that `scanning` is cheaper


@inline
def window(axis: AxisTable, at: int) -> tuple[int, int, int]:
    if axis.inner_low <= at < axis.inner_high:
        return axis.start + at * axis.stride, axis.taps, axis.divisor
    edges = pointer(axis.edges, np.int64)
    row = 3 * (at if at < axis.inner_low else at - axis.inner_high + axis.inner_low)
    return edges[row], edges[row + 1], edges[row + 2]


def reducing(read: Read, write: Write, combine: Any) -> Any:
    """A function that reduces the windows from `low` to `high`, on lines of `length` cells."""

    @inline
    def fold(source: Any, first: int, taps: int, step: int, offset: int, total: Any) -> Any:
        if taps == 2 or taps == 3:  # most windows: no loop
            total = combine(combine(total, read(source, first, offset)), read(source, first + step, offset))
            return combine(total, read(source, first + 2 * step, offset)) if taps == 3 else total
        while taps:
            total, first, taps = combine(total, read(source, first, offset)), first + step, taps - 1
        return total

    @inline
    def scanning(source: Any, sink: Any, axis: Any, low: int, high: int, length: int, identity: Any, tails: Any) -> int:
        """Van Herk's method: a window is a stored tail of one block and the running head of the next.

        That is three steps a cell for any kernel. Nothing is subtracted, so an outlier spoils only its own windows.
        """
        flags = 0
        for offset in range((length - 1) // LANES * LANES, -1, -LANES):  # the last first, since it may overrun
            origin = split = reached = 0
            head = identity
            for at in range(low, high):
                first, taps, divisor = window(axis, at)
                total = identity
                if taps:
                    if first >= split:
                        origin, split, reached, head = first, first + taps, first + taps, identity
                        for position in range(split - 1, origin - 1, -1):
                            total = combine(total, read(source, position, offset))
                            store(tails, (position - origin) * LANES, total)
                    while reached < first + taps:
                        head, reached = combine(head, read(source, reached, offset)), reached + 1
                    total = combine(load(tails, (first - origin) * LANES), head)
                flags |= write(sink, at, offset, total, divisor)
        return flags

    @inline
    def reduce(source: Any, sink: Any, axis: Any, low: int, high: int, length: int, identity: Any, tails: Any) -> int:
        if axis.scans:
            return scanning(source, sink, axis, low, high, length, identity, tails)
        flags = 0
        for at in range(low, high):
            first, taps, divisor = window(axis, at)
            for offset in range(0, length, LANES):
                flags |= write(sink, at, offset, fold(source, first, taps, axis.step, offset, identity), divisor)
        return flags

    return reduce
