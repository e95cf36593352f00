"""Gradients and unpooling on the GPU."""

from dataclasses import replace

import numpy as np

from poolviz.engines import backward as on_cpu
from poolviz.engines import dtypes
from poolviz.engines.arithmetic import route_of
from poolviz.engines.cuda import device, forward, jobs
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.kernels import Variant, launch
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.maximum import Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import RegionPlan


def _variant(job: jobs.Job, result: dtypes.DType, *arrays: DeviceArray) -> Variant:
    """`arrays` are the input, the output, dy, the indices and dx."""
    types = dict(zip(("Source", "Pooled", "Upstream", "Saved"), (array.dtype for array in arrays), strict=False))
    types |= {"Cell": job.cell, "Total": job.total, "Result": result, "Index": jobs.index_dtype(job.fields, *arrays)}
    return Variant("backward", tuple(types.items()), (("IS_BACKWARD", 1),))


def run(backward: Backward, x: DeviceArray, dy: DeviceArray, saved: on_cpu.Saved | None, checks: bool) -> DeviceArray:
    """The gradient of `x`. Without `checks`, a stray index is skipped, since reporting it would wait for the GPU."""
    plan, module = backward.plan, device.cupy()
    argmax_plan, dtype = on_cpu.check_arguments(backward, x, dy, saved)
    job, y, indices = forward.job_on_gpu(plan, x.dtype), dy, dy
    fields, wide = job.fields, dtypes.kernel_dtype(dtype)
    if saved:
        indices = saved[1]
        jobs.number_as(saved[0], fields)
    elif argmax_plan:
        indices = forward.pool(argmax_plan, x, True)[1]
    elif not plan.traits.is_linear:
        y = forward.pool(backward.forward, x, False)[0]
    checks = (checks and saved is not None) or any(backward.shift)
    gathers = isinstance(plan, Plan) and _can_gather(backward, plan, saved, checks)
    dx, error_flag = (module.empty if gathers else module.zeros)(x.shape, wide), forward.new_error_flag(job, checks)
    fields["x_strides"], fields["dx_strides"] = (jobs.strides_of(array, plan.layout) for array in (x, dx))
    fields["dy_strides"], fields["index_strides"] = (jobs.strides_of(a, plan.output_layout) for a in (dy, indices))
    fields["route"] = route_of(plan, backward.ties)
    fields["axes"]["shift"][0, 3 - len(backward.shift) :] = backward.shift
    variant = _variant(job, wide, x, y, dy, indices, dx)
    if isinstance(plan, RegionPlan):
        boxes = variant._replace(file="boxes")
        launch(boxes, "boxes_backward", fields, dy.size, job.tables, job.weights, dy, indices, dx, error_flag)
    elif gathers:
        launch(variant, "gather", fields, dx.size, job.tables, dy, indices, dx)
    else:
        launch(variant, "scatter", fields, dy.size, job.tables, x, y, dy, indices, dx, error_flag)
    if checks and error_flag.get()[0]:  # the CPU engine raises, with the cause
        on_cpu.run(backward, x.get(), dy.get(), saved and (saved[0], device.to_host(saved[1])))
    if wide == dtype:
        return dx
    launch(variant, "to_half", fields, dx.size, dx, halves := module.empty(x.shape, dtype))
    return halves


def _can_gather(backward: Backward, plan: Plan, saved: on_cpu.Saved | None, checks: bool) -> bool:
    is_by_plane = saved is None or (isinstance(saved[0], Plan) and saved[0].maximum.numbering is Numbering.PLANE)
    has_route = plan.traits.is_linear or (plan.has_argmax and backward.ties is Ties.FIRST and is_by_plane)
    return forward.is_regular(plan) and has_route and plan.fill is None and not checks


def unpool(numbering: Plan, y: DeviceArray, indices: DeviceArray, checks: bool) -> DeviceArray:
    """Put values back at their indices. `checks` is as for `run`."""
    on_cpu.check_unpooling(numbering, y, indices)
    layout, module, plan = numbering.layout, device.cupy(), numbering
    if numbering.maximum.numbering is not Numbering.WINDOW:  # then the windows play no part, and only their count does
        counts = layout.planes(np.broadcast_to(0, y.shape)).shape[2:]
        axes = (Axis(axis.size, 1, count=count, clamps=True) for axis, count in zip(plan.axes, counts, strict=True))
        plan = replace(plan, axes=tuple(axes))
    x, owners = module.zeros(layout.shape, y.dtype), module.zeros(layout.shape, np.uint64)
    job = forward.job_on_gpu(plan, y.dtype)
    jobs.number_as(numbering, fields := job.fields)
    for name, array in (("x_strides", y), ("index_strides", indices), ("dx_strides", x)):
        fields[name] = jobs.strides_of(array, layout)
    variant, error_flag = _variant(job, np.dtype(np.float32), y, y, y, indices, x), forward.new_error_flag(job, checks)
    for fields["parts"] in (0, 1):  # find each cell's owner, then write
        launch(variant, "unpool", fields, y.size, job.tables, y, indices, owners, x, error_flag)
    if checks and error_flag.get()[0]:
        on_cpu.unpool(numbering, y.get(), indices.get())  # raises, with the cause
    return x
