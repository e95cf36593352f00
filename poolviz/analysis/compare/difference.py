"""How two layers differ: on every input, and on the one at hand."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from poolviz.analysis.compare.boxes import bin_cause, differing_bins, likely_maps
from poolviz.analysis.compare.causes import Cause, CauseName, Side, cause_of, extreme_cause
from poolviz.analysis.compare.equivalence import differ_at, first_mismatch, indices, window_shares
from poolviz.analysis.explain.pooled import Index, pooled_plane
from poolviz.engines.forward import Result, run
from poolviz.errors import NotModelled
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan


@dataclass(frozen=True, repr=False)
class Difference:
    """Why two frameworks give different answers."""

    plans: tuple[AnyPlan, AnyPlan]
    cause: CauseName
    sentence: str
    window: Index | None  # an output that shows it; None if the shapes differ
    plane: tuple[int, int] = (0, 0)  # its batch item and channel
    hidden: bool = False  # the data that was given does not show it

    def __str__(self) -> str:
        return self.sentence + " This data hides it." * self.hidden

    __repr__ = __str__

    @cached_property
    def sample(self) -> Array:
        """An input on which the two give different answers."""
        a, b = self.plans
        is_windows = isinstance(a, Plan) and isinstance(b, Plan)
        for x in _likely_samples(a, b, self.window) if is_windows else likely_maps(a.layout):  # type: ignore[arg-type]
            with suppress(NotModelled):
                if self.is_shown_by(x):
                    return x
        raise AssertionError("The plans differ, so one of these inputs must show it.")

    def is_shown_by(self, x: Array) -> bool:
        return self.window is None or bool(differing_cells(*(run(plan, x) for plan in self.plans)).any())

    def cells_read(self) -> set[Index]:
        """The input cells that either framework reads for `window`."""
        windows = (window_shares(plan, self.window or ()) for plan in self.plans if isinstance(plan, Plan))
        return {cell for shares in windows for cell in itertools.product(*(share.cells for share in shares))}


def differing_cells(a: Result, b: Result) -> Array:
    """For results of one shape. Rounding is no difference."""
    first, second = a.output, b.output
    tolerance = 4 * np.finfo(first.dtype).eps if first.dtype.kind == "f" else 0
    differs = first != second
    if tolerance and differs.any():
        differs[differs] = ~np.isclose(first[differs], second[differs], tolerance, 0, equal_nan=True)
    if a.indices is not None and b.indices is not None:
        differs |= a.indices != b.indices
    return np.asarray(differs)


def unshared_cells(own: Result, other: Result) -> Array:
    """Mark the cells of `own` that differ from those of `other`, or that `other` is too small to have."""
    shared = tuple(map(slice, map(min, own.output.shape, other.output.shape)))
    parts = (Result(r.output[shared], None if r.indices is None else r.indices[shared]) for r in (own, other))
    marks = np.ones(own.output.shape, bool)
    marks[shared] = differing_cells(*parts)
    return marks


def first_extra_output(a: AnyPlan, b: AnyPlan) -> Index:
    """Return the first output that only one of two plans has, or the very first if their sizes agree."""
    pairs = list(zip(a.counts, b.counts, strict=True))
    longer = next((axis for axis, (m, n) in enumerate(pairs) if m != n), None)
    return tuple(min(pair) if axis == longer else 0 for axis, pair in enumerate(pairs))


Planned = tuple[Options, AnyPlan]


def find_difference(
    first: Planned, second: Planned, x: Array | None = None, results: tuple[Result, ...] = ()
) -> Difference | None:
    """`results` are those of the two plans on `x`."""
    a, b = first[1], second[1]
    if isinstance(a, Plan) and isinstance(b, Plan):
        return _between_windows(Side(first[0], a), Side(second[0], b), x, results)
    assert isinstance(a, RegionPlan) and isinstance(b, RegionPlan)
    differing = differing_bins(a, b)[:, None]
    shown = a.output_layout.planes(differing_cells(*results)) & differing if results else differing
    if not differing.any():
        return None
    box, channel, row, column = _first(shown if shown.any() else differing)
    name, sentence = bin_cause(a, b, box, (row, column))
    return Difference((a, b), name, sentence, (row, column), (box, channel), hidden=not shown.any())


def _first(mask: Array) -> list[int]:
    return [int(at) for at in np.unravel_index(mask.argmax(), mask.shape)]


def _between_windows(a: Side, b: Side, x: Array | None, results: tuple[Result, ...]) -> Difference | None:
    plans = a.plan, b.plan
    if a.plan.output_shape != b.plan.output_shape:
        return Difference(plans, *cause_of(a, b, None), None)
    if x is not None and (cells := a.plan.layout.planes(differing_cells(*results))).any():
        batch, channel, *rest = _first(cells)
        window = tuple(rest)
        if _part_at(*plans, window):
            cause = cause_of(a, b, window)
        else:
            cause = _from_the_data(plans, x, results, (batch, channel), window)
        return Difference(plans, *cause, window, (batch, channel))
    if (differing := first_mismatch(*plans)) is None:
        return None
    return Difference(plans, *cause_of(a, b, differing), differing, hidden=x is not None)


def _part_at(a: Plan, b: Plan, window: Index) -> bool:
    ours, theirs = window_shares(a, window), window_shares(b, window)
    return differ_at(a, b, window) or (a.return_indices and indices(a, ours) != indices(b, theirs))


def _from_the_data(
    plans: tuple[Plan, Plan], x: Array, results: tuple[Result, ...], at: tuple[int, int], window: Index
) -> Cause:
    first, second = (pooled_plane(plan, x, result, *at) for plan, result in zip(plans, results, strict=True))
    reads = [np.array(s.reads) + a.fill[0] for s, a in zip(window_shares(plans[0], window), plans[0].axes, strict=True)]
    has_nan = bool(np.isnan(first.cells[np.ix_(*reads)]).any())
    return extreme_cause(*plans, window, has_nan, (first.output[window], second.output[window]))


def _likely_samples(a: Plan, b: Plan, window: Index | None) -> Iterator[Array]:
    """The plainest first. The last ones single out each cell that only one plan reads, so one of all must tell."""
    layout = a.layout
    ramp = np.arange(math.prod(layout.shape), dtype=np.float32).reshape(layout.shape) % 999 + 1
    yield ramp
    yield -ramp
    fills = [plan.fill for plan in (a, b) if isinstance(plan.fill, float) and math.isfinite(plan.fill)]
    ground = min(fills, default=0.0) - 1
    yield np.full(layout.shape, ground, np.float32)
    assert window is not None
    if a.op == "stochastic":  # a sum below zero, whatever the fill adds
        yield -ramp - max(map(abs, fills), default=0.0) * math.prod(axis.kernel for axis in a.axes)
    ours, theirs = window_shares(a, window), window_shares(b, window)
    for number, (first, second) in enumerate(zip(ours, theirs, strict=True)):
        for cell in sorted(set(first.cells) ^ set(second.cells))[:1] or sorted(set(first.cells))[::-1]:
            x = np.full(layout.shape, ground, np.float32)
            layout.planes(x)[(slice(None),) * (2 + number) + (cell,)] = max(fills, default=0.0) + 9
            yield x
