"""Mistakes in the number of windows, and in where they lie."""

from dataclasses import dataclass, replace

from poolviz.analysis.diagnose.attempt import Attempt
from poolviz.analysis.diagnose.mistakes.rows import (
    ALL_PARTS,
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
from poolviz.analysis.explain.words import sizes_in_words
from poolviz.plan.axis import AdaptiveAxis, Axis, Ints, Table
from poolviz.plan.steps import AXIS_CELLS, times


@row(
    "`(n + 2 * p - k) / s + 1`. Ceil mode adds `s - 1` before it divides.",
    ("output",),
    "ceil_mode",
    "You rounded down, but ceil mode rounds up.",
)
def floor_for_ceil(a: Attempt, _: Numbers) -> Forms:
    if a.options and a.options.ceil_mode:
        yield from as_layer(a, "Floor for ceil: the size was rounded down.", ceil_mode=False)


@row(
    "`ceil` in the output's size, or a loop such as `for (h = 0; h < H; h += s)`.",
    ("output",),
    "ceil_mode",
    "You rounded up, but only whole windows count here.",
)
def ceil_for_floor(a: Attempt, _: Numbers) -> Forms:
    if a.options and not a.options.ceil_mode:
        yield from as_layer(a, "Ceil for floor: the size was rounded up.", ceil_mode=True)


@row(
    "The output's size, which needs `if ((out - 1) * s >= n + p) --out`.",
    ("output",),
    "",
    "You kept a last window that starts past the input. It is dropped.",
)
def extra_window(a: Attempt, _: Numbers) -> Forms:
    if any(axis.dropped for axis in a.plan.axes):
        kept = a.with_axes(lambda axis: replace(axis, count=axis.count + axis.dropped, dropped=False))
        yield kept, f"A last window that starts past the input was kept, which gives {times(kept.plan.counts)}."


@row(
    "`pad = k / 2`. SAME pads by `(out - 1) * s + k - n` in all, and splits that in two.",
    ALL_PARTS,
    "padding",
    "You padded both sides by half the kernel. SAME adds only what the last window needs.",
)
def shifted_same(a: Attempt, _: Numbers) -> Forms:
    if a.options and not a.options.ceil_mode and a.options.padding not in (None, 0, "valid"):
        for mode, where in (("same", "last"), ("same_lower", "first")):
            yield from as_layer(a, f"A shifted SAME: the padding was split with the odd cell {where}.", padding=mode)
        if isinstance(a.options.padding, str):
            halves = [axis.span // 2 for axis in a.plan.axes], [max(axis.begin, axis.fill[0]) for axis in a.plan.axes]
            for name, half in zip(("half the kernel", "the smaller half"), halves, strict=True):
                sentence = f"A shifted SAME: both sides were padded by {name}."
                yield from as_layer(a, sentence, padding=tuple(zip(half, half, strict=True)))


@row(
    "`h0 = oh * s`, with no `- pad`.",
    ALL_PARTS,
    "padding",
    "You left out the padding, which gives the window more room.",
)
def padding_ignored(a: Attempt, _: Numbers) -> Forms:
    if any(per_axis(a, "begin")):
        sentence = f"The windows start at the input's corner, and not {sizes_in_words(per_axis(a, 'begin'))} before it."
        yield a.with_axes(lambda axis: replace(axis, begin=0, end=axis.begin + axis.end)), sentence
        if a.plan.op == "avg":  # the divisor may still stop at the padding's end
            yield a.with_axes(lambda axis: replace(axis, begin=0)), sentence
        yield from as_layer(a, "The padding was left out, of the size and of the windows.", padding=0)


@row(
    "A test that skips the positions outside the input. Once filled, they are data.",
    ALL_PARTS,
    "",
    "You ignored the filled padding. Once filled, it is data, and can win.",
)
def fill_ignored(a: Attempt, _: Numbers) -> Forms:
    if (fill := a.plan.fill) is not None:
        filled = f"by {fill}" if isinstance(fill, str) else f"with {exact(fill)}"
        sentence = f"The padding was ignored, not filled {filled}."
        bare = a.with_plan(fill=None).with_axes(unfilled)
        yield from list(as_layer(a, sentence, pad_fill=None)) or [(bare, sentence)]


@row(
    "`h0 = oh` or `h0 = oh * k`, for `h0 = oh * s`.",
    ALL_PARTS,
    "stride",
    "You moved the window one cell at a time. It moves by the stride.",
)
def wrong_stride(a: Attempt, _: Numbers) -> Forms:
    if is_regular(a):
        for text, stride in (("1", (1,) * len(a.plan.axes)), ("the kernel", per_axis(a, "kernel"))):
            if stride != per_axis(a, "stride"):
                sentence = (
                    f"The windows move by {text}, and not by the stride, {sizes_in_words(per_axis(a, 'stride'))}."
                )
                yield from as_layer(a, sentence, stride=stride)
                axes = (replace(axis, stride=each) for axis, each in zip(a.plan.axes, stride, strict=True))
                yield a.with_plan(axes=tuple(axes)), sentence
        for number, axis in enumerate(own := a.plan.axes):
            if axis.stride > 1 and len(own) > 1:
                cells = AXIS_CELLS[len(own)][number]
                sentence = f"The windows move by 1 {cells}, and not by the stride, {axis.stride}."
                yield a.with_plan(axes=(*own[:number], replace(axis, stride=1), *own[number + 1 :])), sentence


@row("The order of the sizes in `reshape`. For a plane it is `x.reshape(oh, kh, ow, kw)`, pooled over axes 1 and 3.")
def wrong_reshape(a: Attempt, _: Numbers) -> Forms:
    axes = a.plan.axes
    is_tiled = all(axis.kernel == axis.stride == axis.span and axis.count * axis.kernel == axis.size for axis in axes)
    if is_tiled and is_regular(a) and a.options and a.plan.fill is None and not reaches_outside(a):
        yield a.but(source="reshaped"), f"Each window is {a.taps} cells that follow one another in memory."
        spread = a.with_axes(lambda axis: replace(axis, stride=1, dilation=axis.count))
        yield spread, f"A window's cells are {sizes_in_words(a.plan.counts)} apart, and not side by side."


@row("`h = h0 + i`, for `h = h0 + i * dilation`.", ALL_PARTS, "", "You left out the dilation, which widens the window.")
def dilation_ignored(a: Attempt, _: Numbers) -> Forms:
    if max(per_axis(a, "dilation")) > 1:
        sentence = f"A window's cells are side by side, and not {sizes_in_words(per_axis(a, 'dilation'))} apart."
        yield a.with_axes(lambda axis: replace(axis, dilation=1)), sentence
        yield from as_layer(a, sentence, dilation=None)


@row("`i <= k` or `i < k - 1` in the loop over a window.", ALL_PARTS)
def window_off_by_one(a: Attempt, _: Numbers) -> Forms:
    kernel, rank = per_axis(a, "kernel"), len(a.plan.axes)
    for change in (1, -1) if is_regular(a) else ():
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


@row("The window's end, which is `((i + 1) * n + out - 1) / out`, rounded up.", ALL_PARTS)
def adaptive_windows(a: Attempt, _: Numbers) -> Forms:
    if not is_regular(a) and all(axis.size >= axis.count for axis in a.plan.axes):
        floored = a.with_axes(lambda axis: _FlooredAxis(axis.size, axis.kernel, count=axis.count))
        yield floored, "Each adaptive window's end was rounded down, and not up."
        for takes_rest in (False, True):
            sizes = ((axis.size, axis.count, *divmod(axis.size, axis.count)) for axis in a.plan.axes)
            axes = tuple(Axis(size, step + rest * takes_rest, step, count=count) for size, count, step, rest in sizes)
            sentence = f"One kernel, {times(axis.kernel for axis in axes)}, stood in for the adaptive windows."
            yield a.with_plan(axes=axes), sentence
