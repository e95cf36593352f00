"""The kernel for boxes. A block of channels is transposed, so that one vector is one cell of many channels.

A task is a batch item, a block of output channels, and the bins that read the same channels: all, or for PSROI one.
"""

from typing import Any, NamedTuple

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, assign, loop, when
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.reductions import Reduction, reducing
from poolviz.engines.simd.values import LANES, Value, as_value, first_lanes, lesser, where
from poolviz.engines.simd.windows import transpose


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
    results: int = 0  # where these parts of the scratch begin
    square: int = 0


class Side(NamedTuple):
    """A bin along one axis."""

    first: Value
    taps: Value
    divisor: Value
    weights: Pointer


def side(table: Any, number: Value, dtype: Any) -> Side:
    row = Pointer(table.table) + 3 * number
    return Side(row[0], row[1], row[2], Pointer(table.weights, dtype) + number * table.most_taps)


def build(block: int, op: str, formula: Formula) -> Kernel:
    """A `block` is 32 or 64 channels. Loops over a bin are short and uneven, so each iteration should do much."""
    parts = range(0, block, LANES)

    def transpose_block(call: Call, reduction: Reduction, first_plane: Value, channels: Value) -> None:
        job, square = call.job, call.scratch + call.job.square
        area = job.rows.size * job.columns.size
        size = job.batch * job.channels * job.groups * area
        for lane in loop(0, channels, LANES):
            for at in loop(0, area, LANES):
                for i in loop(0, lesser(LANES, channels - lane)):
                    place = (first_plane + (lane + i) * job.groups) * area + at
                    square.store(i * LANES, reduction.lift(call.x.load_first(place, size - place), at))
                transpose(square, LANES, call.scratch + at * block + lane, block)

    def pool_bin(call: Call, reduction: Reduction, rows: Side, columns: Side, results: Pointer) -> None:
        is_empty = (rows.taps == 0) | (columns.taps == 0)
        start = where(is_empty, as_value(formula.empty, formula.total, LANES), reduction.identity)
        totals = [Variable(start) for _ in parts]
        for i in loop(0, rows.taps):
            line = call.scratch + ((rows.first + i) * call.job.columns.size + columns.first) * block
            for j in loop(0, columns.taps):
                cells = [line.load(j * block + part) for part in parts]
                if op == "roi_align":
                    cells = [each * (rows.weights[i] * columns.weights[j]) for each in cells]
                assign(
                    totals, [reduction.combine(total.value, each) for total, each in zip(totals, cells, strict=True)]
                )
        for part, total in zip(parts, totals, strict=True):
            results.store(part, total.value if op == "roi" else total.value / (rows.divisor * columns.divisor))

    def pool_box(call: Call, reduction: Reduction, box: Value, group: Any, channel: Value, channels: Value) -> None:
        job, results, square = call.job, call.scratch + call.job.results, call.scratch + call.job.square
        bins = job.rows.bins * job.columns.bins
        start = (box * job.channels + channel) * bins

        def pool_at(row: Any, column: Any, place: Any) -> None:
            rows = side(job.rows, box * job.rows.bins + row, formula.total)
            columns = side(job.columns, box * job.columns.bins + column, formula.total)
            pool_bin(call, reduction, rows, columns, results + place * block)

        if op == "psroi":  # one output for each channel, far apart
            pool_at(group // job.columns.bins, group % job.columns.bins, 0)
            for lane in loop(0, channels, LANES):
                reduction.outputs(results.load(lane), 1, first_lanes(channels - lane))  # for its flag
            for lane in loop(0, channels):
                call.y[start + lane * bins + group] = results[lane]
            return
        for row in loop(0, job.rows.bins):
            for column in loop(0, job.columns.bins):
                pool_at(row, column, row * job.columns.bins + column)
        for lane in loop(0, channels, LANES):
            for at in loop((bins - 1) // LANES * LANES, -1, -LANES):  # the last first, since it may overrun
                transpose(results + at * block + lane, block, square, LANES)
                for i in loop(lane, lesser(lane + LANES, channels)):
                    totals, room = square.load((i - lane) * LANES), (channels - i) * bins - at
                    reduction.finish(start + i * bins + at, totals, 1, bins - at, room)

    def pool(call: Call, reduction: Reduction) -> None:
        job = call.job
        for task in loop(call.low, call.high):
            rest, group = divmod(task, job.groups)
            item, number = divmod(rest, (job.channels + block - 1) // block)
            channel, starts = number * block, Pointer(job.starts) + item
            channels = lesser(block, job.channels - channel)
            with when(starts[0] < starts[1]):
                transpose_block(call, reduction, (item * job.channels + channel) * job.groups + group, channels)
            for at in loop(starts[0], starts[1]):
                pool_box(call, reduction, Pointer(job.boxes)[at], group, channel, channels)

    return reducing(pool, Job, formula, watches=False)
