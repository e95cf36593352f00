"""Says why two plans differ, in one sentence with the user's numbers."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from poolviz.analysis.compare.equivalence import differ_at, indices, window_shares
from poolviz.analysis.compare.formulas import Share, formula
from poolviz.analysis.explain.explanation import is_adaptive
from poolviz.analysis.explain.number_text import exact, for_arithmetic
from poolviz.analysis.explain.pooled import Index, subscript
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named, layer_for
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Layer
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.rules import Quotient, count_windows
from poolviz.plan.steps import counted, times

CauseName = Literal[
    "default",
    "window",
    "rounding",
    "dropped window",
    "SAME split",
    "padding",
    "divisor",
    "zeros",
    "empty window",
    "index numbering",
    "start value",
    "NaN",
    "formula",
    "bins",
]


class Cause(NamedTuple):
    name: CauseName
    sentence: str


def cause_of(a: Plan, b: Plan, given: tuple[Options, Options], window: Index | None) -> Cause:
    """Explain why two plans, made from the `given` options, differ at `window`; or with None, in their shapes."""
    if window is None:
        number = next(i for i, (m, n) in enumerate(zip(a.counts, b.counts, strict=True)) if m != n)
        sizes = f", which gives {times(a.counts)} against {times(b.counts)}"
        default = _default(a, b, given, lambda p, q: p.counts[number] == q.counts[number], sizes)
        return default or _geometry(a, b, number) or _length(a, b, number)
    if not differ_at(a, b, window):
        return _numbering(a, b, window)

    def agree(p: Plan, q: Plan) -> bool:
        return all(map(int.__lt__, window * 2, p.counts + q.counts)) and not differ_at(p, q, window)

    return _default(a, b, given, agree) or _value(a, b, window)


def settings(layer: Layer) -> dict[str, object]:
    """Return the options that frameworks have different defaults for, as this layer has them."""
    if layer.is_adaptive:
        return {}
    kernel = tuple("global" if axis.is_global else axis.kernel for axis in layer.axes)
    stride = tuple(axis.stride for axis in layer.axes)
    values: dict[str, object] = {"kernel": kernel, "stride": stride, "ceil_mode": layer.ceil_mode}
    if layer.options.padding is None:
        pads = tuple(map(_pads, layer.axes))
        values["padding"] = pads if any(map(any, pads)) else 0
    return values | ({"count_include_pad": layer.count_include_pad} if layer.op == "avg" else {})


def _default(
    a: Plan, b: Plan, given: tuple[Options, Options], agree: Callable[[Plan, Plan], bool], so: str = ""
) -> Cause | None:
    """A default is the cause if the two agree here once one takes the other's."""
    if given[0].framework == given[1].framework:
        return None
    ours, theirs = (settings(layer_for(a.layout.shape, options)) for options in given)
    left_out = [name for name in ours if name in theirs and all(getattr(each, name) is None for each in given)]
    names = [name for name in left_out if ours[name] != theirs[name]]
    for tried in [*([name] for name in names), names] if names else ():
        for kept, options, values in ((a, given[1], ours), (b, given[0], theirs)):
            options = replace(options, **{name: values[name] for name in tried})  # type: ignore[arg-type]
            with suppress(PoolingError):
                layer = layer_for(a.layout.shape, options, a.return_indices)
                if agree(kept, framework_named(options.framework).plan(layer)):
                    subject = " and ".join(tried) + (" are" if tried[1:] else " is")
                    first, second = (" and ".join(_setting(name, v[name]) for name in tried) for v in (ours, theirs))
                    text = f"{subject} left out, and by default {a.whom} {first} where {b.whom} {second}{so}."
                    return Cause("default", f"A different default: {text}")
    return None


def _setting(name: str, value: object) -> str:
    if name == "padding":
        return "pads by 1 less than the kernel" if value else "does not pad"
    if isinstance(value, tuple):
        return f"has {name} {times(value)}"
    if name == "ceil_mode":
        return "rounds up" if value else "rounds down"
    return "counts padding" if value else "does not count padding"


def _geometry(a: Plan, b: Plan, number: int) -> Cause | None:
    for adaptive in (plan for plan in (a, b) if is_adaptive(plan)):
        sizes = f"{counted(adaptive.axes[number].size, a.cell_names[number])} among {adaptive.counts[number]} windows"
        return Cause("window", f"The windows: {adaptive.whom} shares {sizes}, and the other's lie elsewhere.")
    for name in ("kernel", "stride", "dilation"):
        ours, theirs = (getattr(plan.axes[number], name) for plan in (a, b))
        if ours != theirs:
            along = f" along the {a.cell_names[number]}s" if len(a.axes) > 1 else ""
            return Cause("window", f"The windows: the {name}{along} is {ours} in {a.whom} and {theirs} in {b.whom}.")
    return None


def _pads(axis: Axis) -> tuple[int, int]:
    return axis.begin + axis.fill[0], axis.end + axis.fill[1]


def _padding(a: Plan, b: Plan, number: int, so: str) -> Cause:
    ours, theirs = a.axes[number], b.axes[number]
    (begin, end), (other_begin, other_end) = (map(exact, _pads(axis)) for axis in (ours, theirs))
    pads = f"with {begin} before and {end} after, and {b.whom} with {other_begin} and {other_end}"
    text = f"{a.whom} pads the {a.cell_names[number]}s {pads}, so {so}."
    if all(any(step.rule == "same" for step in axis.steps) for axis in (ours, theirs)):
        return Cause("SAME split", f"The SAME split: {text}")
    return Cause("padding", f"The padding: {text}")


def _length(a: Plan, b: Plan, number: int) -> Cause:
    cell, axes = a.cell_names[number], (a.axes[number], b.axes[number])
    so = f"{a.whom} has {counted(axes[0].count, cell)} and {b.whom} has {axes[1].count}"
    before_dropping = [axis.count + axis.dropped for axis in axes]
    if before_dropping[0] == before_dropping[1]:
        dropper, keeper = (a, b) if axes[0].dropped else (b, a)
        axis = dropper.axes[number]
        start = axis.start(axis.count) - axis.fill[0]
        where = "past the input" if start >= axis.input_size else "near the input's end"
        text = f"the last one starts at {cell} {start}, {where}; {dropper.whom} drops it and {keeper.whom} keeps it"
        return Cause("dropped window", f"A dropped window: {text}, so {so}.")
    rooms, stride = [axis.input_size + sum(_pads(axis)) - axis.span for axis in axes], axes[0].stride
    if rooms[0] != rooms[1]:
        return _padding(a, b, number, so)
    ways = {count_windows(axes[0], ceil).count: way for ceil, way in ((False, "down"), (True, "up"))}
    if ways.keys() != set(before_dropping):
        return Cause("rounding", f"The size formula: each has its own for this case, so {so}.")
    padded, first, second = rooms[0] + axes[0].span, *(ways[count] for count in before_dropping)
    quotient = f"({padded} − {axes[0].span}) ÷ {stride} = {Quotient(rooms[0], stride)}"
    return Cause("rounding", f"Rounding: {a.whom} rounds {quotient} {first} and {b.whom} rounds it {second}, so {so}.")


def _span(reads: range, cell: str) -> str:
    if len(reads) < 2:
        return f"{cell} {exact(reads[0])}" if reads else f"no {cell}"
    return f"{cell}s {exact(reads[0])} to {exact(reads[-1])}"


def _value(a: Plan, b: Plan, window: Index) -> Cause:
    name, ours, theirs = subscript("out", window), window_shares(a, window), window_shares(b, window)
    for number, (at, cell) in enumerate(zip(window, a.cell_names, strict=True)):
        axes = a.axes[number], b.axes[number]
        places = {(axis.start(at) - axis.fill[0], axis.stop(at) - axis.fill[0], axis.dilation) for axis in axes}
        if len(places) > 1 and ours[number].cells != theirs[number].cells:
            reads = f"{_span(ours[number].reads, cell)} against {_span(theirs[number].reads, cell)}"
            return _geometry(a, b, number) or _padding(a, b, number, f"{name} reads {reads}")
    if not all(share.reads for share in (*ours, *theirs)):
        return _empty(a, b, window)
    first_formula, second_formula = formula(a, ours), formula(b, theirs)
    is_rescaled = a.quantised and b.quantised and first_formula.factor != second_formula.factor
    if first_formula.curve != second_formula.curve and not is_rescaled:
        return Cause("formula", f"The formula: {a.whom} {_curve(a)}, and {b.whom} {_curve(b)}.")
    if a.fill != b.fill and (a.op != "avg" or a.fill not in (0, None) or b.fill not in (0, None)):
        text = f"{name} reaches the padding, which {a.whom} {_padding_role(a)} and {b.whom} {_padding_role(b)}."
        is_zeros = a.op == "max" and 0 in (a.fill, b.fill)
        return Cause("zeros", f"Zeros compete in a max: {text}") if is_zeros else Cause("padding", f"The fill: {text}")
    first, second = (exact(math.prod(s.divisor for s in shares) / p.scale) for p, shares in ((a, ours), (b, theirs)))
    if first == second:
        return Cause("window", f"The windows: {name} reads other cells in {a.whom} than in {b.whom}.")
    rules = [_divisor_rule(plan) for plan in (a, b)]
    if rules[0] == rules[1]:
        for number in (i for i in range(len(window)) if ours[i].divisor != theirs[i].divisor):
            return _padding(a, b, number, f"{name} is divided by {first} against {second}")
    text = f"{name} is divided by {first} in {a.whom}, which {rules[0]}, and by {second} in {b.whom}, which {rules[1]}."
    return Cause("divisor", f"The divisor: {text}")


def _curve(plan: Plan) -> str:
    if plan.traits.has_power:
        return f"raises {'the absolute value' if plan.absolute else 'the signed value'} to the power {plan.power:g}"
    if plan.op == "stochastic" and plan.seed is None:
        return "gives 0 if a sum is not positive" if plan.zero_unless_positive else "divides by any sum"
    if rule := plan.quantised:
        return f"{rule.rounding.value} (scale {rule.output_scale:g}, zero point {exact(rule.output_zero_point)})"
    return "is not quantised" if plan.seed is None else f"draws with seed {plan.seed}"


def _divisor_rule(plan: Plan) -> str:
    if plan.traits.has_power:
        if plan.divides and plan.scale == 1:
            return "takes the root of the mean"
        return "scales a short window up to the whole kernel" if plan.divides else "takes the sum as it is"
    if not plan.divides:
        return "has a divisor_override"
    return plan.axes[0].divisor.value if plan.fill is None else "takes a padding layer's cells for data"


def _padding_role(plan: Plan) -> str:
    if plan.fill is None:
        return "ignores" if plan.op == "max" else "leaves empty"
    return f"fills with {exact(plan.fill)}" if isinstance(plan.fill, float) else f"fills by {plan.fill}"


def _empty(a: Plan, b: Plan, window: Index) -> Cause:
    def gives(plan: Plan, shares: list[Share]) -> str:
        found = formula(plan, shares)
        if found.cells:
            return "reads the nearest cell" if plan.axes[0].clamps and not is_early_stop else "reads its input cells"
        value = np.float32(float(found.constant))
        return "gives the lowest float" if value == np.finfo(np.float32).min else f"gives {for_arithmetic(value)[0]}"

    axes = zip(a.axes + b.axes, window * 2, strict=True)
    is_early_stop = any(axis.stops_at_padding and axis.start(at) < 0 for axis, at in axes)
    first, second = (gives(plan, window_shares(plan, window)) for plan in (a, b))
    state = "starts in the padding" if is_early_stop else "covers no input cell"
    text = f"{subscript('out', window)} {state}, and {a.whom} {first} where {b.whom} {second}."
    return Cause("empty window", f"An empty window: {text}")


def _numbering(a: Plan, b: Plan, window: Index) -> Cause:
    ours, theirs = window_shares(a, window), window_shares(b, window)
    name, pairs = subscript("out", window), zip(indices(a, ours), indices(b, theirs), strict=True)
    first, second = map(exact, next(pair for pair in pairs if pair[0] != pair[1]))
    if not all(share.reads for share in (*ours, *theirs)):
        text = f"{name} has no max, and its index is {first} in {a.whom} and {second} in {b.whom}."
        return Cause("empty window", f"An empty window: {text}")
    rules = [p.maximum.numbering.value + ("" if p.fill is None else ", after the padding layer") for p in (a, b)]
    text = f"{a.whom}'s indices {rules[0]}, and {b.whom}'s {rules[1]}, so one cell is {first} against {second}."
    return Cause("index numbering", f"Index numbering: {text}")


def extreme_cause(a: Plan, b: Plan, window: Index, has_nan: bool, values: tuple[object, object]) -> Cause:
    """Explain why two plans that agree on ordinary numbers differ on NaN, or on very low numbers."""
    name, (first, second) = subscript("out", window), (for_arithmetic(value)[0] for value in values)
    so = f"so {name} is {first} against {second}" if first != second else f"so {name} has another index"
    if a.quantised:
        return Cause("formula", f"Rounding: in float32, a half can come out just above or below it, {so}.")
    if a.saturates != b.saturates and not has_nan and (a.op != "max" or np.inf in values):
        who = a.whom if a.saturates else b.whom
        return Cause("formula", f"Infinity: {who} keeps every result within the finite floats, {so}.")
    if has_nan:
        return Cause("NaN", f"NaN: {a.whom} {a.maximum.nan.value}, and {b.whom} {b.maximum.nan.value}, {so}.")
    words = {"first": "the first cell", "lowest": "the lowest float", "unknown": "the first cell or the lowest float"}
    ours, theirs = (words.get(str(p.maximum.start)) or for_arithmetic(p.maximum.start)[0] for p in (a, b))
    return Cause("start value", f"The start value: {a.whom} starts a max at {ours} and {b.whom} at {theirs}, {so}.")
