"""The memory floor: the time to read the input once and write the output once, with no arithmetic."""

from collections.abc import Callable, Sequence

import numpy as np

from poolviz.engines.simd import building, touching
from poolviz.engines.simd.jobs import Launch
from poolviz.plan.layout import Array


def memory_floor(inputs: Sequence[Array], outputs: Sequence[Array]) -> Callable[[], object]:
    """A call that does just that, on the engine's threads and into a new array."""
    read, written = (sum(array.nbytes for array in arrays) for arrays in (inputs, outputs))
    job = touching.Job(read // touching.VECTOR_BYTES, written // touching.VECTOR_BYTES, (read + written) // 16384 + 1)
    launch, source = (
        Launch(building.kernel_name("touching"), job, job.tasks, (read + written) // 4),
        np.ones(read, np.uint8),
    )
    return lambda: launch(source, np.empty(written, np.uint8))
