"""Gradients and unpooling on the GPU."""

from dataclasses import replace

import numpy as np

from poolviz.engines import backward as on_cpu
from poolviz.engines import dtypes
from poolviz.engines.cuda import device, forward, jobs
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.kernels import ROUTES, Variant, launch
from poolviz.engines.memory import refuse_huge
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.maximum import Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import RegionPlan


def _variant(file: str, job: jobs.Job, result: dtypes.DType, *arrays: DeviceArray) -> Variant:
    """`arrays` are the input, the output, dy, the indices and dx."""
    types = dict(zip(("Source", "Pooled", "Upstream", "Saved"), (array.dtype for array in arrays), strict=False))
    types |= {"Cell": job.cell, "Total": job.total, "Result": result, "Index": jobs.index_dtype(job.fields, *arrays)}
    return Variant(file, tuple(types.items()), (("IS_BACKWARD", 1),))


def run(backward: Backward, x: DeviceArray, dy: DeviceArray, saved: on_cpu.Saved | None, checks: bool) -> DeviceArray:
    """Without `checks`, a stray index is skipped, since reporting it would wait for the GPU."""
    plan, module = backward.plan, device.cupy()
    uses_winners, dtype = on_cpu.check_arguments(backward, x, dy, saved)
    job, y, indices = forward.job_on_gpu(plan, x.dtype), dy, dy
    fields, wide = job.fields, dtypes.kernel_dtype(dtype)
    if saved:
        indices = saved[1]
        jobs.number_as(saved[0], fields)
    elif uses_winners:
        indices = forward.pool(backward.forward if isinstance(plan, RegionPlan) else plan, x, True, is_numbered=False)[
            1
        ]
    elif plan.op in ("max", "lp", "stochastic"):
        y = forward.pool(backward.forward, x, False, is_numbered=False)[0]
    checks = (checks and saved is not None) or any(backward.shift)
    gathers = isinstance(plan, Plan) and _can_gather(backward, plan, saved, checks)
    dx, doubts = (module.empty if gathers else module.zeros)(x.shape, wide), forward.new_doubts(job, checks)
    fields["x_strides"], fields["dx_strides"] = (jobs.strides_of(array, plan.layout) for array in (x, dx))
    fields["dy_strides"], fields["index_strides"] = (
        jobs.strides_of(array, plan.output_layout) for array in (dy, indices)
    )
    fields["route"] = ROUTES.index(backward.ties.name if plan.has_winners else "SPREAD")
    fields["axes"]["shift"][0, 3 - len(backward.shift) :] = backward.shift
    variant = _variant("backward", job, wide, x, y, dy, indices, dx)
    if isinstance(plan, RegionPlan):
        launch(
            variant._replace(file="boxes"),
            "boxes_backward",
            fields,
            dy.size,
            job.tables,
            job.weights,
            dy,
            indices,
            dx,
            doubts,
        )
    elif gathers:
        launch(variant, "gather", fields, dx.size, job.tables, dy, indices, dx)
    else:
        launch(variant, "scatter", fields, dy.size, job.tables, x, y, dy, indices, dx, doubts)
    if checks and doubts.get()[0]:
        on_cpu.run(
            backward, x.get(), dy.get(), saved and (saved[0], device.to_host(saved[1]))
        )  # raises, with the cause
    if wide == dtype:
        return dx
    launch(variant, "to_half", fields, dx.size, dx, halves := module.empty(x.shape, dtype))
    return halves


def _can_gather(backward: Backward, plan: Plan, saved: on_cpu.Saved | None, checks: bool) -> bool:
    is_regular = all(type(a) is Axis and a.dilation == 1 and not (a.clamps or a.stops_at_padding) for a in plan.axes)
    is_by_plane = saved is None or (isinstance(saved[0], Plan) and saved[0].maximum.numbering is Numbering.PLANE)
    has_route = plan.op in ("avg", "sum") or (plan.has_winners and backward.ties is Ties.WINNER and is_by_plane)
    return is_regular and has_route and plan.fill is None and not checks


def unpool(numbering: Plan, y: DeviceArray, indices: DeviceArray, checks: bool) -> DeviceArray:
    on_cpu.check_unpooling(numbering, y, indices)
    refuse_huge(shape := numbering.layout.shape)
    layout, module, plan = numbering.layout, device.cupy(), numbering
    if numbering.maximum.numbering is not Numbering.WINDOW:  # then the windows play no part, and only their count does
        counts = layout.planes(np.broadcast_to(0, y.shape)).shape[2:]
        plan = replace(
            plan, axes=tuple(Axis(a.size, 1, count=n, clamps=True) for a, n in zip(plan.axes, counts, strict=True))
        )
    job, x, owners = forward.job_on_gpu(plan, y.dtype), module.zeros(shape, y.dtype), module.zeros(shape, np.uint64)
    jobs.number_as(numbering, fields := job.fields)
    fields["x_strides"], fields["index_strides"], fields["dx_strides"] = (
        jobs.strides_of(a, layout) for a in (y, indices, x)
    )
    variant, doubts = (
        _variant("backward", job, np.dtype(np.float32), y, y, y, indices, x),
        forward.new_doubts(job, checks),
    )
    for fields["parts"] in (0, 1):  # find each cell's owner, then write
        launch(variant, "unpool", fields, y.size, job.tables, y, indices, owners, x, doubts)
    if checks and doubts.get()[0]:
        on_cpu.unpool(numbering, y.get(), indices.get())  # raises, with the cause
    return x
