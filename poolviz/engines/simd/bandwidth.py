"""The memory floor: the time to read the input once and write the output once, with no arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from poolviz.engines.simd.building import Kernel
from poolviz.engines.simd.launch import Launch
from poolviz.engines.simd.vectors import LANES, bits, load, splat, store
from poolviz.plan.layout import Array

VECTOR_BYTES = 4 * LANES


class Job(NamedTuple):
    read: int = 0  # vectors
    written: int = 0
    tasks: int = 0  # each is a share of both


def build() -> Kernel:
    def kernel(jobs: Any, x: Any, y: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        read, written, tasks = jobs[0]
        seen = splat(np.int32(0))
        for task in range(low, high):
            for at in range(read * task // tasks, read * (task + 1) // tasks):
                seen = seen | load(x, at * LANES)
            for at in range(written * task // tasks, written * (task + 1) // tasks):
                store(y, at * LANES, seen)
        return int(bits(seen != 0))

    return Kernel(kernel, Job, numba.int32, numba.int32)


def memory_floor(inputs: Sequence[Array], outputs: Sequence[Array]) -> Callable[[], object]:
    """A call that moves as many bytes as these arrays hold, on the engine's threads and into a new array."""
    read, written = (sum(array.nbytes for array in arrays) for arrays in (inputs, outputs))
    vectors = read // VECTOR_BYTES, written // VECTOR_BYTES
    job, source = Job(*vectors, (read + written) // 16384 + 1), np.ones(read, np.uint8)
    launch = Launch(build, (), job, job.tasks, (read + written) // 4)
    return lambda: launch(source, np.empty(written, np.uint8))
