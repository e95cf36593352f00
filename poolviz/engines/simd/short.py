"""The kernel for short windows, compiled for one size of plane. Going across a row takes only shuffles.

A max goes across each input row first, which keeps the order of tied zeros. A sum goes down first.
A task is a band of output rows by a strip of tiles.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import accumulate, either, loop, split, when
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.passes import AxisTable, window
from poolviz.engines.simd.picking import PADDING, Cells
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.reductions import Reduction, reducing
from poolviz.engines.simd.tiles import Row, Tile
from poolviz.engines.simd.values import Value, as_value, constant, first_lanes, greater, lesser, where
from poolviz.plan.rules import ceil_div


class Job(NamedTuple):
    depth: AxisTable = AxisTable()
    rows: AxisTable = AxisTable()


class Stream(NamedTuple):
    """Regular windows down a plane. Each row is read once, and waits in the scratch for the windows that follow."""

    kernel: int
    stride: int
    dilation: int
    begin: int

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def lag(self) -> int:
        """How many steps come before the first output row."""
        return (self.span - 1) // self.stride


class Layer(NamedTuple):
    """What is compiled in."""

    sizes: tuple[int, int]  # of the depth and the rows
    counts: tuple[int, int]
    stream: Stream | None  # without one, the job's tables say which rows to read
    row: Row
    channels: int  # interleaved
    divisor: int | None  # of depth and rows together, if it never changes
    lanes: int
    band: int
    strip: int

    @property
    def parts(self) -> tuple[int, int]:
        """A plane's bands and strips."""
        return ceil_div(self.counts[1], self.band), ceil_div(self.row.all_tiles, self.strip)

    @property
    def tile_scratch(self) -> int:
        if not self.stream:
            return 0
        loads = max(len(self.row.loads(tile, self.lanes)) for tile in self.row.tiles)
        vectors = max(ceil_div(self.row.length, self.lanes), loads)
        return 2 * (self.stream.span - 1) * vectors * self.lanes


def stages(kernel: int, shares: bool) -> list[Sequence[int]]:
    """Taps to combine, stage after stage. If neighbours can share, windows grow threefold, and may overlap."""
    found, length = [], 1
    while shares and 3 * length < kernel:
        found.append(range(0, 3 * length, length))
        length *= 3
    return [*found, [*range(0, kernel - length, length), kernel - length]]


class _Part:
    """The code for one output row of one tile."""

    def __init__(self, layer: Layer, reduction: Reduction, tile: Tile, plane: Pointer, shift: Any) -> None:
        self.layer, self.reduction, self.tile, self.plane, self.shift = layer, reduction, tile, plane, shift
        # A zero that LLVM cannot see through. It would shuffle in a constant one by `vexpand`, which is slow on AMD.
        zero = as_value(reduction.call.low >> 63, reduction.formula.total, layer.lanes)
        self.identity = reduction.identity if reduction.is_idempotent else zero
        self.loads = layer.row.loads(tile, layer.lanes)
        self.vectors = [slice(at, at + layer.lanes) for at in range(0, len(tile.starts), layer.lanes)]
        self.nothing = [reduction.identity] * len(self.vectors if reduction.needs_order else self.loads)

    def read(self, line: Any) -> list[Value]:
        """An input row, ready for going down."""
        reduction, lanes, totals = self.reduction, self.layer.lanes, []
        origin = line * self.layer.row.cells + self.shift
        x = self.plane + origin
        for cells in self.loads:
            mask = first_lanes(len(cells), lanes) if len(cells) < lanes else None
            total = reduction.lift(x.load(cells.start, lanes, mask), origin + cells.start)
            totals.append(total if mask is None else where(mask, total, self.identity))
        for cells in self.loads[:: max(64 // x.dtype.itemsize // lanes, 1)]:
            x.prefetch_after(cells.start)
        reduction.watch(totals)
        return self.across(totals) if reduction.needs_order else totals

    def across(self, totals: Sequence[Value]) -> list[Value]:
        row, tile, cells = self.layer.row, self.tile, Cells(self.identity)
        for total, positions in zip(totals, self.loads, strict=True):
            cells.add(total, [*positions, *[PADDING] * (self.layer.lanes - len(positions))])
        starts, kernel = range(tile.starts[0], tile.starts[0] + len(tile.starts)), max(1, *tile.taps)
        is_dense = tile.starts == tuple(starts) and len(starts) >= row.step and min(tile.taps) == kernel
        if self.reduction.is_idempotent and is_dense and kernel > 3:
            return self.across_in_stages(cells, starts, kernel)
        # Taps that begin in the padding come last, since they are then one shuffle away from their neighbours.
        inside = [tap for tap in range(kernel) if starts[0] + tap * row.step >= 0]
        order = [*inside, *reversed(range(kernel - len(inside)))]
        picked = {tap: [cells.pick(row.tap(tile, part, tap)) for part in self.vectors] for tap in order}
        return [self.reduction.fold(taps) for taps in zip(*(picked[tap] for tap in range(kernel)), strict=True)]

    def across_in_stages(self, cells: Cells, starts: range, kernel: int) -> list[Value]:
        step, lanes, reach = self.layer.row.step, self.layer.lanes, kernel - 1
        place: Callable[[int], int] = self.layer.row.inside
        for taps in stages(kernel, shares=True):
            reach -= taps[-1]
            line = range(starts.start, starts.stop + reach * step)
            parts = [line[at : at + lanes] for at in range(0, len(line), lanes)]
            picked = [[cells.pick([place(at + tap * step) for at in part]) for part in parts] for tap in taps]
            totals = [self.reduction.fold(each) for each in zip(*picked, strict=True)]
            cells, place = Cells(self.identity), int
            for total, part in zip(totals, parts, strict=True):
                cells.add(total, part)
        return totals

    def down_by_tables(self, job: Job, level: Any, row: Any) -> list[Value]:
        (front, slices, _), (top, rows, _) = window(job.depth, level), window(job.rows, row)
        combine, height = self.reduction.combine, self.layer.sizes[1]
        if self.layer.sizes[0] == 1 == self.layer.counts[0]:
            slices = where(slices > 0, rows, 0)
            return accumulate(self.nothing, slices, combine, lambda j: self.read(top + j * job.rows.step))

        def read(i: Any, j: Any) -> list[Value]:
            return self.read((front + i * job.depth.step) * height + top + j * job.rows.step)

        def over(count: Any, values: Any) -> list[Value]:
            return accumulate(self.nothing, count, combine, values)

        if self.reduction.needs_order:
            return over(slices, lambda i: over(rows, lambda j: read(i, j)))
        return over(rows, lambda j: over(slices, lambda i: read(i, j)))

    def down_the_stream(self, stream: Stream, row: Any, first_row: Any, scratch: Pointer) -> list[Value]:
        """Read the rows that this window has and the last did not, and take the others from the scratch."""
        reduction, layer, (kernel, stride, dilation, begin) = self.reduction, self.layer, stream
        height, least = layer.sizes[1], greater(first_row * stride - begin, 0)
        is_inside = not stream.lag and begin <= 0 and (layer.counts[1] - 1) * stride - begin + stream.span <= height

        def read(number: int) -> list[Value]:
            line = row * stride + (stream.span - stride - begin + number)
            exists = is_inside or (line >= least) & (line < height)
            return either(exists, lambda holds: self.read(line) if holds else self.nothing)

        totals: list[Value] = []
        for taps in stages(kernel, reduction.is_idempotent and stride == 1):
            places = [divmod((tap - taps[-1]) * dilation + stride - 1, stride) for tap in taps]
            found: dict[tuple[int, int], list[Value]] = {}
            for number in sorted({number for _, number in places}):
                totals = found[0, number] = read(number) if found or not totals else totals
                if lags := [-step for step, other in places if other == number and step]:
                    slots, size = 1 << (max(lags) - 1).bit_length(), len(totals) * layer.lanes
                    for lag in lags:
                        old = scratch + ((row - lag) & slots - 1) * size
                        found[-lag, number] = [old.load(at, layer.lanes) for at in range(0, size, layer.lanes)]
                    for at, total in enumerate(totals):
                        (scratch + (row & slots - 1) * size).store(at * layer.lanes, total)
                    scratch += slots * size
            totals = [reduction.fold(each) for each in zip(*(found[place] for place in places), strict=True)]
        return totals

    def finish(self, totals: Sequence[Value], start: Any, divisor: Any) -> None:
        reduction, lanes = self.reduction, self.layer.lanes
        for part, total in zip(self.vectors, totals if reduction.needs_order else self.across(totals), strict=True):
            own = self.tile.divisors[part]
            is_mean = reduction.formula.name == "mean"
            divisors = constant(own + own[-1:] * (lanes - len(own)), total.dtype) * divisor if is_mean else 1
            reduction.finish(start + part.start, total, divisors, len(own))


def _tiles(layer: Layer, strip: Any) -> Iterator[tuple[Tile, Any]]:
    low, high = strip * layer.strip, (strip + 1) * layer.strip
    for tile in layer.row.tiles:
        for number in loop(greater(low, tile.numbers.start), lesser(high, tile.numbers.stop)):
            yield tile, number


def build(layer: Layer, formula: Formula) -> Kernel:
    (bands, strips), stream, line, tile_scratch = layer.parts, layer.stream, layer.row, layer.tile_scratch

    def pool(call: Call, reduction: Reduction) -> None:
        for task in loop(call.low, call.high):
            rest, strip = split(task, strips)
            slab, band = split(rest, bands)
            plane, level = split(slab, layer.counts[0])
            x, first = call.x + plane * (layer.sizes[0] * layer.sizes[1] * line.cells), band * layer.band
            for row in loop(first - (stream.lag if stream else 0), lesser(first + layer.band, layer.counts[1])):
                for tile, number in _tiles(layer, strip):
                    part = _Part(layer, reduction, tile, x, (number - tile.numbers.start) * line.pace)
                    if stream:
                        scratch = call.scratch + (number - strip * layer.strip) * tile_scratch
                        totals = part.down_the_stream(stream, row, first, scratch)
                    else:
                        totals = part.down_by_tables(call.job, level, row)
                    with when(row >= first):
                        divisor = layer.divisor or window(call.job.depth, level)[2] * window(call.job.rows, row)[2]
                        start = (slab * layer.counts[1] + row) * line.outputs + number * line.length
                        part.finish(totals, start, divisor)

    return reducing(pool, Job, formula, layer.lanes, lambda job: layer.channels)
