"""The kernel that sends each gradient to its argmax. A task is one plane."""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, as_long_as, cases, loop, when
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.values import LANES, Value, as_value, greater, lesser, where

UNROLLED = 8
LEAD = 256  # cells


class Job(NamedTuple):
    outputs: int = 0  # in one plane
    cells: int = 0
    channels: int = 0  # interleaved


class Clearing:
    """Zeros these cells from the first on. Between the ends, no store straddles two cache lines."""

    def __init__(self, cells: Pointer, count: Value) -> None:
        self._cells, self._count = cells, count
        cells.store_first(0, zeros := as_value(0, cells.dtype, LANES), count)
        with when(count > LANES):
            cells.store(count - LANES, zeros)
        self.done = Variable(lesser(LANES - cells.address // cells.dtype.itemsize % LANES, count))

    def up_to(self, stop: Any) -> None:
        at, last = self.done, self._count - LANES
        for _ in as_long_as(lambda: at.value < lesser(stop, last)):
            self._cells.store(at.value, as_value(0, self._cells.dtype, LANES))
            at.value += LANES
        at.value = where(at.value < last, at.value, self._count)


def clear(cells: Pointer, count: Value) -> None:
    Clearing(cells, count).up_to(count)


def put(dy: Value, index: Value, dx: Pointer, step: Any, cells: Any, is_stray: Variable, adds: bool = True) -> None:
    """Add a gradient at its argmax, or put it there. `is_stray` becomes nonzero if that is outside the plane."""
    for is_inside in cases(index.view(np.uint64) < cells, likely=True):
        if is_inside:
            dx[index * step] = dx[index * step] + dy if adds else dy
        else:
            is_stray.value |= index + 1


def build(dtype: str, is_interleaved: bool, adds: bool) -> Kernel:
    def scatter_plane(job: Any, dy: Pointer, argmax: Pointer, dx: Pointer, is_stray: Variable) -> None:
        """The plane is cleared just ahead of the indices, so that each cell is still in the nearest cache."""
        clearing, pace = Clearing(dx, job.cells), job.cells * UNROLLED // greater(job.outputs, 1)
        whole = job.outputs // UNROLLED * UNROLLED
        for first in loop(0, whole, UNROLLED):
            clearing.up_to(clearing.done.value + pace)
            for at in range(UNROLLED):
                value, index = dy[first + at], argmax[first + at]
                for is_clear in cases(index.view(np.uint64) < clearing.done.value, likely=True):
                    if is_clear:
                        dx[index] = dx[index] + value if adds else value
                    else:
                        clearing.up_to(lesser(index, job.cells) + LEAD)
                        put(value, index, dx, 1, job.cells, is_stray, adds)
        clearing.up_to(job.cells)
        for at in loop(whole, job.outputs):
            put(dy[at], argmax[at], dx, 1, job.cells, is_stray, adds)

    def kernel(call: Call) -> Any:
        (outputs, cells, channels), is_stray = call.job, Variable(0)
        for plane in loop(call.low, call.high):
            dx, start = call.y + plane * cells * channels, plane * outputs * channels
            dy, argmax = call.x + start, call.argmax + start
            if is_interleaved:
                clear(dx, cells * channels)
                for first in loop(0, outputs):
                    for channel in loop(0, channels):
                        at = first * channels + channel
                        put(dy[at], argmax[at], dx + channel, channels, cells, is_stray, adds)
            else:
                scatter_plane(call.job, dy, argmax, dx, is_stray)
        return is_stray.value != 0

    return Kernel(kernel, Job, dtype, dtype)
