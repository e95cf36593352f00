"""Holds a finished run and its single planes, from which pictures and arithmetic are made."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from poolviz.engines.filling import with_fill
from poolviz.engines.forward import Result, run
from poolviz.engines.tuning import GENERAL
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array, Layout
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan

Index = tuple[int, ...]


class Run(NamedTuple):
    """A plan, its input, and what an engine made of them."""

    plan: AnyPlan
    x: Array
    result: Result

    @property
    def windows(self) -> Plan:
        """The plan, where the caller knows that it pools no boxes."""
        assert isinstance(self.plan, Plan)
        return self.plan

    def result_at(self, place: tuple[int, int]) -> Result:
        """Return the result for one batch item or box, and one output channel."""
        planes = self.plan.output_layout.planes
        return Result(*(None if array is None else planes(array)[place] for array in self.result))  # type: ignore[arg-type]


@dataclass(frozen=True)
class PooledPlane:
    """One batch item's channel, before and after pooling."""

    plan: Plan
    cells: Array  # what the pool sees, a padding layer's cells included
    output: Array
    argmax: Array | None
    indices: Array | None
    place: tuple[int, int] = (0, 0)  # its batch item and channel

    def chosen_cell(self, window: Index, shape: Index | None = None) -> Index | None:
        """Return the cell that an output was taken from, or where its index points in a plane of another `shape`."""
        flat = self._find_argmax(window) if self.argmax is None else int(self.argmax[window])
        sizes = shape or self.cells.shape
        return None if flat < 0 else tuple(flat // math.prod(sizes[i + 1 :]) % size for i, size in enumerate(sizes))

    def _find_argmax(self, window: Index) -> int:
        """A large run keeps no argmax, so the engine pools this one window again."""
        rows = [axis.table(at, at + 1) for axis, at in zip(self.plan.axes, window, strict=True)]
        if self.plan.op != "max" or not all(row.taps[0] for row in rows):
            return -1
        axes = tuple(
            Axis(axis.size, int(row.taps[0]), dilation=axis.dilation, begin=-int(row.first[0]), count=1)
            for axis, row in zip(self.plan.axes, rows, strict=True)
        )
        alone = replace(self.plan, layout=Layout(1, 1, self.cells.shape), axes=axes, fill=None, return_indices=False)
        argmax = run(alone, self.cells[None, None], keep_argmax=True, tuning=GENERAL).argmax
        return -1 if argmax is None else int(argmax.item())

    def own_coordinates(self, position: Index) -> Index:
        """A position as the user counts it, from the first cell of their own input."""
        return tuple(at - axis.fill[0] for at, axis in zip(position, self.plan.axes, strict=True))


def pooled_plane(plan: Plan, x: Array, result: Result, batch: int = 0, channel: int = 0) -> PooledPlane:
    """Take one batch item's channel out of a finished run."""
    own, cells = Run(plan, x, result).result_at((batch, channel)), plan.layout.planes(x)[batch, channel]
    cells = with_fill(plan, cells[None, None])[0, 0]
    return PooledPlane(plan, cells, own.output, own.argmax, own.indices, (batch, channel))


def subscript(name: str, index: Index) -> str:
    """Name a cell of an array, as in "out[0, 1]"."""
    return f"{name}[{', '.join(map(str, index))}]".replace("-", "−")
