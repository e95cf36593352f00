"""Lists a student's usual mistakes, each with the answer that it leads to. The likeliest come first."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.pooled import Index, PooledPlane
from poolviz.models.field import field_size
from poolviz.plan.axis import Axis, Kind
from poolviz.plan.layer import Layer
from poolviz.plan.plan import Plan
from poolviz.plan.rules import count_windows

Numbers = tuple[float, ...]
Mistakes = Iterator[tuple[Numbers, str]]  # a wrong answer, and what to tell the student who gives it
_ROUNDED_UP = "You rounded up, but only whole windows count here."
_FIRST_WINDOW = "You counted the moves, but not the first window: add 1."


def _count(axis: Axis, ceil: bool = False, **changes: Any) -> int:
    return count_windows(replace(axis, **changes), ceil).count


def of_size(plan: Plan, layer: Layer) -> Mistakes:
    def each(rule: Callable[[Axis], int]) -> Numbers:
        return tuple(map(rule, plan.axes))

    ceil = layer.ceil_mode
    if layer.is_adaptive:
        return
    if layer.is_same:
        sizes = each(lambda a: a.size)
        yield sizes, "SAME keeps the size only at stride 1. It gives the size ÷ the stride, rounded up."
        yield each(lambda a: a.size // a.stride), "You rounded down. SAME rounds the size ÷ the stride up."
    else:
        yield each(lambda a: a.count + a.dropped), "You kept a last window that starts past the input. It is dropped."
        yield each(lambda a: _count(a, not ceil)), "You rounded down, but ceil mode rounds up." if ceil else _ROUNDED_UP
        yield each(lambda a: a.count - 1), _FIRST_WINDOW
    if any(axis.begin or axis.end for axis in plan.axes):
        unpadded = each(lambda a: _count(a, ceil, begin=0, end=0))
        yield unpadded, "You left out the padding, which gives the window more room."
        if not layer.is_same:
            yield each(lambda a: _count(a, ceil, end=0)), "You padded one side only. Padding goes on both."
    if any(axis.dilation > 1 for axis in plan.axes):
        yield each(lambda a: _count(a, ceil, dilation=1)), "You left out the dilation, which widens the window."
    yield each(lambda a: _count(a, stride=1)), "You moved the window one cell at a time. It moves by the stride."
    yield each(lambda a: a.size // a.stride), "You divided the size by the stride, but the window needs room as well."
    yield plan.counts[::-1], "You swapped rows and columns. Rows come first."


def of_stack_size(axes: list[Axis]) -> Mistakes:
    def through(rule: Callable[[Axis], int]) -> Numbers:
        return (reduce(lambda size, axis: rule(replace(axis, size=size)), axes, axes[0].size),)

    yield through(lambda a: _count(a, begin=0, end=0)), "You left out the padding, which gives a window more room."
    yield through(lambda a: _count(a, ceil=True)), _ROUNDED_UP
    yield through(lambda a: _count(a) - 1), _FIRST_WINDOW
    divided = through(lambda a: a.size // a.stride)
    yield divided, "You only divided by the strides. A convolution's window needs room too."
    for number, axis in enumerate(axes[:-1], 1):
        yield (axis.count,), f"That is the size after layer {number}. It is the next layer's input."


def of_field(axes: list[Axis]) -> Mistakes:
    yield (1 + sum(a.span - 1 for a in axes),), "You left out the strides, which spread the later windows out."
    yield (field_size(axes[::-1]),), "You went from the first layer on. Start at the last, and work back."
    yield (sum(a.span for a in axes),), "You added the kernels. Each stride multiplies what comes after it."
    yield (axes[-1].span,), "That is the last layer's own window. Each of its cells has a window too."


def of_padding(axis: Axis, before: int, after: int) -> Mistakes:
    total, spare, half = before + after, axis.span - 1, axis.span // 2
    yield (after, before), f"You put the odd cell {'first' if after > before else 'last'}. It goes on the other side."
    yield (total, total), "That is the total. It is split between the two sides."
    yield (spare // 2, spare - spare // 2), "You padded by the kernel less 1. That is right only at stride 1."
    yield (half, half), "You padded both sides by half the kernel. SAME adds only what the last window needs."
    yield (0, total), "You put it all at the end. It is split between the two sides."


def of_value(plane: PooledPlane, window: Index) -> Mistakes:
    plan, calculator = plane.plan, Calculator(plane)
    reaches = calculator.reaches(window)
    values = calculator.values(reaches).astype(np.float64)
    if not values.size:
        return
    own, data, padded, kernel = (math.prod(reach.within[kind] for reach in reaches) for kind in Kind)
    total, largest = float(values.sum()), float(values.max())
    if plan.op == "max":
        if padded > data:
            yield (max(largest, 0),), "You took the padding for zeros. In a max, padding never wins."
        if 0 < own < data:
            pairs = zip(reaches, plan.axes, strict=True)
            inputs = [[at for at in reach.reads if axis.kind(at) is Kind.INPUT] for reach, axis in pairs]
            unfilled = float(plane.cells[np.ix_(*inputs)].max())
            yield (unfilled,), "You ignored the filled padding. Once filled, it is data, and can win."
        if largest < 0:
            yield (float(values.min()),), "You took the most negative number. The max is the one nearest to zero."
        yield (total / values.size,), "You took the average. This layer takes the largest number."
    elif plan.op == "avg":
        divisor = math.prod(reach.divisor for reach in reaches)
        if kernel > padded:
            sentence = "You divided by the whole kernel; this window overhangs, and overhang does not count."
            yield (total / kernel,), sentence
        if divisor < padded:
            yield (total / padded,), "You counted the padding in the divisor. Here it is not counted."
        if divisor > own > 0:
            counted = "padding" if padded > own else "overhang"
            yield (total / own,), f"You divided by the input cells alone. Here the {counted} counts too."
        yield (total,), "That is the sum. An average divides it."
        yield (largest,), "You took the largest number. This layer takes the average."


def of_argmax(plane: PooledPlane, window: Index, chosen: Index) -> Mistakes:
    calculator, axes = Calculator(plane), plane.plan.axes
    reaches, own = calculator.reaches(window), plane.own_coordinates(chosen)
    for tie in np.argwhere(calculator.values(reaches) == plane.output[window]):
        cell = plane.own_coordinates(tuple(reach.reads[at] for reach, at in zip(reaches, tie, strict=True)))
        yield cell, "That cell ties for the max, but the first in reading order gets the gradient."
    yield own[::-1], "You swapped the row and the column. The row comes first."
    yield tuple(at + 1 for at in own), "You counted from 1. Rows and columns count from 0."
    in_window = tuple(at - axis.start(number) for at, axis, number in zip(chosen, axes, window, strict=True))
    yield in_window, "You counted from the window's corner. Count from the input's."
    with_padding = tuple(at + axis.begin for at, axis in zip(chosen, axes, strict=True))
    yield with_padding, "You counted the padding. The input's own first cell is number 0."
    yield window, "That is the output's place. The gradient goes to the input cell that held the max."
