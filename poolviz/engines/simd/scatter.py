"""The kernel that sends each gradient to its argmax. A task is one plane, cleared just before it is written."""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, cases, loop
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.values import LANES, Value, as_value


class Job(NamedTuple):
    outputs: int = 0  # in one plane
    cells: int = 0
    channels: int = 0  # interleaved


def clear(cells: Pointer, count: Value) -> None:
    for at in loop(0, count, LANES):
        cells.store_first(at, as_value(0, cells.dtype, LANES), count - at)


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
    for output in loop(0, outputs):
        for channel in loop(0, channels):
            index = argmax[at := output * channels + channel]
            for is_inside in cases(index.view(np.uint64) < cells):
                if is_inside:
                    cell = dx + (index * channels + channel)
                    cell[0] = cell[0] + dy[at] if adds else dy[at]
                else:
                    is_stray.value |= index + 1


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
