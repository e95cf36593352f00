"""A row of short windows, cut into tiles whose every tap is known when the kernel is compiled."""

import itertools
from typing import NamedTuple

import numpy as np

from poolviz.engines.simd.picking import PADDING
from poolviz.plan.axis import Axis
from poolviz.plan.rules import ceil_div

LONGEST_WHOLE_ROW, LONGEST_TILE = 16, 8  # vectors
MOST_KINDS = 6


class Tile(NamedTuple):
    """Some outputs in a row, and how often they repeat further along it. Interleaved channels count as cells."""

    numbers: range  # of the tiles that are like this one, which is the first of them
    starts: tuple[int, ...]  # these three are for each output; it may start in the padding
    taps: tuple[int, ...]
    divisors: tuple[int, ...]


class Row(NamedTuple):
    cells: int
    outputs: int
    step: int  # between taps
    length: int  # outputs in a tile
    pace: int  # cells from one tile to the next
    tiles: tuple[Tile, ...]

    @property
    def all_tiles(self) -> int:
        return self.tiles[-1].numbers.stop

    def inside(self, position: int) -> int:
        return position if 0 <= position < self.cells else PADDING

    def window(self, tile: Tile, output: int) -> range:
        """The cells that an output reads."""
        start = tile.starts[output]
        stop = min(start + tile.taps[output] * self.step, self.cells)
        return range(start % self.step if start < 0 else start, stop, self.step)

    def loads(self, tile: Tile, lanes: int) -> list[range]:
        """The vectors that hold a tile's cells. None reaches past them, so the last may overlap or be short."""
        cells = sorted({cell for output in range(len(tile.starts)) for cell in self.window(tile, output)})
        loads: list[range] = []
        for cell in cells:
            if not loads or cell >= loads[-1].stop:
                stop = min(cell + lanes, cells[-1] + 1)
                loads.append(range(max(stop - lanes, cells[0]), stop))
        return loads


def tiled(axis: Axis, channels: int, lanes: int, divides: bool, divisor: int) -> Row | None:
    """The row for these windows, unless its code would be too long."""
    is_regular, vectors = type(axis) is Axis, ceil_div(max(axis.size, axis.count) * channels, lanes)
    if vectors <= LONGEST_WHOLE_ROW:
        length = axis.count
    elif is_regular and channels <= 2 * LONGEST_TILE * lanes:
        unit = lanes // np.gcd(lanes, channels).item() if channels < lanes else 1  # windows that fill whole vectors
        units = max(LONGEST_TILE * lanes // (unit * channels * axis.stride), 1)
        length = unit * ceil_div(ceil_div(axis.count, unit), ceil_div(axis.count, unit * units))
    else:
        return None
    count, full = ceil_div(axis.count, length), axis.full_windows()
    inner = range(ceil_div(full.start, length), full.stop // length) or range(0)
    if count - len(inner) >= MOST_KINDS:
        return None

    def tile(numbers: range) -> Tile:
        windows = np.arange(numbers.start * length, min((numbers.start + 1) * length, axis.count))
        first, taps, divisors = axis.rows(windows)
        if is_regular:
            first, taps = windows * axis.stride - axis.begin, np.full_like(taps, axis.kernel)
        starts = (first[:, None] * channels + np.arange(channels)).ravel()
        rest = (np.repeat(each, channels) for each in (taps, (divisors if divides else np.ones_like(taps)) * divisor))
        return Tile(numbers, *(tuple(each.tolist()) for each in (starts, *rest)))

    edges = itertools.pairwise([*range(inner.start + bool(inner)), *range(inner.stop, count + 1)])
    sizes = axis.size, axis.count, axis.dilation, length, length * axis.stride
    return Row._make([*(size * channels for size in sizes), tuple(tile(range(*pair)) for pair in edges)])
