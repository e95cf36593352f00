"""Run a plan on the GPU."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from poolviz.engines import forward, quantised
from poolviz.engines.cuda import device, jobs
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.kernels import Variant, launch
from poolviz.engines.dtypes import DType
from poolviz.engines.forward import Result
from poolviz.engines.memory import refuse_huge
from poolviz.errors import NotModelled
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
    if plan.unknown:
        raise NotModelled(plan.unknown)
    module = device.cupy()
    job = _uploaded(module, plan, dtype, module.cuda.Device().id, module.cuda.get_current_stream().ptr)
    return job._replace(fields=job.fields.copy())


def new_doubts(job: jobs.Job, is_wanted: bool) -> DeviceArray:
    """A flag that a kernel raises if the input may have no answer. Reading it waits for the GPU."""
    job.fields["reports_doubts"] = is_wanted
    return (device.cupy().zeros if is_wanted else device.cupy().empty)(1, np.int32)


def run(plan: AnyPlan, x: DeviceArray, keep_winners: bool = False) -> Result:
    """Winners and indices are found apart, so asking for both runs twice."""
    output, indices = pool(plan, x, plan.return_indices, is_numbered=True)
    return Result(
        output, indices, pool(plan, x, True, is_numbered=False)[1] if keep_winners and plan.has_winners else None
    )


def pool(
    plan: AnyPlan, x: DeviceArray, wants_indices: bool, is_numbered: bool
) -> tuple[DeviceArray, DeviceArray | None]:
    if isinstance(plan, Plan) and plan.quantised:
        quantised.require_int8(x.dtype)
    refuse_huge(plan.output_shape)
    job, module = job_on_gpu(plan, x.dtype), device.cupy()
    y, indices = (
        module.empty(plan.output_shape, job.result),
        module.empty(plan.output_shape if wants_indices else 1, np.int64),
    )
    fields, may_be_unknown = job.fields, _may_be_unknown(plan, job)
    fields["x_strides"], fields["wants_indices"] = jobs.strides_of(x, plan.layout), wants_indices
    if is_numbered:
        jobs.number_as(plan, fields)
    types = (("Source", x.dtype), ("Cell", job.cell), ("Total", job.total), ("Result", job.result))
    variant, doubts = (
        Variant("general", (*types, ("Index", jobs.index_dtype(fields, x, y)))),
        new_doubts(job, may_be_unknown),
    )
    if isinstance(plan, RegionPlan):
        variant = variant._replace(file="boxes", constants=(("IS_BACKWARD", 0),))
        launch(variant, "boxes", fields, y.size, job.tables, job.weights, x, y, indices)
        fields["channels"] = plan.layout.channels
        launch(variant, "find_special", fields, x.size * may_be_unknown, x, doubts)
    elif not (
        _is_simple(plan, x, job)
        and (
            _ran_whole(plan, variant, job, x, y, indices, doubts)
            or _ran_regular(plan, variant, job, x, y, indices, doubts)
        )
    ):
        launch(variant, "general", fields, y.size, job.tables, x, y, indices, doubts)
    if may_be_unknown and doubts.get()[0]:
        forward.run(plan, x.get())  # raises, in the same words as on the CPU, if there is no answer
    return y, indices if wants_indices else None


def _may_be_unknown(plan: AnyPlan, job: jobs.Job) -> bool:
    if isinstance(plan, RegionPlan):
        return plan.op == "roi_align" or not plan.rules.skips_nan
    rule = plan.maximum
    is_unsure = plan.op == "max" and job.cell.kind == "f" and (rule.nan is Nan.UNKNOWN or rule.start == "unknown")
    is_int8 = (
        plan.quantised is not None and plan.op != "max" and (plan.has_empty_window or not plan.quantised.ties_are_known)
    )
    return is_unsure or is_int8 or plan.unknown_if_not_finite or plan.seed is not None or bool(job.fields["largest"][0])


def _is_simple(plan: Plan, x: DeviceArray, job: jobs.Job) -> bool:
    is_contiguous = x.flags.c_contiguous and not job.fields["channels_last"][0] and plan.fill is None
    is_plain = plan.op == "max" or (plan.op in ("avg", "sum") and x.dtype.kind == "f")
    is_by_window = plan.return_indices and plan.maximum.numbering is Numbering.WINDOW
    return bool(is_contiguous and is_plain and not is_by_window and not plan.has_empty_window)


def _ran_whole(plan: Plan, variant: Variant, job: jobs.Job, x: DeviceArray, y: DeviceArray, *rest: DeviceArray) -> bool:
    is_whole = all(
        axis.count == 1 and axis.kernel >= axis.size and axis.table().taps[0] == axis.size for axis in plan.axes
    )
    if not is_whole or (plan.op == "max" and plan.maximum.nan is Nan.LEADING):  # which depends on the order
        return False
    cells, module, variant = math.prod(plan.layout.spatial), device.cupy(), variant._replace(file="whole")
    job.fields["parts"] = parts = max(min(max(BUSY_THREADS // max(y.size, 1), 32), math.isqrt(cells) + 1), 1)
    is_max = plan.op == "max"
    kinds = (job.total, not is_max), (job.cell, is_max), (np.int64, is_max)
    partial = [module.empty(y.size * parts if is_used else 1, dtype) for dtype, is_used in kinds]
    launch(variant, "whole_parts", job.fields, y.size * parts, x, *partial)
    launch(variant, "whole_planes", job.fields, y.size, job.tables, *partial, y, *rest)
    return True


def _ran_regular(
    plan: Plan, variant: Variant, job: jobs.Job, x: DeviceArray, y: DeviceArray, *rest: DeviceArray
) -> bool:
    rows, columns = (UNIT_AXIS, *plan.axes)[-2:]
    is_regular = all(type(axis) is Axis and axis.dilation == 1 and not axis.clamps for axis in plan.axes)
    if not is_regular or max(rows.kernel, columns.kernel, 2 * columns.stride - 1) > LONGEST_REGULAR_WINDOW:
        return False
    is_tiled = columns.kernel == columns.stride and not columns.begin and columns.count * columns.stride <= columns.size
    is_aligned = not (columns.size % GROUP or columns.count % GROUP or x.data.ptr % (GROUP * x.dtype.itemsize))
    window = ("ROWS", rows.kernel), ("COLUMNS", columns.kernel), ("STRIDE", columns.stride), ("GROUP", GROUP)
    constants = (*window, ("IS_MAX", plan.op == "max"), ("IS_PACKED", is_tiled and is_aligned))
    threads = y.size // columns.count * -(-columns.count // GROUP)
    launch(
        variant._replace(file="regular", constants=constants), "regular", job.fields, threads, job.tables, x, y, *rest
    )
    return True
