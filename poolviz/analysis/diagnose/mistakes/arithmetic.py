"""Mistakes in what is done with a window's cells: the max, the sum and the divisor."""

import math
from fractions import Fraction

import numpy as np

from poolviz.analysis.diagnose.attempt import Attempt
from poolviz.analysis.diagnose.mistakes.rows import (
    ALL_PARTS,
    VALUE_PARTS,
    Forms,
    Numbers,
    as_layer,
    is_regular,
    per_axis,
    reaches_outside,
    row,
    unfilled,
)
from poolviz.analysis.explain.number_text import exact
from poolviz.plan import rules
from poolviz.plan.axis import Divisor
from poolviz.plan.steps import counted

ZEROS = "Zeros were padded in before the max, so they beat negative numbers."


@row(
    "`v = inside ? x[i] : 0`, or `np.pad(x, p)`. Skip those positions, or pad with the lowest number.",
    ALL_PARTS,
    "",
    "You took the padding for zeros. In a max, padding never wins.",
)
def zero_padding(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max" and reaches_outside(a):
        if any(per_axis(a, "begin") + per_axis(a, "end")):
            yield from list(as_layer(a, ZEROS, pad_fill=0.0)) or [(a.but(outside="zero_in_padding"), ZEROS)]
        yield a.but(outside="zero"), ZEROS


@row("`best = 0`, or `best = FLT_MIN`, which is above 0. Start from `-INFINITY`, or the type's lowest.", ALL_PARTS)
def max_starts_at_zero(a: Attempt, numbers: Numbers) -> Forms:
    if a.plan.op == "max":
        yield a.but(start=0.0), "The max starts from 0, so a window of negative numbers gives 0."
        for name, dtype in (("FLT_MIN", np.float32), ("DBL_MIN", np.float64), ("the smallest half", np.float16)):
            tiny = np.finfo(dtype).tiny
            sentence = f"The max starts from {name}, {exact(tiny)}, which is positive and beats every negative number."
            yield a.but(start=float(tiny)), sentence


@row("`best = -1`, `-127` or `-9999`. Start from `-INFINITY`, or the type's lowest.")
def max_starts_too_high(a: Attempt, numbers: Numbers) -> Forms:
    if a.plan.op == "max" and -math.inf < (floor := numbers.limits[0]) < 0:
        yield a.but(start=floor), f"The max starts from {exact(floor)}, so no output is ever lower."


@row("`y[o] = sum`, with no `/ count`.", VALUE_PARTS, "", "You stopped at the sum. An average divides it.")
def no_division(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "avg":
        sentence = f"Nothing was divided: a window of {counted(a.taps, 'cell')} was treated as a sum."
        yield a.but(divisor=1.0), sentence
        if a.stored_as is not None:
            yield a.but(divisor=1.0, saturates=not a.saturates), sentence


@row(
    "`sum / (kh * kw)` against `sum / count`, and whether `count` is taken before or after the window is clipped.",
    VALUE_PARTS,
    "count_include_pad",
    "You counted the padding in the divisor. Here it is not counted.",
    "You divided by the input cells alone. Here the {} counts too.",
)
def other_divisor(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "avg" and a.plan.divides and reaches_outside(a):
        counts = any(axis.divisor is not Divisor.INPUT for axis in a.plan.axes)
        text = "left out of the divisor, not counted" if counts else "counted in the divisor, not left out"
        sentence = f"The other divisor: padding was {text}."
        changed = a.with_axes(lambda axis: rules.divide_by(axis, not counts))
        yield from list(as_layer(a, sentence, count_include_pad=not counts)) or [(changed, sentence)]
    elif a.plan.op == "avg" and a.plan.divides and a.plan.fill == 0:
        bare = a.with_plan(fill=None).with_axes(lambda axis: rules.divide_by(unfilled(axis), False))
        yield bare, "The other divisor: the zeros that were padded in were left out of the divisor, not counted."


@row(
    "`sum / (kh * kw)`. Clip the window's end first, and divide by what is left.",
    VALUE_PARTS,
    "",
    "You divided by the whole kernel; this window overhangs, and overhang does not count.",
)
def overhang_counted(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "avg" and a.plan.divides and is_regular(a) and any(axis.has_overhang() for axis in a.plan.axes):
        yield a.but(divisor=float(a.taps)), f"Windows that overhang the end were divided by all {a.taps} cells."


@row("`sum / k`, `sum / (kh + kw)`, or `sum / k * k` with no brackets.", VALUE_PARTS)
def wrong_divisor(a: Attempt, _: Numbers) -> Forms:
    kernel = per_axis(a, "kernel")
    if a.plan.op == "avg" and len(kernel) > 1:
        ways = {float(side): "one side of the kernel" for side in kernel}
        ways = {float(sum(kernel)): "the sum of the kernel's sides", **ways}
        ways |= {float(side ** len(kernel)): "one side of the kernel, taken for all" for side in kernel}
        for by in sorted(ways.keys() - {1, a.taps}):
            yield a.but(divisor=by), f"Each window was divided by {by:g}, {ways[by]}, and not by {a.taps}."


@row("A missing `sqrt(sum)`, or `pow(sum, 1 / p)`.")
def no_root(a: Attempt, _: Numbers) -> Forms:
    if a.plan.traits.has_power:
        yield a.but(takes_root=False), f"The cells' powers of {a.plan.power:g} were added up, but no root was taken."


@row(
    "The branch between max and average, or a comparison that points the wrong way.",
    VALUE_PARTS,
    "op",
    "You took the average. This layer takes the largest number.",
    "You took the largest number. This layer takes the average.",
    "You took the most negative number. The max is the highest, nearest to zero.",
)
def wrong_operation(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max":
        sentence = "The average was taken, and not the max."
        yield a.with_plan(op="avg", divides=True), sentence
        if reaches_outside(a):
            yield a.with_plan(op="avg", divides=True).but(divisor=float(a.taps)), sentence
        yield a.but(takes_least=True), "The smallest number was taken, and not the largest."
        yield a.but(gives_tap=True), "The max's place in its window was stored, as argmax gives, and not its value."
    elif a.plan.op == "avg":
        yield a.with_plan(op="max", divides=False, scale=Fraction(1)), "The max was taken, and not the average."


@row("A fused activation, such as ReLU, or `min` and `max` with limits that this layer does not have.")
def clamped(a: Attempt, numbers: Numbers) -> Forms:
    low, high = numbers.limits
    # A max that stops only below has started too high.
    if high < math.inf or (low > -math.inf and a.plan.op != "max"):
        ends = [f"{word} {exact(end)}" for word, end in (("below", low), ("above", high)) if math.isfinite(end)]
        yield a.but(limits=numbers.limits), f"The output is clamped: it never goes {' or '.join(ends)}."
