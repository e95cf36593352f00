"""The kernel for short windows, compiled for one size of plane.

A max goes across each input row first, which keeps the order of tied zeros. A sum goes down first.
A task is a band of output rows by a strip of tiles.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from poolviz.engines.simd import target
from poolviz.engines.simd.across import Across, stages
from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import accumulate, cases, either, loop, split, when
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.passes import AxisTable, window
from poolviz.engines.simd.picking import Memory
from poolviz.engines.simd.pointers import Pointer, keep_order
from poolviz.engines.simd.reductions import Reduction, reducing
from poolviz.engines.simd.tiles import Row, Tile
from poolviz.engines.simd.values import Value, constant, greater, lesser, where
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
    rereads: bool  # each window reads all its rows instead, where that is no more work

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def lag(self) -> int:
        """How many steps come before the first output row."""
        return 0 if self.rereads else (self.span - 1) // self.stride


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
    is_unrolled: bool = False  # each row of a small plane has its own code, with no tests and no scratch

    @property
    def cells(self) -> int:
        return self.sizes[0] * self.sizes[1] * self.row.cells

    def is_inner(self, row: Any) -> Any:
        """Whether this output row's windows lie wholly inside."""
        assert self.stream
        (_, stride, _, begin, _), lowest = self.stream, self.sizes[1] - self.stream.span
        top = row * stride - begin
        return (begin <= 0 and (self.counts[1] - 1) * stride - begin <= lowest) or (top >= 0) & (top <= lowest)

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


class _Ring:
    """The vectors of this step, which are put in the scratch, and those of the `lag` steps before."""

    def __init__(self, scratch: Pointer, step: Any, lag: int, vectors: list[Value]) -> None:
        self._scratch, self._step, self._length = scratch, step, sum(vector.lanes for vector in vectors)
        self._slots = lag if lag < 2 else 1 << lag.bit_length()
        self._held, self.cells = [vectors], self._slots * self._length
        if lag == 1:  # read before it is overwritten, which lets LLVM keep it in registers
            self._held.append([self.get(1, number) for number in range(len(vectors))])
        for number, vector in enumerate(vectors if lag else ()):
            self._slot(0).store(number * vector.lanes, vector)

    def _slot(self, lag: int) -> Any:
        return self._scratch + ((self._step - lag) & self._slots - 1) * self._length

    def get(self, lag: int, number: int) -> Value:
        lanes = self._held[0][number].lanes
        return self._held[lag][number] if lag < len(self._held) else self._slot(lag).load(number * lanes, lanes)


class _Part:
    """The code for one tile, which lies `shift` cells past the first of its kind."""

    def __init__(self, layer: Layer, across: Across, plane: Pointer, shift: Any) -> None:
        self.layer, self.across, self.reduction, self.plane, self.shift = layer, across, across.reduction, plane, shift
        self.nothing = [self.reduction.identity] * len(across.vectors if self.reduction.needs_order else across.loads)

    def read(self, line: Any, is_new: bool = True) -> list[Value]:
        """An input row, ready for going down."""
        reduction, lanes, loads = self.reduction, self.layer.lanes, self.across.loads
        origin = line * self.layer.row.cells + self.shift
        x, own = self.plane + origin, range(loads[0].start, loads[-1].stop) if loads else range(0)
        safe = range(-origin, self.layer.cells - origin) if isinstance(origin, int) else own

        def load(start: int) -> Value:
            return reduction.lift(x.load_first(start, safe.stop - start, lanes), origin + start)

        totals = [load(cells.start) for cells in loads]
        self.prefetch(x, origin, own if is_new else range(0))
        reduction.watch(totals)
        if not reduction.needs_order:
            return totals
        reloads = target.HAS_HALVES and reduction.formula.source == reduction.formula.total
        return self.across.reduce(totals, Memory(range(safe.start, safe.stop - lanes + 1), load) if reloads else None)

    def prefetch(self, x: Pointer, origin: Any, cells: range) -> None:
        layer, line = self.layer, 64 // x.dtype.itemsize
        for cell in cells[-(origin + cells.start) % line if isinstance(origin, int) else 0 :: line]:
            if layer.stream and layer.parts[1] > 1 and layer.counts[1] > 1:  # what follows is another task's
                x.prefetch(cell + layer.stream.stride * layer.row.cells)
            else:
                x.prefetch_after(cell)

    def unrolled(self, stream: Stream) -> Callable[[int], list[Value]]:
        """Each output row's totals, for a plane whose rows all have code of their own."""
        reduction, (kernel, stride, dilation, begin, _) = self.reduction, stream
        passes = stages(kernel, reduction.is_idempotent and stride == 1)

        @cache
        def totals(line: int, stage: int) -> list[Value]:
            """Empty for the padding."""
            if stage < 0:
                return self.read(line) if 0 <= line < self.layer.sizes[1] else []
            found = [totals(line + tap * dilation, stage - 1) for tap in passes[stage]]
            return [reduction.fold(each) for each in zip(*filter(None, found), strict=True)]

        return lambda row: totals(row * stride - begin, len(passes) - 1) or self.nothing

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

    def down_afresh(self, stream: Stream, row: Any) -> list[Value]:
        """For a window that lies wholly inside."""
        top, taps = row * stream.stride - stream.begin, range(0, stream.span, stream.dilation)
        lines = [self.read(top + tap, tap >= stream.span - stream.stride) for tap in taps]
        return [self.reduction.fold(each) for each in zip(*lines, strict=True)]

    def down_the_stream(self, stream: Stream, row: Any, first_row: Any, scratch: Pointer) -> list[Value]:
        """Read the rows that this window has and the last did not, and take the others from the scratch."""
        reduction, layer, (kernel, stride, dilation, begin, _) = self.reduction, self.layer, stream
        height, least = layer.sizes[1], greater(first_row * stride - begin, 0)

        def read(number: int) -> list[Value]:
            line = row * stride + (stream.span - stride - begin + number)
            exists = (line >= least) & (line < height)
            return either(exists, lambda holds: self.read(line) if holds else self.nothing)

        totals: list[Value] | None = None
        for taps in stages(kernel, reduction.is_idempotent and stride == 1):
            # Which step read each tap's row, counting back from this one, and which of its rows that was.
            places = [divmod((tap - taps[-1]) * dilation + stride - 1, stride) for tap in taps]
            rings = {}
            for number in sorted({number for _, number in places}):
                lag = max(-step for step, other in places if other == number)
                rings[number] = ring = _Ring(scratch, row, lag, read(number) if totals is None else totals)
                scratch += ring.cells
            vectors = range(len(self.nothing))
            totals = [reduction.fold(rings[number].get(-step, at) for step, number in places) for at in vectors]
        return totals or []

    def finish(self, job: Job, totals: Sequence[Value], slab: Any, row: Any, at: Any, room: Any) -> None:
        """The tile is `at` outputs along its row. If there is `room`, the next row is yet to be written."""
        reduction, layer, across, lanes = self.reduction, self.layer, self.across, self.layer.lanes
        divisor = layer.divisor or window(job.depth, split(slab, layer.counts[0])[1])[2] * window(job.rows, row)[2]
        start = (slab * layer.counts[1] + row) * layer.row.outputs + at
        totals = across.in_order(totals if reduction.needs_order else across.reduce(totals))
        for part, total in zip(across.vectors, totals, strict=True):
            own = across.tile.divisors[part.start : part.stop]
            is_mean = reduction.formula.name == "mean"
            divisors = constant(own + own[-1:] * (lanes - len(own)), total.dtype) * divisor if is_mean else 1
            for overruns in cases(len(own) < lanes and layer.parts[1] == 1 and room >= lanes - len(own)):
                reduction.finish(start + part.start, total, divisors, len(own), lanes if overruns else None)


def _tiles(layer: Layer, strip: Any) -> Iterator[tuple[Tile, Any]]:
    low, high = strip * layer.strip, (strip + 1) * layer.strip
    for tile in layer.row.tiles:
        for number in loop(greater(low, tile.numbers.start), lesser(high, tile.numbers.stop)):
            yield tile, number


def build(layer: Layer, formula: Formula) -> Kernel:
    (bands, strips), stream, line, tile_scratch = layer.parts, layer.stream, layer.row, layer.tile_scratch

    def pool_unrolled(call: Call, reduction: Reduction, stream: Stream) -> None:
        across = Across(reduction, line, line.tiles[0])
        for plane in loop(call.low, call.high):
            part = _Part(layer, across, call.x + plane * layer.cells, 0)
            totals = part.unrolled(stream)
            for row in range(layer.counts[1]):
                part.finish(call.job, totals(row), plane, row, 0, (layer.counts[1] - 1 - row) * line.outputs)
                keep_order()

    def pool_row(call: Call, reduction: Reduction, slab: Any, strip: Any, row: Any, first: Any, stop: Any) -> None:
        """One output row of a strip, in the band from `first` to `stop`."""
        plane, level = split(slab, layer.counts[0])
        for is_afresh in cases(stream and stream.rereads and layer.is_inner(row)):
            for tile, number in _tiles(layer, strip):
                shift = (number - tile.numbers.start) * line.pace
                part = _Part(layer, Across(reduction, line, tile), call.x + plane * layer.cells, shift)
                if stream and not stream.rereads:
                    scratch = call.scratch + (number - strip * layer.strip) * tile_scratch
                    totals = part.down_the_stream(stream, row, first, scratch)
                elif stream and is_afresh:
                    totals = part.down_afresh(stream, row)
                else:
                    totals = part.down_by_tables(call.job, level, row)
                with when(row >= first):
                    part.finish(call.job, totals, slab, row, number * line.length, (stop - 1 - row) * line.outputs)

    def pool(call: Call, reduction: Reduction) -> None:
        if stream and layer.is_unrolled and reduction.formula.name != "max_keep_nan":  # NaN is too rare for more code
            return pool_unrolled(call, reduction, stream)
        lag = stream.lag if stream else 0
        for at in loop(0, layer.strip * tile_scratch if lag else 0, layer.lanes):  # since the first steps read it
            call.scratch.store(at, reduction.identity)
        for task in loop(call.low, call.high):
            rest, strip = split(task, strips)
            slab, band = split(rest, bands)
            first, stop = band * layer.band, lesser((band + 1) * layer.band, layer.counts[1])
            for row in loop(first - lag, stop):
                pool_row(call, reduction, slab, strip, row, first, stop)

    return reducing(pool, Job, formula, layer.lanes, lambda job: layer.channels)
