"""Run a plan on an array: choose a kernel, then apply what the plan says of special windows."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from poolviz.engines import dtypes, quantised
from poolviz.engines.dtypes import DType
from poolviz.engines.general import cpu, regions
from poolviz.engines.general.cpu import Pass
from poolviz.engines.indices import to_indices
from poolviz.engines.memory import fitting_in_memory, refuse_huge, too_large
from poolviz.engines.simd import scope
from poolviz.engines.simd.forward import for_plan
from poolviz.engines.tuning import PRECISE, Tuning
from poolviz.errors import NotModelled
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

Answer = Array | tuple[Array, Array]  # what `poolviz.pool` returns


class Result(NamedTuple):
    """The arrays that a forward pass gives, in the input's layout."""

    output: Array
    indices: Array | None = None  # in the framework's numbering, if the plan asks for them
    argmax: Array | None = None  # indices into each plane, −1 for none, if the caller does

    @property
    def answer(self) -> Answer:
        return self.output if self.indices is None else (self.output, self.indices)


Runner = Callable[[Array], Result]
Shortcut = Callable[[Array], Array]


def run(plan: AnyPlan, x: Array, keep_argmax: bool = False, tuning: Tuning = PRECISE) -> Result:
    """Pool `x` by `plan` on the CPU."""
    return prepare(plan, x.dtype, keep_argmax, tuning)(x)


def check_plan(plan: AnyPlan, dtype: DType) -> None:
    """Refuse a plan that no engine can run on this number type."""
    if plan.unknown:
        raise NotModelled(plan.unknown)
    if isinstance(plan, Plan) and plan.quantised:
        quantised.check_dtype(plan.quantised, dtype)
    refuse_huge(plan.output_shape)


def prepare(plan: AnyPlan, dtype: DType, keep_argmax: bool = False, tuning: Tuning = PRECISE) -> Runner:
    """Do once all that does not depend on the data. The runner takes arrays of the plan's shape."""
    return _runners(plan, dtype, keep_argmax, tuning)[0]


def prepare_answer(plan: AnyPlan, dtype: DType, tuning: Tuning) -> Callable[[Array], Answer]:
    """Like `prepare`, for a result's `answer`."""
    runner, shortcut = _runners(plan, dtype, False, tuning)
    return shortcut or (lambda x: runner(x).answer)


def _runners(plan: AnyPlan, dtype: DType, keep_argmax: bool, tuning: Tuning) -> tuple[Runner, Shortcut | None]:
    """The runner, and a shortcut to its output if there is nothing else to do."""
    check_plan(plan, dtype)
    if isinstance(plan, Plan) and plan.quantised and plan.op != "max":
        summing = replace(plan, op="sum", divides=False, scale=Fraction(1), quantised=None)
        sums = prepare(summing, np.dtype(np.int16), tuning=tuning)
        return lambda x: Result(quantised.pool(plan, lambda centred: sums(centred).output, x)), None
    wants_argmax = plan.has_argmax and (keep_argmax or plan.return_indices or plan.op == "stochastic")
    shape, dtype = plan.output_shape, dtypes.pooled_dtype(plan, dtype)
    with fitting_in_memory(shape):
        compute, checks = _choose_kernel(plan, dtype, wants_argmax, tuning), may_be_unknown(plan, dtype)
    result_dtype = dtypes.result_dtype(plan.op, dtype)
    has_empty = isinstance(plan, Plan) and any(axis.empty is not None for axis in plan.axes) and plan.has_empty_window
    is_special = isinstance(plan, Plan) and (checks or has_empty or plan.saturates or plan.maximum.unbeaten is not None)

    def shortcut(x: Array) -> Array:  # for a small layer, each step in Python is a good part of the time
        try:
            compute(x, output := np.empty(shape, result_dtype), None)
        except MemoryError:
            raise too_large(shape) from None
        return output

    def runner(x: Array) -> Result:
        try:
            output, argmax = np.empty(shape, result_dtype), np.empty(shape, np.int64) if wants_argmax else None
            if checks:
                _refuse_unknown_input(plan, x, dtype)
            compute(x, output, argmax)
            if is_special and isinstance(plan, Plan):
                _apply_special_cases(plan, output, argmax)
            if argmax is None or not plan.return_indices:
                return Result(output, None, argmax if keep_argmax else None)
            indices = argmax.copy() if keep_argmax else argmax
            if isinstance(plan, Plan):
                to_indices(plan, plan.layout.planes(indices))
            return Result(output, indices, argmax if keep_argmax else None)
        except MemoryError:
            raise too_large(shape) from None

    return runner, None if checks or is_special or wants_argmax else shortcut


def _choose_kernel(plan: AnyPlan, dtype: DType, wants_argmax: bool, tuning: Tuning) -> Pass:
    def general() -> Pass:
        return partial(regions.pool_bins, plan) if isinstance(plan, RegionPlan) else cpu.for_windows(plan, dtype)

    is_small = plan.reads < tuning.least_reads
    if not plan.reads or (is_small and not tuning.takes_if_small(plan)) or not scope.takes(plan, dtype, wants_argmax):
        return general()
    return for_plan(plan, dtype, wants_argmax, tuning.is_precise or is_small, general)


def may_be_unknown(plan: AnyPlan, dtype: DType) -> bool:
    """Whether some input has no answer, so that an engine must check the data. `dtype` is what the pool sees."""
    if isinstance(plan, RegionPlan):
        return plan.op == "roi_align" or not plan.rules.skips_nan
    if plan.op == "max":
        return dtype.kind == "f" and (plan.maximum.nan is Nan.UNKNOWN or plan.maximum.start == "unknown")
    if plan.quantised:
        return plan.has_empty_window or not plan.quantised.ties_are_known
    return plan.unknown_if_not_finite or plan.seed is not None or dtypes.may_overflow(plan, dtype)


def _refuse_unknown_input(plan: AnyPlan, x: Array, dtype: DType) -> None:
    if not x.size:
        return
    if isinstance(plan, Plan):
        if dtypes.may_overflow(plan, dtype):
            dtypes.refuse_overflow(plan, x)
    elif plan.op == "roi_align" and not (np.isfinite(x.min()) and np.isfinite(x.max())):
        raise NotModelled("The input holds NaN or infinity. RoIAlign multiplies some cells by 0, which spreads those.")
    elif not plan.rules.skips_nan and np.isnan(x.min()):
        raise NotModelled(f"The input holds NaN. What {plan.whom} makes of that depends on where in a bin it lies.")


def _apply_special_cases(plan: Plan, output: Array, argmax: Array | None) -> None:
    if plan.has_empty_window:
        set_empty_windows(plan, plan.layout.planes(output))
    _refuse_unknown_results(plan, output)
    saturate(plan, output)
    if argmax is not None and plan.maximum.unbeaten is not None:
        output[argmax < 0] = plan.maximum.unbeaten
    if argmax is not None and plan.seed is not None and (argmax < 0).any():
        raise NotModelled("A window is empty or has a negative sum, so no cell is drawn. The result is undefined.")


def saturate(plan: AnyPlan, output: Array) -> None:
    """Keep the output finite, for a framework that does. It may be either engine's array."""
    if isinstance(plan, Plan) and plan.saturates and output.dtype.kind == "f":
        output.clip(np.finfo(output.dtype).min, np.finfo(output.dtype).max, out=output)


def set_empty_windows(plan: Plan, output: Array) -> None:
    """Give each window that reads no cell the framework's value for that. `output` is (batch, channels, *spatial)."""
    for number, axis in enumerate(plan.axes):
        if axis.empty is not None and len(windows := axis.empty_windows()):
            output[(slice(None),) * (2 + number) + (windows,)] = dtypes.nearest_value(axis.empty, output.dtype)


def _refuse_unknown_results(plan: Plan, output: Array) -> None:
    rule = plan.maximum
    if plan.unknown_if_not_finite and not (output > -np.inf).all():
        raise NotModelled(f"A window holds NaN or −inf. {plan.who} may take those for padding, by the code path taken.")
    if plan.op != "max" or not output.size or not may_be_unknown(plan, output.dtype):
        return
    least = output.min()
    if rule.nan is Nan.UNKNOWN and np.isnan(least):
        raise NotModelled(f"A window holds NaN. {plan.who} {rule.nan.value}.")
    if rule.start == "unknown" and least == -np.inf:
        raise NotModelled(
            f"A window holds only −inf. {plan.who} gives −inf or the lowest float, by the code path taken."
        )
