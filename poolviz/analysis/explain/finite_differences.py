"""Checks a gradient against the forward pass itself: nudge one cell each way, and see how the loss moves."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from poolviz.analysis.explain.pooled import Index
from poolviz.engines.forward import run
from poolviz.plan.layout import Array
from poolviz.plan.regions import AnyPlan

STEP = 1e-6
TOLERANCE = 1e-3


class Slopes(NamedTuple):
    cell: Index  # batch item, channel, then each axis
    claimed: float
    left: float
    right: float

    @property
    def verdict(self) -> Literal["agrees", "kink", "wrong"]:
        allowed = TOLERANCE * max(1, abs(self.left), abs(self.right))
        if not abs(self.left - self.right) <= allowed:
            return "kink"
        return "agrees" if abs(self.claimed - (self.left + self.right) / 2) <= allowed else "wrong"


def measure(plan: AnyPlan, x: Array, dy: Array, dx: Array, cells: Iterable[Index]) -> list[Slopes]:
    """Measure the loss's slope on both sides of each cell. The loss is the sum of `dy` times the output, in float64."""
    x = x.astype(np.float64)
    planes, claimed, base = plan.layout.planes(x), plan.layout.planes(dx), run(plan, x).output

    def slope(cell: Index, step: float) -> float:
        value = planes[cell]
        planes[cell] = nudged = value + step * max(1, abs(value))
        output = run(plan, x).output
        planes[cell] = value
        moved = (output != base) & np.isfinite(base)
        return float((output[moved] - base[moved]) @ dy[moved] / (nudged - value))

    with np.errstate(all="ignore"):
        return [Slopes(cell, float(claimed[cell]), slope(cell, -STEP), slope(cell, STEP)) for cell in cells]
