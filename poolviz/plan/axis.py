"""The windows along one axis."""

from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from poolviz.plan.steps import Step

Ints = NDArray[np.int64]


class Divisor(Enum):
    """Which of a window's cells an average counts. The value completes "PyTorch …"."""

    INPUT = "counts only input cells in the divisor"
    PADDED = "counts padding in the divisor, but never overhang"
    MIRRORED = "counts padding in the divisor, but at the end only as much as there is at the start"
    KERNEL = "divides by the whole kernel, overhang included"


class Kind(IntEnum):
    """What lies at a position, from the inside out. A cell is of the outermost kind among its axes."""

    INPUT = 0
    FILL = 1  # made by a padding layer, and so data to the pool
    PADDING = 2
    OVERHANG = 3


class Table(NamedTuple):
    """Window i reads `taps[i]` cells from `first[i]` on, a dilation apart.

    Divisors multiply across axes. Frameworks get them by subtracting clipped bounds, so a window
    outside the input has a zero or negative one, and that decides between NaN and −0.
    """

    first: Ints
    taps: Ints
    divisor: Ints


@dataclass(frozen=True)
class Axis:
    """Regular windows: a few integers, from which any part of the table is computed on demand."""

    size: int  # cells that the pool sees, `fill` included
    kernel: int
    stride: int = 1
    dilation: int = 1
    begin: int = 0  # padding; negative where a framework's SAME cuts cells off
    end: int = 0
    count: int = 0
    fill: tuple[int, int] = (0, 0)  # cells at each end that come from a padding layer
    divisor: Divisor = Divisor.INPUT
    empty: float | Literal["lowest"] | None = None  # what a window with no cell here gives, if special
    clamps: bool = False  # a window outside the input reads the nearest cell
    stops_at_padding: bool = False  # a window that starts before the input reads nothing
    is_global: bool = False
    dropped: bool = False  # a rule removed window number `count`
    steps: tuple[Step, ...] = field(default=(), compare=False)

    @property
    def span(self) -> int:
        return (self.kernel - 1) * self.dilation + 1

    @property
    def input_size(self) -> int:
        return self.size - sum(self.fill)

    @property
    def bounds(self) -> tuple[tuple[int, int], ...]:
        """Where input, fill and padding each start and stop."""
        padded = (-max(self.begin, 0), self.size + max(self.end, 0))
        return (self.fill[0], self.size - self.fill[1]), (0, self.size), padded

    @property
    def counted_bounds(self) -> tuple[int, int]:
        """Where the positions that a divisor counts start and stop."""
        if self.divisor is Divisor.INPUT:
            return 0, self.size
        stops = {Divisor.PADDED: self.size + self.end, Divisor.MIRRORED: self.size + self.begin}
        return -self.begin, stops.get(self.divisor, self.start(self.count) + self.span)

    def copied_cell(self, at: Any, fill: str) -> Any:
        """The input cell that a padding layer copies to `at`. Both count from the input's first cell."""
        last = self.input_size - 1
        return np.clip(at, 0, last) if fill == "replicate" else last - abs(last - abs(at))

    def kind(self, position: int) -> Kind:
        return Kind(sum(not low <= position < high for low, high in self.bounds))

    def start(self, window: int) -> int:
        return window * self.stride - self.begin

    def stop(self, window: int) -> int:
        return self.start(window) + self.span

    @property
    def overlap(self) -> int:
        """At most this many windows lie over one position."""
        return -(-self.span // self.stride)

    def positions(self, window: int) -> range:
        """Every position under the window, padding and overhang included."""
        return range(self.start(window), self.stop(window), self.dilation)

    def table(self, low: int = 0, high: int | None = None) -> Table:
        return self.rows(np.arange(low, self.count if high is None else high, dtype=np.int64))

    def rows(self, windows: Ints) -> Table:
        start = windows * self.stride - self.begin

        def taps_between(low: int, high: int) -> tuple[Ints, Ints]:
            skipped = np.maximum(-((start - low) // self.dilation), 0)
            return skipped, np.minimum(-((start - high) // self.dilation), self.kernel) - skipped

        skipped, inside = taps_between(0, self.size)
        _, divisor = taps_between(*self.counted_bounds)
        first = start + skipped * self.dilation
        if self.stops_at_padding:
            inside = np.where(start < 0, 0, inside)
        if self.clamps:
            nearest = np.clip(start, 0, self.size - 1)
            return Table(np.where(inside > 0, first, nearest), np.maximum(inside, 1), divisor)
        return Table(first, np.maximum(inside, 0), divisor)

    def windows_touching(self, positions: range) -> range:
        """The windows whose span reaches into `positions`."""
        low = (positions.start + self.begin - self.span) // self.stride + 1
        high = (positions.stop - 1 + self.begin) // self.stride + 1
        if self.clamps:
            low, high = (0 if 0 in positions else low), (self.count if self.size - 1 in positions else high)
        low = min(max(low, 0), self.count)
        return range(low, max(low, min(high, self.count)))

    def inner_windows(self) -> range:
        """The windows that lie wholly on the caller's own cells, and so are all alike."""
        return self._windows_within(self.fill[0], self.size - self.fill[1])

    def full_windows(self) -> range:
        """The windows that read and count every cell of the kernel."""
        low, high = self.counted_bounds
        return self._windows_within(max(low, 0), min(high, self.size))

    def compact_table(self) -> tuple[range, Table]:
        """The full windows, which a formula gives, and the rows of all the others."""
        inner = self.full_windows()
        return inner, self.rows(np.r_[0 : inner.start, inner.stop : self.count].astype(np.int64))

    def _windows_within(self, start: int, stop: int) -> range:
        low = min(max(0, -((-self.begin - start) // self.stride)), self.count)
        return range(low, max(low, min(self.count, (stop + self.begin - self.span) // self.stride + 1)))

    def empty_windows(self) -> Ints:
        inner = self.inner_windows()
        edges = np.r_[0 : inner.start, inner.stop : self.count].astype(np.int64)
        return np.asarray(edges[self.rows(edges).taps == 0])

    def has_empty_window(self) -> bool:
        # Between the ends, only a dilation wider than the input can miss it, and that soon repeats.
        leading = min(self.size + 2 if self.dilation > self.size else 1, self.count)
        return not self.rows(np.append(np.arange(leading), self.count - 1)).taps.all()

    def has_overhang(self) -> bool:
        return self.stop(self.count - 1) > self.size + self.end

    def after(self, *steps: Step, **changes: Any) -> Self:
        """This axis as a rule leaves it, with the rule's explanation."""
        return replace(self, steps=self.steps + steps, **changes)


UNIT_AXIS = Axis(size=1, kernel=1, count=1)


@dataclass(frozen=True)
class AdaptiveAxis(Axis):
    """`count` windows that share the input out, rounding outward. `kernel` is the longest of them."""

    def start(self, window: int) -> int:
        return window * self.size // self.count

    def stop(self, window: int) -> int:
        return -(-(window + 1) * self.size // self.count)

    @property
    def overlap(self) -> int:
        return -(-self.count // self.size) + 1

    def rows(self, windows: Ints) -> Table:
        whole, rest = divmod(self.size, self.count)  # apart, so that no product overflows
        first = windows * whole + windows * rest // self.count
        taps = (windows + 1) * whole - (-(windows + 1) * rest // self.count) - first
        return Table(first, taps, taps)

    def windows_touching(self, positions: range) -> range:
        low = min(max(positions.start * self.count // self.size, 0), self.count)
        return range(low, max(low, min(-(-positions.stop * self.count // self.size), self.count)))

    def _windows_within(self, start: int, stop: int) -> range:
        return range(0)
