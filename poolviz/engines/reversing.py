"""The gradient of sums along an axis, as sums along another."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from poolviz.engines.simd.scope import LONGEST_SPAN
from poolviz.plan.axis import AdaptiveAxis, Axis, Table
from poolviz.plan.layout import Array


@dataclass(frozen=True)
class ReversedAxis(AdaptiveAxis):
    """A sum's gradient is a sum too: for each input cell, over the run of windows that read it."""

    readers: Table = field(default=Table(*np.zeros((3, 0), np.int64)), compare=False)

    def rows(self, windows: Array) -> Table:
        return Table(*(column[windows] for column in self.readers))

    def start(self, window: Any) -> Any:
        return self.readers.first[window]

    def stop(self, window: Any) -> Any:
        return self.readers.first[window] + self.readers.taps[window]


def reversed_axis(axis: Axis) -> Axis | None:
    """The axis whose sums are the gradient of sums along `axis`, if there is one."""
    if axis.clamps or axis.stops_at_padding:
        return None
    if type(axis) is Axis and axis.stride == 1:
        return Axis(axis.count, axis.kernel, 1, axis.dilation, axis.span - 1 - axis.begin, count=axis.size)
    if axis.dilation > 1 or axis.size > LONGEST_SPAN * 16:
        return None
    windows: Any = np.arange(axis.count)
    cells = np.arange(axis.size)
    first, stop = (np.searchsorted(edges, cells, "right") for edges in (axis.stop(windows), axis.start(windows)))
    taps = np.maximum(stop - first, 0)
    return ReversedAxis(axis.count, max(int(taps.max()), 1), count=axis.size, readers=Table(first, taps, taps))
