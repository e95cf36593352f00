"""The kernel behind the memory floor: it reads one array once and writes another once. A task is a share of both."""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import inline, unpack
from poolviz.engines.simd.vectors import LANES, bits, load, pointer, splat, store

VECTOR_BYTES = 4 * LANES


class Job(NamedTuple):
    read: int = 0  # vectors
    written: int = 0
    tasks: int = 0


_JOB = Job()


def build() -> Any:
    @inline
    def kernel(address: int, x_at: int, y_at: int, extra: int, scratch_at: int, low: int, high: int) -> int:
        read, written, tasks = unpack(address, _JOB)
        x, y, seen = pointer(x_at, np.int32), pointer(y_at, np.int32), splat(np.int32(0))
        for task in range(low, high):
            for at in range(read * task // tasks, read * (task + 1) // tasks):
                seen = seen | load(x, at * LANES)
            for at in range(written * task // tasks, written * (task + 1) // tasks):
                store(y, at * LANES, seen)
        return int(bits(seen != 0))

    return kernel
