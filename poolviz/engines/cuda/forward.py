"""Run a plan on the GPU."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from poolviz.engines import dtypes, forward
from poolviz.engines.cuda import device, jobs
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.kernels import Variant, launch
from poolviz.engines.dtypes import DType
from poolviz.engines.forward import Result
from poolviz.engines.tables import is_global
from poolviz.plan.axis import UNIT_AXIS, Axis
from poolviz.plan.maximum import Nan, Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

GROUP = 4  # outputs for each thread of the regular kernel
LONGEST_REGULAR_WINDOW = 7
BUSY_THREADS = 1 << 17  # about what a large GPU runs at once


@lru_cache(maxsize=32)
def _uploaded(module: Any, plan: AnyPlan, dtype: DType, gpu: int, stream: int) -> jobs.Job:
    job = jobs.make_job(plan, dtype)
    return job._replace(tables=module.asarray(job.tables), weights=module.asarray(job.weights))


def job_on_gpu(plan: AnyPlan, dtype: DType) -> jobs.Job:
    """The tables go up once for each stream, which orders the copy before the kernels. The fields are the caller's."""
    module = device.cupy()
    job = _uploaded(module, plan, dtype, module.cuda.Device().id, module.cuda.get_current_stream().ptr)
    return job._replace(fields=job.fields.copy())


def new_error_flag(job: jobs.Job, is_wanted: bool) -> DeviceArray:
    """A flag that a kernel raises if the input may have no answer. Reading it waits for the GPU."""
    job.fields["reports_errors"] = is_wanted
    return (device.cupy().zeros if is_wanted else device.cupy().empty)(1, np.int32)


def run(plan: AnyPlan, x: DeviceArray, keep_argmax: bool = False) -> Result:
    """Pool `x` by `plan`. The argmax and the indices are found apart, so asking for both runs twice."""
    output, indices = pool(plan, x, plan.return_indices, is_numbered=True)
    return Result(output, indices, pool(plan, x, True)[1] if keep_argmax and plan.has_argmax else None)


def pool(plan: AnyPlan, x: DeviceArray, wants_indices: bool, is_numbered: bool = False) -> tuple[DeviceArray, ...]:
    """The output, and the indices or None. They count through each plane, unless they are numbered."""
    forward.check_plan(plan, x.dtype)
    job, module = job_on_gpu(plan, x.dtype), device.cupy()
    y = module.empty(plan.output_shape, job.result)
    indices = module.empty(plan.output_shape if wants_indices else 1, np.int64)
    fields, may_be_unknown = job.fields, forward.may_be_unknown(plan, dtypes.pooled_dtype(plan, x.dtype))
    fields["x_strides"], fields["wants_indices"] = jobs.strides_of(x, plan.layout), wants_indices
    if is_numbered:
        jobs.number_as(plan, fields)
    types = ("Source", x.dtype), ("Cell", job.cell), ("Total", job.total), ("Result", job.result)
    variant = Variant("general", (*types, ("Index", jobs.index_dtype(fields, x, y))))
    error_flag = new_error_flag(job, may_be_unknown)
    if isinstance(plan, RegionPlan):
        variant = variant._replace(file="boxes", constants=(("IS_BACKWARD", 0),))
        launch(variant, "boxes", fields, y.size, job.tables, job.weights, x, y, indices)
        fields["channels"] = plan.layout.channels
        launch(variant, "find_special", fields, x.size if may_be_unknown else 0, x, error_flag)
    elif not _is_simple(plan, x, job) or not any(
        ran(plan, variant, job, x, y, indices, error_flag) for ran in (_ran_global, _ran_regular)
    ):
        launch(variant, "general", fields, y.size, job.tables, x, y, indices, error_flag)
    if may_be_unknown and error_flag.get()[0]:
        forward.run(plan, x.get())  # raises, in the same words as on the CPU, if there is no answer
    forward.saturate(plan, y)
    return y, indices if wants_indices else None


def is_regular(plan: Plan) -> bool:
    """Whether every window is a dense block at a fixed stride, cut only by the input's edges."""
    return all(type(a) is Axis and a.dilation == 1 and not (a.clamps or a.stops_at_padding) for a in plan.axes)


def _is_simple(plan: Plan, x: DeviceArray, job: jobs.Job) -> bool:
    is_contiguous = x.flags.c_contiguous and not job.fields["channels_last"][0] and plan.fill is None
    is_plain = plan.op == "max" or (plan.traits.is_linear and x.dtype.kind == "f")
    is_by_window = plan.return_indices and plan.maximum.numbering is Numbering.WINDOW
    return bool(is_contiguous and is_plain and not is_by_window and not plan.has_empty_window)


def _ran_global(plan: Plan, variant: Variant, job: jobs.Job, x: Any, y: Any, *rest: Any) -> bool:
    if not is_global(plan.axes) or (plan.op == "max" and plan.maximum.nan is Nan.LEADING):  # which depends on the order
        return False
    cells, module, variant = math.prod(plan.layout.spatial), device.cupy(), variant._replace(file="global_pooling")
    job.fields["parts"] = parts = max(min(max(BUSY_THREADS // max(y.size, 1), 32), math.isqrt(cells) + 1), 1)
    is_max = plan.op == "max"
    kinds = (job.total, not is_max), (job.cell, is_max), (np.int64, is_max)
    partial = [module.empty(y.size * parts if is_used else 1, dtype) for dtype, is_used in kinds]
    launch(variant, "global_parts", job.fields, y.size * parts, x, *partial)
    launch(variant, "global_planes", job.fields, y.size, job.tables, *partial, y, *rest)
    return True


def _ran_regular(plan: Plan, variant: Variant, job: jobs.Job, x: Any, y: Any, *rest: Any) -> bool:
    rows, columns = (UNIT_AXIS, *plan.axes)[-2:]
    if not is_regular(plan) or max(rows.kernel, columns.kernel, 2 * columns.stride - 1) > LONGEST_REGULAR_WINDOW:
        return False
    is_tiled = columns.kernel == columns.stride and not columns.begin and columns.count * columns.stride <= columns.size
    is_aligned = not (columns.size % GROUP or columns.count % GROUP or x.data.ptr % (GROUP * x.dtype.itemsize))
    window = ("ROWS", rows.kernel), ("COLUMNS", columns.kernel), ("STRIDE", columns.stride), ("GROUP", GROUP)
    constants = (*window, ("IS_MAX", plan.op == "max"), ("IS_PACKED", is_tiled and is_aligned))
    threads = y.size // columns.count * -(-columns.count // GROUP)
    variant = variant._replace(file="regular", constants=constants)
    launch(variant, "regular", job.fields, threads, job.tables, x, y, *rest)
    return True
