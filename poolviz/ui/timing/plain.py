"""A plan in plain NumPy, as a person would write it: whole-array slices, one axis at a time. For finite floats."""

import math

import numpy as np

from poolviz.engines.filling import with_fill
from poolviz.engines.forward import saturate, set_empty_windows
from poolviz.plan.axis import Axis
from poolviz.plan.bins import Cuts
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

MOST_STEPS = 50_000


def why_not(plan: AnyPlan) -> str:
    """Why plain NumPy cannot run this plan, or "" if it can."""
    if isinstance(plan, RegionPlan):
        if plan.point_max:
            return "RoIAlign's max mode has no plain NumPy form here."
        steps = len(plan.boxes) * math.prod(plan.counts)
    elif plan.seed is not None:
        return "A seeded draw has no plain NumPy form."
    else:
        steps = sum(axis.count - len(_sliding(axis)) + (axis.kernel if _sliding(axis) else 0) for axis in plan.axes)
    return f"Plain NumPy would take {steps:,} steps of Python." if steps > MOST_STEPS else ""


def pool(plan: AnyPlan, x: Array) -> Array:
    """Pool `x` by `plan`, with no compiled kernel."""
    output = np.empty(plan.output_shape, x.dtype)
    planes, pooled = plan.layout.planes(x), plan.output_layout.planes(output)
    with np.errstate(all="ignore"):
        if isinstance(plan, RegionPlan):
            for box, item in enumerate(plan.boxes.array[:, 0].astype(int)):
                pooled[box] = _bins(plan, planes[item], box)
        else:
            pooled[...] = _windows(plan, with_fill(plan, planes))
            set_empty_windows(plan, pooled)
            saturate(plan, pooled)
    return output


def _windows(plan: Plan, cells: Array) -> Array:
    def reduced(values: Array, step: np.ufunc = np.add, start: float = 0, divides: bool = False) -> Array:
        for number, axis in enumerate(plan.axes, 2):
            values = _along(np.moveaxis(values, number, -1), axis, step, start)
            values = np.moveaxis(values / axis.table().divisor.astype(values.dtype) if divides else values, -1, number)
        return values

    if plan.op == "max":
        start = plan.maximum.start
        return reduced(cells, np.maximum, start if isinstance(start, float) else -math.inf)
    if plan.traits.is_random:
        return np.asarray(np.nan_to_num(reduced(cells * cells) / reduced(cells)))
    powers = (np.abs(cells) if plan.absolute else cells) ** plan.power if plan.traits.has_power else cells
    total = reduced(powers, divides=plan.divides)
    total = total if plan.scale == 1 else total * float(plan.scale)
    return total ** (1 / plan.power) if plan.traits.has_power else total


def _sliding(axis: Axis) -> range:
    """The windows to take a tap at a time. The others are taken a window at a time."""
    return inner if len(inner := axis.full_windows()) > axis.kernel else range(0)


def _along(values: Array, axis: Axis, step: np.ufunc, start: float) -> Array:
    result, inner = np.full_like(values, start, shape=(*values.shape[:-1], axis.count)), _sliding(axis)
    part = result[..., inner.start : inner.stop]
    for at in axis.positions(inner.start) if inner else ():
        step(part, values[..., at :: axis.stride][..., : len(inner)], out=part)
    others = np.r_[0 : inner.start, inner.stop : axis.count].astype(np.int64)
    for window, first, taps, _ in zip(others, *axis.rows(others), strict=True):
        result[..., window] = step.reduce(values[..., first :: axis.dilation][..., :taps], -1, initial=start)
    return result


def _bins(plan: RegionPlan, planes: Array, box: int) -> Array:
    result = np.zeros((plan.output_layout.channels, *plan.counts))
    for i, j in np.ndindex(plan.counts):
        (rows, down), (columns, across) = _bin(plan.cuts[0], box, i), _bin(plan.cuts[1], box, j)
        channels = slice(plan.source_channel(0, i, j), None, math.prod(plan.counts) if plan.op == "psroi" else 1)
        if (cells := planes[channels, rows, columns]).size:
            result[:, i, j] = cells.max(axis=(1, 2)) if plan.op == "roi" else cells @ across @ down
    return result


def _bin(cuts: Cuts, box: int, number: int) -> tuple[slice, Array]:
    first, taps = cuts.first[box, number], cuts.taps[box, number]
    weights = np.ones(taps) if cuts.weights is None else cuts.weights[box, number, :taps]
    return slice(first, first + taps), weights / cuts.divisor[box, number]
