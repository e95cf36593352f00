"""The kernel that passes gradients back through boxes. A task is one output channel, which no other task writes."""

from typing import Any

import numpy as np

from poolviz.engines.simd.bins import Job, Side, side
from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, loop
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.scatter import clear, put
from poolviz.engines.simd.values import Value, lesser

TOGETHER = 4  # few enough planes to stay in the cache


def build(op: str, dtype: str) -> Kernel:
    def spread(job: Any, dy: Pointer, dx: Pointer, rows: Side, columns: Side, channels: Value) -> None:
        """Pass back one bin. Channels are the inner loop, since they all take the same branches."""
        bins, step = job.rows.bins * job.columns.bins, job.groups * job.rows.size * job.columns.size
        share = (1 / (rows.divisor * columns.divisor).astype(np.float64)).astype(dtype)
        for i in loop(0, rows.taps):
            for j in loop(0, columns.taps):
                weight = share * (rows.weights[i] * columns.weights[j]) if op == "roi_align" else share
                cell = dx + ((rows.first + i) * job.columns.size + columns.first + j)
                for channel in loop(0, channels):
                    cell[channel * step] += weight * dy[channel * bins]

    def kernel(call: Call) -> Any:
        """Flags an argmax that is outside its plane."""
        job, is_stray = call.job, Variable(0)
        area, bins = job.rows.size * job.columns.size, job.rows.bins * job.columns.bins
        for item in loop(0, job.batch):
            starts = Pointer(job.starts) + item
            for first in loop(call.low, call.high, TOGETHER):
                channels, dx = (
                    lesser(TOGETHER, call.high - first),
                    call.y + (item * job.channels + first) * job.groups * area,
                )
                clear(dx, channels * job.groups * area)
                for number in loop(starts[0], starts[1]):
                    box = Pointer(job.boxes)[number]
                    start = (box * job.channels + first) * bins
                    for i in loop(0, channels) if op == "roi" else ():
                        for at in loop(start + i * bins, start + (i + 1) * bins):
                            put(call.x[at], call.argmax[at], dx + i * area, 1, area, is_stray)
                    for i in loop(0, job.rows.bins) if op != "roi" else ():
                        rows = side(job.rows, box * job.rows.bins + i, dtype)
                        for j in loop(0, job.columns.bins):
                            at, columns = i * job.columns.bins + j, side(job.columns, box * job.columns.bins + j, dtype)
                            spread(
                                job,
                                call.x + start + at,
                                dx + (at * area if op == "psroi" else 0),
                                rows,
                                columns,
                                channels,
                            )
        return is_stray.value

    return Kernel(kernel, Job, dtype, dtype)
