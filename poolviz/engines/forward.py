"""Run a plan on an array: the padding layer, the windows, then what the plan says of special windows."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from poolviz.engines import dtypes, quantised
from poolviz.engines.draws import uniform_draws
from poolviz.engines.indices import number_winners
from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import times

EngineName = Literal["auto", "cpu"]


class Result(NamedTuple):
    """Arrays in the input's layout."""

    output: Array
    indices: Array | None = None  # in the framework's numbering, if the plan asks for them
    winners: Array | None = None  # indices into each plane, −1 for none, if the caller does


def run(plan: AnyPlan, x: Array, keep_winners: bool = False) -> Result:
    if plan.unknown:
        raise NotModelled(plan.unknown)
    wants_winners = plan.has_winners and (keep_winners or plan.return_indices)
    with fitting_in_memory(plan.output_shape):
        if isinstance(plan, RegionPlan):
            output, winners = _run_regions(plan, x, wants_winners)
            return Result(output, winners if plan.return_indices else None, winners if keep_winners else None)
        if plan.quantised:
            quantised.require_int8(x)
            if plan.op != "max":
                sums = run(
                    replace(plan, op="sum", divides=False, scale=Fraction(1), quantised=None),
                    quantised.centred(plan, x),
                )
                return Result(quantised.rescaled(plan, sums.output))
        output, winners = _run_windows(plan, x, wants_winners or plan.seed is not None)
        indices = None
        if winners is not None and plan.return_indices:
            indices = winners.copy() if keep_winners else winners
            number_winners(plan, plan.layout.planes(indices))
        return Result(output, indices, winners if keep_winners else None)


def _run_windows(plan: Plan, x: Array, wants_winners: bool) -> tuple[Array, Array | None]:
    from poolviz.engines import cpu  # Numba takes half a second to import, and shapes do not need it

    planes = plan.layout.planes
    source = with_fill(plan, planes(x))
    dtypes.refuse_overflow(plan, source)
    result_dtype = dtypes.result_dtype(plan.op, source.dtype)
    output = allocate(plan.output_shape, dtypes.kernel_dtype(result_dtype))
    winners = allocate(plan.output_shape, np.dtype(np.int64)) if wants_winners else None
    if plan.seed is not None:  # the kernel finds each window's draw where its output will go
        planes(output)[...] = uniform_draws(plan.seed, np.ix_(*map(range, planes(output).shape)))
    source = np.require(source, dtypes.kernel_dtype(source.dtype), "A")
    cpu.pool_planes(plan, source, planes(output), None if winners is None else planes(winners))
    _set_empty_windows(plan, planes(output))
    _refuse_unknown_results(plan, output)
    if winners is not None and plan.maximum.unbeaten is not None:
        output[winners < 0] = plan.maximum.unbeaten
    if winners is not None and plan.seed is not None and (winners < 0).any():
        raise NotModelled("A window is empty or has a negative sum, so no cell is drawn. The result is undefined.")
    return narrowed(output, result_dtype, plan.op == "max"), winners


def _run_regions(plan: RegionPlan, x: Array, wants_winners: bool) -> tuple[Array, Array | None]:
    from poolviz.engines import regions

    result_dtype = dtypes.result_dtype(plan.op, x.dtype.newbyteorder("="))
    source = np.require(plan.layout.planes(x), dtypes.kernel_dtype(result_dtype), "A")
    if plan.op == "roi_align" and source.size and not np.isfinite([source.min(), source.max()]).all():
        raise NotModelled("The input holds NaN or infinity. RoIAlign multiplies some cells by 0, which spreads those.")
    if not plan.rules.skips_nan and source.size and np.isnan(source.min()):
        raise NotModelled(f"The input holds NaN. What {plan.whom} makes of that depends on where in a bin it lies.")
    output = allocate(plan.output_shape, source.dtype)
    winners = allocate(plan.output_shape, np.dtype(np.int64)) if wants_winners else None
    planes = plan.output_layout.planes
    regions.pool_bins(plan, source, planes(output), None if winners is None else planes(winners))
    return narrowed(output, result_dtype, plan.op == "roi"), winners


@contextmanager
def fitting_in_memory(shape: tuple[int, ...]) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise PoolingError(f"An output of {times(shape)} does not fit in memory.") from None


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


def narrowed(output: Array, dtype: dtypes.DType, is_max: bool = False) -> Array:
    if output.dtype == dtype:
        return output
    if is_max and dtype.kind == "f":  # the lowest float32 stands for the lowest float16
        np.maximum(output, dtypes.lowest(dtype), out=output, where=np.isfinite(output))
    with np.errstate(over="ignore"):
        return output.astype(dtype)
