"""The kernel that sends each gradient to its argmax. A task is one plane, cleared just before it is written."""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, cases, loop, when
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.values import LANES, Value, as_value

UNROLLED = 8


class Job(NamedTuple):
    outputs: int = 0  # in one plane
    cells: int = 0
    channels: int = 0  # interleaved


def clear(cells: Pointer, count: Value) -> None:
    """Between the ends, no store straddles two cache lines."""
    zeros = as_value(0, cells.dtype, LANES)
    cells.store_first(0, zeros, count)
    skew = cells.address // cells.dtype.itemsize % LANES
    for at in loop(LANES - skew, count - LANES, LANES):
        cells.store(at, zeros)
    with when(count > LANES):
        cells.store(count - LANES, zeros)


def scatter_plane(
    dy: Pointer,
    argmax: Pointer,
    dx: Pointer,
    outputs: Value,
    cells: Value,
    channels: Any,
    is_stray: Variable,
    adds: bool = True,
) -> None:
    """Add each gradient at its argmax, or put it there. `is_stray` becomes nonzero if one is outside the plane."""

    def put(at: Value, channel: Any) -> None:
        index = argmax[at]
        for is_inside in cases(index.view(np.uint64) < cells, likely=True):
            if is_inside:
                cell = dx + (index * channels + channel)
                cell[0] = cell[0] + dy[at] if adds else dy[at]
            else:
                is_stray.value |= index + 1

    if isinstance(channels, Value):
        for output in loop(0, outputs):
            for channel in loop(0, channels):
                put(output * channels + channel, channel)
        return
    for first in loop(0, outputs - (UNROLLED - 1), UNROLLED):
        for at in range(UNROLLED):
            put(first + at, 0)
    for at in loop(outputs // UNROLLED * UNROLLED, outputs):
        put(at, 0)


def build(dtype: str, is_interleaved: bool, adds: bool) -> Kernel:
    def kernel(call: Call) -> Any:
        (outputs, cells, channels), is_stray = call.job, Variable(0)
        channels = channels if is_interleaved else 1
        for plane in loop(call.low, call.high):
            dx, start = call.y + plane * cells * channels, plane * outputs * channels
            clear(dx, cells * channels)
            scatter_plane(call.x + start, call.argmax + start, dx, outputs, cells, channels, is_stray, adds)
        return is_stray.value != 0

    return Kernel(kernel, Job, dtype, dtype)
