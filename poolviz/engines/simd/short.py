"""The kernel for short regular windows, which never leave the registers. Each size of window gets its own.

For a vector of outputs, the rows are combined first, and the columns are then picked out by shuffles.
A task is one output row, or a tile of a long one.
"""

from typing import Any, NamedTuple

from poolviz.engines.simd.building import Kernel, inline
from poolviz.engines.simd.passes import AxisTable, window
from poolviz.engines.simd.reductions import Target, load_before, reduction
from poolviz.engines.simd.signed_zero import is_negative_zero, keeping_negative_zero
from poolviz.engines.simd.vectors import LANES, bits, load, picking, pointer, prefetch, ramp, splat, where

AHEAD = 1024  # cells


class Job(NamedTuple):
    depth: AxisTable = AxisTable()
    rows: AxisTable = AxisTable()
    width: int = 0
    outputs: int = 0  # in a row
    planes: int = 0
    tile: int = 0
    tiles: int = 0
    identity: int = 0  # its address
    divisor: int = 0  # of the columns from `even_low` to `even_high`
    even_low: int = 0
    even_high: int = 0
    divisors: int = 0  # the address of the others'


class Window(NamedTuple):
    """What is compiled in."""

    slices: int
    rows: int
    columns: int
    stride: int  # these three are along a row
    dilation: int
    begin: int
    vectors: int  # that a short input row and output row take, so that they need no loop; 0 for long ones
    steps: int
    is_large: bool  # too large for the caches


def build(sizes: Window, *description: str) -> Kernel:
    all_slices, all_rows, columns, stride, dilation, begin, vectors, steps, is_large = sizes
    source_kind, total_kind, result_kind, lift, combine, finish, first_of = reduction(*description)
    pick = picking([LANES + tap * dilation - begin for tap in range(columns)], stride)
    divides, looks_ahead = description[0] == "mean", (columns - 1) * dilation - begin >= stride
    # Testing each vector for −0, as `finish` does, would cost a tenth of the time. So they are gathered in `seen`.
    gathers_zeros = description[0].startswith("max_")
    gather = keeping_negative_zero if gathers_zeros else inline(lambda seen, total: seen)
    flags_of = inline((lambda _, seen: bits(is_negative_zero(seen))) if gathers_zeros else lambda flags, _: flags)

    def row_function(is_whole: bool) -> Any:
        """A whole row has all its taps, and is far enough from the array's end to read past its own."""

        @inline
        def column(source: Any, at: int, identity: Any) -> Any:
            x, plane, place, size, width, slices, slice_step, rows, row_step = source
            if at >= (vectors * LANES if vectors else width):
                return identity
            total = identity
            for i in range(all_slices if is_whole else slices):
                for j in range(all_rows if is_whole else rows):
                    cell = place + i * slice_step + j * row_step + at
                    if is_whole and is_large:
                        prefetch(x, plane + cell + AHEAD)
                    cells = lift(load(x, plane + cell) if is_whole else load_before(x, plane + cell, size), cell)
                    total = first_of(identity, cells) if is_whole and i == 0 and j == 0 else combine(total, cells)
            is_inside = at + LANES < vectors * LANES if vectors else at + LANES <= width
            return total if is_inside else where(ramp() < width - at, total, identity)

        @inline
        def row(job: Job, source: Any, y: Target, start: int, low: int, high: int, divisor: int, identity: Any) -> Any:
            if steps:
                low, high = 0, steps * LANES
            at, flags, seen = low * stride, 0, identity
            before = column(source, at - LANES, identity) if low and begin else identity
            following = column(source, at, identity) if looks_ahead else identity
            for output in range(low, high, LANES):
                a = following if looks_ahead else column(source, at, identity)
                b = column(source, at + LANES, identity) if stride + looks_ahead > 1 else a
                c = column(source, at + 2 * LANES, identity) if stride + looks_ahead > 2 else b
                d = column(source, at + 3 * LANES, identity) if stride + looks_ahead > 3 else c
                following = column(source, at + 4 * LANES, identity) if stride + looks_ahead > 4 else d
                taps = pick((before, a, b, c, d, following))
                total = taps[0]
                for tap in range(1, columns):
                    total = combine(total, taps[tap])
                before = a if stride == 1 else b if stride == 2 else c if stride == 3 else d
                divisors = identity
                if divides and job.even_low <= output < job.even_high:
                    divisors = splat(total_kind(job.divisor * divisor))
                elif divides:
                    edge = output if output < job.even_low else output - job.even_high + job.even_low
                    divisors = load(pointer(job.divisors, total_kind), edge) * divisor
                flags |= finish(y, start + output, total, divisors, LANES)
                at, seen = at + stride * LANES, gather(seen, total)
            return flags, seen

        return row

    whole_row, edge_row = row_function(True), row_function(False)

    def kernel(jobs: Any, x: Any, y: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        job = jobs[0]
        identity = splat(pointer(job.identity, total_kind)[0])
        depth, rows, width = job.depth, job.rows, job.width
        area, flags, seen = rows.size * width, 0, identity
        volume, slice_step, row_step = depth.size * area, depth.step * area, rows.step * width
        size = job.planes * volume
        last_whole = size - (all_slices - 1) * slice_step - (all_rows - 1) * row_step - width - LANES
        number, tile = divmod(low, job.tiles)
        slab, at = divmod(number, rows.windows)
        plane, layer = divmod(slab, depth.windows)
        limit = (high - 1) // job.tiles * job.outputs + min(((high - 1) % job.tiles + 1) * job.tile, job.outputs)
        target = Target(y, argmax, limit, 1)
        while low < high:
            front, slices, depth_divisor = window(depth, layer)
            top, taps, row_divisor = window(rows, at)
            divisor = depth_divisor * row_divisor
            origin, place, start = plane * volume, front * area + top * width, number * job.outputs
            # Whole rows follow each other at one pace, and need none of the work above.
            count = min(rows.inner_high - at, high - low) if job.tiles == 1 and at >= rows.inner_low else 1
            pace, count = rows.stride * width, max(count, 1)
            if origin + place + (count - 1) * pace > last_whole:
                count = 1
            first, last = tile * job.tile, min((tile + 1) * job.tile, job.outputs)
            if slices == all_slices and taps == all_rows and origin + place <= last_whole:
                for i in range(count):
                    source = x, origin, place + i * pace, size, width, slices, slice_step, taps, row_step
                    met = whole_row(job, source, target, start + i * job.outputs, first, last, divisor, identity)
                    flags, seen = flags | met[0], gather(seen, met[1])
            else:
                source, count = (x, origin, place, size, width, slices, slice_step, taps, row_step), 1
                met = edge_row(job, source, target, start, first, last, divisor, identity)
                flags, seen = flags | met[0], gather(seen, met[1])
            low, tile = low + count, tile + 1
            if tile == job.tiles:
                tile, number, at = 0, number + count, at + count
                if at == rows.windows:
                    at, layer = 0, layer + 1
                    if layer == depth.windows:
                        layer, plane = 0, plane + 1
        return int(flags_of(flags, seen))

    return Kernel(kernel, Job, source_kind, result_kind, total_kind)
