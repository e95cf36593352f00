"""The kernel that sends each gradient to its argmax. A task is one plane, cleared just before it is written."""

from typing import Any, NamedTuple

import numba
import numpy as np

from poolviz.engines.simd.building import Kernel, inline
from poolviz.engines.simd.vectors import advanced


class Job(NamedTuple):
    outputs: int = 0  # in one plane
    cells: int = 0
    channels: int = 0  # interleaved


@inline
def scatter_plane(dy: Any, argmax: Any, dx: Any, outputs: int, cells: int, channels: int, adds: bool) -> int:
    """Add each gradient at its argmax, and return nonzero if one is outside the plane."""
    flags = channel = 0
    for at in range(outputs * channels):
        index = argmax[at]
        if np.uint64(index) < np.uint64(cells):
            if adds:
                dx[index * channels + channel] += dy[at]
            else:
                dx[index * channels + channel] = dy[at]
        else:
            flags |= index != -1
        channel = channel + 1 if channels > 1 and channel + 1 < channels else 0
    return flags


def build(dtype: str, is_interleaved: bool, adds: bool) -> Kernel:
    kind = numba.from_dtype(np.dtype(dtype))

    def kernel(jobs: Any, dy: Any, dx: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        outputs, cells, channels = jobs[0].outputs, jobs[0].cells, jobs[0].channels if is_interleaved else 1
        flags = 0
        for plane in range(low, high):
            target, start = advanced(dx, plane * cells * channels), plane * outputs * channels
            for at in range(cells * channels):
                target[at] = 0
            flags |= scatter_plane(advanced(dy, start), advanced(argmax, start), target, outputs, cells, channels, adds)
        return flags

    return Kernel(kernel, Job, kind, kind)
