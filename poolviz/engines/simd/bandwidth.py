"""The memory floor: the time to read the input once and write the output once, with no arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, loop
from poolviz.engines.simd.launch import Launch
from poolviz.engines.simd.values import LANES, ramp
from poolviz.plan.layout import Array

VECTOR_BYTES = 4 * LANES


class Job(NamedTuple):
    read: int = 0  # vectors
    written: int = 0
    tasks: int = 0  # each is a share of both


def build() -> Kernel:
    def kernel(call: Call) -> Any:
        (read, written, tasks), seen = call.job, Variable(ramp())
        for task in loop(call.low, call.high):
            for at in loop(read * task // tasks, read * (task + 1) // tasks):
                seen.value |= call.x.load(at * LANES)
            for at in loop(written * task // tasks, written * (task + 1) // tasks):
                call.y.store(at * LANES, seen.value)
        return (seen.value != 0).any()

    return Kernel(kernel, Job, np.int32, np.int32)


def memory_floor(inputs: Sequence[Array], outputs: Sequence[Array]) -> Callable[[], object]:
    """A call that moves as many bytes as these arrays hold, on the engine's threads and into a new array."""
    read, written = (sum(array.nbytes for array in arrays) for arrays in (inputs, outputs))
    vectors = read // VECTOR_BYTES, written // VECTOR_BYTES
    job, source = Job(*vectors, (read + written) // 16384 + 1), np.ones(read, np.uint8)
    launch = Launch(build, (), job, job.tasks, (read + written) // 4).compile()
    return lambda: launch(source, np.empty(written, np.uint8), None)
