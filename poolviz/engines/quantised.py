"""The int8 arithmetic around a sum: centre on the zero point, then rescale, round and saturate."""

import math
from collections.abc import Callable

import numpy as np

from poolviz.errors import NotModelled
from poolviz.plan.bins import round_half_away
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan


def pool(plan: Plan, sum_windows: Callable[[Array], Array], x: Array) -> Array:
    """An int8 sum or average, given a function that sums the plan's windows of int16."""
    rule = plan.quantised
    assert rule
    sums = sum_windows(np.asarray(x.astype(np.int16) - np.int16(rule.input_zero_point)))
    tables = np.ix_(*(axis.table().divisor for axis in plan.axes))
    divisors = math.prod(tables) if plan.divides else float(1 / plan.scale)
    if not np.all(divisors):
        raise NotModelled("A window has a divisor of 0, and int8 has no NaN to give for it.")
    with np.errstate(over="ignore", invalid="ignore"):
        factors = np.float32(rule.input_scale) / np.float32(rule.output_scale) / np.asarray(divisors, np.float32)
        exact = np.nan_to_num(plan.layout.planes(sums).astype(np.float32) * factors)

    def saturated(rounded: Array) -> Array:
        return np.asarray(np.clip(rounded + rule.output_zero_point, -128, 127), np.int8)

    output = np.empty(sums.shape, np.int8)
    plan.layout.planes(output)[...] = result = saturated(round_half_away(exact))
    if not rule.ties_are_known and (result != saturated(np.rint(exact))).any():
        raise NotModelled(
            f"A result lies halfway between two integers. On rows this long, {plan.whom} rounds some halves "
            "away from zero and may round others to even, by their column."
        )
    return output
