"""Fast backward passes. Each is None if only the general kernel will do."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.engines.fast import building, jobs
from poolviz.engines.fast.forward import (
    FLOAT64,
    interleaving,
    is_plain,
    plane_blocks,
    raised,
    sum_formulas,
    window_runner,
)
from poolviz.engines.fast.jobs import Launch
from poolviz.engines.tuning import Tuning
from poolviz.plan.backward import Backward
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan


@lru_cache(maxsize=64)
def _scatter(backward: Backward, dtype: DType) -> Launch:
    layout = backward.plan.layout
    return jobs.for_scatter(*interleaving(layout), math.prod(backward.plan.counts), math.prod(layout.spatial), dtype)


def scatter(backward: Backward, dtype: DType, tuning: Tuning) -> Launch | None:
    """Takes dy, dx and the winners in the caller's layout, and flags a winner outside its plane."""
    launch = _scatter(backward, dtype)
    return launch if launch.work >= tuning.patience or building.is_ready(launch.name) else None


Spread = Callable[[Array, Array | None, Array, Array], None]  # (x, y, dy, dx); only Lp reads x and y


def spread(backward: Backward, dtype: DType, tuning: Tuning) -> Spread | None:
    return (_spread if not tuning.patience else _spread.__wrapped__)(backward, dtype, tuning)


@lru_cache(maxsize=64)
def _spread(backward: Backward, dtype: DType, tuning: Tuning) -> Spread | None:
    plan = backward.plan
    assert isinstance(plan, Plan)
    axes = [reverse for axis in plan.axes if (reverse := jobs.reversed_axis(axis))]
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
    working = FLOAT64 if plan.op == "lp" else dtype
    runner = window_runner(axes, sum_formulas(working, working, True, tuning.is_precise), divisor=divisor)
    sizes, planes = interleaving(plan.layout), plan.layout.planes
    if not divisor or not runner.can_run(tuning, plan.reads, *sizes):
        return None

    def in_blocks(x: Array, y: Array, dy: Array, dx: Array) -> None:
        divides = plan.divides and not is_even
        divisors = math.prod(np.ix_(*(axis.table().divisor.astype(working) for axis in plan.axes))) if divides else 1
        for block in plane_blocks(plan.layout):
            shares = np.divide(dy[block], divisors, dtype=working, order="C")
            if plan.op == "lp":  # the root has no slope at 0, and frameworks say 0
                shares *= np.where(y[block] == 0, 0, float(plan.scale) / raised(y[block], plan.power - 1))
            sums = np.empty(dx[block].shape, working)
            runner(math.prod(sums.shape[:2]), 1, shares, sums)
            if plan.op == "lp":
                slopes = raised(x[block], plan.power - 1, plan.absolute)
                np.multiply(sums, slopes * np.sign(x[block]) if plan.absolute else slopes, out=sums, where=sums != 0)
            dx[block] = sums

    def run(x: Array, y: Array | None, dy: Array, dx: Array) -> None:
        if is_even and is_plain(dy):
            runner(*sizes, dy, dx)
        else:
            with np.errstate(all="ignore"):
                in_blocks(planes(x), planes(dy if y is None else y), planes(dy), planes(dx))

    return run
