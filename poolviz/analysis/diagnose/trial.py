"""Tries attempts against a user's array: first on a few cells, and then on all."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from poolviz.analysis.diagnose import attempt as model
from poolviz.analysis.diagnose import attempt_backward
from poolviz.analysis.diagnose.attempt import Attempt
from poolviz.analysis.diagnose.checking import Check, integer_type, is_written_as
from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.analysis.diagnose.mistakes.rows import Mistake, Numbers
from poolviz.frameworks import backward_plan, framework_named, layer_for
from poolviz.plan.axis import Ints
from poolviz.plan.backward import Ties
from poolviz.plan.layout import Array
from poolviz.plan.options import INT8_OPTIONS, Options
from poolviz.plan.plan import Plan

MOST_READS = 2**23  # by one attempt. Past it, a sample stands for the whole
LARGEST_UNIT = 2**21  # reads, for one output or for one plane's gradient
CHUNK_READS = 2**17


class Form(NamedTuple):
    """One way to make a mistake."""

    mistake: Mistake
    attempt: Attempt
    sentence: str


class Outcome(NamedTuple):
    cells: Ints  # numbered as they lie in memory
    values: Array
    differs: Array  # from the user's array
    is_known: Array


def can_try(check: Check) -> bool:
    """Whether attempts can model this layer, at a size that is quick."""
    plan = check.plan
    if not isinstance(plan, Plan) or plan.traits.is_random or (check.part == "gradient" and plan.traits.has_power):
        return False
    taps = math.prod(axis.kernel for axis in plan.axes)
    return taps * (math.prod(plan.counts) if check.part == "gradient" else 1) <= LARGEST_UNIT


def _spelled_out(check: Check) -> Options | None:
    """The textbook's options for the layer, with no default left, so that any of them can be changed."""
    if check.options.is_adaptive:
        return None
    layer = layer_for(check.x.shape, replace(check.options, pad_fill=None))
    kernel, stride = (tuple(getattr(axis, name) for axis in layer.axes) for name in ("kernel", "stride"))
    own = replace(check.options, kernel=kernel, stride=stride, ceil_mode=layer.ceil_mode, framework="textbook")
    own = replace(own, count_include_pad=layer.count_include_pad if own.op == "avg" else None, pads_vector=None)
    if framework_named(check.options.framework).defaults.pads and own.padding is None:
        own = replace(own, padding=tuple((axis.begin, axis.end) for axis in layer.axes))
    return replace(own, gradient=None, **dict.fromkeys(INT8_OPTIONS))  # type: ignore[arg-type]


class Trial:
    """A unit is what an attempt can compute alone: one output, or one plane of a gradient."""

    def __init__(self, check: Check) -> None:
        assert isinstance(check.plan, Plan)
        self.check, self.actual = check, check.y.ravel()
        self.memory = cache(partial(model.memory_of, plan=check.plan, x=check.x))
        self.wrong = np.ones(check.y.size, bool) if check.wrong is None else check.wrong.ravel()
        cells, own = integer_type(check.x), integer_type(check.y)
        is_output = check.part == "output"
        self.numbers = Numbers(cells, own is not None, self._limits())
        # An output of wider integers, or of text, may have passed through the input's type.
        is_within = own is not None and cells is not None and np.can_cast(own, cells)
        stored_as = own if own == check.y.dtype else cells if is_within else None
        if cells is not None and stored_as is not None and cells.itemsize == stored_as.itemsize:
            stored_as = cells  # to take it for the other signedness is a mistake of its own
        stored_as = stored_as if is_output and (check.plan.op != "sum" or check.plan.quantised) else None
        self.right = Attempt.right(check.plan, _spelled_out(check), stored_as)
        self.right = replace(self.right, rounding=check.rounded_by)
        if check.part == "gradient" and (ties := backward_plan(check.x.shape, check.options).ties) is not Ties.FIRST:
            self.right = replace(self.right, ties="shared" if ties is Ties.SHARED else "all")
        layout, is_gradient = check.plan.layout, check.part == "gradient"
        self.units = layout.batch * layout.channels if is_gradient else check.y.size
        self.unit_reads = self.right.taps * (math.prod(check.plan.counts) if is_gradient else 1)

    def _limits(self) -> tuple[float, float]:
        least, most = float(self.actual.min()), float(self.actual.max())
        stops = [np.count_nonzero(self.wrong & (self.actual == end)) > 1 for end in (least, most)]
        # One number throughout is no clamp, though a max may have started there.
        is_varied = least < most
        has_floor = stops[0] and (is_varied or self.check.plan.op == "max")
        return least if has_floor else -math.inf, most if stops[1] and is_varied else math.inf

    def forms(self, attempt: Attempt, mistakes: list[Mistake] | None = None) -> Iterator[Form]:
        for mistake in MISTAKES.values() if mistakes is None else mistakes:
            if self.check.part in mistake.parts:
                yield from (Form(mistake, *each) for each in mistake.forms(attempt, self.numbers))

    def has_shape(self, attempt: Attempt) -> bool:
        """Whether the attempt gives an array of the user's shape."""
        check, shape = self.check, attempt.stored_shape
        if check.part == "gradient":
            return check.wrong is not None and attempt.plan.counts == check.plan.counts
        return math.prod(shape) == check.y.size and (check.wrong is not None or is_written_as(shape, check.y.shape))

    def sample(self, count: int, reads: int, leaving: Array | None = None) -> Ints:
        """Some units, half of them wrong ones, with the first and last of each half. `leaving` masks cells."""
        count, halves = max(min(count, reads // self.unit_reads) // 2, 1), []
        for mask in (self.wrong, ~self.wrong):
            mask = mask if leaving is None else mask & ~leaving
            if self.check.part == "gradient":
                mask = self.check.layout.planes(mask.reshape(self.check.y.shape)).reshape(self.units, -1).max(axis=1)
            units = np.flatnonzero(mask)
            if len(units) > count:
                chosen = np.random.default_rng(0).integers(len(units), size=count)
                chosen[:2] = (0, len(units) - 1)[:count]
                units = units[chosen]
            halves.append(units)
        return np.unique(np.concatenate(halves))

    @property
    def is_sampled(self) -> bool:
        return self.units * self.unit_reads > MOST_READS

    @cached_property
    def chunks(self) -> list[Ints]:
        units = self.sample(self.units, MOST_READS // 2) if self.is_sampled else np.arange(self.units)
        return np.array_split(units, min(len(units) * self.unit_reads // CHUNK_READS + 1, len(units)))

    def run(self, attempt: Attempt, units: Ints) -> Outcome:
        check, size = self.check, None
        reads: Array | bool = False
        with np.errstate(all="ignore"):
            if check.part == "gradient":
                cells, values, size = self._gradient(attempt, units)
                is_known = np.ones(len(cells), bool)
            else:
                windows = model.read_windows(
                    attempt, self.memory(attempt.source), places := attempt.places(cells := units)
                )
                is_known, reads = windows.is_known, windows.is_read.any(axis=0)
                if check.part == "indices":
                    values, has_index = attempt_backward.indices(attempt, windows, places)
                    is_known = is_known & has_index
                else:
                    before = attempt.carry and np.where(cells % attempt.carry[0], self.actual[cells - 1], np.nan)
                    values, size = model.outputs(attempt, windows, before)
        matches, is_wrong = check.tolerance.matches(values, self.actual[cells], size), self.wrong[cells]
        # NaN and the infinities have rules of their own, which the engine has already applied.
        is_known = is_known & (np.isfinite(values) | is_wrong)
        # A stray read cannot count against an attempt. It counts for it, if the neighbouring plane gives that number.
        return Outcome(cells, values, is_known & ~matches, is_known | (reads & matches & is_wrong))

    def _gradient(self, attempt: Attempt, units: Ints) -> tuple[Ints, Array, Array]:
        plan, upstream = attempt.plan, self.check.upstream
        assert upstream is not None
        planes, *window = np.indices((len(units), *plan.counts)).reshape(len(plan.counts) + 1, -1)
        items, channels = np.divmod(units, plan.layout.channels)
        windows = model.read_windows(attempt, self.memory("own"), places := [items[planes], channels[planes], *window])
        upstream = plan.output_layout.planes(upstream)[items, channels].ravel()
        dx, size = attempt_backward.gradient(attempt, windows, places, upstream, planes)
        batch, channel, *_, step = self.right.steps
        cells = (items * batch + channels * channel)[:, None] + np.arange(math.prod(plan.layout.spatial)) * step
        return cells.ravel(), dx, size
