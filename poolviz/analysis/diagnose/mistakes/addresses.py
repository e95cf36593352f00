"""Mistakes in which memory is read and written."""

import math
from contextlib import suppress
from dataclasses import replace

from poolviz.analysis.diagnose.attempt import Attempt, memory_order, steps_in
from poolviz.analysis.diagnose.mistakes.rows import (
    ALL_PARTS,
    VALUE_PARTS,
    Forms,
    Numbers,
    is_regular,
    per_axis,
    reaches_outside,
    row,
)
from poolviz.errors import PoolingError
from poolviz.frameworks import make_plan
from poolviz.plan import rules


@row("`x[h * W + w]` with no test that `w >= 0 && w < W`.")
def row_wrap(a: Attempt, _: Numbers) -> Forms:
    if len(a.plan.axes) > 1 and reaches_outside(a, slice(-1, None)):
        sentence = f"Windows at the side run on into the neighbouring row, past the {a.plan.axes[-1].size} columns."
        for outside in ("run_on", "run_on_at_end"):
            yield a.but(outside=outside), sentence
            if a.plan.op == "avg" and a.divisor is None:
                yield a.but(outside=outside, divisor=float(a.taps)), sentence


@row("`x[h, w]` with a negative `h` or `w`, which Python counts from the end.", ALL_PARTS)
def negative_index(a: Attempt, _: Numbers) -> Forms:
    if reaches_outside(a) and max(per_axis(a, "begin")) > 0:
        yield a.but(outside="from_end"), "Positions before the input read cells from its far end."


@row("`h = min(max(h, 0), H - 1)`. Skip those positions.", VALUE_PARTS)
def edge_repeated(a: Attempt, _: Numbers) -> Forms:
    if reaches_outside(a) and (a.plan.op != "max" or max(per_axis(a, "dilation")) > 1):
        yield a.but(outside="edge"), "Positions outside the input read its nearest cell again."


@row(
    "`x[h * H + w]`, or the order of height and width among the arguments.",
    ALL_PARTS,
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
        if pair[0] != pair[1] and is_regular(a) and a.plan.fill is None:
            what = "window" if len(names) > 2 else "padding" if len(names) == 2 else names[0]
            sentence = f"The {what} has its height and width swapped."
            axes = [replace(axis, **changes) for axis, changes in zip((rows, columns), pair, strict=True)]
            is_ceil = bool(a.options and a.options.ceil_mode)
            recounted = [rules.count_and_drop(axis, is_ceil) for axis in axes]
            for each in (recounted, axes) if min(axis.count for axis in recounted) > 0 else (axes,):
                yield (swapped := a.with_plan(axes=(*outer, *each))), sentence
                if a.plan.op == "avg" and a.divisor is None and any(axis.has_overhang() for axis in each):
                    yield swapped.but(divisor=float(a.taps)), sentence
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


@row(
    "The input's address, which needs `c * H * W`, or `+ c` with channels last.",
    ALL_PARTS,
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


@row(
    "`x[n, :, …].max()` or `x[:, c, …].max()`, with no `axis=`.",
    ("output",),
    "",
    "You pooled across the channels. Each is pooled alone.",
)
def planes_mixed(a: Attempt, _: Numbers) -> Forms:
    layout = a.plan.layout
    for source, count, noun in (("all_channels", layout.channels, "channels"), ("all_items", layout.batch, "items")):
        if count > 1 and not a.plan.traits.has_power:
            yield a.but(source=source), f"Each window was pooled across all {count} {noun}. Each is pooled alone."


@row("The input's address, which needs `n * C * H * W`.", ALL_PARTS)
def batch_offset(a: Attempt, _: Numbers) -> Forms:
    layout = a.plan.layout
    if layout.batch > 1 and a.steps[0]:
        yield a.but(steps=(0, *a.steps[1:])), f"Batch item 0 was read for all {layout.batch} items."
        if layout.channels > 1:
            step = math.prod(layout.spatial)
            sentence = f"Batch items were taken to lie {step} cells apart, and not {a.steps[0]}."
            yield a.but(steps=(step, *a.steps[1:])), sentence


@row("`(c * H + h) * W + w`, which is channels first, against `(h * W + w) * C + c`.")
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


@row("`sum = 0` or `best = …` outside the loop over the outputs. Set it for each window.")
def not_reset(a: Attempt, _: Numbers) -> Forms:
    if not a.plan.traits.has_power:
        for axes in range(1, len(a.order) + 1):
            if (period := math.prod(a.stored_shape[-axes:])) > 1:
                sentence = f"Each window goes on from the one before, through {period:,} outputs."
                for was_divided in (False, True) if a.plan.op == "avg" else (False,):
                    yield a.but(carry=(period, was_divided)), sentence


@row(
    "The loops' bounds, a grid of `n / block` blocks, a vector loop with no remainder, or a missing `memset`.",
    ALL_PARTS,
)
def unwritten(a: Attempt, _: Numbers) -> Forms:
    """No attempt can say what memory held, so `places.untouched` finds this one from the cells."""
    yield from ()
