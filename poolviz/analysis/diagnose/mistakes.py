"""The one table of mistakes. Diagnoses, test vectors and Learn's replies all read it.

A row makes its mistake in an attempt, in each of the forms that it takes, and says so in a sentence. The usual
form comes first. A row that cannot matter to a layer yields nothing.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import numpy as np

from poolviz.analysis.diagnose.attempt import Attempt, memory_order, steps_in
from poolviz.analysis.diagnose.rounding import ROUNDING_WORDS, own_rounding, whose_rounding
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.words import sizes_in_words
from poolviz.engines.dtypes import DType
from poolviz.errors import PoolingError
from poolviz.frameworks import make_plan
from poolviz.plan import rules
from poolviz.plan.axis import AdaptiveAxis, Axis, Divisor, Ints, Table
from poolviz.plan.maximum import Numbering
from poolviz.plan.steps import counted, times

Part = Literal["output", "indices", "gradient"]
Forms = Iterator[tuple[Attempt, str]]
ZEROS = "Zeros were padded in before the max, so they beat negative numbers."
_ALL: tuple[Part, ...] = ("output", "indices", "gradient")
_VALUES: tuple[Part, ...] = ("output", "gradient")


class Numbers(NamedTuple):
    """What the arrays tell of the code's number types."""

    integers: DType | None = None  # the narrowest type for an input of whole numbers
    is_rounded: bool = False  # the output is whole
    floor: float | None = None  # a negative number at which several outputs stop


class Mistake(NamedTuple):
    name: str
    forms: Callable[[Attempt, Numbers], Forms]
    look_for: str  # in the code
    parts: tuple[Part, ...]  # that it can spoil
    option: str  # if this is left open, the result is another layer and no mistake
    replies: tuple[str, ...]  # to a student who makes it by hand


MISTAKES: dict[str, Mistake] = {}


def _row(look_for: str, parts: tuple[Part, ...] = ("output",), option: str = "", *replies: str) -> Callable[[Any], Any]:
    def add(forms: Any) -> Any:
        MISTAKES[forms.__name__] = Mistake(forms.__name__, forms, look_for, parts, option, replies)
        return forms

    return add


def _layer(attempt: Attempt, sentence: str, **changes: Any) -> Forms:
    """The textbook's layer with other options. Nothing, if the attempt is already more than a layer."""
    if attempt.options and not attempt.options.is_adaptive:
        with suppress(PoolingError):
            plan = make_plan(attempt.plan.layout.shape, options := replace(attempt.options, **changes))
            plan = replace(plan, quantised=attempt.plan.quantised, maximum=attempt.plan.maximum)
            yield replace(attempt, plan=plan, options=options), sentence


def _is_regular(a: Attempt) -> bool:
    return not isinstance(a.plan.axes[0], AdaptiveAxis)


def _reaches_outside(a: Attempt, axes: slice = slice(None)) -> bool:
    is_plain = a.plan.fill is None and a.outside == "skip" and _is_regular(a)
    return is_plain and any(len(axis.inner_windows()) < axis.count for axis in a.plan.axes[axes])


def _each(a: Attempt, name: str) -> tuple[int, ...]:
    return tuple(getattr(axis, name) for axis in a.plan.axes)


# The max.


@_row(
    "`v = inside ? x[i] : 0`, or `np.pad(x, p)`. Skip those positions, or pad with the lowest number.",
    _ALL,
    "",
    "You took the padding for zeros. In a max, padding never wins.",
)
def zero_padding(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max" and _reaches_outside(a):
        if any(_each(a, "begin") + _each(a, "end")):
            yield from list(_layer(a, ZEROS, pad_fill=0.0)) or [(a.but(outside="zero_in_padding"), ZEROS)]
        yield a.but(outside="zero"), ZEROS


@_row("`best = 0`, or `best = FLT_MIN`, which is above 0. Start from `-INFINITY`, or the type's lowest.", _ALL)
def max_starts_at_zero(a: Attempt, numbers: Numbers) -> Forms:
    if a.plan.op == "max":
        yield a.but(start=0.0), "The max starts from 0, so a window of negative numbers gives 0."
        for name, dtype in (("FLT_MIN", np.float32), ("DBL_MIN", np.float64), ("the smallest half", np.float16)):
            tiny = np.finfo(dtype).tiny
            sentence = f"The max starts from {name}, {exact(tiny)}, which is positive and beats every negative number."
            yield a.but(start=float(tiny)), sentence


@_row("`best = -1`, `-127` or `-9999`. Start from `-INFINITY`, or the type's lowest.")
def max_starts_too_high(a: Attempt, numbers: Numbers) -> Forms:
    if a.plan.op == "max" and (floor := numbers.floor):
        yield a.but(start=floor), f"The max starts from {exact(floor)}, so no output is ever lower."


@_row(
    "`>=` in `if (v >= best)`. The first of equal cells wins with `>`.",
    ("indices", "gradient"),
    "",
    "You chose a cell that ties for the max, but the first in reading order gets the gradient.",
)
def last_tie(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max" and a.ties != "last":
        yield a.but(ties="last"), "Of cells that tie for the max, the last was taken."


# The divisor.


@_row("`y[o] = sum`, with no `/ count`.", _VALUES, "", "You stopped at the sum. An average divides it.")
def no_division(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "avg":
        sentence = f"Nothing was divided: a window of {counted(a.taps, 'cell')} was treated as a sum."
        yield a.but(divisor=1.0), sentence
        if a.stored_as is not None:
            yield a.but(divisor=1.0, saturates=not a.saturates), sentence


@_row(
    "`sum / (kh * kw)` against `sum / count`, and whether `count` is taken before or after the window is clipped.",
    _VALUES,
    "count_include_pad",
    "You counted the padding in the divisor. Here it is not counted.",
    "You divided by the input cells alone. Here the {} counts too.",
)
def other_divisor(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "avg" and a.plan.divides and _reaches_outside(a):
        counts = any(axis.divisor is not Divisor.INPUT for axis in a.plan.axes)
        text = "left out of the divisor, not counted" if counts else "counted in the divisor, not left out"
        sentence = f"The other divisor: padding was {text}."
        changed = a.with_axes(lambda axis: rules.divide_by(axis, not counts))
        yield from list(_layer(a, sentence, count_include_pad=not counts)) or [(changed, sentence)]
    elif a.plan.op == "avg" and a.plan.divides and a.plan.fill == 0:
        bare = a.with_plan(fill=None).with_axes(lambda axis: rules.divide_by(_unfilled(axis), False))
        yield bare, "The other divisor: the zeros that were padded in were left out of the divisor, not counted."


@_row(
    "`sum / (kh * kw)`. Clip the window's end first, and divide by what is left.",
    _VALUES,
    "",
    "You divided by the whole kernel; this window overhangs, and overhang does not count.",
)
def overhang_counted(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "avg" and a.plan.divides and _is_regular(a) and any(axis.has_overhang() for axis in a.plan.axes):
        yield a.but(divisor=float(a.taps)), f"Windows that overhang the end were divided by all {a.taps} cells."


@_row("`sum / k`, `sum / (kh + kw)`, or `sum / k * k` with no brackets.", _VALUES)
def wrong_divisor(a: Attempt, _: Numbers) -> Forms:
    kernel = _each(a, "kernel")
    if a.plan.op == "avg" and len(kernel) > 1:
        ways = {float(side): "one side of the kernel" for side in kernel}
        ways = {float(sum(kernel)): "the sum of the kernel's sides", **ways}
        ways |= {float(side ** len(kernel)): "one side of the kernel, taken for all" for side in kernel}
        for by in sorted(ways.keys() - {1, a.taps}):
            yield a.but(divisor=by), f"Each window was divided by {by:g}, {ways[by]}, and not by {a.taps}."


@_row("A missing `sqrt(sum)`, or `pow(sum, 1 / p)`.")
def no_root(a: Attempt, _: Numbers) -> Forms:
    if a.plan.traits.has_power:
        yield a.but(takes_root=False), f"The cells' powers of {a.plan.power:g} were added up, but no root was taken."


@_row(
    "The branch between max and average, or a comparison that points the wrong way.",
    _VALUES,
    "op",
    "You took the average. This layer takes the largest number.",
    "You took the largest number. This layer takes the average.",
)
def wrong_operation(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max":
        sentence = "The average was taken, and not the max."
        yield a.with_plan(op="avg", divides=True), sentence
        if _reaches_outside(a):
            yield a.with_plan(op="avg", divides=True).but(divisor=float(a.taps)), sentence
        yield a.but(takes_least=True), "The smallest number was taken, and not the largest."
    elif a.plan.op == "avg":
        yield a.with_plan(op="max", divides=False, scale=Fraction(1)), "The max was taken, and not the average."


# The windows.


@_row(
    "`(n + 2 * p - k) / s + 1`. Ceil mode adds `s - 1` before it divides.",
    ("output",),
    "ceil_mode",
    "You rounded down, but ceil mode rounds up.",
)
def floor_for_ceil(a: Attempt, _: Numbers) -> Forms:
    if a.options and a.options.ceil_mode:
        yield from _layer(a, "Floor for ceil: the size was rounded down.", ceil_mode=False)


@_row(
    "`ceil` in the output's size, or a loop such as `for (h = 0; h < H; h += s)`.",
    ("output",),
    "ceil_mode",
    "You rounded up, but only whole windows count here.",
)
def ceil_for_floor(a: Attempt, _: Numbers) -> Forms:
    if a.options and not a.options.ceil_mode:
        yield from _layer(a, "Ceil for floor: the size was rounded up.", ceil_mode=True)


@_row(
    "The output's size, which needs `if ((out - 1) * s >= n + p) --out`.",
    ("output",),
    "",
    "You kept a last window that starts past the input. It is dropped.",
)
def extra_window(a: Attempt, _: Numbers) -> Forms:
    if any(axis.dropped for axis in a.plan.axes):
        kept = a.with_axes(lambda axis: replace(axis, count=axis.count + axis.dropped, dropped=False))
        yield kept, f"A last window that starts past the input was kept, which gives {times(kept.plan.counts)}."


@_row(
    "`pad = k / 2`. SAME pads by `(out - 1) * s + k - n` in all, and splits that in two.",
    _ALL,
    "padding",
    "You padded both sides by half the kernel. SAME adds only what the last window needs.",
)
def shifted_same(a: Attempt, _: Numbers) -> Forms:
    if a.options and not a.options.ceil_mode and a.options.padding not in (None, 0, "valid"):
        for mode, where in (("same", "last"), ("same_lower", "first")):
            yield from _layer(a, f"A shifted SAME: the padding was split with the odd cell {where}.", padding=mode)
        if isinstance(a.options.padding, str):
            halves = [axis.span // 2 for axis in a.plan.axes], [max(axis.begin, axis.fill[0]) for axis in a.plan.axes]
            for name, half in zip(("half the kernel", "the smaller half"), halves, strict=True):
                sentence = f"A shifted SAME: both sides were padded by {name}."
                yield from _layer(a, sentence, padding=tuple(zip(half, half, strict=True)))


@_row("`h0 = oh * s`, with no `- pad`.", _ALL, "padding", "You left out the padding, which gives the window more room.")
def padding_ignored(a: Attempt, _: Numbers) -> Forms:
    if any(_each(a, "begin")):
        moved = a.with_axes(lambda axis: replace(axis, begin=0, end=axis.begin + axis.end))
        yield moved, f"The windows start at the input's corner, and not {sizes_in_words(_each(a, 'begin'))} before it."
        yield from _layer(a, "The padding was left out, of the size and of the windows.", padding=0)


@_row(
    "A test that skips the positions outside the input. Once filled, they are data.",
    _ALL,
    "",
    "You ignored the filled padding. Once filled, it is data, and can win.",
)
def fill_ignored(a: Attempt, _: Numbers) -> Forms:
    if (fill := a.plan.fill) is not None:
        filled = f"by {fill}" if isinstance(fill, str) else f"with {exact(fill)}"
        sentence = f"The padding was ignored, not filled {filled}."
        bare = a.with_plan(fill=None).with_axes(_unfilled)
        yield from list(_layer(a, sentence, pad_fill=None)) or [(bare, sentence)]


def _unfilled(axis: Axis) -> Axis:
    return replace(
        axis, size=axis.input_size, begin=axis.begin + axis.fill[0], end=axis.end + axis.fill[1], fill=(0, 0)
    )


@_row(
    "`h0 = oh` or `h0 = oh * k`, for `h0 = oh * s`.",
    _ALL,
    "stride",
    "You moved the window one cell at a time. It moves by the stride.",
)
def wrong_stride(a: Attempt, _: Numbers) -> Forms:
    if _is_regular(a):
        for text, stride in (("1", (1,) * len(a.plan.axes)), ("the kernel", _each(a, "kernel"))):
            if stride != _each(a, "stride"):
                sentence = f"The windows move by {text}, and not by the stride, {sizes_in_words(_each(a, 'stride'))}."
                yield from _layer(a, sentence, stride=stride)
                axes = (replace(axis, stride=each) for axis, each in zip(a.plan.axes, stride, strict=True))
                yield a.with_plan(axes=tuple(axes)), sentence


@_row("`h = h0 + i`, for `h = h0 + i * dilation`.", _ALL, "", "You left out the dilation, which widens the window.")
def dilation_ignored(a: Attempt, _: Numbers) -> Forms:
    if max(_each(a, "dilation")) > 1:
        sentence = f"A window's cells are side by side, and not {sizes_in_words(_each(a, 'dilation'))} apart."
        yield a.with_axes(lambda axis: replace(axis, dilation=1)), sentence
        yield from _layer(a, sentence, dilation=None)


@_row("`i <= k` or `i < k - 1` in the loop over a window.", _ALL)
def window_off_by_one(a: Attempt, _: Numbers) -> Forms:
    kernel, rank = _each(a, "kernel"), len(a.plan.axes)
    for change in (1, -1) if _is_regular(a) else ():
        for chosen in dict.fromkeys([tuple(range(rank)), *((number,) for number in range(rank))]):
            sizes = [size + change * (number in chosen) for number, size in enumerate(kernel)]
            if min(sizes):
                axes = (replace(axis, kernel=size) for axis, size in zip(a.plan.axes, sizes, strict=True))
                changed = a.with_plan(axes=tuple(axes))
                sentence = f"Each window reads {times(sizes)} cells, and not {times(kernel)}."
                yield changed, sentence
                if a.plan.op == "avg" and a.divisor is None:
                    yield changed.but(divisor=float(a.taps)), sentence


@dataclass(frozen=True)
class _FlooredAxis(AdaptiveAxis):
    def rows(self, windows: Ints) -> Table:
        first = windows * self.size // self.count
        taps = (windows + 1) * self.size // self.count - first
        return Table(first, taps, taps)


@_row("The window's end, which is `((i + 1) * n + out - 1) / out`, rounded up.", _ALL)
def adaptive_windows(a: Attempt, _: Numbers) -> Forms:
    if not _is_regular(a) and all(axis.size >= axis.count for axis in a.plan.axes):
        floored = a.with_axes(lambda axis: _FlooredAxis(axis.size, axis.kernel, count=axis.count))
        yield floored, "Each adaptive window's end was rounded down, and not up."
        for takes_rest in (False, True):
            sizes = ((axis.size, axis.count, *divmod(axis.size, axis.count)) for axis in a.plan.axes)
            axes = tuple(Axis(size, step + rest * takes_rest, step, count=count) for size, count, step, rest in sizes)
            sentence = f"One kernel, {times(axis.kernel for axis in axes)}, stood in for the adaptive windows."
            yield a.with_plan(axes=axes), sentence


# Addresses.


@_row("`x[h * W + w]` with no test that `w >= 0 && w < W`.")
def row_wrap(a: Attempt, _: Numbers) -> Forms:
    if len(a.plan.axes) > 1 and _reaches_outside(a, slice(-1, None)):
        sentence = f"Windows at the side run on into the neighbouring row, past the {a.plan.axes[-1].size} columns."
        for outside in ("run_on", "run_on_at_end"):
            yield a.but(outside=outside), sentence
            if a.plan.op == "avg" and a.divisor is None:
                yield a.but(outside=outside, divisor=float(a.taps)), sentence


@_row("`x[h, w]` with a negative `h` or `w`, which Python counts from the end.", _ALL)
def negative_index(a: Attempt, _: Numbers) -> Forms:
    if _reaches_outside(a) and max(_each(a, "begin")) > 0:
        yield a.but(outside="from_end"), "Positions before the input read cells from its far end."


@_row("`h = min(max(h, 0), H - 1)`. Skip those positions.", _VALUES)
def edge_repeated(a: Attempt, _: Numbers) -> Forms:
    if _reaches_outside(a) and (a.plan.op != "max" or max(_each(a, "dilation")) > 1):
        yield a.but(outside="edge"), "Positions outside the input read its nearest cell again."


@_row(
    "`x[h * H + w]`, or the order of height and width among the arguments.",
    _ALL,
    "",
    "You swapped rows and columns. Rows come first.",
)
def swapped_height_width(a: Attempt, _: Numbers) -> Forms:
    if len(a.plan.axes) < 2:
        return
    layout, (*outer, rows, columns) = a.plan.layout, a.plan.axes
    height, width = layout.spatial[-2:]
    for names in (("kernel", "stride", "dilation", "begin", "end"), ("kernel",), ("stride",), ("begin", "end")):
        pair = [{name: getattr(axis, name) for name in names} for axis in (columns, rows)]
        if pair[0] != pair[1] and _is_regular(a) and a.plan.fill is None:
            what = "window" if len(names) > 2 else "padding" if len(names) == 2 else names[0]
            sentence = f"The {what} has its height and width swapped."
            axes = [replace(axis, **changes) for axis, changes in zip((rows, columns), pair, strict=True)]
            is_ceil = bool(a.options and a.options.ceil_mode)
            recounted = [rules.count_and_drop(axis, is_ceil) for axis in axes]
            for each in (recounted, axes) if min(axis.count for axis in recounted) > 0 else (axes,):
                yield a.with_plan(axes=(*outer, *each)), sentence
    if height != width:
        steps = (*a.steps[:-2], a.steps[-1] * height, a.steps[-1])
        yield a.but(steps=steps), f"A row of the input was taken to be {height} cells long, its height, not {width}."
        if a.options and a.plan.fill is None:
            with suppress(PoolingError):
                plan = make_plan(layout.shape_with((*layout.spatial[:-2], width, height)), a.options)
                sentence = f"The input was taken to be {width} × {height}, and not {height} × {width}."
                yield a.with_plan(axes=plan.axes).but(steps=steps), sentence
    swap = {len(a.order) - 1: len(a.order) - 2, len(a.order) - 2: len(a.order) - 1}
    order = tuple(swap.get(axis, axis) for axis in a.order)
    yield a.but(order=order), "Swapped axes: your output has its rows and columns exchanged."
    if height == width:
        yield a.but(steps=(*a.steps[:-2], *a.steps[:-3:-1])), "The input was read with rows and columns exchanged."


@_row(
    "The input's address, which needs `c * H * W`, or `+ c` with channels last.",
    _ALL,
    "",
    "That comes from channel {}. Each channel is pooled alone.",
)
def channel_offset(a: Attempt, _: Numbers) -> Forms:
    (batch, step, *rest), channels = a.steps, a.plan.layout.channels
    if channels > 1 and step:
        for channel in dict.fromkeys((0, channels - 1, 1)):
            sentence = f"Channel {channel} was read for all {channels} channels."
            yield a.but(steps=(batch, 0, *rest), origin=channel * step), sentence
        if a.plan.layout.batch > 1:
            yield a.but(steps=(0, 0, *rest)), f"The first plane was read for all {channels} channels of every item."
        if step > (short := math.prod(a.plan.counts)):
            sentence = f"Channels were taken to lie {short} cells apart, as the output's do, and not {step}."
            yield a.but(steps=(batch, short, *rest)), sentence


@_row("The input's address, which needs `n * C * H * W`.", _ALL)
def batch_offset(a: Attempt, _: Numbers) -> Forms:
    layout = a.plan.layout
    if layout.batch > 1 and a.steps[0]:
        yield a.but(steps=(0, *a.steps[1:])), f"Batch item 0 was read for all {layout.batch} items."
        if layout.channels > 1:
            step = math.prod(layout.spatial)
            sentence = f"Batch items were taken to lie {step} cells apart, and not {a.steps[0]}."
            yield a.but(steps=(step, *a.steps[1:])), sentence


@_row("`(c * H + h) * W + w`, which is channels first, against `(h * W + w) * C + c`.")
def swapped_layout(a: Attempt, _: Numbers) -> Forms:
    layout = a.plan.layout
    if layout.channels > 1:
        own, other = ("last", "first") if layout.channels_last else ("first", "last")
        order = memory_order(layout, is_swapped=True)
        steps = steps_in(layout, order)
        for what, changes in (
            ("both arrays were taken", {"steps": steps, "order": order}),
            ("your output was written", {"order": order}),
            ("the input was read", {"steps": steps}),
        ):
            yield a.but(**changes), f"A swapped layout: {what} with channels {other}, but the layer has them {own}."


@_row("`sum = 0` or `best = …` outside the loop over the outputs. Set it for each window.")
def not_reset(a: Attempt, _: Numbers) -> Forms:
    if not a.plan.traits.has_power:
        for axes in range(1, len(a.order) + 1):
            if (period := math.prod(a.stored_shape[-axes:])) > 1:
                sentence = f"Each window goes on from the one before, through {period:,} outputs."
                for was_divided in (False, True) if a.plan.op == "avg" else (False,):
                    yield a.but(carry=(period, was_divided)), sentence


# Integers.


@_row("`uint8_t*` or plain `char`, which is unsigned on ARM, for `int8_t`.", _ALL)
def unsigned(a: Attempt, numbers: Numbers) -> Forms:
    if numbers.integers in (np.int8, np.int16):
        other = np.dtype(f"u{numbers.integers}")
        sentence = f"The {numbers.integers} cells were read as {other}, in which −1 is {np.iinfo(other).max}."
        yield a.but(cell_type=other, saturates=False), sentence


@_row("`int8_t*` or plain `char`, for `uint8_t`.", _ALL)
def signed(a: Attempt, numbers: Numbers) -> Forms:
    if numbers.integers in (np.uint8, np.uint16):
        other = np.dtype(str(numbers.integers)[1:])
        sentence = f"The {numbers.integers} cells were read as {other}, in which {2 * np.iinfo(other).max + 1} is −1."
        yield a.but(cell_type=other, saturates=False), sentence


@_row("`int8_t sum` or `int16_t sum`, or a cast with no clamp. Add in `int32_t`.")
def overflow(a: Attempt, numbers: Numbers) -> Forms:
    if numbers.integers is not None and a.plan.traits.is_linear:
        names = ["int8", "uint8", "int16", "uint16", "int32"]
        for name in sorted(names, key=lambda name: name != str(numbers.integers)):
            if name[0] != "u" or numbers.integers != np.int8:
                low, high = (exact(end) for end in (np.iinfo(name).min, np.iinfo(name).max))
                yield a.but(accumulator=np.dtype(name)), f"The sum wraps around in {name}, which holds {low} to {high}."
        if a.saturates:
            yield a.but(saturates=False), f"Results past the range of {a.stored_as} wrap around, and are not clamped."


@_row("`(sum - count * zero_in) * scale_in / scale_out / count + zero_out`, and which terms are missing.")
def rescaling_ignored(a: Attempt, _: Numbers) -> Forms:
    if (rule := a.plan.quantised) and a.plan.op != "max" and (rule[:2] != rule[2:4] or rule.input_zero_point):
        zeros = {"input_zero_point": 0, "output_zero_point": 0}
        for what, changes in (
            ("scales and zero points", zeros | {"output_scale": rule.input_scale}),
            (f"zero points, {exact(rule.input_zero_point)} and {exact(rule.output_zero_point)},", zeros),
            ("scales", {"output_scale": rule.input_scale}),
        ):
            yield a.with_plan(quantised=rule._replace(**changes)), f"The {what} were left out."


def _rounding_row(name: str, look_for: str, *others: str) -> None:
    def forms(a: Attempt, numbers: Numbers) -> Forms:
        if a.plan.op == "max" or not numbers.is_rounded or not (a.plan.op == "avg" or a.plan.quantised):
            return
        rule = a.plan.quantised
        has_zero = bool(rule and rule.output_zero_point)
        instead = f" {a.plan.who} {rule.rounding.value}." if rule else ""
        instead = f" The layer {ROUNDING_WORDS[a.rounding]}." if a.rounding else instead
        for way in (name, *others):
            for is_centred in (False, True) if has_zero else (False,):
                when = f", {'before' if is_centred else 'after'} the zero point is added" if has_zero else ""
                sentence = f"Your average {ROUNDING_WORDS[way]}{when}{whose_rounding(way)}.{instead}"
                if way != a.rounding and not (rule and own_rounding(rule) == (way, is_centred)):
                    yield a.but(rounding=way, rounds_centred=is_centred), sentence

    forms.__name__ = name
    _row(look_for)(forms)


_TO_NEAREST = "Halves go away from zero with `(sum + (sum < 0 ? -n : n) / 2) / n`."
_rounding_row("truncation", f"`sum / n` in integers, or a cast from float. {_TO_NEAREST}")
_rounding_row("floor", f"`sum >> 2`, or Python's `sum // n`. {_TO_NEAREST}")
_rounding_row("half_up", f"`(sum + n / 2) / n` or `(sum + 2) >> 2`. {_TO_NEAREST}", "add_half_and_truncate")
_rounding_row("half_even", f"`rint`, `nearbyint` or `np.round`. {_TO_NEAREST}")
_rounding_row("half_away", "`round` or `(sum ± n / 2) / n`. Halves go to even with `nearbyint`.")


@_row("`sum += x[i] / n`. Divide once, after the loop.")
def early_division(a: Attempt, numbers: Numbers) -> Forms:
    if a.plan.op == "avg" and numbers.is_rounded and numbers.integers is not None:
        yield a.but(divides_first=True), f"Each cell was divided by {a.taps} in integers, before it was added."


# Indices.


@_row("What is stored when a cell wins: for most frameworks, `h * W + w` in the input's own plane.", ("indices",))
def index_numbering(a: Attempt, _: Numbers) -> Forms:
    own = f"Here they {a.plan.maximum.numbering.value}."
    for numbering in Numbering:
        if numbering is not a.plan.maximum.numbering:
            maximum = replace(a.plan.maximum, numbering=numbering)
            yield a.with_plan(maximum=maximum), f"Your indices {numbering.value}. {own}"
    for way, words in (
        ("window", f"count through the window's {a.taps} cells. {own}"),
        ("padded", f"count through the padded plane. {own}"),
        ("column_major", "count down the columns, and not along the rows."),
        ("from_one", "count from 1, and not from 0."),
    ):
        yield a.but(numbering=way), f"Your indices {words}"


# Gradients.


@_row("`dx[i] = g`, for `dx[i] += g`. On a GPU, that needs `atomicAdd`.", ("gradient",))
def gradient_overwritten(a: Attempt, _: Numbers) -> Forms:
    yield a.but(overwrites=True), "Where windows overlap, the last one's gradient replaced the others'. They add up."


@_row("A mask such as `window == window.max()`. Use the argmax.", ("gradient",))
def every_tie(a: Attempt, _: Numbers) -> Forms:
    for ties, words in (("all", "each got the whole gradient"), ("shared", "shared the gradient")):
        if a.plan.op == "max" and a.ties != ties:
            yield a.but(ties=ties), f"Cells that tie for the max {words}."


@_row("An argmax. This framework compares every cell with the max.", ("gradient",))
def first_tie(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max" and a.ties != "first":
        yield a.but(ties="first"), "Of cells that tie for the max, only the first got the gradient."


@_row("`dx += mask`, with no `* dy[o]`.", ("gradient",))
def upstream_ignored(a: Attempt, _: Numbers) -> Forms:
    yield a.but(ignores_upstream=True), "Each window passed back 1, and not its output's gradient."


@_row("The loops' bounds, a grid of `n / block` blocks, a vector loop with no remainder, or a missing `memset`.", _ALL)
def unwritten(a: Attempt, _: Numbers) -> Forms:
    """No attempt can say what memory held, so `places.untouched` finds this one from the cells."""
    yield from ()
