"""Says what a wrong answer is, where no usual mistake gives it. The first reply that fits is the one given."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from poolviz.analysis.explain.number_text import rounded
from poolviz.analysis.explain.pooled import Index, subscript
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Layer
from poolviz.plan.steps import counted
from poolviz.ui.learn.asked_cells import MOST_CELLS, AskedCells
from poolviz.ui.learn.replies import (
    TOLERANCE,
    Mistakes,
    Numbers,
    Replies,
    Reply,
    naming_all,
    reply_between,
    reply_to,
    reply_to_any,
)

NEAR = 16  # this many whole numbers on each side of an answer get a reply of their own


def _text(value: float) -> str:
    return rounded(value, 4)


def near(answer: int) -> range:
    """Return the whole numbers around an answer that a student might give."""
    return range(max(answer - NEAR, 1), answer + NEAR)


def of_count(axis: Axis, layer: Layer, cell: str) -> Replies:
    """Describe wrong numbers of windows along one axis."""
    padded = axis.size + axis.begin + axis.end
    room, rounding = padded - axis.span, "round up" if layer.ceil_mode or layer.is_same else "round down"
    if layer.is_adaptive:
        yield reply_to_any(1, "An adaptive pool gives the size that it is asked for, whatever goes in.")
        return
    if layer.is_same:
        yield reply_to([axis.size / axis.stride], "That is the size ÷ the stride. It has yet to be rounded up.")
    else:
        moves = room / axis.stride
        yield reply_to([moves], f"That is the number of moves, unrounded. Now {rounding}, and add the first window.")
        yield reply_to([moves + 1], f"That is the formula, unrounded. A count of windows is whole, so {rounding}.")
        if room > 0:
            yield reply_to([room], f"That is the room to move in, not a count. {_of_windows(axis, layer, cell, room)}")
        if (room + 1) % axis.stride:
            yield reply_to(
                [(room + 1) / axis.stride], f"You added 1 before dividing. Divide, {rounding}, and then add."
            )
        if axis.size % axis.stride:
            yield reply_to([axis.size / axis.stride], "That is the size ÷ the stride. Take the kernel off first.")
    yield reply_to([padded], "That is the input with its padding. The output has one for each window that fits it.")
    for count in near(axis.count):
        yield reply_to([count], _of_windows(axis, layer, cell, count))
    yield reply_between(-math.inf, TOLERANCE, "At least one window fits.")
    whole = near(axis.count)
    yield reply_between(whole[0], whole[-1], f"A count of windows is a whole number: {rounding} after you divide.")
    yield reply_between(-math.inf, axis.count, "That is far too few. Only the stride divides the size.")
    yield reply_to_any(1, f"That is far more windows than fit in {counted(padded, cell)}.")


def _of_windows(axis: Axis, layer: Layer, cell: str, count: int) -> str:
    """Say where that many windows would end."""
    windows, start = counted(count, "window"), axis.start(count - 1) - axis.fill[0]
    if layer.is_same:
        reach = f"{windows}, at {counted(axis.stride, cell)} each, would account for {count * axis.stride}"
        rule = "SAME covers them all." if count < axis.count else "SAME only rounds up, and adds nothing after."
        return f"{reach}, and the input has {axis.input_size}. {rule}"
    lead = f"With {windows}, the last would start at {cell} {_text(start)}"
    if count < axis.count:
        return f"{lead}. It can move on from there."
    if start >= axis.input_size:
        return f"{lead}, and stick out: the input's last {cell} is {axis.input_size - 1}."
    if layer.ceil_mode:
        return f"{lead}. But the one before it has already reached the end, and only one may stick out."
    return f"{lead}, and stick out past the {'padding' if axis.end else 'input'}."


def number_by_number(answer: Numbers, names: Sequence[str], tables: Sequence[Replies]) -> Replies:
    """Describe the first wrong number of several, by the table for that number alone."""
    for at, (name, table) in enumerate(zip(names, tables, strict=True)):
        right, rest = reply_to(answer[:at], ""), reply_to_any(len(answer) - at - 1, "")
        # The right number gets no reply here, so that a later wrong one is reached.
        for each in table:
            below = each.low[0], min(each.high[0], answer[at] - 1.01 * TOLERANCE)
            above = max(each.low[0], answer[at] + 1.01 * TOLERANCE), each.high[0]
            for low, high in (below, above):
                if low <= high:
                    sentence = f"Look at the {name}. {each.sentence}"
                    yield Reply((*right.low, low, *rest.low), (*right.high, high, *rest.high), sentence)


def of_padding(axis: Axis, before: int, after: int) -> Replies:
    """Describe wrong amounts of padding before and after."""
    total = before + after
    yield reply_to((total, total), "Each of those is the total. It is split between the two sides.")
    yield reply_to(
        (total / 2, total / 2), "The total is right, but there is no half a cell. One side gets the odd one."
    )
    for pair in np.ndindex((min(axis.span + 3, NEAR),) * 2):
        if sum(pair) == total:
            yield reply_to(pair, "The total is right. Split it as evenly as you can.")
        else:
            fate = "more than the last window needs" if sum(pair) > total else "too little for the last window"
            yield reply_to(pair, f"That is {sum(pair)} in all, which is {fate}.")
    yield reply_to_any(2, "Each side gets a whole number of cells, from none up to about half the kernel.")


def of_value(asked: AskedCells, usual: Sequence[tuple[Numbers, str]]) -> Replies:
    """Describe wrong values of one output."""
    answer, noun, inside = float(asked.outputs[asked.window]), asked.noun, asked.inside
    if answer != round(answer):
        sentence = "That is the right number, but rounded too far. Give two decimals, or a fraction."
        yield reply_to([answer], sentence, 0.0101)
        for shorter in (math.floor(answer * 10) / 10, math.ceil(answer * 10) / 10):
            yield reply_to([shorter], sentence)
        yield reply_to([round(answer)], f"{sentence} The result need not be whole.", 0.5 * TOLERANCE)
    if not asked.is_max:
        yield from naming_all(_slips_in_an_average(asked))
    yield reply_to([-answer], "That has the wrong sign. Keep each cell's minus, if it has one.")
    rule = "but it is not its largest" if asked.is_max else "but the output is made from all of its cells"
    for cell, value in inside.items():
        yield reply_to([value], f"{_text(value)} is in the {noun}, at {subscript('x', cell)}, {rule}.")
    if (namesake := asked.outside.get(asked.window)) is not None:
        where = f"{subscript('x', asked.window)}, which is outside the {noun}"
        yield reply_to([namesake], f"{_text(namesake)} is at {where}. An output is made from the orange frame.")
    nearest = {value: cell for cell, value in reversed(asked.outside.items())}
    for value, cell in nearest.items():
        yield reply_to([value], f"{_text(value)} is at {subscript('x', cell)}, which is outside the orange {noun}.")
    yield from naming_all(((round(numbers[0], 1),), sentence) for numbers, sentence in usual)
    yield reply_to([-math.inf], "Minus infinity stands for a cell that can never win. The input's own cells beat it.")
    if asked.is_max:
        yield reply_to_any(1, f"No cell of the {noun} holds that number, and a max is always one of its cells.")
    check = "Check the sum, and then what you divide it by." if asked.divisor else f"Check each cell of the {noun}."
    yield reply_between(-math.inf, answer, f"That is too low. {check}")
    yield reply_to_any(1, f"That is too high. {check}")
    if len(asked.window) > 1:
        yield reply_to_any(len(asked.window), "That is a cell's place. The question asks for a value: one number.")


def _slips_in_an_average(asked: AskedCells) -> Mistakes:
    if asked.outputs.size <= MOST_CELLS // 16:
        others = {float(asked.outputs[at]): at for at in reversed(list(np.ndindex(asked.outputs.shape)))}
        for value, at in others.items():
            yield (value,), f"You worked out another {asked.noun}'s output, {subscript('out', at)}."
    for value in dict.fromkeys(list(asked.inside.values())[:NEAR]):
        yield (value,), f"You gave one cell that is in the {asked.noun}. The output is made from them all."
    if asked.divisor <= 0 or not 0 < len(asked.inside) < MOST_CELLS:
        return
    total = sum(asked.inside.values())
    for divisor in range(2, min(2 * asked.divisor, NEAR) + 2):
        if divisor != asked.divisor:
            yield (total / divisor,), f"You divided the right sum by {divisor}. Count again the cells that count."
    yield (
        (statistics.median(asked.inside.values()),),
        "You took the middle value, the median. An average adds them all.",
    )
    for other in (total - 2, total - 1, total + 1, total + 2):
        yield (other / asked.divisor,), f"You added the cells up to {_text(other)}. Add them again."


def of_cell(asked: AskedCells, winner: Index, sizes: Index) -> Replies:
    """Describe wrong cells, where the question is which one gets the gradient."""
    for cell, value in asked.inside.items():
        holds = f"{subscript('x', cell)} holds {_text(value)}"
        yield reply_to(
            cell, f"{holds}. It is in the window, but it is not its largest, so it does not move the output."
        )
    for cell in asked.outside:
        yield reply_to(cell, f"{subscript('x', cell)} is outside the orange window, so this output never reads it.")
    last = subscript("x", tuple(size - 1 for size in sizes))
    yield reply_to_any(len(sizes), f"That is no cell of this window. The input's cells count from 0, up to {last}.")
    if len(sizes) > 1:
        flat = sum(at * math.prod(sizes[i + 1 :]) for i, at in enumerate(winner))
        index = (flat,), "That is the right cell's index in the mask. Give its row and its column."
        yield from naming_all(
            [index, ((float(asked.outputs[asked.window]),), "That is the max's value. Say where it lies.")]
        )
