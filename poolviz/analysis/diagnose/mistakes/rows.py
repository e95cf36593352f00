"""What a row of the table is, and the changes to an attempt that several rows make."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from poolviz.analysis.diagnose.attempt import Attempt
from poolviz.engines.dtypes import DType
from poolviz.errors import PoolingError
from poolviz.frameworks import make_plan
from poolviz.plan.axis import AdaptiveAxis, Axis

Part = Literal["output", "indices", "gradient"]
Forms = Iterator[tuple[Attempt, str]]
ALL_PARTS: tuple[Part, ...] = ("output", "indices", "gradient")
VALUE_PARTS: tuple[Part, ...] = ("output", "gradient")


class Numbers(NamedTuple):
    """What the arrays tell of the code's number types."""

    integers: DType | None = None  # the narrowest type for an input of whole numbers
    is_rounded: bool = False  # the output is whole
    limits: tuple[float, float] = (-math.inf, math.inf)  # the least and the most, where several wrong cells stop there


class Mistake(NamedTuple):
    name: str
    forms: Callable[[Attempt, Numbers], Forms]
    look_for: str  # in the code
    parts: tuple[Part, ...]  # that it can spoil
    option: str  # if this is left open, the result is another layer and no mistake
    replies: tuple[str, ...]  # to a student who makes it by hand


def row(
    look_for: str, parts: tuple[Part, ...] = ("output",), option: str = "", *replies: str
) -> Callable[[Callable[[Attempt, Numbers], Forms]], Mistake]:
    """Make a row of the table from a function, whose name becomes the mistake's."""
    return lambda forms: Mistake(forms.__name__, forms, look_for, parts, option, replies)


def as_layer(attempt: Attempt, sentence: str, **changes: Any) -> Forms:
    """The textbook's layer with other options. Nothing, if the attempt is already more than a layer."""
    if attempt.options and not attempt.options.is_adaptive:
        with suppress(PoolingError):
            plan = make_plan(attempt.plan.layout.shape, options := replace(attempt.options, **changes))
            plan = replace(plan, quantised=attempt.plan.quantised, maximum=attempt.plan.maximum)
            yield replace(attempt, plan=plan, options=options), sentence


def is_regular(a: Attempt) -> bool:
    return not isinstance(a.plan.axes[0], AdaptiveAxis)


def reaches_outside(a: Attempt, axes: slice = slice(None)) -> bool:
    is_plain = a.plan.fill is None and a.outside == "skip" and is_regular(a)
    return is_plain and any(len(axis.inner_windows()) < axis.count for axis in a.plan.axes[axes])


def per_axis(a: Attempt, name: str) -> tuple[int, ...]:
    return tuple(getattr(axis, name) for axis in a.plan.axes)


def unfilled(axis: Axis) -> Axis:
    return replace(
        axis, size=axis.input_size, begin=axis.begin + axis.fill[0], end=axis.end + axis.fill[1], fill=(0, 0)
    )
