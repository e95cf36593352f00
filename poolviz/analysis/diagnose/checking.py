"""Holds a user's output, indices or gradient against a layer's own."""

import itertools
import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from poolviz.analysis.diagnose.attempt import ROUNDINGS
from poolviz.analysis.diagnose.mistakes.rows import Part
from poolviz.analysis.diagnose.places import where_wrong
from poolviz.analysis.diagnose.rounding import (
    NEAREST,
    ROUNDING_WORDS,
    is_cut_off,
    own_rounding,
    rounding_in_words,
    roundings_used,
    usual_roundings,
)
from poolviz.analysis.diagnose.tolerance import EXACT, Allowance, Tolerance, tolerance_for
from poolviz.engines import backward, forward
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan, backward_plan, framework_named
from poolviz.plan.layout import Array, Layout
from poolviz.plan.options import INT8_OPTIONS, Options
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import counted, times


@dataclass(frozen=True, eq=False)
class Check:
    """A user's array beside the right one."""

    options: Options
    plan: AnyPlan
    x: Array
    expected: Array
    y: Array  # in the right one's shape, if it is that shape written another way
    wrong: Array | None  # None if the shapes differ
    tolerance: Tolerance
    part: Part = "output"
    upstream: Array | None = None  # for a gradient
    rounded_by: str = ""  # of ROUNDINGS, for an integer average that its plan does not round

    @cached_property
    def count(self) -> int:
        """The wrong cells, which are all of them if the shape is wrong."""
        return self.y.size if self.wrong is None else int(np.count_nonzero(self.wrong))

    @property
    def passes(self) -> bool:
        return not self.count

    @property
    def layout(self) -> Layout:
        return self.plan.layout if self.part == "gradient" else self.plan.output_layout

    @property
    def sentence(self) -> str:
        noun, nouns = ("index", "indices") if self.part == "indices" else ("cell", "cells")
        of, compared = " of the gradient" if self.part == "gradient" else "", f"compared {self.tolerance.reason}"
        if self.wrong is None:
            yours, right = (
                times(a.shape) if a.ndim > 1 else counted(a.size, "number") for a in (self.y, self.expected)
            )
            verb = "are" if self.part == "indices" else "is"
            return f"Fail: your {self.part} {verb} {yours}, but this layer gives {right}."
        if self.passes:
            all_right = f"all {self.y.size:,} {nouns}{of} are" if self.y.size > 1 else f"the one {noun}{of} is"
            return f"Pass: {all_right} right, {compared}."
        verb = "is" if self.count == 1 else "are"
        return f"Fail: {self.count:,} of {self.y.size:,} {nouns}{of} {verb} wrong, {compared}."

    @property
    def where(self) -> str:
        if self.wrong is None or self.passes:
            return ""
        has_borders = isinstance(self.plan, Plan) and self.part != "gradient"
        borders = [axis.inner_windows() for axis in self.plan.axes] if has_borders else None  # type: ignore[union-attr]
        return where_wrong(self.layout, self.wrong, borders)

    @property
    def rounding(self) -> str:
        """How a right integer average is rounded, and whose way that is."""
        plan = self.plan
        if not self.passes or self.part != "output" or plan.op != "avg" or self.y.dtype.kind == "f":
            return ""
        if self.tolerance.absolute != 0.5 or self.tolerance.relative:
            return ""
        if self.rounded_by == "truncation":
            return f"It {ROUNDING_WORDS['truncation']}, as {plan.whom} does in {self.x.dtype}. Floats would keep it."
        words = rounding_in_words(self.roundings)
        if isinstance(plan, Plan) and plan.quantised and len(self.roundings) < len(NEAREST):
            words = f"It is rounded as in {plan.whom}, which {plan.quantised.rounding.value}."
        doubt = " Code that drops each fraction gives this too."
        return words + (doubt if self.may_be_cut_off else "")

    @cached_property
    def _unrounded(self) -> Array:
        """The averages, in the output's own units."""
        if isinstance(self.plan, Plan) and (rule := self.plan.quantised):
            return _real_averages(self.plan, self.x) + rule.output_zero_point
        return forward.run(self.plan, self.x).output if self.rounded_by else self.expected

    @cached_property
    def roundings(self) -> list[str]:
        return roundings_used(self._unrounded, self.y)

    @cached_property
    def may_be_cut_off(self) -> bool:
        """Whether an average that is right to the nearest whole number could as well have been truncated."""
        return is_cut_off(self._unrounded, self.y)


def is_written_as(shape: tuple[int, ...], given: tuple[int, ...]) -> bool:
    """Whether `given` is `shape` with axes of size 1 added or lost, or with neighbouring axes run together."""
    ends, own = ({1, *itertools.accumulate(sizes, lambda a, b: a * b)} for sizes in (given, shape))
    return math.prod(given) == math.prod(shape) and ends <= own


def integer_type(array: Array) -> np.dtype[np.integer] | None:
    """The narrowest type for whole numbers, unless they have a narrow one already."""
    if array.dtype.kind in "iu" and array.dtype.itemsize <= 2:
        return array.dtype
    with np.errstate(invalid="ignore"):
        if array.dtype.kind == "f" and any((np.floor(each) != each).any() for each in (array.flat[:64], array)):
            return None
    low, high = array.min(), array.max()
    types = map(np.dtype, ("int8", "uint8", "int16", "uint16", "int32", "int64"))
    return next((each for each in types if np.iinfo(each).min <= float(low) <= float(high) <= np.iinfo(each).max), None)


def as_typed(x: Array, y: Array) -> tuple[Array, Array]:
    """Text has no number type. If an input and its output are both whole numbers, take them for integers."""
    if y.dtype.kind == "f" and (own := integer_type(y)) and (cells := integer_type(x)):
        return x.astype(cells), y.astype(cells if (y.astype(own).astype(cells) == y).all() else own)
    return x, y


def right_output(options: Options, x: Array, is_whole: bool, is_strict: bool) -> tuple[AnyPlan, Array, str]:
    """The plan, its output, and the way in which that was then rounded, if it was.

    An average that `is_whole` is rounded by the framework's 8-bit rule. Where there is none, it is left unrounded,
    unless `is_strict`: then halves go as in the framework's other 8-bit averages, or else away from zero.
    """
    is_rounded = is_whole and options.op == "avg" and all(getattr(options, name) is None for name in INT8_OPTIONS)
    if is_rounded and framework_named(options.framework).is_real:
        with suppress(PoolingError):
            plan = any_plan(x.shape, replace(options, input_scale=1.0))
            return plan, forward.run(plan, x).output, ""
    output = forward.run(plan := any_plan(x.shape, options), x).output
    truncates = x.dtype == np.int64 and framework_named(options.framework).truncates_int64 and not options.is_adaptive
    if is_rounded and (is_strict or truncates):
        way = "truncation" if truncates else usual_roundings().get(options.framework, "half_away")
        return plan, ROUNDINGS[way](output, np.array(1)), way
    return plan, output, ""


def check_output(options: Options, x: Array, y: Array, allowance: Allowance, is_strict: bool = False) -> Check:
    """Check an output, with a tolerance that suits its numbers. See `right_output` for `is_strict`."""
    plan, expected, rounded_by = right_output(options, x, "f" not in (x.dtype.kind, y.dtype.kind), is_strict)
    tolerance, wrong = tolerance_for(x, y, allowance, options.op), None
    if is_written_as(expected.shape, y.shape):
        wrong = tolerance.wrong_cells(plan, x, expected, y := y.reshape(expected.shape))
        if isinstance(plan, Plan) and plan.quantised and plan.op == "avg" and wrong.any():
            wrong &= ~_is_exact_half(plan, x, y)
    check = Check(options, plan, x, expected, y, wrong, tolerance, rounded_by=rounded_by)
    # Where every fraction is a half, a truncated average is within a half too, though no rounding gives it.
    is_loose = not (is_strict or rounded_by or (isinstance(plan, Plan) and plan.quantised))
    if is_loose and check.rounding and not check.roundings and check.may_be_cut_off:
        return check_output(options, x, y, allowance, is_strict=True)
    return check


def _real_averages(plan: Plan, x: Array) -> Array:
    """A quantised layer's averages, before they are rounded and the zero point is added."""
    rule = plan.quantised
    assert rule
    real = forward.run(replace(plan, quantised=None), x.astype(np.float64) - rule.input_zero_point).output
    return np.asarray(real * (rule.input_scale / rule.output_scale))


def _is_exact_half(plan: Plan, x: Array, y: Array) -> Array:
    """A framework that multiplies by 1 ÷ n in float32 misses some halves. Code that follows its rule is right too."""
    rule = plan.quantised
    assert rule
    name, is_centred = own_rounding(rule)
    real, zero = _real_averages(plan, x), rule.output_zero_point
    rounded = ROUNDINGS[name](real + (0 if is_centred else zero), np.array(1)) + (zero if is_centred else 0)
    return np.asarray((real % 1 == 0.5) & (rounded == y))


def check_indices(options: Options, x: Array, indices: Array) -> Check:
    """Check a max's indices, in the framework's numbering."""
    expected = forward.run(plan := any_plan(x.shape, options, True), x).indices
    assert expected is not None
    if not is_written_as(expected.shape, indices.shape):
        return Check(options, plan, x, expected, indices, None, EXACT, "indices")
    indices = indices.reshape(expected.shape)
    return Check(options, plan, x, expected, indices, indices != expected, EXACT, "indices")


def check_gradient(options: Options, x: Array, upstream: Array, dx: Array, allowance: Allowance) -> Check:
    """Check the gradient with respect to `x`, given that of the output."""
    way_back, wrong = backward_plan(x.shape, options), None
    if is_written_as(way_back.plan.output_shape, upstream.shape):
        upstream = upstream.reshape(way_back.plan.output_shape)
    tolerance = tolerance_for(upstream.astype(np.result_type(upstream, np.float16)), dx, allowance)
    expected = backward.run(way_back, x, upstream)
    if is_written_as(x.shape, dx.shape):
        wrong = ~tolerance.matches(expected, dx := dx.reshape(x.shape))
        if wrong.any():
            wrong = ~tolerance.matches(expected, dx, np.abs(backward.run(way_back, x, np.abs(upstream))))
    return Check(options, way_back.plan, x, expected, dx, wrong, tolerance, "gradient", upstream)
