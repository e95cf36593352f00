"""Which fast kernel suits a layer's windows, and how its work and scratch are laid out."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd import flat, global_pooling, short, windows
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.jobs import keep, rounded
from poolviz.engines.simd.launch import Launch
from poolviz.engines.simd.passes import AxisTable
from poolviz.engines.simd.vectors import LANES
from poolviz.engines.tables import is_global, three_axes
from poolviz.engines.threads import THREADS
from poolviz.plan.axis import UNIT_AXIS, Axis
from poolviz.plan.layout import Array
from poolviz.plan.rules import ceil_div

BUFFER_BYTES = 20 * 1024  # leaves room for the input in the first-level cache
CACHED_BYTES = 8 << 20
LONGEST_SHORT_WINDOW = 9
MOST_UNROLLED = 8
LONGEST_TILE = 4096
LARGEST_FLAT_PLANE = 64 * 64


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
    def identity(self) -> int:
        return keep(self.kept, self.formula.identity, self.formula.total)

    def divisors(self, axis: Axis, windows: Array) -> Array:
        return axis.rows(windows.astype(np.int64)).divisor if self.divides else np.ones(len(windows), np.int64)

    def launch(self, build: Any, constants: Sequence[object], job: Any, tasks: int, scratch: int = 0) -> Launch:
        work = self.planes * (self.cells + math.prod(axis.count for axis in self.axes) * self.channels)
        description = *constants, *self.formula.description
        return Launch(build, description, job, tasks, work, scratch * self.formula.total.itemsize, self.kept)


def for_windows(
    axes: Sequence[Axis], divides: bool, divisor: int, formula: Formula, *sizes: int, any_size: bool = False
) -> Launch:
    """The fastest kernel for these windows. The `sizes` are the planes, and the channels interleaved in each."""
    work = Work(three_axes(axes), sizes[0], sizes[1], formula, divides, divisor, [])
    if any_size:
        return (work.channels == 1 and _as_global(work)) or _in_two_passes(work)
    return (work.channels == 1 and (_as_global(work) or _as_flat(work) or _as_short(work))) or _in_two_passes(work)


def _table(work: Work, axis: Axis, factor: int = 1) -> AxisTable:
    inner, (first, taps, divisors) = axis.compact_table()
    divisors = divisors if work.divides else np.ones_like(taps)
    table = keep(work.kept, np.stack([first, taps, divisors * factor], axis=1))
    scans = axis.dilation == 1 and axis.count > 4 and axis.kernel * axis.count > 6 * axis.size
    formula = axis.start(0), axis.stride, axis.kernel, (axis.kernel if work.divides else 1) * factor
    return AxisTable(axis.size, axis.count, axis.dilation, inner.start, inner.stop, *formula, table, scans)


def _as_global(work: Work) -> Launch | None:
    if not is_global(work.axes):
        return None
    divisor = work.divisor * math.prod(int(work.divisors(axis, np.arange(1))[0]) for axis in work.axes)
    job, vectors = global_pooling.Job(work.planes, work.cells, divisor, work.identity), ceil_div(work.cells, LANES)
    tasks = ceil_div(work.planes, LANES)
    return work.launch(global_pooling.build, [vectors if vectors <= 4 else 0], job, tasks, global_pooling.SCRATCH)


def _as_flat(work: Work) -> Launch | None:
    depth, rows, columns = work.axes
    reaches = [reach for axis in (rows, columns) for reach in (axis.begin, axis.kernel - 1 - axis.begin)]
    keeps_size = all(type(a) is Axis and a.stride == a.dilation == 1 and a.count == a.size for a in (rows, columns))
    is_small = depth == UNIT_AXIS and LANES <= work.cells <= LARGEST_FLAT_PLANE
    if not keeps_size or not is_small or min(reaches) < 0 or max(reaches) > 7 or "argmax" in work.formula.name:
        return None
    row, column = np.divmod(np.arange(work.cells + LANES) % work.cells, columns.size)
    divisors = work.divisors(rows, row) * work.divisors(columns, column) * work.divisor
    tables = *(keep(work.kept, each, np.int32) for each in (row, column)), keep(work.kept, divisors, work.formula.total)
    job = flat.Job(work.planes * work.cells, rows.size, columns.size, work.identity, *tables)
    return work.launch(flat.build, reaches, job, ceil_div(job.cells, LANES))


def _as_short(work: Work) -> Launch | None:
    depth, rows, columns = work.axes
    is_near = 0 <= columns.begin <= LANES and columns.span - columns.begin <= LANES
    is_short = max(depth.kernel * rows.kernel, columns.kernel) <= LONGEST_SHORT_WINDOW and columns.stride <= 4
    if type(columns) is not Axis or not is_near or not is_short:
        return None
    full = columns.full_windows()
    low = rounded(full.start)
    high = max(full.stop // LANES * LANES, low)
    own = work.divisors(columns, np.r_[0 : min(low, columns.count), high : columns.count])
    even = (columns.kernel if work.divides else 1) * work.divisor
    if (own * work.divisor == even).all():
        low, high = 0, columns.count
    divisors = keep(work.kept, np.r_[own * work.divisor, [1] * LANES], work.formula.total)
    tile = min(LONGEST_TILE, columns.count)
    sizes = columns.size, columns.count, work.planes, tile, ceil_div(columns.count, tile)
    is_large = work.planes * work.cells * work.formula.source.itemsize > CACHED_BYTES
    job = short.Job(_table(work, depth), _table(work, rows), *sizes, work.identity, even, low, high, divisors)
    lengths = ceil_div(columns.size, LANES), ceil_div(columns.count, LANES)
    lengths = lengths if max(lengths) <= MOST_UNROLLED else (0, 0)
    along_rows = columns.kernel, columns.stride, columns.dilation, columns.begin
    window = short.Window(depth.kernel, rows.kernel, *along_rows, *lengths, is_large)
    return work.launch(short.build, [window], job, work.planes * depth.count * rows.count * job.tiles)


def _in_two_passes(work: Work) -> Launch:
    depth, rows, axis = work.axes
    axes = _table(work, depth), _table(work, rows), _table(work, axis, work.divisor)
    budget, all_rows = BUFFER_BYTES // work.formula.total.itemsize, work.planes * depth.count * rows.count
    is_transposed = work.channels == 1
    # A tile reads its neighbours' edge again, so it is several kernels wide.
    width = max(budget // max(work.channels * 2, LANES if is_transposed or axes[1].scans else 4), 4 * axis.span)
    tile = ceil_div(axis.count, ceil_div(axis.size, width))
    tile = min(rounded(tile) if is_transposed and tile > LANES else tile, axis.count)
    lows: Any = np.arange(0, axis.count, tile)
    spans = np.stack([axis.start(lows), axis.stop(np.minimum(lows + tile, axis.count) - 1)], axis=1).clip(0, axis.size)
    pitch = rounded(int(np.ptp(spans, axis=1).max()) * work.channels) + LANES
    block = max(budget // pitch, 4 * rows.kernel if axes[1].scans else 0)
    block = max(min(block, ceil_div(all_rows, 2 * THREADS), (1 << 20) // pitch), 1)
    block = rounded(block) if is_transposed else block
    squares = [pitch * LANES, (LANES + rounded(tile)) * LANES] if is_transposed else [0, 0]
    tails = LANES * max(each.taps if each.scans else 0 for each in axes[1:])
    *places, scratch = itertools.accumulate(map(rounded, [block * pitch, block, tile + LANES, *squares, tails]))
    places[0] = places[0] if work.formula.name == "mean" else 0  # no other has row divisors
    layout = work.planes, work.channels, block, tile, len(lows), keep(work.kept, spans), work.identity, pitch
    constants = "transposed" if is_transposed else "interleaved", depth != UNIT_AXIS
    tasks = ceil_div(all_rows, block) * len(lows)
    return work.launch(windows.build, constants, windows.Job(*axes, *layout, *places), tasks, scratch)
