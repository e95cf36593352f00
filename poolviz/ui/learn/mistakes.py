"""The usual mistakes, each with the answer that it leads to. The likeliest come first."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.pooled import Index, PooledPlane
from poolviz.plan.axis import Axis, Kind
from poolviz.plan.layer import Layer
from poolviz.plan.plan import Plan
from poolviz.plan.rules import ceil_div

Numbers = tuple[float, ...]


class Mistake(NamedTuple):
    answer: Numbers
    sentence: str


def of_size(plan: Plan, layer: Layer) -> Iterator[Mistake]:
    def room(axis: Axis) -> int:
        return axis.size + axis.begin + axis.end - axis.span

    def count(axis: Axis, room: int, ceil: bool = layer.ceil_mode) -> int:
        return (ceil_div(room, axis.stride) if ceil else room // axis.stride) + 1

    def each(rule: Callable[[Axis], int], sentence: str) -> Mistake:
        return Mistake(tuple(map(rule, plan.axes)), sentence)

    if layer.is_adaptive:
        return
    if layer.is_same:
        yield each(
            lambda a: a.size, "SAME keeps the size only at stride 1. It gives the size ÷ the stride, rounded up."
        )
        yield each(lambda a: a.size // a.stride, "You rounded down. SAME rounds the size ÷ the stride up.")
    else:
        yield each(lambda a: a.count + a.dropped, "You kept a last window that starts past the input. It is dropped.")
        other = "down, but ceil mode rounds up." if layer.ceil_mode else "up, but only whole windows count here."
        yield each(lambda a: count(a, room(a), not layer.ceil_mode), f"You rounded {other}")
        yield each(lambda a: a.count - 1, "You counted the moves, but not the first window: add 1.")
    if any(axis.begin or axis.end for axis in plan.axes):
        yield each(lambda a: count(a, a.size - a.span), "You left out the padding, which gives the window more room.")
        if not layer.is_same:
            yield each(lambda a: count(a, room(a) - a.end), "You padded one side only. Padding goes on both.")
    if any(axis.dilation > 1 for axis in plan.axes):
        yield each(
            lambda a: count(a, room(a) + a.span - a.kernel), "You left out the dilation, which widens the window."
        )
    yield each(lambda a: room(a) + 1, "You moved the window one cell at a time. It moves by the stride.")
    yield each(lambda a: a.size // a.stride, "You divided the size by the stride, but the window needs room as well.")
    yield Mistake(plan.counts[::-1], "You swapped rows and columns. Rows come first.")


def of_padding(axis: Axis, before: int, after: int) -> Iterator[Mistake]:
    total, spare = before + after, axis.span - 1
    yield Mistake(
        (after, before), f"You put the odd cell {'first' if after > before else 'last'}. It goes on the other side."
    )
    yield Mistake((total, total), "That is the total. It is split between the two sides.")
    yield Mistake((spare // 2, spare - spare // 2), "You padded by the kernel less 1. That is right only at stride 1.")
    yield Mistake(
        (axis.span // 2,) * 2, "You padded both sides by half the kernel. SAME adds only what the last window needs."
    )
    yield Mistake((0, total), "You put it all at the end. It is split between the two sides.")


def of_value(plane: PooledPlane, window: Index) -> Iterator[Mistake]:
    plan, calculator = plane.plan, Calculator(plane)
    reaches = calculator.reaches(window)
    values = calculator.values(reaches).astype(np.float64)
    if not values.size or plan.op not in ("max", "avg", "sum"):
        return
    own, data, padded, kernel = (math.prod(reach.within[kind] for reach in reaches) for kind in Kind)
    total = float(values.sum())
    if plan.op == "max":
        if padded > data:
            yield Mistake(
                (max(float(values.max()), 0),), "You took the padding for zeros. In a max, padding never wins."
            )
        if 0 < own < data:
            inside = tuple(
                slice(max(r.reads.start, a.fill[0]), min(r.reads.stop, a.size - a.fill[1]))
                for r, a in zip(reaches, plan.axes, strict=True)
            )
            yield Mistake(
                (float(plane.cells[inside].max()),),
                "You ignored the filled padding. Once filled, it is data, and can win.",
            )
        if values.max() < 0:
            yield Mistake(
                (float(values.min()),), "You took the most negative number. The max is the one nearest to zero."
            )
        yield Mistake((total / values.size,), "You took the average. This layer takes the largest number.")
    elif plan.op == "avg":
        divisor = math.prod(reach.divisor for reach in reaches)
        if kernel > padded:
            yield Mistake(
                (total / kernel,),
                "You divided by the whole kernel; this window overhangs, and overhang does not count.",
            )
        if divisor < padded:
            yield Mistake((total / padded,), "You counted the padding in the divisor. Here it is not counted.")
        if divisor > own > 0:
            is_padded = padded > own
            yield Mistake(
                (total / own,),
                f"You divided by the input cells alone. Here the {'padding' if is_padded else 'overhang'} counts too.",
            )
        yield Mistake((total,), "That is the sum. An average divides it.")
        yield Mistake((float(values.max()),), "You took the largest number. This layer takes the average.")


def of_winner(plane: PooledPlane, window: Index, winner: Index) -> Iterator[Mistake]:
    calculator, axes = Calculator(plane), plane.plan.axes
    reaches, own = calculator.reaches(window), plane.own_coordinates(winner)
    for tie in np.argwhere(calculator.values(reaches) == plane.output[window]):
        cell = plane.own_coordinates(tuple(reach.reads[at] for reach, at in zip(reaches, tie, strict=True)))
        yield Mistake(cell, "That cell ties for the max, but the first in reading order gets the gradient.")
    yield Mistake(own[::-1], "You swapped the row and the column. The row comes first.")
    yield Mistake(tuple(at + 1 for at in own), "You counted from 1. Rows and columns count from 0.")
    starts = [axis.start(at) for axis, at in zip(axes, window, strict=True)]
    yield Mistake(
        tuple(at - start for at, start in zip(winner, starts, strict=True)),
        "You counted from the window's corner. Count from the input's.",
    )
    yield Mistake(
        tuple(at + axis.begin for at, axis in zip(winner, axes, strict=True)),
        "You counted the padding. The input's own first cell is number 0.",
    )
    yield Mistake(window, "That is the output's place. The gradient goes to the input cell that held the max.")
