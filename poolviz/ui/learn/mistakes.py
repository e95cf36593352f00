"""Lists a student's usual mistakes, each with the answer that it leads to. The likeliest come first."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from poolviz.analysis.diagnose.attempt import Attempt, outputs, read_windows
from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.analysis.diagnose.mistakes.rows import Numbers as NumberTypes
from poolviz.analysis.diagnose.trial import LARGEST_UNIT
from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.box_steps import bin_cells, box_rounding
from poolviz.analysis.explain.pooled import Index, PooledPlane, Run
from poolviz.plan.axis import Axis, Kind
from poolviz.plan.layer import Layer
from poolviz.plan.layout import Layout
from poolviz.plan.plan import Plan
from poolviz.plan.rules import count_windows
from poolviz.render.region_grids import RegionGrids
from poolviz.ui.learn.asked_cells import MOST_CELLS, AskedCells
from poolviz.ui.learn.replies import Mistakes, Numbers


def _reply(name: str, number: int = 0) -> str:
    """What the table of mistakes tells a student, for one that code makes too."""
    return MISTAKES[name].replies[number]


ROUNDED_UP = _reply("ceil_for_floor")
FIRST_WINDOW = "You counted the moves, but not the first window: add 1."


def count_with(axis: Axis, ceil: bool = False, **changes: Any) -> int:
    """Count the windows of an axis with these changes to it."""
    return count_windows(replace(axis, **changes), ceil).count


def of_size(axes: Sequence[Axis], layer: Layer) -> Mistakes:
    """List the usual wrong sizes of these axes."""

    def each(rule: Callable[[Axis], int]) -> Numbers:
        return tuple(map(rule, axes))

    ceil = layer.ceil_mode
    if layer.is_adaptive:
        return
    if layer.is_same:
        sizes = each(lambda a: a.size)
        yield sizes, "You kept the size. SAME does so only at stride 1: it gives the size ÷ the stride, rounded up."
        yield each(lambda a: a.size // a.stride), "You rounded down. SAME rounds the size ÷ the stride up."
    else:
        yield each(lambda a: a.count + a.dropped), _reply("extra_window")
        other_way = _reply("floor_for_ceil") if ceil else ROUNDED_UP
        yield each(lambda a: count_with(a, not ceil)), other_way
        yield each(lambda a: a.count + a.dropped - 1), FIRST_WINDOW
    if any(axis.begin or axis.end for axis in axes):
        unpadded = each(lambda a: count_with(a, ceil, begin=0, end=0))
        yield unpadded, _reply("padding_ignored")
        if not layer.is_same:
            yield each(lambda a: count_with(a, ceil, end=0)), "You padded one side only. Padding goes on both."
    if any(axis.dilation > 1 for axis in axes):
        yield each(lambda a: count_with(a, ceil, dilation=1)), _reply("dilation_ignored")
    if not layer.is_same:
        yield each(lambda a: a.input_size), "You kept the input's size. The output has one cell for each window."
    if not layer.is_same and any(axis.stride > 1 for axis in axes):
        yield each(lambda a: count_with(a, stride=1)), _reply("wrong_stride")
        yield each(lambda a: a.size // a.stride), "You divided the size by the stride. The window needs room as well."
    if any(axis.stride != axis.span for axis in axes) and not any(axis.begin or axis.end for axis in axes):
        yield each(lambda a: a.size // a.span), "You divided the size by the kernel. The window moves by the stride."
    yield each(lambda a: a.count)[::-1], _reply("swapped_height_width")


def of_shape(plan: Plan, layer: Layer) -> Mistakes:
    """List the usual wrong shapes of an output that has channels."""
    layout, output, axis = plan.layout, plan.output_layout, plan.axes[-1]
    yield replace(output, channels=1).shape, "You pooled the channels together. Each is pooled alone, so all are kept."
    yield layout.shape, "That is the input's shape. Its rows and columns are pooled."
    order = "last" if layout.channels_last else "first"
    other = replace(output, channels_last=not layout.channels_last).shape
    yield other, f"You moved the channels. The output keeps the input's order, with channels {order}."
    if layout.channels_last and not layer.is_adaptive:
        rank = len(plan.axes)
        pooled = tuple(count_with(axis, size=size) for size in layout.shape[-rank:])
        yield layout.shape[:-rank] + pooled, "You pooled the last axes. Here the very last one is the channels."


def of_padding(axis: Axis, before: int, after: int) -> Mistakes:
    """List the usual wrong amounts of SAME's padding."""
    total, spare, half = before + after, axis.span - 1, axis.span // 2
    yield (after, before), f"You put the odd cell {'first' if after > before else 'last'}. It goes on the other side."
    yield (half, half), _reply("shifted_same")
    if spare % 2:
        yield (spare // 2, half), "You padded by the kernel less 1. That is right only at stride 1."
    yield (0, total), "You put it all at the end. It is split between the two sides."
    yield (total,), "That is the total. Split it between the two sides: before, after."


def of_operation(asked: AskedCells) -> Mistakes:
    """List what the wrong operation makes of the right cells."""
    values = list(asked.inside.values())
    if not 0 < len(values) < MOST_CELLS:
        return
    if asked.is_max:
        if min(values) < 0 and max(values) <= 0:
            yield (min(values),), _reply("wrong_operation", 2)
        yield (sum(values) / len(values),), _reply("wrong_operation")
        yield (sum(values),), f"You added the cells up. A max keeps only the largest in the {asked.noun}."
    elif asked.divisor:
        yield (sum(values),), _reply("no_division")
        yield (max(values),), _reply("wrong_operation", 1)


def of_window(plane: PooledPlane, window: Index) -> Mistakes:
    """List the usual wrong values that come of a window's padding and overhang."""
    plan, reaches = plane.plan, Calculator(plane).reaches(window)
    own, data, padded, kernel = (math.prod(reach.within[kind] for reach in reaches) for kind in Kind)
    if not data or kernel > LARGEST_UNIT:
        return
    cells = plane.cells[tuple(slice(axis.fill[0], axis.size - axis.fill[1]) for axis in plan.axes)]
    right = Attempt.right(replace(plan, layout=Layout(1, 1, cells.shape, 0), quantised=None))

    def made(name: str, number: int = 0, noun: str = "") -> Mistakes:
        """The value that the mistake's usual form gives."""
        for attempt, _ in islice(MISTAKES[name].forms(right, NumberTypes()), 1):
            windows = read_windows(attempt, cells.ravel(), [np.array([at]) for at in (0, 0, *window)])
            yield (float(outputs(attempt, windows)[0][0]),), _reply(name, number).format(noun)

    divisor = math.prod(reach.divisor for reach in reaches)
    if plan.op == "max":
        yield from made("zero_padding") if padded > data else ()
        yield from made("fill_ignored") if 0 < own < data else ()
    elif plan.op == "avg":
        yield from made("overhang_counted") if kernel > padded else ()
        yield from made("other_divisor") if divisor < padded else ()
        yield from made("other_divisor", 1, "padding" if padded > own else "overhang") if divisor > own > 0 else ()


def of_channels(run: Run, place: tuple[int, int], window: Index) -> Mistakes:
    """List the wrong values that come of mixing the channels up."""
    planes = run.plan.output_layout.planes(run.result.output)[place[0], :8]
    values = np.array([plane[window] for plane in planes], np.float64)
    if len(values) > 1:
        combined = values.max() if run.plan.traits.is_max else values.mean()
        if combined not in values:  # or else it is one channel's, which the replies below say
            yield (float(combined),), _reply("planes_mixed")
        for channel, value in enumerate(values.tolist()):
            yield (value,), _reply("channel_offset").format(channel)


def of_bin(drawing: RegionGrids) -> Mistakes:
    """List the usual wrong values of a bin's max, which come of taking the wrong cells."""
    plan, box, window = drawing.plan, drawing.box, drawing.current
    own = bin_cells(plan, box, window)
    if plan.op != "roi" or not all(own):
        return

    def over(spans: Sequence[range]) -> Numbers:
        cells = drawing.channels[drawing.shown_channel][tuple(slice(max(r.start, 0), max(r.stop, 0)) for r in spans)]
        return (float(cells.max()) if cells.size else math.nan,)

    ends = [[int(at) for at in box_rounding(plan, box, axis).after] for axis in (0, 1)]
    yield over([range(low, high + 1) for low, high in ends]), "You took the max of the whole box. Each bin has its own."
    without_last = [range(cells.start, min(cells.stop, high)) for cells, (_, high) in zip(own, ends, strict=True)]
    yield over(without_last), "You left out the box's last row or column. Both are counted in."
    earlier = bin_cells(plan, box, tuple(max(at - 1, 0) for at in window))
    unshared = [range(max(c.start, e.stop), c.stop) if at else c for c, e, at in zip(own, earlier, window, strict=True)]
    yield over(unshared), "You left out the cells that this bin shares with the one before. They go to both."


def of_argmax(plane: PooledPlane, window: Index, chosen: Index) -> Mistakes:
    """List the usual wrong cells for a max's gradient."""
    calculator, axes = Calculator(plane), plane.plan.axes
    reaches, own = calculator.reaches(window), plane.own_coordinates(chosen)
    for tie in np.argwhere(calculator.values(reaches) == plane.output[window])[:64]:
        cell = plane.own_coordinates(tuple(reach.reads[at] for reach, at in zip(reaches, tie, strict=True)))
        yield cell, _reply("last_tie")
    yield own[::-1], "You swapped the row and the column. The row comes first."
    yield tuple(at + 1 for at in own), _reply("index_numbering")
    in_window = tuple(at - axis.start(number) for at, axis, number in zip(chosen, axes, window, strict=True))
    yield in_window, _reply("index_numbering", 1)
    with_padding = tuple(at + axis.begin for at, axis in zip(chosen, axes, strict=True))
    yield with_padding, _reply("index_numbering", 2)
    yield window, "You gave the output's place. The gradient goes to the input cell that held the max."
