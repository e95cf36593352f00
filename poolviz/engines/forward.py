"""Run a plan on an array: the padding layer, the windows, then what the plan says of special windows."""

import math
from typing import Literal, NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.indices import number_winners
from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times

EngineName = Literal["auto", "cpu"]


class Result(NamedTuple):
    """Arrays in the input's layout."""

    output: Array
    indices: Array | None = None  # in the framework's numbering, if the plan asks for them
    winners: Array | None = None  # indices into each plane, −1 for none, if the caller does


def run(plan: Plan, x: Array, keep_winners: bool = False) -> Result:
    from poolviz.engines import cpu  # Numba takes half a second to import, and shapes do not need it

    if plan.unknown:
        raise NotModelled(plan.unknown)
    planes = plan.layout.planes
    try:
        source = with_fill(plan, planes(x))
        dtypes.refuse_overflow(plan, source)
        result_dtype = dtypes.result_dtype(plan, source.dtype)
        output = allocate(plan.output_shape, dtypes.kernel_dtype(result_dtype))
        wants_winners = plan.op == "max" and (keep_winners or plan.return_indices)
        winners = allocate(plan.output_shape, np.dtype(np.int64)) if wants_winners else None
        source = np.require(source, dtypes.kernel_dtype(source.dtype), "A")
        cpu.pool_planes(plan, source, planes(output), None if winners is None else planes(winners))
        _set_empty_windows(plan, planes(output))
        _refuse_unknown_results(plan, output)
        indices = None
        if winners is not None and plan.return_indices:
            if plan.maximum.unbeaten is not None:
                output[winners < 0] = plan.maximum.unbeaten
            indices = winners.copy() if keep_winners else winners
            number_winners(plan, planes(indices))
        return Result(_narrowed(plan, output, result_dtype), indices, winners if keep_winners else None)
    except MemoryError:
        raise PoolingError(f"An output of {times(plan.output_shape)} does not fit in memory.") from None


def allocate(shape: tuple[int, ...], dtype: dtypes.DType) -> Array:
    if math.prod(shape) * dtype.itemsize >= 2**48:  # NumPy would call the largest of these a ValueError
        raise MemoryError
    return np.empty(shape, dtype)


def with_fill(plan: Plan, planes: Array) -> Array:
    """What the pool sees: `planes` after the padding layer, if there is one."""
    dtype = dtypes.pooled_dtype(plan, planes.dtype)
    planes = planes.astype(dtype, copy=False)
    if plan.fill is None:
        return planes
    if math.prod(planes.shape[:2]) * math.prod(axis.size for axis in plan.axes) >= 2**45:
        raise MemoryError
    widths = [(0, 0), (0, 0), *(axis.fill for axis in plan.axes)]
    if isinstance(plan.fill, str):
        return np.pad(planes, widths, "reflect" if plan.fill == "reflect" else "edge")
    with np.errstate(over="ignore"):
        return np.pad(planes, widths, constant_values=dtypes.nearest_value(plan.fill, dtype))


def _set_empty_windows(plan: Plan, output: Array) -> None:
    for number, axis in enumerate(plan.axes):
        if axis.empty is not None and len(windows := axis.empty_windows()):
            value = dtypes.lowest(output.dtype) if axis.empty == "lowest" else axis.empty
            output[(slice(None),) * (2 + number) + (windows,)] = dtypes.nearest_value(value, output.dtype)


def _refuse_unknown_results(plan: Plan, output: Array) -> None:
    rule = plan.maximum
    if plan.unknown_if_not_finite and not (output > -np.inf).all():
        raise NotModelled(f"A window holds NaN or −inf. {plan.who} may take those for padding, by the code path taken.")
    if plan.op != "max" or output.dtype.kind != "f" or not output.size:
        return
    if rule.nan is Nan.UNKNOWN or rule.start == "unknown":
        least = output.min()
        if rule.nan is Nan.UNKNOWN and np.isnan(least):
            raise NotModelled(f"A window holds NaN. {plan.who} {rule.nan.value}.")
        if rule.start == "unknown" and least == -np.inf:
            raise NotModelled(
                f"A window holds only −inf. {plan.who} gives −inf or the lowest float, by the code path taken."
            )


def _narrowed(plan: Plan, output: Array, dtype: dtypes.DType) -> Array:
    if output.dtype == dtype:
        return output
    if plan.op == "max" and dtype.kind == "f":  # the lowest float32 stands for the lowest float16
        np.maximum(output, dtypes.lowest(dtype), out=output, where=np.isfinite(output))
    with np.errstate(over="ignore"):
        return output.astype(dtype)
