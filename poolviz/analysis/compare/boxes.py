"""Finds where two plans for the same boxes differ, and why."""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from poolviz.analysis.compare.limits import check_limits
from poolviz.analysis.explain.box_steps import bin_cells, box_steps, rounds_in_image
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.bins import Cuts
from poolviz.plan.layout import Array, Layout
from poolviz.plan.regions import PointMax, RegionPlan


def differing_bins(a: RegionPlan, b: RegionPlan) -> Array:
    """Mark the bins, as (boxes, rows, columns), whose value differs between two plans for some input."""
    check_limits(a)
    rows, columns = map(_differing_cuts, a.cuts, b.cuts)
    differs = rows[:, :, None] | columns[:, None]
    if a.point_max or b.point_max:
        differs = differs | _differing_maxima(a, b)
    is_empty = [(plan.cuts[0].taps == 0)[:, :, None] | (plan.cuts[1].taps == 0)[:, None] for plan in (a, b)]
    return np.asarray(differs & ~(is_empty[0] & is_empty[1]))


def _differing_maxima(a: RegionPlan, b: RegionPlan) -> Array:
    """Where RoIAlign's max mode tells apart two bins whose averages would be equal."""
    if a.op != b.op:
        return np.array(True)
    (ours, our_ends), (theirs, their_ends) = map(_max_outline, (a, b))
    rows, columns = ((np.abs(p - q) > 1e-5).any(axis=0) for p, q in zip(our_ends, their_ends, strict=True))
    return np.asarray((ours != theirs).any(axis=0) | rows[:, :, None] | columns[:, None])


def _max_outline(plan: RegionPlan) -> tuple[Array, list[Array]]:
    """For each bin: whether it averages, leaves cells unblended and lets 0 compete; and its first and last points."""
    facts, ends = [], []
    for cuts, side in zip(plan.cuts, plan.sides, strict=True):
        assert cuts.samples
        at, counts = cuts.samples.at.clip(0, side.size - 1), cuts.samples.counts
        low, high = at.min(axis=2, where=counts, initial=side.size), at.max(axis=2, where=counts, initial=0)
        blends = cuts.samples.high_share > 0
        between, on_cell = (counts & blends).any(axis=2), (counts & ~blends).any(axis=2)
        facts.append(np.stack([low < high, between, on_cell, counts.sum(axis=2) < cuts.divisor]))
        ends.append(np.stack([low, high]))
    is_spread, is_between, is_on_cell, is_outside = facts[0][..., None] | facts[1][:, :, None]
    way = plan.point_max
    averages = (is_spread | is_outside) & (way is None)
    has_zero = is_outside | (way is PointMax.POINTS_OR_ZERO) | (is_on_cell & (way is PointMax.CORNERS))
    return np.stack([averages, is_between & (way is PointMax.CORNERS), has_zero]), ends


def _differing_cuts(a: Cuts, b: Cuts) -> Array:
    if a.weights is None or b.weights is None:
        return np.asarray((a.first != b.first) | (a.taps != b.taps))
    # Each side's weights, laid over the same cells.
    origin = np.minimum(np.where(a.taps, a.first, b.first), np.where(b.taps, b.first, a.first))
    shifts = [np.where(cuts.taps, cuts.first - origin, 0) for cuts in (a, b)]
    laid = np.zeros((2, *origin.shape, np.max(shifts, initial=0) + max(a.weights.shape[2], b.weights.shape[2])))
    for target, shift, weights, cuts in zip(laid, shifts, (a.weights, b.weights), (a, b), strict=True):
        np.put_along_axis(target, shift[..., None] + np.arange(weights.shape[2]), weights / cuts.divisor[..., None], 2)
    return np.asarray((np.abs(laid[0] - laid[1]) > 1e-5).any(axis=2))


def bin_cause(a: RegionPlan, b: RegionPlan, box: int, at: Index) -> tuple[Literal["default", "bins", "formula"], str]:
    if a.sides[0].aligned != b.sides[0].aligned and a.op == "roi_align":
        first, second = (plan.sides[0].aligned for plan in (a, b))
        text = f"aligned is left out, and by default it is {first} in {a.whom} and {second} in {b.whom}"
        return "default", f"A different default: {text}, which moves every point by half a cell."
    if a.op == b.op == "roi_align" and a.sides[0].sampling_ratio != b.sides[0].sampling_ratio:
        ratios = [plan.sides[0].sampling_ratio or "the bin's length" for plan in (a, b)]
        text = f"sampling_ratio is left out, and by default it is {ratios[0]} in {a.whom} and {ratios[1]} in {b.whom}"
        return "default", f"A different default: {text}."
    if a.op == b.op and a.point_max != b.point_max:
        ways = [plan.point_max.value if plan.point_max else "averages the points" for plan in (a, b)]
        return "formula", f"The formula: {a.whom} {ways[0]}; {b.whom} {ways[1]}."
    axis = 0 if _differing_cuts(a.cuts[0], b.cuts[0])[box, at[0]] else 1
    ours, theirs = ({name: text for _, name, text in box_steps(plan, box, axis)} for plan in (a, b))
    cell = a.cell_names[axis]
    if rounds_in_image(a) != rounds_in_image(b) or ours["Length"] != theirs["Length"]:
        first_text, second_text = (
            f"{'rounds, then scales' if rounds_in_image(plan) else 'scales, then rounds'}, "
            f"for a length of {steps['Length'].partition(', so')[0]}"
            for plan, steps in ((a, ours), (b, theirs))
        )
        return "bins", f"Rounding: for the {cell}s of box {box}, {a.whom} {first_text}; {b.whom} {second_text}."
    reads = (bin_cells(plan, box, at)[axis] for plan in (a, b))
    spans = [f"{cell}s {each.start} up to {each.stop}" for each in reads]
    return "bins", f"Bin edges: in box {box}, bin {at[axis]} has {spans[0]} in {a.whom} and {spans[1]} in {b.whom}."


def likely_maps(layout: Layout) -> Iterator[Array]:
    """A rising map shows where a bin ends, a falling one where it starts, and noise shows any other weight."""
    ramp = np.arange(1, math.prod(layout.spatial) + 1, dtype=np.float32).reshape(layout.spatial)
    for plane in (ramp, -ramp, np.random.default_rng(0).random(ramp.shape)):
        x = np.empty(layout.shape, np.float32)
        layout.planes(x)[...] = plane
        yield x
