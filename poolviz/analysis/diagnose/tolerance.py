"""Decides how close two outputs must be to count as the same."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from poolviz.analysis.explain.number_text import exact, rounded
from poolviz.engines import forward
from poolviz.errors import PoolingError
from poolviz.plan.checks import quoted
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import counted, listed

RELATIVE = {"bfloat16": 1.6e-2, "float16": 2e-3, "float32": 1e-5, "float64": 1e-12}  # a few roundings of a sum
_BITS = {"bfloat16": 8, "float16": 11}  # significant ones
_SAMPLE, _BLOCK = 4096, 2**14


class Allowance(NamedTuple):
    """What the caller says of an output's precision, beyond what its array shows."""

    atol: float | None = None
    rtol: float | None = None
    is_bfloat16: bool = False  # though it has been widened to float32


def read_allowance(atol: Any, rtol: Any, is_bfloat16: bool = False) -> Allowance:
    """Check a caller's `atol` and `rtol`."""
    for name, value in (("atol", atol), ("rtol", rtol)):
        if value is not None and (
            not isinstance(value, Real) or isinstance(value, bool) or not 0 <= float(value) < 1e300
        ):
            raise PoolingError(f"{name} must be a finite number, 0 or more, not {quoted(value)}.")
    return Allowance(None if atol is None else float(atol), None if rtol is None else float(rtol), is_bfloat16)


@dataclass(frozen=True)
class Tolerance:
    relative: float
    absolute: float  # for numbers that were rounded when printed, or to whole ones
    reason: str
    is_of_terms: bool = True  # relative to the size of a window's numbers, and not only to the result's

    def matches(self, expected: Array, actual: Array, size: Array | None = None) -> Array:
        """`size` is that of the terms, which is larger than the result's where they cancel."""
        if expected.size <= _BLOCK or expected.shape != actual.shape:
            return self._matches(expected, actual, size)
        return np.concatenate(list(self._by_block(expected, actual, size))).reshape(expected.shape)

    def _by_block(self, *arrays: Array | None) -> Iterator[Array]:
        """Blocks stay in the cache, which is several times faster."""
        flat = [array.ravel() for array in arrays if array is not None]
        return (self._matches(*(a[at : at + _BLOCK] for a in flat)) for at in range(0, flat[0].size, _BLOCK))

    def _matches(self, expected: Array, actual: Array, size: Array | None = None) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):
            expected, actual = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
            scale = np.fmax(size, abs(expected)) if size is not None and self.is_of_terms else np.abs(expected)
            is_near = np.abs(expected - actual) <= self.absolute + self.relative * scale
        is_near &= np.isfinite(expected) & np.isfinite(actual)
        return np.asarray(is_near | (expected == actual) | (np.isnan(expected) & np.isnan(actual)))

    def wrong_cells(self, plan: AnyPlan, x: Array, expected: Array, actual: Array) -> Array:
        if not (plan.traits.is_linear and x.dtype.kind == "f" and self.is_of_terms):
            return ~self.matches(expected, actual)
        if all(block.all() for block in self._by_block(expected, actual)):
            return np.zeros(expected.shape, bool)
        positive = replace(plan, unknown_if_not_finite=False) if isinstance(plan, Plan) else plan
        return ~self.matches(expected, actual, np.abs(forward.run(positive, np.abs(x)).output))


EXACT = Tolerance(0, 0, "exactly")


def tolerance_for(x: Array, y: Array, allowance: Allowance, op: str | None = None) -> Tolerance:
    """The tolerance that suits these numbers, with the caller's own parts in place of its parts."""
    atol, rtol = allowance.atol, allowance.rtol
    is_whole = y.dtype.kind != "f" and x.dtype.kind != "f" and (y.dtype.itemsize <= 2 or op == "avg")
    own = Tolerance(0, 0.5, "as whole numbers") if is_whole else _for_floats(x, y, allowance.is_bfloat16, op == "max")
    if atol is None and rtol is None:
        return own
    parts = [f"within {exact(atol)}"] if atol else []
    parts += [f"a relative error of {exact(rtol)}"] if rtol else []
    reason = f"to {' plus '.join(parts)}" if parts else "exactly" if atol == rtol else own.reason
    absolute = own.absolute if atol is None else math.floor(atol) + 0.5 if is_whole else atol
    return Tolerance(own.relative if rtol is None else rtol, absolute, reason, rtol is None)


def _for_floats(x: Array, y: Array, is_bfloat16: bool, is_max: bool) -> Tolerance:
    decimals, digits = _printed_decimals(y), 0
    if decimals and (digits := _significant_digits(y, decimals)):
        decimals = 0
    # An input that was printed adds its own error, but one decimal, or two digits, are more often typed.
    given = _printed_decimals(x)
    given = given if given > 1 and np.abs(_finite_sample(x)).max() * 10**given > 100 else 0
    absolute = sum(0.5 * 10.0**-each for each in (decimals, given) if each)
    names = [_float_name(y), x.dtype.name if x.dtype.kind == "f" else "float64", *["bfloat16"][:is_bfloat16]]
    name = max(names, key=RELATIVE.__getitem__)
    why = f"as suits {name}"
    if name not in _BITS and (seen := _narrow_type(x, y, decimals)):
        name, why = seen, f"since your output's numbers are all of {seen}"
    relative = RELATIVE[name] / (4 if is_max and name in _BITS else 1)  # a max is rounded once
    if digits and (printed := 5 * 10.0**-digits) > relative:
        relative, why = printed, f"since your output has {digits} digits"
    elif absolute and name not in _BITS:
        has = [
            f"your {whose} has {counted(n, 'decimal')}" for whose, n in (("output", decimals), ("input", given)) if n
        ]
        return Tolerance(relative, absolute, f"to within {f'{absolute:.8f}'.rstrip('0')}, since {listed(has)}")
    return Tolerance(relative, absolute, f"to a relative error of {rounded(relative, 2)}, {why}")


def _narrow_type(x: Array, y: Array, decimals: int) -> str:
    """The 16-bit type that a widened or printed output was computed in, if its numbers show one.

    A few printed numbers fit a type by chance, so the input's may have to fit it too.
    """
    own, printed_to = _finite_sample(y), decimals and 0.5 * 10.0**-decimals
    samples = [own, np.r_[own, _finite_sample(x)]] if decimals > 1 else [own]
    for values, (name, bits) in itertools.product(samples if (own % 1).any() else (), _BITS.items()):
        step = np.ldexp(1.0, np.frexp(values)[1] - bits)
        steps = np.rint(values / step)
        is_on_grid = (np.abs(values - steps * step) <= printed_to * 1.001).all()
        chance = np.prod(np.minimum(2 * printed_to / step, 1)[values * 16 % 1 != 0 if decimals else ...])
        # Short numbers fit any type, and leave its last bit unused.
        if is_on_grid and chance < 1e-3 and (steps % 2).any():
            return name
    return ""


def _finite_sample(array: Array) -> Array:
    with np.errstate(invalid="ignore"):
        values = array.flat[:: max(array.size // _SAMPLE, 1) | 1].astype(np.float64)
    return np.asarray(values[(np.abs(values) < 1e30) & (np.abs(values) > 1e-30)])


def _float_name(y: Array) -> str:
    """Text and Python lists arrive as float64, whatever they were computed in."""
    if y.dtype.kind == "f" and y.dtype.itemsize < 8:
        return str(y.dtype.name)
    values = _finite_sample(y)
    is_long = (float(f"{value:.9g}") != value for value in values[values.astype(np.float32) != values])
    return "float64" if any(is_long) or (y.dtype.kind != "f" and bool(values.size)) else "float32"


def _significant_digits(y: Array, decimals: int) -> int:
    """Three to five, if the large numbers have fewer decimals than the small ones, as `%g` prints them."""
    values = _finite_sample(y)
    whole = np.floor(np.log10(np.abs(values))) + 1  # digits before the point
    for digits in range(3, 6):
        scaled = values * 10.0 ** (digits - whole)
        if np.allclose(scaled, np.rint(scaled), 2e-7, 0):
            # Each digit that is missing would be a zero by chance one time in ten.
            return digits if np.maximum(whole + decimals - digits, 0).sum() >= 8 else 0
    return 0


def _printed_decimals(array: Array) -> int:
    """One to six, if the numbers were evidently cut to that many. Halves and quarters are exact as they stand."""
    if array.dtype.kind != "f" or array.dtype.itemsize < 4:
        return 0
    values = _finite_sample(array)
    if (values * 64 == np.round(values * 64)).all():  # though a few numbers may all end in .0 or .5 by chance
        return int(array.size <= 6 and (values % 1).any() and not (values % 0.5).any())
    for decimals in range(1, 7):
        # With more digits than the type holds, every number would pass for a rounded one.
        if np.abs(values).max() * 10.0**decimals * np.finfo(array.dtype).eps > 0.25:
            break
        if (np.round(values, decimals).astype(array.dtype) == values).all():
            return decimals
    return 0
