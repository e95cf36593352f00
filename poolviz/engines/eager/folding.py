"""Reduce windows one axis at a time, the outermost first. Arrays are (batch, channels, *spatial), with any strides."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from poolviz.engines import threads
from poolviz.engines.dtypes import DType
from poolviz.engines.tables import cut_length
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array
from poolviz.plan.rules import ceil_div

TILE_CELLS = 1 << 17
LEAST_SHARED_TILES = 16
STEPS_A_SECOND = 2e9
STEPS_OF_A_SCAN = 16  # for each cell


class Run:
    """The windows from `low` to `high` of one axis. They read the cells in `reach`, from whose start `first` counts."""

    def __init__(self, axis: Axis, low: int, high: int, cut: int) -> None:
        self.axis, self.windows, self.cut = axis, slice(low, high), cut
        first, self.taps, self.divisor = axis.table(low, high)
        is_read = self.taps > 0
        stop = int((first + (self.taps - 1) * axis.dilation + 1).max(initial=0, where=is_read))
        self.reach = slice(int(first.min(initial=stop, where=is_read)), stop)
        self.first = np.where(is_read, first - self.reach.start, 0)

    @cached_property
    def each_tap(self) -> list[tuple[Any, Any]]:
        """For each tap in turn, the windows that have it, and their cells."""
        axis, length, pairs = self.axis, self.reach.stop - self.reach.start, []
        if type(axis) is not Axis or axis.clamps or axis.stops_at_padding or axis.kernel > 2 * axis.size:
            having = (np.flatnonzero(self.taps > tap) for tap in range(self.taps.max()))
            return [(windows, self.first[windows] + tap * axis.dilation) for tap, windows in enumerate(having)]
        for position in axis.positions(self.windows.start):
            start = position - self.reach.start
            low = max(ceil_div(-start, axis.stride), 0)
            high = min(ceil_div(length - start, axis.stride), len(self.taps))
            if low < high:
                cells = slice(start + low * axis.stride, start + (high - 1) * axis.stride + 1, axis.stride)
                pairs.append((slice(low, high), cells))
        return pairs

    def fold(self, combine: np.ufunc, cells: Array, identity: np.generic) -> Array:
        """Reduce along the first axis of `cells`, in the type of `identity`."""
        totals = np.full_like(cells, identity, identity.dtype, shape=(len(self.taps), *cells.shape[1:]))
        if self.cut and len(cells):
            self._scan(combine, cells, totals)
        elif self.taps.max() > 16 * len(self.taps):
            for window in np.flatnonzero(self.taps):
                taps = cells[self.first[window] :: self.axis.dilation][: self.taps[window]]
                combine(totals[window], _in_order(combine, taps, totals.dtype), out=totals[window])
        else:
            for windows, taps in self.each_tap:
                if isinstance(windows, slice):
                    combine(totals[windows], cells[taps], out=totals[windows], dtype=totals.dtype)
                else:
                    totals[windows] = combine(totals[windows], cells[taps], dtype=totals.dtype)
        return totals

    def _scan(self, combine: np.ufunc, cells: Array, totals: Array) -> None:
        """Van Herk's method: a window is the tail of one block of `cut` cells, and the head of the next."""
        skipped = self.reach.start % self.cut
        first, stop = self.first + skipped, self.first + skipped + self.taps
        cut = np.minimum(-(-first // self.cut) * self.cut, stop)
        heads = np.full((ceil_div(skipped + len(cells), self.cut) * self.cut, *cells.shape[1:]), totals.flat[0])
        heads[skipped : skipped + len(cells)] = cells
        tails = heads.copy()
        for blocks in (heads.reshape(-1, self.cut, heads[0].size), tails.reshape(-1, self.cut, heads[0].size)[:, ::-1]):
            if blocks[:, 0].size < 256:
                combine.accumulate(blocks, axis=1, out=blocks)
                continue
            for at in range(1, self.cut):  # several times as fast, where each step has enough to do
                combine(blocks[:, at - 1], blocks[:, at], out=blocks[:, at])
        parts = tails[np.minimum(first, len(tails) - 1)], heads[stop - 1]
        parts[0][cut == first] = parts[1][cut == stop] = totals.flat[0]
        for window in np.flatnonzero((first < cut) & (cut % self.cut > 0) & (cut < skipped + len(cells))):
            taps = cells[self.first[window] :][: self.taps[window]]  # these end before their block does
            parts[0][window] = _in_order(combine, taps[::-1], totals.dtype)
        combine(totals, combine(*parts, out=parts[0]), out=totals)


def _in_order(combine: np.ufunc, taps: Array, dtype: DType) -> Any:
    """`reduce` would add floats in pairs."""
    if combine is np.add and dtype.kind == "f":
        return combine.accumulate(taps, dtype=dtype)[-1]
    return combine.reduce(taps, dtype=dtype)


def fold(combine: np.ufunc, cells: Array, runs: Sequence[Run], identity: np.generic) -> Array:
    """Reduce every window of one tile."""
    for number, run in enumerate(runs, 2):
        cells = run.fold(combine, cells.swapaxes(0, number), identity).swapaxes(0, number)
    return cells


Tile = tuple[slice, ...]


def for_each_tile(work: Callable[[Array, list[Run], Tile], None], axes: Sequence[Axis], x: Array, cuts: bool) -> None:
    """Call `work` with the cells, the windows and the place in the output of each part that fits the caches."""
    lengths = [cut_length(axis) if cuts and number >= len(axes) - 2 else 0 for number, axis in enumerate(axes)]
    outer, *inner = axes
    others = [Run(axis, 0, axis.count, cut) for axis, cut in zip(inner, lengths[1:], strict=True)]
    plane = math.prod(max(axis.size, axis.count) for axis in axes)
    is_interleaved = abs(x.strides[1]) < abs(x.strides[-1])
    channels = max(x.shape[1] if is_interleaved else min(TILE_CELLS // plane, x.shape[1]), 1)
    items = max(TILE_CELLS // (plane * max(x.shape[1], 1)), 1)
    rows = max(outer.count * TILE_CELLS // (plane * channels), 4 * lengths[0] // outer.stride, 1)

    def tiles() -> Iterator[tuple[list[Run], Tile]]:
        for low in range(0, outer.count, rows):
            runs = [Run(outer, low, min(low + rows, outer.count), lengths[0]), *others]
            for item, channel in itertools.product(range(0, len(x), items), range(0, x.shape[1], channels)):
                yield runs, (slice(item, item + items), slice(channel, channel + channels), runs[0].windows)

    def take_turns(turn: int) -> None:
        with np.errstate(all="ignore"):
            for runs, tile in itertools.islice(tiles(), turn, None, turns):
                work(x[*tile[:2], *(run.reach for run in runs)], runs, tile)

    turns = threads.THREADS if x.size >= LEAST_SHARED_TILES * TILE_CELLS and inner else 1
    threads.for_each(take_turns, range(turns))


def seconds_for(axes: Sequence[Axis], planes: int, cuts: bool = True) -> float:
    """Roughly how long folding takes."""
    cells, steps = planes * math.prod(axis.size for axis in axes), 0
    for axis in axes:
        lines, taps = cells // axis.size, axis.count * min(axis.kernel, axis.size)
        steps += lines * (STEPS_OF_A_SCAN * axis.size if cuts and cut_length(axis) else taps)
        cells = lines * axis.count
    return steps / STEPS_A_SECOND
