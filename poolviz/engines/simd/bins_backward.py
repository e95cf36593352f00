"""The kernel that passes gradients back through boxes. A task is one output channel, which no other task writes."""

from typing import Any

import numba
import numpy as np

from poolviz.engines.simd.bins import Job, bin_at, weight_at
from poolviz.engines.simd.building import Kernel, inline
from poolviz.engines.simd.scatter import scatter_plane
from poolviz.engines.simd.vectors import advanced, pointer


def build(op: str, dtype: str) -> Kernel:
    kind, has_argmax, is_weighted = numba.from_dtype(np.dtype(dtype)), op == "roi", op == "roi_align"

    @inline
    def spread(job: Job, dy: Any, dx: Any, row: int, column: int, channels: int) -> None:
        """Pass back one bin. Channels are the inner loop, since they all take the same branches."""
        top, height, left, width, divisor = bin_at(job, row, column)
        bins, step = job.rows.bins * job.columns.bins, job.groups * job.rows.size * job.columns.size
        for i in range(height):
            for j in range(width):
                weight = kind(1 / divisor) * (weight_at(job, row, column, i, j, kind) if is_weighted else kind(1))
                cell = advanced(dx, (top + i) * job.columns.size + left + j)
                for channel in range(channels):
                    cell[channel * step] += weight * dy[channel * bins]

    def kernel(jobs: Any, dy: Any, dx: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        """Returns nonzero if an argmax is outside its plane."""
        job = jobs[0]
        boxes, starts, flags = pointer(job.boxes, np.int64), pointer(job.starts, np.int64), 0
        area, bins = job.rows.size * job.columns.size, job.rows.bins * job.columns.bins
        for item in range(job.batch):
            for first in range(low, high, 4):  # few enough planes to stay in the cache
                channels, planes = min(4, high - first), advanced(dx, (item * job.channels + first) * job.groups * area)
                for at in range(channels * job.groups * area):
                    planes[at] = 0
                for number in range(starts[item], starts[item + 1]):
                    box = boxes[number]
                    start = (box * job.channels + first) * bins
                    for i in range(channels if has_argmax else 0):
                        at, plane = start + i * bins, advanced(planes, i * area)
                        flags |= scatter_plane(advanced(dy, at), advanced(argmax, at), plane, bins, area, 1, True)
                    for i in range(0 if has_argmax else job.rows.bins):
                        for j in range(job.columns.bins):
                            at, row = i * job.columns.bins + j, box * job.rows.bins + i
                            plane = advanced(planes, at * area if job.groups > 1 else 0)
                            spread(job, advanced(dy, start + at), plane, row, box * job.columns.bins + j, channels)
        return flags

    return Kernel(kernel, Job, kind, kind)
