"""Run a plan on the GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from poolviz.engines import dtypes, forward
from poolviz.engines.cuda import arrays, device, windows
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.jobs import Job, Launch
from poolviz.engines.forward import Answer, Result
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

BUNDLE = 2  # channels for each thread of `boxes`


def run(plan: AnyPlan, x: Any, keep_argmax: bool = False, is_precise: bool = False) -> Result:
    """Pool `x` by `plan`, with the result left on the GPU. The argmax and the indices are found apart."""
    answer = device.run(pooling, (plan, is_precise, plan.return_indices, True), x)
    result = Result(*answer) if plan.return_indices else Result(answer)
    if keep_argmax and plan.has_argmax:
        return result._replace(argmax=device.run(pooling, (plan, is_precise, True, False), x)[1])
    return result


def prepare_answer(plan: AnyPlan) -> Callable[[DeviceArray], Answer]:
    """What `poolviz.pool` returns, for CuPy arrays of the plan's shape and of one type."""
    return device.shortcut(pooling, plan, False, plan.return_indices, True)


def pooling(
    plan: AnyPlan, is_precise: bool, wants_indices: bool, is_numbered: bool, x: DeviceArray
) -> Callable[[DeviceArray], Any]:
    """A function that pools arrays like `x`, to an `Answer`. Indices count through each plane, unless numbered."""
    dtype, empty = arrays.computed_as(x.dtype), device.cupy().empty
    forward.check_plan(plan, dtype)
    is_fast = isinstance(plan, Plan) and windows.takes(plan, x)
    sums = np.float32 if isinstance(plan, RegionPlan) else windows.sums_in(plan) if is_fast else np.float64
    job = Job(plan, x, np.dtype(np.float64 if is_precise else sums))
    job.constants["HAS_INDICES"] = wants_indices
    if is_numbered and wants_indices:
        job.number_as(plan)
    new_flag = job.report_errors(forward.may_be_unknown(plan, dtypes.pooled_dtype(plan, dtype)))
    if isinstance(plan, RegionPlan):
        launch = _boxes(job, plan)
    elif is_fast:
        launch = windows.launch(job, plan, x)
    else:
        launch = job.launch("general", plan.layout.batch, plan.layout.channels, plan.counts, IS_SPECIAL=True)
    new = partial(arrays.allocator, empty, plan.output_layout, job.channels_last)
    new_output, new_indices = new(job.types["Result"]), new(np.dtype(np.int64))

    def pool(x: DeviceArray) -> Any:
        y, indices, error_flag = new_output(), new_indices() if wants_indices else None, new_flag()
        launch(x, y, indices, error_flag)
        if error_flag is not None and error_flag.get()[0]:
            forward.run(plan, arrays.for_the_cpu(x))  # raises, in the same words as on the CPU, if there is no answer
        return (y, indices) if wants_indices else y

    return pool


def _boxes(job: Job, plan: RegionPlan) -> Launch:
    layout, channels, weights = plan.layout, plan.output_layout.channels, device.cupy().asarray(job.weights)
    pool = job.launch("boxes", len(plan.boxes), -(-channels // BUNDLE), plan.counts, BUNDLE=BUNDLE)
    search = job.launch(
        "find_special", layout.batch * job.fields["reports_errors"].item(), layout.channels, layout.spatial
    )

    def run(x: DeviceArray, y: DeviceArray, indices: Any, error_flag: Any) -> None:
        pool(x, y, indices, error_flag, weights)
        search(x, error_flag)

    return run
