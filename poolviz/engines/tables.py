"""Windows and bins in the form that every engine's kernels take."""

from collections.abc import Sequence

import numpy as np

from poolviz.plan.axis import UNIT_AXIS, Axis
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.regions import RegionPlan

BIN_MAX = MaxRule("lowest", Nan.SKIP)


def three_axes(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    """Depth, rows and columns, with one cell for each that a layer lacks."""
    return (UNIT_AXIS,) * (3 - len(axes)) + tuple(axes)


def is_global(axes: Sequence[Axis]) -> bool:
    """Whether there is just one window, which reads every cell."""
    return all(axis.count == 1 and axis.table().taps[0] == axis.size for axis in axes)


def bin_tables(plan: RegionPlan) -> tuple[Array, ...]:
    """Each box's batch item; then for rows and for columns, each box's and bin's (first, taps, divisor)."""
    tables = [np.stack([cuts.first, cuts.taps, cuts.divisor], axis=2) for cuts in plan.cuts]
    return tuple(np.ascontiguousarray(table, np.int64) for table in (plan.boxes.array[:, 0], *tables))
