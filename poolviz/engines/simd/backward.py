"""Fast backward passes, each made once for a plan and a number type. Making or running one may raise `NotTaken`."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.engines.reversing import reversed_axis
from poolviz.engines.simd import forward, scope, stages
from poolviz.engines.simd.formulas import Formula, sum_formulas
from poolviz.engines.simd.forward import FLOAT64, Reduce, needs_no_copy, raised, window_reducers
from poolviz.engines.simd.stages import Windows, interleaving
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import RegionPlan

BackwardPass = Callable[[Array, Array, Array, Array | None, Array], None]  # (x, y, dy, argmax, dx); Lp reads x and y


@lru_cache(maxsize=32)
def for_plan(backward: Backward, dtype: DType, is_precise: bool) -> BackwardPass:
    """The backward pass of a plan for which `scope.takes_gradient` holds."""
    plan = backward.plan
    if isinstance(plan, RegionPlan):
        staged = stages.for_bins_backward(plan, dtype)
    elif plan.has_argmax:
        staged = stages.for_scatter(plan.layout, math.prod(plan.layout.spatial), math.prod(plan.counts), dtype, True)
    else:
        return _for_sums(plan, dtype, is_precise)

    def run(x: Array, y: Array, dy: Array, argmax: Array | None, dx: Array) -> None:
        if staged.run(np.ascontiguousarray(dy), dx, None if argmax is None else np.ascontiguousarray(argmax)):
            raise scope.NotTaken  # an index is outside its plane, and the general pass will name it

    return run


def _in_two_steps(rows: Axis, columns: Axis, formulas: list[Formula], divisor: int, planes: int) -> Reduce:
    """Sum across first, while there are few rows, and then down, with each row taken as interleaved channels."""
    each_row = Axis(rows.size, 1, count=rows.size)
    across = window_reducers(Windows([each_row, columns], divisor=divisor), formulas)(planes, 1)
    down = window_reducers(Windows([rows]), [each._replace(name="sum") for each in formulas])(planes, columns.count)

    def reduce(x: Array, y: Array, argmax: Array | None) -> None:
        across(x, middle := np.empty((planes, rows.size, columns.count), y.dtype), None)
        down(middle, y, None)

    return reduce


def _common_divisor(plan: Plan) -> int | None:
    """The divisor of every window, if they have just one."""
    if not plan.divides:
        return int(1 / plan.scale)
    divisor = 1
    for axis in plan.axes:
        inner = axis.full_windows()  # the first of these stands for them all
        divisors = axis.rows(np.r_[0 : inner.start + bool(inner), inner.stop : axis.count]).divisor
        if np.ptp(divisors):
            return None
        divisor *= int(divisors[0])
    return divisor


def _for_sums(plan: Plan, dtype: DType, is_wide: bool) -> BackwardPass:
    layout, has_power = plan.layout, plan.traits.has_power
    axes = [reverse for axis in plan.axes if (reverse := reversed_axis(axis))]
    common, narrow = None if has_power else _common_divisor(plan), FLOAT64 if has_power and is_wide else dtype
    if len(axes) < len(plan.axes) or common == 0 or not scope.takes_axes(axes):
        raise scope.NotTaken

    @cache
    def reducer(kind: DType, planes: int, channels: int) -> Reduce:
        formulas = sum_formulas(kind, kind, True, is_wide)
        if len(axes) == 2 and 2 * axes[0].size <= axes[0].count and not layout.channels_last:
            return _in_two_steps(axes[0], axes[1], formulas, common or 1, planes)
        return window_reducers(Windows(axes, divisor=common or 1), formulas)(planes, channels)

    @cache
    def divisors() -> Any:
        tables = np.ix_(*(axis.table().divisor.astype(narrow) for axis in plan.axes))
        return math.prod(tables) if plan.divides and not common else 1

    def route_block(x: Array, y: Array, dy: Array, dx: Array, kind: DType) -> None:
        shares = np.divide(dy, divisors(), dtype=kind, order="C")
        if has_power:  # the root has no slope at 0, and frameworks say 0
            slopes = raised(y, plan.power - 1, kind)
            shares = np.divide(shares * float(plan.scale), slopes, out=np.zeros_like(shares), where=y != 0)
        sums = dx if needs_no_copy(dx) and dx.dtype == kind else np.empty(dx.shape, kind)
        reducer(kind, math.prod(sums.shape[:2]), 1)(shares, sums, None)
        if has_power:
            is_odd = plan.absolute and plan.power != 2
            slopes = raised(x, plan.power - 1, kind, True) * np.sign(x) if is_odd else raised(x, plan.power - 1, kind)
            np.multiply(sums, slopes, out=sums, where=True if np.isfinite(slopes).all() else sums != 0)
        if sums is not dx:
            dx[...] = sums

    def run(x: Array, y: Array, dy: Array, argmax: Array | None, dx: Array) -> None:
        if common and needs_no_copy(dy):
            reducer(narrow, *interleaving(layout))(dy, dx, None)
            return
        is_light = not has_power and 2 * dy.size <= dx.size and not layout.channels_last
        for block in [(slice(None),)] if is_light else forward.plane_blocks(layout):
            arrays: Any = [layout.planes(array)[block] for array in (x, y, dy, dx)]
            forward.narrow_then_wide(partial(route_block, *arrays), narrow)

    return run
