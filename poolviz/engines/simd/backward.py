"""Fast backward passes. Each is None if only the general kernel will do."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.engines.simd import building, jobs, window_jobs
from poolviz.engines.simd.forward import (
    FLOAT64,
    Runner,
    interleaving,
    is_plain,
    narrow_then_wide,
    plane_blocks,
    raised,
    sum_formulas,
    window_runner,
)
from poolviz.engines.simd.jobs import Formula, Launch
from poolviz.engines.tuning import Tuning
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import RegionPlan


@lru_cache(maxsize=16)
def _scatter(backward: Backward, dtype: DType) -> Launch:
    layout = backward.plan.layout
    if isinstance(backward.plan, RegionPlan):
        return jobs.for_bins_backward(backward.plan, dtype)
    return jobs.for_scatter(*interleaving(layout), math.prod(backward.plan.counts), math.prod(layout.spatial), dtype)


def scatter(backward: Backward, dtype: DType, tuning: Tuning) -> Launch | None:
    """For winners, and for every kind of box. Takes dy, dx and any winners, and flags a winner outside its plane."""
    launch = _scatter(backward, dtype)
    return launch if launch.work >= tuning.patience or building.is_ready(launch.name) else None


Spread = Callable[[Array, Array | None, Array, Array], None]  # (x, y, dy, dx); only Lp reads x and y


def spread(backward: Backward, dtype: DType, tuning: Tuning) -> Spread | None:
    return (_spread if not tuning.patience else _spread.__wrapped__)(backward, dtype, tuning)


class _TwoSteps(Runner):
    """Across first, while there are few rows, and then down."""

    def __init__(self, rows: Axis, columns: Axis, formulas: Sequence[Formula], divisor: int) -> None:
        self.formulas, self.middle = formulas, (rows.size, columns.count)
        self.across = window_runner([Axis(rows.size, 1, count=rows.size), columns], formulas, divisor=divisor)
        sums = [formula._replace(name="sum") for formula in formulas]
        self.down = window_runner([rows], sums)  # with each row taken as interleaved channels

    def can_run(self, tuning: Tuning, reads: int, planes: int, channels: int) -> bool:
        steps = (self.across, channels), (self.down, self.middle[1])
        answers = [step.can_run(tuning, reads, planes, width) for step, width in steps]
        return all(answers)

    def __call__(self, planes: int, channels: int, x: Array, y: Array, winners: Array | None = None) -> bool:
        middle = np.empty((planes, *self.middle), y.dtype)
        return self.across(planes, channels, x, middle) | self.down(planes, self.middle[1], middle, y)


@lru_cache(maxsize=64)
def _spread(backward: Backward, dtype: DType, tuning: Tuning) -> Spread | None:
    plan = backward.plan
    assert isinstance(plan, Plan)
    axes = [reverse for axis in plan.axes if (reverse := window_jobs.reversed_axis(axis))]
    if len(axes) < len(plan.axes):
        return None
    edges = [
        axis.rows(np.r_[0 : (inner := axis.full_windows()).start + bool(inner), inner.stop : axis.count])
        for axis in plan.axes
    ]
    is_even = plan.op != "lp" and (not plan.divides or all(np.ptp(table.divisor) == 0 for table in edges))
    divisor = (
        (math.prod(int(table.divisor[0]) for table in edges) if plan.divides else int(1 / plan.scale)) if is_even else 1
    )
    working = FLOAT64 if plan.op == "lp" and tuning.is_precise else dtype
    runner = window_runner(axes, sum_formulas(working, working, True, tuning.is_precise), divisor=divisor)
    if len(axes) == 2 and 2 * axes[0].size <= axes[0].count and not plan.layout.channels_last:
        runner = _TwoSteps(axes[0], axes[1], runner.formulas, divisor)
    wide = window_runner(axes, sum_formulas(FLOAT64, FLOAT64, True, True), divisor=divisor)
    sizes, planes = interleaving(plan.layout), plan.layout.planes
    if not divisor or not runner.can_run(tuning, plan.reads, *sizes):
        return None

    @cache
    def divisors() -> Any:
        tables = np.ix_(*(axis.table().divisor.astype(working) for axis in plan.axes))
        return math.prod(tables) if plan.divides and not is_even else 1

    def through(x: Array, y: Array, dy: Array, dx: Array, runner: Runner) -> None:
        """For a block of planes."""
        kind = runner.formulas[0].result
        shares = np.divide(dy, divisors(), dtype=kind, order="C")
        if plan.op == "lp":  # the root has no slope at 0, and frameworks say 0
            slopes = raised(y, plan.power - 1, kind)
            shares = np.divide(shares * float(plan.scale), slopes, out=np.zeros_like(shares), where=y != 0)
        sums = dx if is_plain(dx) and dx.dtype == kind else np.empty(dx.shape, kind)
        runner(math.prod(sums.shape[:2]), 1, shares, sums)
        if plan.op == "lp":
            is_odd = plan.absolute and plan.power != 2
            slopes = raised(x, plan.power - 1, kind, True) * np.sign(x) if is_odd else raised(x, plan.power - 1, kind)
            np.multiply(sums, slopes, out=sums, where=True if np.isfinite(slopes).all() else sums != 0)
        if sums is not dx:
            dx[...] = sums

    def run(x: Array, y: Array | None, dy: Array, dx: Array) -> None:
        if is_even and is_plain(dy):
            runner(*sizes, dy, dx)
            return
        arrays = [planes(array) for array in (x, dy if y is None else y, dy, dx)]
        is_light = y is None and 2 * dy.size <= dx.size and not plan.layout.channels_last
        for block in [(slice(None),)] if is_light else plane_blocks(plan.layout):
            x, y, dy, dx = (array[block] for array in arrays)
            narrow_then_wide(partial(through, x, y, dy, dx), runner, wide)

    return run
