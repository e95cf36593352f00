"""Which fast kernel suits a layer's windows, and how its work and scratch are laid out."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd import flat, global_pooling, short, target, tiles, windows
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.jobs import keep, rounded
from poolviz.engines.simd.launch import Launch
from poolviz.engines.simd.passes import AxisTable
from poolviz.engines.simd.values import LANES
from poolviz.engines.tables import LONGEST_UNCUT, cut_length, is_global, three_axes
from poolviz.engines.threads import THREADS
from poolviz.plan.axis import UNIT_AXIS, Axis
from poolviz.plan.layout import Array
from poolviz.plan.rules import ceil_div

BUFFER_BYTES = 24 * 1024  # leaves room for the input in the first-level cache
LONGEST_FLAT_WINDOW = 3
MOST_REREADS = 7  # of one row; past that, aligned copies in the scratch are quicker
TASK_CELLS = 1 << 14
LARGEST_FLAT_PLANE = 64 * 64
LONGEST_UNROLLED_PLANE = 256
MOST_UNROLLED_VECTORS = 128


class Work(NamedTuple):
    """A layer on three axes, as the kernels see it."""

    axes: tuple[Axis, ...]
    planes: int
    channels: int  # interleaved
    formula: Formula
    divides: bool  # by the axes' divisors
    divisor: int  # and by this
    kept: list[Array]

    @property
    def cells(self) -> int:
        return math.prod(axis.size for axis in self.axes) * self.channels

    @property
    def lanes(self) -> int:
        return target.native_lanes(self.formula.total.itemsize)

    def divisors(self, axis: Axis, windows: Array) -> Array:
        return axis.rows(windows.astype(np.int64)).divisor if self.divides else np.ones(len(windows), np.int64)

    def launch(self, build: Any, constants: Sequence[object], job: Any, tasks: int, scratch: int = 0) -> Launch:
        work = self.planes * (self.cells + math.prod(axis.count for axis in self.axes) * self.channels)
        description = *constants, self.formula
        return Launch(build, description, job, tasks, work, scratch * self.formula.total.itemsize, self.kept)


def for_windows(
    axes: Sequence[Axis], divides: bool, divisor: int, formula: Formula, *sizes: int, any_size: bool = False
) -> Launch:
    """The fastest kernel for these windows. The `sizes` are the planes, and the channels interleaved in each.

    With `any_size`, it is one that other sizes share.
    """
    work = Work(three_axes(axes), sizes[0], sizes[1], formula, divides, divisor, [])
    if is_global(work.axes) and work.channels == 1:
        return _as_global(work, any_size)
    return (not any_size and (_as_flat(work) or _as_short(work))) or _in_two_passes(work)


def _table(work: Work, axis: Axis, factor: int = 1) -> AxisTable:
    inner, (first, taps, divisors) = axis.compact_table()
    divisors = divisors if work.divides else np.ones_like(taps)
    table = keep(work.kept, np.stack([first, taps, divisors * factor], axis=1))
    formula = axis.start(0), axis.stride, axis.kernel, (axis.kernel if work.divides else 1) * factor
    # A max may be cut anywhere, so it is cut as soon as that pays.
    overlaps = axis.dilation == 1 and axis.count > 4 and axis.kernel * axis.count > 6 * axis.size
    cut = axis.kernel if overlaps and "max" in work.formula.name else cut_length(axis)
    return AxisTable(axis.size, axis.count, axis.dilation, inner.start, inner.stop, *formula, table, cut)


def _even_divisor(work: Work, axes: Sequence[Axis]) -> int | None:
    """The product of these axes' divisors, if all windows have the same."""
    product = 1
    for axis in axes if work.divides else ():
        inner = axis.full_windows()  # the first of these stands for them all
        divisors = work.divisors(axis, np.r_[0 : inner.start + bool(inner), inner.stop : axis.count])
        if np.ptp(divisors):
            return None
        product *= int(divisors[0])
    return product


def _as_global(work: Work, any_size: bool) -> Launch:
    divisor = work.divisor * math.prod(int(work.divisors(axis, np.arange(1))[0]) for axis in work.axes)
    is_unrolled = work.cells <= LONGEST_UNROLLED_PLANE and work.planes >= LANES and not any_size
    length, group = (work.cells, LANES if work.cells <= 64 else 4) if is_unrolled else (0, 1)
    job = global_pooling.Job(work.planes, work.cells, divisor)
    return work.launch(global_pooling.build, [length, group], job, ceil_div(work.planes, group), 2 * LANES)


def _as_flat(work: Work) -> Launch | None:
    (depth, rows, columns), lanes = work.axes, work.lanes
    keeps_size = all(type(a) is Axis and a.stride == a.dilation == 1 and a.count == a.size for a in (rows, columns))
    if not keeps_size or depth != UNIT_AXIS or work.channels > 1 or "argmax" in work.formula.name:
        return None
    down, across = (range(-axis.begin, axis.kernel - axis.begin) for axis in (rows, columns))
    is_short = all(0 in taps and len(taps) <= LONGEST_FLAT_WINDOW for taps in (down, across))
    # Going row by row wastes some lanes, and about half a vector's time on each row. Masks waste a third.
    pays = (ceil_div(columns.size, lanes) + 0.5) * lanes > 1.45 * columns.size
    if not (target.HAS_MASKS and is_short and pays) or work.cells > LARGEST_FLAT_PLANE:
        return None
    even = _even_divisor(work, work.axes)
    divisor, is_max = even and even * work.divisor, "max" in work.formula.name
    layer = flat.Layer(rows.size, columns.size, down, across, is_max, divisor, lanes)
    row, column = layer.places()
    divisors = work.divisors(rows, row) * work.divisors(columns, column) * work.divisor
    tables = keep(work.kept, layer.masks(), np.uint16), keep(work.kept, divisors, work.formula.total)
    job = flat.Job(work.planes * work.cells, *tables)
    return work.launch(flat.build, [layer], job, ceil_div(job.cells, lanes) + 1)


def _as_short(work: Work) -> Launch | None:
    depth, rows, columns = work.axes
    is_regular = depth == UNIT_AXIS and type(rows) is Axis and rows.span <= 2 * LONGEST_UNCUT
    is_streamed = is_regular and rows.kernel <= LONGEST_UNCUT and min(rows.kernel, rows.stride) <= 4
    overlaps_little = rows.kernel * rows.count <= 4 * max(rows.size, rows.count) and not cut_length(rows)
    is_near = columns.kernel <= LONGEST_UNCUT and columns.span <= 2 * LANES and columns.size <= 8 * columns.count
    if not is_near or not (is_streamed or overlaps_little):
        return None
    if not (row := tiles.tiled(columns, work.channels, work.lanes, work.divides, work.divisor)):
        return None
    is_plain_sum = "max" not in work.formula.name and work.formula.source == work.formula.total
    rereads = rows.span <= rows.stride or (is_plain_sum and rows.kernel <= MOST_REREADS * rows.stride)
    stream = short.Stream(rows.kernel, rows.stride, rows.dilation, rows.begin, rereads) if is_streamed else None
    sizes = (depth.size, rows.size), (depth.count, rows.count)
    layer = short.Layer(*sizes, stream, row, work.channels, _even_divisor(work, [depth, rows]), work.lanes, 1, 1)
    held = max(layer.tile_scratch, 1)
    strip = _evenly(row.all_tiles, min(TASK_CELLS // row.pace, BUFFER_BYTES // work.formula.total.itemsize // held))
    band = max(
        TASK_CELLS * rows.count // (rows.size * strip * row.pace), 8 * ((rows.span - 1) // rows.stride) if stream else 0
    )
    layer = layer._replace(band=_evenly(rows.count, band), strip=strip)
    vectors = max(rows.size, rows.count) * ceil_div(max(row.cells, row.outputs), work.lanes)
    if stream and layer.parts == (1, 1) and row.all_tiles == 1 and vectors <= MOST_UNROLLED_VECTORS:
        layer = layer._replace(is_unrolled=True)
    job, tasks = short.Job(_table(work, depth), _table(work, rows)), work.planes * depth.count * math.prod(layer.parts)
    return work.launch(short.build, [layer], job, tasks, strip * layer.tile_scratch)


def _evenly(count: int, most: int) -> int:
    """The length of equal parts of `count`, none longer than `most`, or than 1."""
    return ceil_div(count, ceil_div(count, max(most, 1)))


def _in_two_passes(work: Work) -> Launch:
    depth, rows, axis = work.axes
    axes = _table(work, depth), _table(work, rows), _table(work, axis, work.divisor)
    budget, all_rows = BUFFER_BYTES // work.formula.total.itemsize, work.planes * depth.count * rows.count
    is_transposed = work.channels == 1
    # A tile reads its neighbours' edge again, so it is several kernels wide.
    width = max(budget // max(work.channels * 2, LANES if is_transposed or axes[1].cut else 4), 4 * axis.span)
    tile = ceil_div(axis.count, ceil_div(axis.size, width))
    tile = min(rounded(tile) if is_transposed and tile > LANES else tile, axis.count)
    lows: Any = np.arange(0, axis.count, tile)
    spans = np.stack([axis.start(lows), axis.stop(np.minimum(lows + tile, axis.count) - 1)], axis=1).clip(0, axis.size)
    pitch = rounded(int(np.ptp(spans, axis=1).max()) * work.channels) + LANES
    block = max(budget // pitch, 4 * rows.kernel if axes[1].cut else 0)
    block = max(min(block, ceil_div(all_rows, 2 * THREADS), (1 << 20) // pitch), 1)
    block = rounded(block) if is_transposed else block
    squares = [pitch * LANES, (LANES + rounded(tile)) * LANES] if is_transposed else [0, 0]
    tails = LANES * max(each.cut + 1 for each in axes[1:])
    *places, scratch = itertools.accumulate(map(rounded, [block * pitch, block, tile + LANES, *squares, tails]))
    layout = work.planes, work.channels, block, tile, len(lows), keep(work.kept, spans), pitch
    across = "transposed" if is_transposed else "interleaved"
    layer = windows.Layer(across, depth != UNIT_AXIS, axes[1].cut > 0, axes[2].cut > 0)
    tasks = ceil_div(all_rows, block) * len(lows)
    return work.launch(windows.build, [layer], windows.Job(*axes, *layout, *places), tasks, scratch)
