"""The kernel for boxes. A block of channels is transposed, so that one vector is one cell of many channels.

A task is a batch item, a block of output channels, and the bins that read the same channels: all, or for PSROI one.
"""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Kernel, inline
from poolviz.engines.simd.reductions import Target, load_before, reduction
from poolviz.engines.simd.vectors import LANES, load, pointer, splat, store, transpose


class BinTable(NamedTuple):
    size: int = 0
    bins: int = 0
    table: int = 0  # the address of (first, taps, divisor) for each box and bin
    weights: int = 0  # their address
    most_taps: int = 0


class Job(NamedTuple):
    rows: BinTable = BinTable()
    columns: BinTable = BinTable()
    batch: int = 0
    channels: int = 0  # of the output
    groups: int = 0  # input channels for each of those
    boxes: int = 0  # the address of the boxes' numbers, in order of batch item
    starts: int = 0  # the address of where each batch item's begin among those
    constants: int = 0  # the address of the identity, and of an empty bin's total
    results: int = 0  # where these parts of the scratch begin
    square: int = 0


@inline
def bin_at(job: Job, row: int, column: int) -> tuple[int, int, int, int, int]:
    """The top, height, left, width and divisor of the bin that `row` and `column` number in the two tables."""
    rows, columns = pointer(job.rows.table + 24 * row, np.int64), pointer(job.columns.table + 24 * column, np.int64)
    return rows[0], rows[1], columns[0], columns[1], rows[2] * columns[2]


@inline
def weight_at(job: Job, row: int, column: int, i: int, j: int, kind: Any) -> Any:
    along_rows = pointer(job.rows.weights, kind)[row * job.rows.most_taps + i]
    return along_rows * pointer(job.columns.weights, kind)[column * job.columns.most_taps + j]


def build(block: int, is_weighted: bool, *description: str) -> Kernel:
    """A `block` is 32 or 64 channels. Loops over a bin are short and uneven, so each iteration should do much."""
    source_kind, total_kind, result_kind, lift, combine, finish, _ = reduction(*description)
    divides, can_overflow = description[0] == "sum", description[2] == "float32"

    @inline
    def transpose_block(job: Job, x: Any, scratch: Any, first_plane: int, channels: int) -> None:
        area = job.rows.size * job.columns.size
        size = job.batch * job.channels * job.groups * area
        for lane in range(0, channels, LANES):
            for at in range(0, area, LANES):
                for i in range(min(LANES, channels - lane)):
                    cells = load_before(x, (first_plane + (lane + i) * job.groups) * area + at, size)
                    store(scratch, job.square + i * LANES, lift(cells, at))
                transpose(scratch, job.square, LANES, at * block + lane, block)

    @inline
    def added(total: Any, scratch: Any, at: int, weight: Any) -> Any:
        return combine(total, load(scratch, at) * weight if is_weighted else load(scratch, at))

    @inline
    def pool_bin(job: Job, scratch: Any, row: int, column: int, result: int) -> None:
        top, height, left, width, divisor = bin_at(job, row, column)
        a = b = c = d = splat(pointer(job.constants, total_kind)[int(height == 0 or width == 0)])
        at, i, j = (top * job.columns.size + left) * block, 0, 0
        for _ in range(height * width):  # one loop, since the end of each is a branch that is hard to foresee
            weight = weight_at(job, row, column, i, j, total_kind) if is_weighted else total_kind(1)
            a, b = added(a, scratch, at, weight), added(b, scratch, at + LANES, weight)
            if block > 2 * LANES:
                c, d = added(c, scratch, at + 2 * LANES, weight), added(d, scratch, at + 3 * LANES, weight)
            wraps = int(j + 1 == width)
            at, i, j = at + (1 + (-wraps & (job.columns.size - width))) * block, i + wraps, (j + 1) & (wraps - 1)
        for part, total in enumerate((a, b, c, d)):
            if part * LANES < block:
                store(scratch, result + part * LANES, total / divisor if divides else total)

    def kernel(jobs: Any, x: Any, y: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        job = jobs[0]
        boxes, starts = pointer(job.boxes, np.int64), pointer(job.starts, np.int64)
        blocks, bins, flags = (job.channels + block - 1) // block, job.rows.bins * job.columns.bins, 0
        for task in range(low, high):
            item, channel, group = task // job.groups // blocks, task // job.groups % blocks * block, task % job.groups
            channels, count = min(block, job.channels - channel), bins // job.groups
            if starts[item] < starts[item + 1]:
                transpose_block(job, x, scratch, (item * job.channels + channel) * job.groups + group, channels)
            for number in range(starts[item], starts[item + 1]):
                box = boxes[number]
                first_row, first_column = box * job.rows.bins, box * job.columns.bins
                row, column = divmod(group, job.columns.bins)
                for at in range(count):
                    pool_bin(job, scratch, first_row + row, first_column + column, job.results + at * block)
                    row, column = (row, column + 1) if column + 1 < job.columns.bins else (row + 1, 0)
                start = (box * job.channels + channel) * bins + group
                if divides and job.groups > 1:  # one output for each channel, far apart
                    for lane in range(channels):
                        y[start + lane * bins] = total = scratch[job.results + lane]
                        flags |= can_overflow and total - total != 0
                    continue
                target = Target(y, argmax, start + channels * bins, 1)
                for lane in range(0, channels, LANES):
                    for at in range((count - 1) // LANES * LANES, -1, -LANES):  # the last first, since it may overrun
                        transpose(scratch, job.results + at * block + lane, block, job.square, LANES)
                        for i in range(min(LANES, channels - lane)):
                            totals = load(scratch, job.square + i * LANES)
                            flags |= finish(target, start + (lane + i) * bins + at, totals, 1, count - at)
        return flags

    return Kernel(kernel, Job, source_kind, result_kind, total_kind)
