"""Decides how close two outputs must be to count as the same."""

from dataclasses import dataclass, replace

import numpy as np

from poolviz.analysis.explain.number_text import rounded
from poolviz.engines import forward
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan

_RELATIVE = {2: 2e-3, 4: 1e-5, 8: 1e-12}  # by the bytes of a float: a few roundings of a sum
_SAMPLE = 4096


@dataclass(frozen=True)
class Tolerance:
    relative: float  # to the size of a window's numbers
    absolute: float  # for numbers that were rounded when printed, or to whole ones
    reason: str

    def matches(self, expected: Array, actual: Array, size: Array | float | None = None) -> Array:
        """`size` is that of the terms, which is larger than the result's where they cancel."""
        expected, actual = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            bound = self.absolute + self.relative * (np.abs(expected) if size is None else np.fmax(size, abs(expected)))
            is_near = (np.abs(expected - actual) <= bound) & np.isfinite(expected) & np.isfinite(actual)
        return np.asarray(is_near | (expected == actual) | (np.isnan(expected) & np.isnan(actual)))

    def wrong_cells(self, plan: AnyPlan, x: Array, expected: Array, actual: Array) -> Array:
        wrong = ~self.matches(expected, actual)
        if wrong.any() and plan.traits.is_linear and x.dtype.kind == "f":
            positive = replace(plan, unknown_if_not_finite=False) if isinstance(plan, Plan) else plan
            return ~self.matches(expected, actual, np.abs(forward.run(positive, np.abs(x)).output))
        return wrong


def tolerance_for(x: Array, y: Array) -> Tolerance:
    if y.dtype.kind != "f" and x.dtype.kind != "f" and y.dtype.itemsize <= 2:
        return Tolerance(0, 0.5, f"to the nearest whole number, as suits {y.dtype}")
    size = min(_float_bytes(y), x.dtype.itemsize if x.dtype.kind == "f" else 8)
    relative = _RELATIVE[size]
    if decimals := _printed_decimals(y):
        absolute = (1 if _printed_decimals(x) == decimals else 0.5) * 10.0**-decimals
        within = f"{absolute:f}".rstrip("0")
        return Tolerance(relative, absolute, f"to within {within}, since your output has {decimals} decimals")
    return Tolerance(relative, 0, f"to a relative error of {rounded(relative, 1)}, as suits float{8 * size}")


def _finite_sample(array: Array) -> Array:
    values = array.flat[:: max(array.size // _SAMPLE, 1) | 1].astype(np.float64)
    return np.asarray(values[np.abs(values) < 1e30])


def _float_bytes(y: Array) -> int:
    """Text and Python lists arrive as float64, whatever they were computed in."""
    if y.dtype.kind == "f" and y.dtype.itemsize < 8:
        return int(y.dtype.itemsize)
    values = _finite_sample(y)
    is_long = (float(f"{value:.9g}") != value for value in values[values.astype(np.float32) != values])
    return 8 if any(is_long) or (y.dtype.kind != "f" and bool(values.size)) else 4


def _printed_decimals(array: Array) -> int:
    """Two to six, if the numbers were evidently cut to that many. Halves and quarters are exact as they stand."""
    if array.dtype.kind != "f" or array.dtype.itemsize < 4:
        return 0
    values = _finite_sample(array)
    if (values * 64 == np.round(values * 64)).all():
        return 0
    for decimals in range(1, 7):
        # With more digits than the type holds, every number would pass for a rounded one.
        if np.abs(values).max() * 10.0**decimals * np.finfo(array.dtype).eps > 0.25:
            break
        if (np.round(values, decimals).astype(array.dtype) == values).all():
            return decimals if decimals > 1 else 0
    return 0
