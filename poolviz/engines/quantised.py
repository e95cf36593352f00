"""The 8-bit arithmetic around a sum: centre on the zero point, then rescale, round and saturate."""

import math
from collections.abc import Callable

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.bins import round_half_away
from poolviz.plan.layout import Array
from poolviz.plan.plan import Halves, Plan, Quantised


def check_dtype(rule: Quantised, dtype: DType) -> None:
    """Refuse a type that the framework does not quantise to, or that cannot hold the zero points."""
    names = ("int8", "uint8") if rule.takes_uint8 else ("int8",)
    if dtype.name not in names:
        raise PoolingError(f"Scales and zero points are for {' or '.join(names)} input, and this is {dtype}.")
    limits = np.iinfo(dtype)
    for zero in (rule.input_zero_point, rule.output_zero_point):
        if not limits.min <= zero <= limits.max:
            raise PoolingError(f"A zero point of {dtype} is from {limits.min} to {limits.max}, and this is {zero}.")


def pool(plan: Plan, sum_windows: Callable[[Array], Array], x: Array) -> Array:
    """An 8-bit sum or average, given a function that sums the plan's windows of int16."""
    rule = plan.quantised
    assert rule
    sums = sum_windows(np.asarray(x.astype(np.int16) - np.int16(centre(rule))))
    tables = np.ix_(*(axis.table().divisor for axis in plan.axes))
    divisors = math.prod(tables) if plan.divides else float(1 / plan.scale)
    if not np.all(divisors):
        raise NotModelled("A window has a divisor of 0, and int8 has no NaN to give for it.")

    def saturated(rounding: Halves) -> Array:
        whole = rounded(rule, rounding, plan.layout.planes(sums), divisors)
        return np.asarray(np.clip(whole, np.iinfo(x.dtype).min, np.iinfo(x.dtype).max), x.dtype)

    output = np.empty(sums.shape, x.dtype)
    plan.layout.planes(output)[...] = result = saturated(rule.rounding)
    if not rule.ties_are_known and (result != saturated(Halves.EVEN)).any():
        raise NotModelled(
            f"A result lies halfway between two integers. On rows this long, {plan.whom} rounds some halves "
            "away from zero and may round others to even, by their column."
        )
    return output


def centre(rule: Quantised) -> int:
    """What is taken from each cell before the sum."""
    return 0 if rule.rounding is Halves.STORED_AWAY else rule.input_zero_point


def rounded(rule: Quantised, rounding: Halves, sums: Array, divisors: Array | float) -> Array:
    """Rescale and round sums of centred cells."""
    if rounding is Halves.STORED_AWAY:  # in integers throughout
        return np.asarray(np.sign(sums) * ((np.abs(sums) + divisors // 2) // divisors))
    with np.errstate(over="ignore", invalid="ignore"):
        factors = np.float32(rule.input_scale) / np.float32(rule.output_scale) / np.asarray(divisors, np.float32)
        exact, zero = np.nan_to_num(sums.astype(np.float32) * factors), np.float32(rule.output_zero_point)
    if rounding is Halves.STORED_EVEN:
        return np.asarray(np.rint(exact + zero))
    return np.asarray((np.rint(exact) if rounding is Halves.EVEN else round_half_away(exact)) + zero)
