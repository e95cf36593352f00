"""The kernel for any table of windows, in two passes: down the rows into a buffer, then across the buffer.

A task is a block of output rows by a tile of output columns. There are two ways across:

- "transposed": sixteen rows are transposed, which makes any table of columns a pass down again.
- "interleaved": with channels last, it is one already.
"""

import itertools
from typing import Any, NamedTuple

from poolviz.engines.simd import target
from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, accumulate, as_long_as, loop, when
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.passes import AxisTable, Lines, fold, scan, window
from poolviz.engines.simd.pointers import Pointer, keep_order
from poolviz.engines.simd.reductions import Reduction, reducing
from poolviz.engines.simd.values import LANES, Value, greater, lesser, transposed, where
from poolviz.engines.simd.zeros import Signs, put_first_zero


class Job(NamedTuple):
    depth: AxisTable = AxisTable()
    rows: AxisTable = AxisTable()
    columns: AxisTable = AxisTable()
    planes: int = 0
    channels: int = 0  # interleaved
    block: int = 0
    tile: int = 0
    tiles: int = 0
    spans: int = 0  # the address of where each tile's windows start and stop
    pitch: int = 0  # of the buffer, which begins the scratch. The rest say where the other parts begin.
    row_divisors: int = 0
    column_divisors: int = 0
    transposed: int = 0
    square: int = 0
    tails: int = 0


class Layer(NamedTuple):
    """What is compiled in. No size is."""

    across: str
    has_depth: bool
    scans_rows: bool
    scans_columns: bool


class _Task:
    def __init__(self, layer: Layer, reduction: Reduction, number: Value) -> None:
        self.layer, self.reduction, self.scratch = layer, reduction, reduction.call.scratch
        self.job = job = reduction.call.job
        self.channels = 1 if layer.across == "transposed" else job.channels
        self.divides, self.signs = reduction.formula.name == "mean", Signs(reduction) if reduction.needs_order else None
        (block, tile), all_rows = divmod(number, job.tiles), job.planes * job.depth.windows * job.rows.windows
        self.first_row, self.low, span = block * job.block, tile * job.tile, Pointer(job.spans) + 2 * tile
        self.rows, self.high = (
            lesser(job.block, all_rows - self.first_row),
            lesser(self.low + job.tile, job.columns.windows),
        )
        self.origin, self.cells = span[0], span[1] - span[0]  # the buffer's input columns
        self.width, self.pitch = job.columns.windows * self.channels, job.columns.size * self.channels
        self.area = job.rows.size * self.pitch
        # With one tile, rows follow each other, and this thread will write all up to its last.
        self.limit = where(job.tiles == 1, lesser(reduction.call.high * job.block, all_rows) * self.width, 0)

    def reduce(self, scans: bool, lines: Lines) -> None:
        if scans:
            scan(self.reduction, lines, self.scratch + self.job.tails)
        else:
            fold(self.reduction, lines)

    def finish(self, row: Any, at: Any, total: Value, divisors: Any, count: Any) -> None:
        """`row` and `at` count from the task's first output."""
        start = (self.first_row + row) * self.width + self.low * self.channels
        room = greater(self.limit - start, (self.high - self.low) * self.channels) - at
        self.reduction.finish(
            start + at, total, divisors * self.scratch[self.job.row_divisors + row] if self.divides else 1, count, room
        )

    def down(self) -> None:
        job, done = self.job, Variable(0)
        for _ in as_long_as(lambda: done.value < self.rows):
            slab, low = divmod(self.first_row + done.value, job.rows.windows)
            high = lesser(job.rows.windows, low + self.rows - done.value)
            self.down_one_slab(slab, low, high, done.value - low)
            done.value += high - low

    def down_one_slab(self, slab: Value, low: Value, high: Value, shift: Value) -> None:
        """The output rows from `low` to `high` go to the buffer's rows that are `shift` further."""
        job, reduction, layer, volume = self.job, self.reduction, self.layer, self.job.depth.size * self.area
        plane, level = divmod(slab, job.depth.windows) if layer.has_depth else (slab, 0)
        front, slices, divisor = window(job.depth, level) if layer.has_depth else (0, 1, 1)
        x, left = reduction.call.x + plane * volume, (job.planes - plane) * volume

        def cells(place: Value) -> list[Value]:
            total = reduction.lift(x.load_first(place, left - place), place)
            if self.signs and layer.has_depth:
                self.signs.watch(total)
            return [total]

        def read(row: Any, offset: Any) -> Any:
            place = front * self.area + self.origin * self.channels + row * self.pitch + offset
            if layer.scans_rows:  # a scan walks down a column, which hardware does not see coming
                x.prefetch(place - 2 * LANES)
            if not layer.has_depth:
                return cells(place)[0]
            step = job.depth.step * self.area
            return accumulate([reduction.identity], slices, reduction.combine, lambda n: cells(place + n * step))[0]

        def write(row: Any, offset: Any, total: Value, _: Any) -> None:
            self.scratch.store((row + shift) * job.pitch + offset, total)
            if self.signs and not layer.has_depth:  # down one column, the order was kept
                self.signs.watch(total)

        self.reduce(layer.scans_rows, Lines(job.rows, low, high, self.cells * self.channels, read, write))
        for row in loop(low, high) if self.divides else ():
            self.scratch[job.row_divisors + row + shift] = divisor * window(job.rows, row)[2]

    def transposed(self) -> None:
        job, scratch, count = self.job, self.scratch, self.high - self.low
        columns, results = scratch + job.transposed, scratch + job.square + LANES * LANES

        def read(column: Any, _: Any) -> Any:
            return columns.load((column - self.origin) * LANES)

        def write(at: Any, _: Any, total: Value, divisor: Any) -> None:
            results.store((at - self.low) * LANES, total)
            if self.divides:
                scratch[job.column_divisors + at - self.low] = divisor

        for group in loop(0, self.rows, LANES):
            for at in loop(0, self.cells, LANES):
                transpose(scratch + group * job.pitch + at, job.pitch, columns + at * LANES, LANES)
            self.reduce(self.layer.scans_columns, Lines(job.columns, self.low, self.high, LANES, read, write))
            for at in loop((count - 1) // LANES * LANES, -1, -LANES):  # the last first, since it may overrun
                transpose(results + at * LANES, LANES, scratch + job.square, LANES)
                divisors = scratch.load(job.column_divisors + at)
                for row in loop(group, lesser(group + LANES, self.rows)):
                    self.finish(row, at, scratch.load(job.square + (row - group) * LANES), divisors, count - at)

    def interleaved(self, row: Value) -> None:
        def read(column: Any, offset: Any) -> Value:
            return self.scratch.load(row * self.job.pitch + (column - self.origin) * self.channels + offset)

        def write(at: Any, offset: Any, total: Value, divisor: Value) -> None:
            place = (at - self.low) * self.channels + offset
            self.finish(row, place, total, divisor.astype(total.dtype), self.channels - offset)

        self.reduce(self.layer.scans_columns, Lines(self.job.columns, self.low, self.high, self.channels, read, write))

    def put_first_zeros(self) -> None:
        job, channels = self.job, self.channels
        for row in loop(self.first_row, self.first_row + self.rows):
            slab, at = divmod(row, job.rows.windows)
            plane, level = divmod(slab, job.depth.windows)
            (front, slices, _), (top, rows, _) = window(job.depth, level), window(job.rows, at)
            x = self.reduction.call.x + (plane * job.depth.size + front) * self.area + top * self.pitch
            for column in loop(self.low, self.high):
                left, columns, _ = window(job.columns, column)
                steps = job.depth.step * self.area, job.rows.step * self.pitch, job.columns.step * channels
                axes = list(zip((slices, rows, columns), steps, strict=True))
                for channel in loop(0, channels):
                    output = row * self.width + column * channels + channel
                    put_first_zero(self.reduction, output, x + left * channels + channel, axes)


def transpose(source: Pointer, source_pitch: Any, goal: Pointer, goal_pitch: Any) -> None:
    """A square of vectors, each a pitch after the last. It goes in blocks that fit the processor's registers."""
    lanes = target.native_lanes(source.dtype.itemsize)
    for top, left in itertools.product(range(0, LANES, lanes), repeat=2):
        block = [source.load((top + number) * source_pitch + left, lanes) for number in range(lanes)]
        for number, row in enumerate(transposed(block)):
            goal.store((left + number) * goal_pitch + top, row)
        keep_order()


def build(layer: Layer, formula: Formula) -> Kernel:
    def pool(call: Call, reduction: Reduction) -> None:
        for number in loop(call.low, call.high):
            task = _Task(layer, reduction, number)
            task.down()
            if layer.across == "transposed":
                task.transposed()
            else:
                for row in loop(0, task.rows):
                    task.interleaved(row)
            if task.signs:
                with when(task.signs.has_both()):
                    task.put_first_zeros()

    return reducing(
        pool, Job, formula, LANES, lambda job: 1 if layer.across == "transposed" else job.channels, watches=False
    )
