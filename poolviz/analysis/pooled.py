"""One plane of a finished run: what pictures and arithmetic are made from."""

from dataclasses import dataclass

import numpy as np

from poolviz.engines.filling import with_fill
from poolviz.engines.forward import Result
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan

Index = tuple[int, ...]


@dataclass(frozen=True)
class PooledPlane:
    plan: Plan
    cells: Array  # what the pool sees, a padding layer's cells included
    output: Array
    winners: Array | None
    indices: Array | None
    place: tuple[int, int] = (0, 0)  # its batch item and channel

    def winner(self, window: Index, shape: Index | None = None) -> Index | None:
        """Where the winner lies, or where its index points in a plane of another `shape`."""
        if self.winners is None or self.winners[window] < 0:
            return None
        rest, position = int(self.winners[window]), []
        for size in reversed(shape or self.cells.shape):
            rest, at = divmod(rest, size)
            position.append(at)
        return tuple(reversed(position))

    def own_coordinates(self, position: Index) -> Index:
        """A position as the user counts it, from the first cell of their own input."""
        return tuple(at - axis.fill[0] for at, axis in zip(position, self.plan.axes, strict=True))


def pooled_plane(plan: Plan, x: Array, result: Result, batch: int = 0, channel: int = 0) -> PooledPlane:
    def plane(array: Array) -> Array:
        return np.asarray(plan.layout.planes(array)[batch, channel])

    winners, indices = (None if array is None else plane(array) for array in (result.winners, result.indices))
    return PooledPlane(
        plan, with_fill(plan, plane(x)[None, None])[0, 0], plane(result.output), winners, indices, (batch, channel)
    )


def subscript(name: str, index: Index) -> str:
    return f"{name}[{', '.join(map(str, index))}]".replace("-", "−")
