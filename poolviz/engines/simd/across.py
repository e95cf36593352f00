"""Going across one tile of a row, which takes only shuffles."""

from collections.abc import Callable, Sequence
from functools import cached_property

from poolviz.engines.simd import target
from poolviz.engines.simd.picking import PADDING, Cells, Memory
from poolviz.engines.simd.reductions import Reduction
from poolviz.engines.simd.tiles import Row, Tile
from poolviz.engines.simd.values import Value, as_value, shuffle


def stages(kernel: int, shares: bool) -> list[Sequence[int]]:
    """Taps to combine, stage after stage. If neighbours can share, windows grow threefold, and may overlap."""
    found, length = [], 1
    while shares and 3 * length < kernel:
        found.append(range(0, 3 * length, length))
        length *= 3
    return [*found, [*range(0, kernel - length, length), kernel - length]]


def _by_halves(outputs: range, stride: int, lanes: int) -> list[int]:
    """The output for each lane, such that every cell stays in its half of a vector. A short last group overlaps."""
    group = lanes // stride
    firsts = [min(first, outputs.stop - group) for first in range(outputs.start, outputs.start + lanes, group)]
    return [first + half + lane for half in (0, group // 2) for first in firsts for lane in range(group // 2)]


class Across:
    """From the vectors of a tile's `loads` to those of its outputs, whose lanes `in_order` sorts."""

    def __init__(self, reduction: Reduction, row: Row, tile: Tile) -> None:
        self.reduction, self.row, self.tile, self.lanes = reduction, row, tile, reduction.lanes
        # A zero that LLVM cannot see through. It would shuffle in a constant one by `vexpand`, which is slow on AMD.
        zero = as_value(reduction.call.low >> 63, reduction.formula.total, self.lanes)
        self.identity = reduction.identity if reduction.is_idempotent else zero
        self.loads, outputs = row.loads(tile, self.lanes), range(len(tile.starts))
        self.vectors = [outputs[at : at + self.lanes] for at in outputs[:: self.lanes]]

    def _starts_at(self, stride: int) -> bool:
        first = self.tile.starts[0]
        return self.tile.starts == tuple(range(first, first + len(self.tile.starts) * stride, stride))

    @cached_property
    def _orders(self) -> list[Sequence[int]]:
        strides = [each for each in (2, 4) if target.HAS_HALVES and each < self.lanes and self._starts_at(each)]
        return [
            _by_halves(part, strides[0], self.lanes) if strides and 2 * len(part) > self.lanes else part
            for part in self.vectors
        ]

    def in_order(self, totals: Sequence[Value]) -> list[Value]:
        return [
            shuffle(total, None, [*map(order.index, part), *[None] * (self.lanes - len(part))])
            for total, part, order in zip(totals, self.vectors, self._orders, strict=True)
        ]

    def reduce(self, totals: Sequence[Value], memory: Memory | None = None) -> list[Value]:
        """If the `totals` come straight from `memory`, more may be loaded in place of a shuffle."""
        row, tile, cells = self.row, self.tile, Cells(self.identity, memory)
        for total, positions in zip(totals, self.loads, strict=True):
            cells.add(total, positions)
        kernel = max(1, *tile.taps)
        is_dense = self._starts_at(1) and len(tile.starts) >= row.step and min(tile.taps) == kernel
        if self.reduction.is_idempotent and is_dense and kernel > 3:
            return self._in_stages(cells, kernel)
        # Taps that begin in the padding come last, since they are then one shuffle away from their neighbours.
        inside = [tap for tap in range(kernel) if tile.starts[0] + tap * row.step >= 0]
        taps, found = [*inside, *reversed(range(kernel - len(inside)))], []
        for order in self._orders:
            picked = {tap: cells.pick([self._cell(output, tap) for output in order]) for tap in taps}
            found.append(self.reduction.fold(picked[tap] for tap in range(kernel)))
        return found

    def _cell(self, output: int, tap: int) -> int:
        """A max takes its window's nearest cell again in place of the padding, which saves a blend."""
        cells = self.row.window(self.tile, output)
        position = self.tile.starts[output] + tap * self.row.step
        if self.reduction.is_idempotent and cells:
            return min(max(position, cells[0]), cells[-1])
        return position if position in cells else PADDING

    def _in_stages(self, cells: Cells, kernel: int) -> list[Value]:
        step, lanes, reach, first = self.row.step, self.lanes, kernel - 1, self.tile.starts[0]
        place: Callable[[int], int] = self.row.inside
        for taps in stages(kernel, shares=True):
            reach -= taps[-1]
            line = range(first, first + len(self.tile.starts) + reach * step)
            parts = [line[at : at + lanes] for at in range(0, len(line), lanes)]
            totals = [
                self.reduction.fold([cells.pick([place(at + tap * step) for at in part]) for tap in taps])
                for part in parts
            ]
            cells, place = Cells(self.identity), int
            for total, part in zip(totals, parts, strict=True):
                cells.add(total, part)
        return totals
