"""Finds where two plans differ, from a few windows that stand for all."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import fields
from fractions import Fraction
from operator import attrgetter
from typing import Any

import numpy as np

from poolviz.analysis.compare.boxes import differing_bins
from poolviz.analysis.compare.formulas import Share, formula, shares
from poolviz.analysis.compare.limits import check_limits, evenly_spaced
from poolviz.analysis.explain.pooled import Index
from poolviz.engines.indices import index_formula
from poolviz.plan.axis import Axis
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

_SET_APART = ("who", "evidence", "notes", "stages", "steps", "axes", "maximum", "absolute", "divisor", "empty")
_of_plan, _of_axis = (
    attrgetter(*(each.name for each in fields(kind) if each.name not in _SET_APART)) for kind in (Plan, Axis)
)


def rules_of(plan: AnyPlan) -> tuple[Any, ...] | None:
    """Return all that a plan's values depend on, for finite input. None if that takes a look at its windows."""
    if not isinstance(plan, Plan) or plan.return_indices:
        return None
    # Only an empty window shows a start value, or a framework's rule for empty windows.
    for axis in plan.axes:
        is_plain = axis.dilation == 1 and not axis.stops_at_padding
        if not (is_plain and axis.stop(0) > 0 and axis.start(axis.count - 1) < axis.size):
            return None
    axes = tuple((type(axis), _of_axis(axis), axis.divisor if plan.divides else None) for axis in plan.axes)
    return _of_plan(plan), axes, plan.traits.has_power and plan.absolute


def are_same(a: AnyPlan, b: AnyPlan) -> bool:
    """Tell whether two plans give the same output for every finite input."""
    if isinstance(a, Plan) and isinstance(b, Plan):
        return a.output_shape == b.output_shape and first_mismatch(a, b) is None
    assert isinstance(a, RegionPlan) and isinstance(b, RegionPlan)
    return a.output_shape == b.output_shape and not differing_bins(a, b).any()


def first_mismatch(a: Plan, b: Plan) -> Index | None:
    """A window of both plans whose value differs for some finite input, or else one whose index does."""
    check_limits(a)
    check_limits(b)
    rows = []
    for axis_a, axis_b in zip(a.axes, b.axes, strict=True):
        windows = representative_windows(axis_a, axis_b)
        rows.append(list(zip(windows, shares(a, axis_a, windows), shares(b, axis_b, windows), strict=True)))
    kinds = [list({_kind(a, b, *entry[1:]): entry for entry in reversed(row)}.values()) for row in rows]
    for window, of_a, of_b in _windows([sorted(row, key=lambda entry: entry[0]) for row in kinds]):
        if formula(a, of_a) != formula(b, of_b):
            return window
    if a.return_indices and b.return_indices and not _are_numbered_alike(a, b, rows):
        for window, of_a, of_b in _windows(rows):
            if indices(a, of_a) != indices(b, of_b):
                return window
    return None


Row = list[tuple[int, Share, Share]]


def _windows(rows: list[Row]) -> Iterator[tuple[Index, Sequence[Share], Sequence[Share]]]:
    for entries in itertools.product(*rows):
        window, of_a, of_b = zip(*entries, strict=True)
        yield window, of_a, of_b


def representative_windows(a: Axis, b: Axis) -> list[int]:
    """List the windows that stand for all on two axes. Inner ones are evenly spaced, so a few decide for the rest."""
    count = min(a.count, b.count)
    inner_a, inner_b = evenly_spaced(a), evenly_spaced(b)
    inner = range(count)[max(inner_a.start, inner_b.start) : min(inner_a.stop, inner_b.stop)]
    if not inner:
        return list(range(count))
    return [*range(inner.start), *inner[:2], *inner[2:][-1:], *range(inner.stop, count)]


def _kind(a: Plan, b: Plan, of_a: Share, of_b: Share) -> Hashable:
    """All that decides whether formulas are equal. A wide padding has many windows, but few kinds."""

    def outline(plan: Plan, share: Share) -> Hashable:
        own = len(share.cells) * share.weight
        if plan.op != "max" and isinstance(plan.fill, float) and (plan.fill or plan.power < 0):
            return own, len(share.reads), share.divisor
        return bool(own), own < len(share.reads), bool(share.divisor)

    bottom = of_b.weight * of_a.divisor
    ratio = bottom and Fraction(of_a.weight * of_b.divisor, bottom)
    return of_a.cells == of_b.cells, ratio, outline(a, of_a), outline(b, of_b)


def _are_numbered_alike(a: Plan, b: Plan, rows: list[Row]) -> bool:
    def numbering(plan: Plan) -> object:
        own = index_formula(plan)
        offsets = own.offset(0, plan.layout.batch - 1, 0), own.offset(0, 0, plan.layout.channels - 1)
        return *offsets, own.cell_step, own.counts_from_window, [axis.fill for axis in plan.axes]

    return numbering(a) == numbering(b) and all(x.reads and x.reads == y.reads for row in rows for _, x, y in row)


def indices(plan: Plan, window: Sequence[Share]) -> list[int]:
    """The index of each corner of a window, in the first and last plane. Being linear, these decide for all."""

    def flat(position: Sequence[int]) -> int:
        places = zip(position, plan.axes, plan.cell_steps, strict=True)
        return sum((at + axis.fill[0]) * step for at, axis, step in places)

    corners = [-1] * 2 ** len(window)
    if all(share.reads for share in window):
        corners = [flat(corner) for corner in itertools.product(*((s.reads[0], s.reads[-1]) for s in window))]
    planes = np.array([[0, 0], [plan.layout.batch - 1, 0], [0, plan.layout.channels - 1]], object)
    argmax = np.array([corners] * len(planes), object)  # Python's integers, since a shape alone can be huge
    index_formula(plan).renumber(argmax, flat([s.reads.start for s in window]), planes[:, :1], planes[:, 1:])
    return list(argmax.ravel())


def window_shares(plan: Plan, window: Index) -> list[Share]:
    return [shares(plan, axis, [at])[0] for axis, at in zip(plan.axes, window, strict=True)]


def differ_at(a: Plan, b: Plan, window: Index) -> bool:
    return formula(a, window_shares(a, window)) != formula(b, window_shares(b, window))
