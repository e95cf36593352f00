"""The kernel for any table of windows, in two passes: down the rows into a buffer, then across the buffer.

A task is a block of output rows by a tile of output columns. There are two ways across:

- "transposed": sixteen rows are transposed, which makes any table of columns a pass down again.
- "interleaved": with channels last, it is one already.
"""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Kernel, inline
from poolviz.engines.simd.passes import AxisTable, reducing, window
from poolviz.engines.simd.reductions import Reduction, Target, load_before, reduction
from poolviz.engines.simd.vectors import LANES, advanced, load, pointer, prefetch, splat, store, transpose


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
    identity: int = 0  # its address
    pitch: int = 0  # of the buffer, which begins the scratch. The rest say where the other parts begin.
    row_divisors: int = 0
    column_divisors: int = 0
    transposed: int = 0
    square: int = 0
    tails: int = 0


class Tile(NamedTuple):
    rows: int
    low: int  # output columns
    high: int
    origin: int  # the buffer's first input column
    start: int  # where its first output lies


def build(across: str, has_depth: bool, *description: str) -> Kernel:
    each = reduction(*description)
    source_kind, total_kind, result_kind = each[:3]
    down = _down(each, has_depth)
    go_across = {"transposed": _transposed, "interleaved": _interleaved}[across](each)
    divides = description[0] == "mean"

    def kernel(jobs: Any, x: Any, y: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        job = jobs[0]
        spans = pointer(job.spans, np.int64)
        identity, columns = splat(pointer(job.identity, total_kind)[0]), job.columns
        all_rows, width = job.planes * job.depth.windows * job.rows.windows, columns.windows * job.channels
        flags, was_inner = 0, False
        for task in range(low, high):
            first_row, number = task // job.tiles * job.block, task % job.tiles
            origin, cells, first = spans[2 * number], spans[2 * number + 1] - spans[2 * number], number * job.tile
            rows, last = min(job.block, all_rows - first_row), min(first + job.tile, columns.windows)
            tile = Tile(rows, first, last, origin, first_row * width + first * job.channels)
            down(job, x, scratch, first_row, tile, cells, identity)
            is_inner = columns.inner_low <= first and first + job.tile <= columns.inner_high
            if divides and (task == low or (job.tiles > 1 and not (is_inner and was_inner))):
                for at in range(first, last):
                    scratch[job.column_divisors + at - first] = window(columns, at)[2]
            was_inner = is_inner
            # With one tile, rows follow each other, and this thread will write all up to its last.
            limit = min(high * job.block, all_rows) * width if job.tiles == 1 else 0
            target = Target(y, argmax, limit, job.channels)
            flags |= go_across(job, scratch, tile, target, identity)
        return flags

    return Kernel(kernel, Job, source_kind, result_kind, total_kind)


@inline
def _for_row(target: Target, job: Job, tile: Tile, row: int) -> tuple[Target, int]:
    start = tile.start + row * job.columns.windows * job.channels
    limit = max(target.limit, start + (tile.high - tile.low) * job.channels)
    return Target(target.y, target.argmax, limit, target.channels), start


@inline
def _read(source: Any, position: int, offset: int) -> Any:
    scratch, origin, pitch = source
    return load(scratch, origin + position * pitch + offset)


@inline
def _write(sink: Any, at: int, offset: int, total: Any, divisor: int) -> int:
    scratch, origin, pitch = sink
    store(scratch, origin + at * pitch + offset, total)
    return 0


def _down(each: Reduction, has_depth: bool) -> Any:
    lift, combine = each.lift, each.combine

    @inline
    def read(source: Any, row: int, offset: int) -> Any:
        x, plane, origin, pitch, size, slices, slice_step, is_strided, total = source
        place = origin + row * pitch + offset
        if is_strided:  # a scan walks down a column, which hardware does not see coming
            prefetch(x, plane + place - 2 * LANES)
        if not has_depth:
            return lift(load_before(x, plane + place, size), place)
        while slices:
            total = combine(total, lift(load_before(x, plane + place, size), place))
            place, slices = place + slice_step, slices - 1
        return total

    reduce = reducing(read, _write, combine)

    @inline
    def down(job: Job, x: Any, scratch: Any, first_row: int, tile: Tile, cells: int, identity: Any) -> None:
        depth, rows, pitch = job.depth, job.rows, job.columns.size * job.channels
        slab, low = divmod(first_row, rows.windows)
        plane, at = divmod(slab, depth.windows)
        area, done = rows.size * pitch, 0
        volume, slice_step = depth.size * area, depth.step * area
        while done < tile.rows:
            high = min(rows.windows, low + tile.rows - done)
            first, slices, divisor = window(depth, at)
            origin = first * area + tile.origin * job.channels
            source = x, plane * volume, origin, pitch, job.planes * volume, slices, slice_step, rows.scans, identity
            sink = scratch, (done - low) * job.pitch, job.pitch
            reduce(source, sink, rows, low, high, cells * job.channels, identity, advanced(scratch, job.tails))
            if job.row_divisors:
                for row in range(low, high):
                    scratch[job.row_divisors + done + row - low] = divisor * window(rows, row)[2]
            done, low, at = done + high - low, 0, at + 1
            if at == depth.windows:
                plane, at = plane + 1, 0

    return down


def _transposed(each: Reduction) -> Any:
    reduce, finish = reducing(_read, _write, each.combine), each.finish

    @inline
    def across(job: Job, scratch: Any, tile: Tile, whole: Target, identity: Any) -> int:
        count, flags = tile.high - tile.low, 0
        results = job.square + LANES * LANES
        for group in range(0, tile.rows, LANES):
            for at in range(0, job.pitch - LANES, LANES):
                transpose(scratch, group * job.pitch + at, job.pitch, job.transposed + at * LANES, LANES)
            source = scratch, job.transposed - tile.origin * LANES, LANES
            sink = scratch, results - tile.low * LANES, LANES
            reduce(source, sink, job.columns, tile.low, tile.high, LANES, identity, advanced(scratch, job.tails))
            for at in range((count - 1) // LANES * LANES, -1, -LANES):  # the last first, since it may overrun
                transpose(scratch, results + at * LANES, LANES, job.square, LANES)
                for row in range(group, min(group + LANES, tile.rows)):
                    target, start = _for_row(whole, job, tile, row)
                    divisors = load(scratch, job.column_divisors + at) * scratch[job.row_divisors + row]
                    totals = load(scratch, job.square + (row - group) * LANES)
                    flags |= finish(target, start + at, totals, divisors, count - at)
        return flags

    return across


def _interleaved(each: Reduction) -> Any:
    finish = each.finish

    @inline
    def write(sink: Any, at: int, offset: int, total: Any, divisor: int) -> int:
        target, origin, row_divisor = sink
        start = origin + at * target.channels + offset
        return int(finish(target, start, total, row_divisor * divisor, target.channels - offset))

    reduce = reducing(_read, write, each.combine)

    @inline
    def across(job: Job, scratch: Any, tile: Tile, whole: Target, identity: Any) -> int:
        channels, tails, flags = job.channels, advanced(scratch, job.tails), 0
        for row in range(tile.rows):
            target, start = _for_row(whole, job, tile, row)
            source = scratch, row * job.pitch - tile.origin * channels, channels
            sink = target, start - tile.low * channels, splat(scratch[job.row_divisors + row])
            flags |= reduce(source, sink, job.columns, tile.low, tile.high, channels, identity, tails)
        return flags

    return across
