"""Run a plan on an array: choose a kernel, then apply what the plan says of special windows."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache
from typing import NamedTuple

import numpy as np

from poolviz.engines import dtypes, quantised
from poolviz.engines.dtypes import DType
from poolviz.engines.indices import number_winners
from poolviz.engines.memory import fitting_in_memory, refuse_huge, too_large
from poolviz.engines.tuning import PRECISE, Tuning
from poolviz.errors import NotModelled
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan


class Result(NamedTuple):
    """Arrays in the input's layout."""

    output: Array
    indices: Array | None = None  # in the framework's numbering, if the plan asks for them
    winners: Array | None = None  # indices into each plane, −1 for none, if the caller does


Runner = Callable[[Array], Result]


def run(plan: AnyPlan, x: Array, keep_winners: bool = False, tuning: Tuning = PRECISE) -> Result:
    return prepare(plan, x.dtype, keep_winners, tuning)(x)


def prepare(plan: AnyPlan, dtype: DType, keep_winners: bool = False, tuning: Tuning = PRECISE) -> Runner:
    """All that does not depend on the data is done here, once. The runner takes arrays of the plan's shape."""
    if plan.unknown:
        raise NotModelled(plan.unknown)
    if isinstance(plan, Plan) and plan.quantised:
        quantised.require_int8(dtype)
        if plan.op != "max":
            return _int8_runner(plan, tuning)
    wants_winners = plan.has_winners and (keep_winners or plan.return_indices or plan.op == "stochastic")
    shape = plan.output_shape
    with fitting_in_memory(shape):
        refuse_huge(shape)
        if isinstance(plan, RegionPlan):
            result_dtype = dtypes.result_dtype(plan.op, dtype.newbyteorder("="))
            compute = _bins(plan, result_dtype, wants_winners, tuning)
        else:
            result_dtype = dtypes.result_dtype(plan.op, dtypes.pooled_dtype(plan, dtype))
            compute = _windows(plan, dtypes.pooled_dtype(plan, dtype), result_dtype, wants_winners, tuning)

    def runner(x: Array) -> Result:
        try:
            output, winners = np.empty(shape, result_dtype), np.empty(shape, np.int64) if wants_winners else None
            compute(x, output, winners)
            if winners is None or not plan.return_indices:
                return Result(output, None, winners if keep_winners else None)
            indices = winners.copy() if keep_winners else winners
            if isinstance(plan, Plan):
                number_winners(plan, plan.layout.planes(indices))
            return Result(output, indices, winners if keep_winners else None)
        except MemoryError:
            raise too_large(shape) from None

    return runner


def _int8_runner(plan: Plan, tuning: Tuning) -> Runner:
    sums = prepare(
        replace(plan, op="sum", divides=False, scale=Fraction(1), quantised=None), np.dtype(np.int16), tuning=tuning
    )
    return lambda x: Result(quantised.rescaled(plan, sums(quantised.centred(plan, x)).output))


Compute = Callable[[Array, Array, Array | None], None]  # fills the output and the winners


def _windows(plan: Plan, dtype: DType, result_dtype: DType, wants_winners: bool, tuning: Tuning) -> Compute:
    """`dtype` is that of what the pool sees."""
    from poolviz.engines.general import cpu  # Numba takes half a second to import, and shapes do not need it

    fast = None
    if plan.reads >= tuning.least_reads:
        from poolviz.engines.simd.forward import for_windows

        fast = for_windows(plan, dtype, result_dtype, wants_winners, tuning)
    general = cache(lambda: cpu.general_pass(plan, dtype, result_dtype))
    may_overflow = plan.op == "sum" and dtype.kind != "f" and dtype.itemsize == 8
    is_special = _has_special_results(plan)

    def compute(x: Array, output: Array, winners: Array | None) -> None:
        if may_overflow:
            dtypes.refuse_overflow(plan, x)
        if fast is None or not fast(x, output, winners):
            general()(x, output, winners)
        if is_special:
            _settle_special_results(plan, output, winners)

    return compute


def _bins(plan: RegionPlan, dtype: DType, wants_winners: bool, tuning: Tuning) -> Compute:
    from poolviz.engines.general import regions

    fast = None
    if plan.reads >= tuning.least_reads:
        from poolviz.engines.simd.forward import for_bins

        fast = for_bins(plan, dtype, wants_winners, tuning)

    def compute(x: Array, output: Array, winners: Array | None) -> None:
        refuse_unknown_maps(plan, x)
        if fast is None or not fast(x, output, winners):
            regions.pool_bins(plan, x, output, winners)

    return compute


def refuse_unknown_maps(plan: RegionPlan, x: Array) -> None:
    if plan.op == "roi_align" and x.size and not (np.isfinite(x.min()) and np.isfinite(x.max())):
        raise NotModelled("The input holds NaN or infinity. RoIAlign multiplies some cells by 0, which spreads those.")
    if not plan.rules.skips_nan and x.size and np.isnan(x.min()):
        raise NotModelled(f"The input holds NaN. What {plan.whom} makes of that depends on where in a bin it lies.")


def _has_special_results(plan: Plan) -> bool:
    rule = plan.maximum
    is_unsure = plan.op == "max" and (rule.nan is Nan.UNKNOWN or rule.start == "unknown" or rule.unbeaten is not None)
    has_empty = any(axis.empty is not None for axis in plan.axes) and plan.has_empty_window
    return is_unsure or has_empty or plan.unknown_if_not_finite or plan.seed is not None


def _settle_special_results(plan: Plan, output: Array, winners: Array | None) -> None:
    if plan.has_empty_window:
        set_empty_windows(plan, plan.layout.planes(output))
    _refuse_unknown_results(plan, output)
    if winners is not None and plan.maximum.unbeaten is not None:
        output[winners < 0] = plan.maximum.unbeaten
    if winners is not None and plan.seed is not None and (winners < 0).any():
        raise NotModelled("A window is empty or has a negative sum, so no cell is drawn. The result is undefined.")


def set_empty_windows(plan: Plan, output: Array) -> None:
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
