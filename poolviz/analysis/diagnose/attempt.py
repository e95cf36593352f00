"""A model of someone's own pooling code, down to its addresses and number types, so that mistakes can be made in it.

Unlike an engine, it computes any chosen cells alone, which lets hundreds of attempts be tried on a large array.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from poolviz.engines import quantised
from poolviz.engines.dtypes import DType
from poolviz.plan.axis import Axis, Ints
from poolviz.plan.layout import Array, Layout
from poolviz.plan.maximum import Nan
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan

Outside = Literal["skip", "zero", "zero_in_padding", "edge", "from_end", "run_on", "run_on_at_end"]
Source = Literal["own", "all_items", "all_channels", "reshaped"]
# From a window's sum and its divisor.
ROUNDINGS: dict[str, Callable[[Array, Array], Array]] = {
    "half_away": lambda total, n: np.trunc(total / n + np.copysign(0.5, total / n)),
    "half_even": lambda total, n: np.rint(total / n),
    "half_up": lambda total, n: np.floor(total / n + 0.5),
    "truncation": lambda total, n: np.trunc(total / n),
    "floor": lambda total, n: np.floor(total / n + 1e-9),  # a divisor such as 256 ÷ 28 is not exact
    "add_half_and_truncate": lambda total, n: np.trunc((total + n // 2) / n),
}


@dataclass(frozen=True)
class Attempt:
    """A plan, and how code carries it out. With the defaults it is right."""

    plan: Plan
    steps: tuple[int, ...]  # in the input's memory: of a batch item, a channel, and each spatial axis
    order: tuple[int, ...]  # of those axes in the output's memory
    options: Options | None = None  # if this is just another layer
    origin: int = 0
    source: Source = "own"
    outside: Outside = "skip"  # what a position outside the input reads
    start: float = -math.inf  # of a max
    takes_least: bool = False
    gives_tap: bool = False  # the max's place in its window, for its value
    cell_type: DType | None = None  # what the input's integers are taken for
    accumulator: DType | None = None
    carry: tuple[int, bool] | None = None  # outputs between resets, and whether what is carried was divided
    divisor: float | None = None  # in place of the plan's
    divides_first: bool = False
    takes_root: bool = True
    rounding: str = ""  # of ROUNDINGS, in place of the plan's
    rounds_centred: bool = False  # before the zero point is added
    stored_as: DType | None = None
    saturates: bool = False
    shown_as: DType | None = None  # what the stored integers are taken for
    limits: tuple[float, float] | None = None  # of a clamp
    truncates: Literal["", "result", "terms"] = ""  # as an integer array does
    ties: Literal["first", "last", "all", "shared"] = "first"
    numbering: Literal["own", "window", "padded", "column_major", "by_height", "from_one"] = "own"
    overwrites: Literal["", "winners", "window"] = ""  # a gradient, where it should add
    scatter: Literal["own", "no_corner", "no_stride", "swapped"] = "own"  # where a gradient goes
    times_input: bool = False
    ignores_upstream: bool = False

    @classmethod
    def right(cls, plan: Plan, options: Options | None = None, stored_as: DType | None = None) -> Self:
        order = memory_order(plan.layout)
        steps = steps_in(plan.layout, order)
        return cls(plan, steps, order, options, stored_as=stored_as, saturates=plan.quantised is not None)

    def but(self, **changes: Any) -> Self:
        return replace(self, options=None, **changes)

    def with_plan(self, **changes: Any) -> Self:
        return self.but(plan=replace(self.plan, **changes))

    def with_axes(self, change: Callable[[Axis], Axis]) -> Self:
        return self.with_plan(axes=tuple(map(change, self.plan.axes)))

    @property
    def stored_shape(self) -> tuple[int, ...]:
        sizes = self.plan.layout.batch, self.plan.layout.channels, *self.plan.counts
        return tuple(sizes[axis] for axis in self.order)

    @property
    def taps(self) -> int:
        return math.prod(axis.kernel for axis in self.plan.axes)

    def places(self, cells: Ints) -> list[Ints]:
        """The batch item, channel and window of outputs that are numbered as they lie in memory."""
        stored = np.unravel_index(cells, self.stored_shape)
        return [stored[self.order.index(axis)] for axis in range(len(stored))]


def memory_order(layout: Layout, is_swapped: bool = False) -> tuple[int, ...]:
    spatial = range(2, 2 + len(layout.spatial))
    return (0, *spatial, 1) if layout.channels_last != is_swapped else (0, 1, *spatial)


def steps_in(layout: Layout, order: tuple[int, ...]) -> tuple[int, ...]:
    sizes = layout.batch, layout.channels, *layout.spatial
    return tuple(math.prod(sizes[later] for later in order[order.index(axis) + 1 :]) for axis in range(len(sizes)))


def memory_of(source: Source, plan: Plan, x: Array) -> Array:
    """The input, flat. Some mistakes amount to a right pool of another input."""
    if source == "own":
        return x.ravel()
    planes, other = plan.layout.planes(x), np.empty(x.shape, np.float64 if plan.op != "max" else x.dtype)
    if source == "reshaped":  # each window is a run of cells in memory
        rank, kernel = len(plan.axes), [axis.kernel for axis in plan.axes]
        runs = planes.reshape(*planes.shape[:2], *plan.counts, *kernel)
        planes = runs.transpose(0, 1, *np.arange(2, 2 + 2 * rank).reshape(2, rank).T.flat).reshape(planes.shape)
    else:
        step: Any = {"max": np.max, "avg": np.mean}.get(plan.op, np.sum)
        planes = step(planes, axis=int(source == "all_channels"), keepdims=True)
    plan.layout.planes(other)[...] = planes
    return other.ravel()


class Windows(NamedTuple):
    """What some windows read. The first three are (taps, windows), and the rest have one entry for each window."""

    values: Array
    is_read: Array
    offsets: Ints  # from the plane's first cell in memory, or −1 where no input cell is read
    divisors: Array
    is_known: Array  # not so where stray memory is read, or nothing is
    positions: list[Ints]  # for each axis, (its taps, windows), counted through any filled padding


def _along(attempt: Attempt, number: int, windows: Ints) -> tuple[Ints, Ints, Array, Array, Ints]:
    """One axis's positions, the input cells there, which are read, which of those are in memory, and the divisors."""
    axis, outside, fill = attempt.plan.axes[number], attempt.outside, attempt.plan.fill
    first, taps, divisors = axis.rows(windows)
    if outside == "skip" or (outside.startswith("run_on") and number < len(attempt.plan.axes) - 1):
        counting = np.arange(min(axis.kernel, axis.size))[:, None]
        positions, is_read = first + counting * axis.dilation, counting < taps
        cells = positions - axis.fill[0]
        if isinstance(fill, str):
            return positions, axis.copied_cell(cells, fill), is_read, is_read, divisors
        return positions, cells, is_read, is_read & (cells >= 0) & (cells < axis.input_size), divisors
    positions = windows * axis.stride - axis.begin + np.arange(axis.kernel)[:, None] * axis.dilation
    cells, is_read = positions, np.ones(positions.shape, bool)
    if outside in ("zero", "zero_in_padding"):
        is_read = is_read if outside == "zero" else positions < axis.size + axis.end
        return positions, cells, is_read, (cells >= 0) & (cells < axis.size), divisors
    if outside == "edge":
        cells = positions.clip(0, axis.size - 1)
    elif outside == "from_end":
        cells, is_read = positions % axis.size, positions < axis.size
    elif outside == "run_on_at_end":
        is_read = positions >= 0
    return positions, cells, is_read, is_read, np.maximum(divisors, is_read.sum(axis=0))


def _across(step: Any, each: list[Array]) -> Array:
    """Combine each axis's (taps, windows) into those of the whole window, in reading order."""
    return reduce(lambda a, b: step(a[:, None], b).reshape(-1, b.shape[-1]), each)


def read_windows(attempt: Attempt, memory: Array, places: list[Ints]) -> Windows:
    """`memory` is the input, flat."""
    plan, steps = attempt.plan, attempt.steps
    columns = zip(*(_along(attempt, number, at) for number, at in enumerate(places[2:])), strict=True)
    positions, cells, are_read, are_stored, divisors = map(list, columns)
    is_read, is_stored = _across(np.logical_and, are_read), _across(np.logical_and, are_stored)
    offsets = _across(np.add, [each * step for each, step in zip(cells, steps[2:], strict=True)])
    addresses = offsets + (attempt.origin + places[0] * steps[0] + places[1] * steps[1])
    plane = math.prod(plan.layout.spatial) * min(steps[2:])
    is_stray = is_stored & ((offsets < 0) | (offsets >= plane) | (addresses >= memory.size))
    values = memory.take(addresses, mode="clip").astype(np.float64)
    if attempt.cell_type is not None:
        values = wrapped(values, attempt.cell_type)
    np.copyto(values, plan.fill if isinstance(plan.fill, float) else 0.0, where=~is_stored)
    np.copyto(offsets, -1, where=~is_stored | is_stray)
    by = np.prod(divisors if plan.divides else np.ones((1, len(places[0]))), axis=0) / float(plan.scale)
    by = by if attempt.divisor is None else np.full(len(by), attempt.divisor)
    return Windows(values, is_read, offsets, by, ~is_stray.any(axis=0) & is_read.any(axis=0), positions)


def wrapped(values: Array, dtype: DType) -> Array:
    """What an integer type makes of numbers past its range. A fraction stays, for whoever rounds it."""
    low, span = np.iinfo(dtype).min - 0.5, 2.0 ** (8 * dtype.itemsize)
    return np.asarray(values - span * np.floor((values - low) / span))


def best(attempt: Attempt, windows: Windows) -> Array:
    if attempt.takes_least:
        return np.asarray(np.where(windows.is_read, windows.values, np.inf).min(axis=0))
    step = np.maximum if attempt.plan.maximum.nan is Nan.KEEP else np.fmax
    return np.asarray(step.reduce(np.where(windows.is_read, windows.values, -np.inf), 0, initial=attempt.start))


def outputs(attempt: Attempt, windows: Windows, carried: Array | None = None) -> tuple[Array, Array | None]:
    """Each window's output, and the size of its terms. `carried` is the output before it, or NaN after a reset."""
    plan, size = attempt.plan, None
    if attempt.gives_tap:
        result = (windows.is_read & (windows.values == best(attempt, windows))).argmax(axis=0)
    elif plan.op == "max":
        result = best(attempt, windows) if carried is None else np.fmax(best(attempt, windows), carried)
    else:
        terms, divisors = np.where(windows.is_read, windows.values, 0), windows.divisors
        if plan.traits.has_power:
            terms = (np.abs(terms) if plan.absolute else terms) ** plan.power
        if attempt.divides_first:
            terms = np.trunc(terms / divisors) * divisors
        total, size = terms.sum(axis=0), np.abs(terms).sum(axis=0)
        if carried is not None and attempt.carry:
            extra = np.nan_to_num(carried) * (1 if attempt.carry[1] else divisors)
            total, size = total + extra, size + np.abs(extra)
        if attempt.accumulator is not None:
            total = wrapped(total, attempt.accumulator)
        result, size = _divided(attempt, total, divisors, windows.is_read), size / np.abs(divisors)
        if plan.traits.has_power:
            return result ** (1 / plan.power if attempt.takes_root else 1), None
    if attempt.truncates and plan.op != "avg":  # for an average, that is one of its roundings
        result = np.trunc(result)
    if attempt.limits:
        result = result.clip(*attempt.limits)
    if attempt.stored_as is not None:
        limits = np.iinfo(attempt.stored_as)
        result = result.clip(limits.min, limits.max) if attempt.saturates else wrapped(result, attempt.stored_as)
    return result if attempt.shown_as is None else wrapped(result, attempt.shown_as), size


def _divided(attempt: Attempt, total: Array, divisors: Array, is_read: Array) -> Array:
    rule, zero = attempt.plan.quantised, 0
    if rule and not attempt.rounding:
        return quantised.rounded(rule, rule.rounding, total - quantised.centre(rule) * is_read.sum(axis=0), divisors)
    if rule:
        total = (total - rule.input_zero_point * is_read.sum(axis=0)) * (rule.input_scale / rule.output_scale)
        zero = rule.output_zero_point
        total, zero = (total, zero) if attempt.rounds_centred else (total + zero * divisors, 0)
    return np.asarray(ROUNDINGS[attempt.rounding](total, divisors) + zero if attempt.rounding else total / divisors)
