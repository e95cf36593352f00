"""The kernel that passes gradients back through boxes. A task is one output channel, which no other task writes."""

from typing import Any

import numba
import numpy as np

from poolviz.engines.simd.bins import Job
from poolviz.engines.simd.building import inline, unpack
from poolviz.engines.simd.vectors import advanced, pointer

_JOB = Job()


def build(op: str, dtype: str) -> Any:
    kind, has_winners, is_weighted = numba.from_dtype(np.dtype(dtype)), op == "roi", op == "roi_align"

    @inline
    def scatter(dy: Any, winners: Any, dx: Any, bins: int, area: int) -> int:
        flags = 0
        for at in range(bins):
            winner = winners[at]
            if np.uint64(winner) < np.uint64(area):
                dx[winner] += dy[at]
            else:
                flags |= winner != -1
        return flags

    @inline
    def spread(job: Job, dy: Any, dx: Any, row: int, column: int, channels: int) -> None:
        """One bin. Channels are the inner loop, since they all take the same turns."""
        rows, columns = pointer(job.rows.table, np.int64), pointer(job.columns.table, np.int64)
        top, height, left, width = rows[3 * row], rows[3 * row + 1], columns[3 * column], columns[3 * column + 1]
        bins, step = job.rows.bins * job.columns.bins, job.groups * job.rows.size * job.columns.size
        for i in range(height):
            for j in range(width):
                weight = kind(1 / (rows[3 * row + 2] * columns[3 * column + 2]))
                if is_weighted:
                    weight *= pointer(job.rows.weights, kind)[row * job.rows.most_taps + i]
                    weight *= pointer(job.columns.weights, kind)[column * job.columns.most_taps + j]
                cell = advanced(dx, (top + i) * job.columns.size + left + j)
                for channel in range(channels):
                    cell[channel * step] += weight * dy[channel * bins]

    @inline
    def kernel(address: int, dy_at: int, dx_at: int, winners_at: int, scratch_at: int, low: int, high: int) -> int:
        """Nonzero if a winner is outside its plane."""
        job = unpack(address, _JOB)
        boxes, starts, flags = pointer(job.boxes, np.int64), pointer(job.starts, np.int64), 0
        area, bins = job.rows.size * job.columns.size, job.rows.bins * job.columns.bins
        for item in range(job.batch):
            for first in range(low, high, 4):  # few enough planes to stay in the cache
                channels = min(4, high - first)
                dx = advanced(pointer(dx_at, kind), (item * job.channels + first) * job.groups * area)
                for at in range(channels * job.groups * area):
                    dx[at] = 0
                for number in range(starts[item], starts[item + 1]):
                    box = boxes[number]
                    start = (box * job.channels + first) * bins
                    dy, winners = advanced(pointer(dy_at, kind), start), advanced(pointer(winners_at, np.int64), start)
                    for i in range(channels if has_winners else 0):
                        flags |= scatter(
                            advanced(dy, i * bins), advanced(winners, i * bins), advanced(dx, i * area), bins, area
                        )
                    for i in range(0 if has_winners else job.rows.bins):
                        for j in range(job.columns.bins):
                            at = i * job.columns.bins + j
                            plane = advanced(dx, at * area if job.groups > 1 else 0)
                            spread(
                                job,
                                advanced(dy, at),
                                plane,
                                box * job.rows.bins + i,
                                box * job.columns.bins + j,
                                channels,
                            )
        return flags

    return kernel
