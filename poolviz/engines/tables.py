"""Windows and bins in the form that every engine's kernels take."""

from collections.abc import Sequence

import numpy as np

from poolviz.plan.axis import UNIT_AXIS, Axis
from poolviz.plan.bins import Cuts
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.regions import RegionPlan

BIN_MAX = MaxRule("lowest", Nan.SKIP)
LONGEST_UNCUT = 15


def three_axes(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    """Depth, rows and columns, with one cell for each that a layer lacks."""
    return (UNIT_AXIS,) * (3 - len(axes)) + tuple(axes)


def is_global(axes: Sequence[Axis]) -> bool:
    """Whether there is just one window, which reads every cell."""
    return all(axis.count == 1 and axis.table().taps[0] == axis.size for axis in axes)


def cut_length(axis: Axis) -> int:
    """For long windows that overlap much, a sum along `axis` is cut at each multiple of this. For others it is 0.

    The cells before the cut are added backward from it, and the rest forward, so that windows share both parts.
    """
    is_long = axis.dilation == 1 and axis.kernel > LONGEST_UNCUT and axis.count > 4
    return axis.kernel if is_long and axis.kernel * axis.count > 6 * axis.size else 0


def bin_tables(plan: RegionPlan) -> tuple[Array, ...]:
    """Each box's batch item; then for rows and for columns, each box's and bin's (first, taps, divisor)."""
    tables = [np.stack([cuts.first, cuts.taps, cuts.divisor], axis=2) for cuts in plan.cuts]
    return tuple(np.ascontiguousarray(table, np.int64) for table in (plan.boxes.array[:, 0], *tables))


def point_table(cuts: Cuts) -> Array:
    """For each box and bin, each point's low cell, or −1 if it is outside, and then the share of the next cell."""
    assert cuts.samples
    pairs = np.where(cuts.samples.counts, cuts.samples.low, -1), cuts.samples.high_share
    return np.stack(pairs, axis=3).reshape(*cuts.first.shape, 2 * cuts.samples.low.shape[2])
