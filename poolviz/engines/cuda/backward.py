"""Gradients and unpooling on the GPU."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from poolviz.engines import backward as on_cpu
from poolviz.engines import dtypes
from poolviz.engines.arithmetic import route_of
from poolviz.engines.cuda import arrays, device, forward, windows
from poolviz.engines.cuda.arrays import for_the_cpu
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.jobs import Job, Launch
from poolviz.engines.cuda.kernels import as_divider, as_field
from poolviz.engines.tables import three_axes
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.maximum import NoArgmax, Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

GATHERED_ROWS = 8  # for each thread
GATHER_BATCH = 5


def run(backward: Backward, x: Any, dy: Any, saved: on_cpu.Saved | None, is_precise: bool) -> DeviceArray:
    """The gradient of `x`. If that is on the GPU, a stray index is skipped, since reporting it would wait."""
    checks = isinstance(x, np.ndarray)
    if saved:
        return device.run(_gradient, (backward, saved[0], checks, is_precise), x, dy, saved[1])
    return device.run(_gradient, (backward, None, checks, is_precise), x, dy)


def _gradient(
    backward: Backward, numbering: AnyPlan | None, checks: bool, is_precise: bool, x: Any, dy: Any, indices: Any = None
) -> Callable[..., DeviceArray]:
    plan, module = backward.plan, device.cupy()
    argmax_plan, dtype = on_cpu.check_arguments(backward, x, dy, (numbering, indices) if numbering else None)
    dtype = next((array.dtype for array in (x, dy) if arrays.computed_as(array.dtype).kind == "f"), dtype)
    job, total = Job(plan, x, np.dtype(np.float64)), dtypes.kernel_dtype(arrays.computed_as(dtype))
    job.types |= {"Pooled": job.types["Result"], "Upstream": dy.dtype, "Saved": np.dtype(np.int64)}
    job.types |= {"Total": total, "Result": dtype}
    job.fields["index_strides"], job.fields["route"] = job.fields["y_strides"], route_of(plan, backward.ties)
    job.fields["axes"]["shift"][3 - len(backward.shift) :] = backward.shift
    job.set_strides("y_strides", dy, plan.output_layout)
    job.set_dense("dx_strides", plan.layout.channels, plan.layout.spatial)
    pool = None
    if numbering:
        job.types["Saved"] = indices.dtype
        job.number_as(numbering)
        job.set_strides("index_strides", indices, plan.output_layout)
    elif argmax_plan or not plan.traits.is_linear:
        pool = forward.pooling(argmax_plan or backward.forward, is_precise, bool(argmax_plan), False, x)
    checks = (checks and numbering is not None) or any(backward.shift)
    new_flag, outputs = job.report_errors(checks), (plan.output_layout.batch, plan.output_layout.channels, plan.counts)
    weights = module.asarray(job.weights)
    if gathers := isinstance(plan, Plan) and not checks and _can_gather(backward, plan, numbering):
        launch = _gather(job, plan)
    else:
        launch = job.launch("scatter_bins" if isinstance(plan, RegionPlan) else "scatter", *outputs)
    make = (module.empty, dtype) if gathers else (module.zeros, total)
    new_gradient = arrays.allocator(make[0], plan.layout, job.channels_last, make[1])

    def gradient(x: DeviceArray, dy: DeviceArray, saved: DeviceArray = None) -> DeviceArray:
        y, indices = (None, saved) if not pool else pool(x) if argmax_plan else (pool(x), None)
        dx = new_gradient()
        if gathers:
            launch(dy, indices, dx)
            return dx
        launch(dy, indices, dx, error_flag := new_flag(), *((weights,) if isinstance(plan, RegionPlan) else (x, y)))
        if checks and error_flag.get()[0]:  # the CPU engine raises, with the cause
            on_cpu.run(
                backward, for_the_cpu(x), for_the_cpu(dy), (numbering, for_the_cpu(saved)) if numbering else None
            )
        return dx.astype(dtype, copy=False)

    return gradient


def _can_gather(backward: Backward, plan: Plan, numbering: AnyPlan | None) -> bool:
    """Whether a window's gradient stays under it, and needs no cell's value."""
    if plan.fill is not None or plan.has_empty_window:
        return False
    if isinstance(numbering, Plan):
        rule = numbering.maximum
        if rule.numbering is not Numbering.PLANE or (
            rule.start != "first" and rule.no_argmax is not NoArgmax.MINUS_ONE
        ):
            return False
    is_spread = plan.traits.is_linear and all(axis.dilation == 1 for axis in plan.axes)
    has_formula = all(windows.is_regular(axis) or type(axis) is AdaptiveAxis for axis in plan.axes)
    return has_formula and (is_spread or (plan.has_argmax and backward.ties is Ties.FIRST))


def _gather(job: Job, plan: Plan) -> Launch:
    slices, rows, columns = axes = three_axes(plan.axes)
    for table, axis in zip(job.fields["axes"], axes, strict=True):
        # The windows over a cell are those from (cell × slope + low) ÷ spacing to (cell × slope + high) ÷ spacing.
        if type(axis) is AdaptiveAxis:
            slope, low, high, spacing = axis.count, 0, axis.count - 1, axis.size
        else:
            slope, low, high, spacing = 1, axis.begin - axis.span + axis.stride, axis.begin, axis.stride
        table["slope"], table["low_offset"], table["high_offset"], table["spacing"] = (
            slope,
            low,
            high,
            as_divider(spacing),
        )
        job.reach = max(job.reach, (axis.size + GATHERED_ROWS) * slope)
    job.fields["fixed_divisor"] = as_field(float(1 / plan.scale), job.types["Total"])
    down = GATHERED_ROWS if rows.size > 1 else 1
    batch = min(GATHER_BATCH, len(rows.windows_touching(range(rows.size // 2, rows.size // 2 + down))) or 1)
    sizes = slices.size, -(-rows.size // down), columns.size
    return job.launch(
        "gather", plan.layout.batch, plan.layout.channels, sizes, DOWN=down, BATCH=batch, IS_MAX=plan.has_argmax
    )


def unpool(numbering: Plan, y: Any, indices: Any) -> DeviceArray:
    """Put values back at their indices. Stray ones are as for `run`."""
    return device.run(_unpooling, (numbering, isinstance(y, np.ndarray)), y, indices)


def _unpooling(numbering: Plan, checks: bool, y: DeviceArray, indices: DeviceArray) -> Callable[..., DeviceArray]:
    on_cpu.check_unpooling(numbering, y, indices)
    layout, zeros, plan = numbering.layout, device.cupy().zeros, numbering
    if numbering.maximum.numbering is not Numbering.WINDOW:  # then the windows play no part, and only their count does
        counts = layout.planes(np.broadcast_to(0, y.shape)).shape[2:]
        axes = (Axis(axis.size, 1, count=count, clamps=True) for axis, count in zip(plan.axes, counts, strict=True))
        plan = replace(plan, axes=tuple(axes))
    job = Job(plan, device.cupy().empty(layout.shape, y.dtype), np.dtype(np.float64))
    job.number_as(numbering)
    job.set_strides("y_strides", y, layout)
    job.set_strides("index_strides", indices, layout)
    job.set_dense("dx_strides", layout.channels, layout.spatial)
    owner, new_flag = np.dtype(f"u{job.index_dtype.itemsize}"), job.report_errors(checks)
    job.types |= {"Saved": indices.dtype, "Owner": owner}
    launches = [job.launch("unpool", layout.batch, layout.channels, plan.counts) for job.fields["has_owners"] in (0, 1)]

    def put_back(y: DeviceArray, indices: DeviceArray) -> DeviceArray:
        x, owners, error_flag = zeros(layout.shape, y.dtype), zeros(layout.shape, owner), new_flag()
        for launch in launches:
            launch(y, indices, owners, x, error_flag)
        if checks and error_flag.get()[0]:
            on_cpu.unpool(numbering, for_the_cpu(y), for_the_cpu(indices))  # raises, with the cause
        return x

    return put_back
