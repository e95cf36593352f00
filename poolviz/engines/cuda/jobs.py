"""A plan as the kernels take it."""

import math
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.cuda import kernels
from poolviz.engines.cuda.kernels import FILLINGS, JOB, NO_WINNERS, OPS, as_field
from poolviz.engines.dtypes import DType
from poolviz.plan.axis import UNIT_AXIS
from poolviz.plan.layout import Array, Layout
from poolviz.plan.maximum import MaxRule, Nan, NoWinner, Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan


class Job(NamedTuple):
    fields: Array  # one record
    tables: Array
    weights: Array
    cell: DType
    total: DType
    result: DType


def make_job(plan: AnyPlan, dtype: DType) -> Job:
    """Winners are indices into each plane, until `number_as` says otherwise."""
    fields, layout = np.zeros(1, JOB), plan.output_layout
    fields["channels"], fields["channels_last"] = layout.channels, layout.channels_last and layout.outer_axes > 0
    fields["cell_step"] = fields["fixed_divisor"] = 1
    return _for_boxes(plan, dtype, fields) if isinstance(plan, RegionPlan) else _for_windows(plan, dtype, fields)


def _set_max_rule(fields: Array, rule: MaxRule, cell: DType) -> None:
    fields["start"], fields["first_starts"] = (
        as_field(dtypes.max_start(rule, cell), cell),
        dtypes.first_cell_starts(rule, cell),
    )
    fields["nan_wins"] = rule.nan in (Nan.KEEP, Nan.UNKNOWN)


def _for_windows(plan: Plan, dtype: DType, fields: Array) -> Job:
    seen = dtypes.pooled_dtype(plan, dtype)
    cell, result = dtypes.kernel_dtype(seen), dtype if plan.quantised else dtypes.result_dtype(plan.op, seen)
    total = np.dtype(np.float64) if result.kind == "f" else dtypes.result_dtype("sum", seen)
    tables = [np.zeros(1, np.int64)]
    for line, axis in zip(fields["axes"][0], (UNIT_AXIS,) * (3 - len(plan.axes)) + plan.axes, strict=True):
        inner, edges = axis.compact_table()
        geometry = (
            axis.size,
            axis.count,
            axis.dilation,
            inner.start,
            inner.stop,
            axis.start(0),
            axis.stride,
            axis.kernel,
        )
        empty = dtypes.lowest(result) if axis.empty == "lowest" else axis.empty
        is_special = empty is not None and (result.kind == "f" or plan.op == "max")
        special = is_special, as_field(dtypes.nearest_value(empty or 0, result), result) if is_special else 0
        line.setfield(
            np.array([*geometry, sum(map(len, tables)), axis.fill[0], axis.input_size, 0, *special]), (np.int64, 14)
        )
        tables.append(np.stack(edges, axis=1).ravel())
    stochastic = "DRAW" if plan.has_winners else "MEAN" if plan.zero_unless_positive else "RATIO"
    fields["op"], fields["rank"] = OPS.index(stochastic if plan.op == "stochastic" else plan.op.upper()), len(plan.axes)
    fields["divides"], fields["fixed_divisor"], fields["scale"] = plan.divides, float(1 / plan.scale), float(plan.scale)
    fields["power"], fields["absolute"], fields["seed"] = plan.power, plan.absolute and plan.op == "lp", plan.seed or 0
    if isinstance(plan.fill, float):
        with np.errstate(over="ignore"):
            fields["filling"], fields["fill"] = (
                FILLINGS.index("CONSTANT"),
                as_field(dtypes.nearest_value(plan.fill, seen), cell),
            )
    elif plan.fill:
        fields["filling"] = FILLINGS.index(plan.fill.upper())
    _set_max_rule(fields, plan.maximum, cell)
    if plan.maximum.unbeaten is not None:
        fields["has_unbeaten"], fields["unbeaten"] = 1, as_field(plan.maximum.unbeaten, result)
    if rule := plan.quantised:
        fields["is_int8"], fields["input_zero"], fields["output_zero"] = (
            1,
            rule.input_zero_point,
            rule.output_zero_point,
        )
        fields["multiplier"] = np.float32(rule.input_scale) / np.float32(rule.output_scale)
    if plan.op == "sum" and seen.kind != "f" and seen.itemsize == 8:
        fields["largest"] = dtypes.highest_whole(seen) / math.prod(min(a.kernel, a.size) for a in plan.axes) * 0.999
    return Job(fields, np.concatenate(tables), np.zeros(1, np.float32), cell, total, result)


def _for_boxes(plan: RegionPlan, dtype: DType, fields: Array) -> Job:
    result = dtypes.result_dtype(plan.op, dtype)
    tables, weights = [plan.boxes.array[:, 0].astype(np.int64), np.zeros(1, np.int64)], [np.zeros(1, np.float32)]
    fields["op"], fields["axes"]["size"], fields["axes"]["count"] = OPS.index(plan.op.upper()), 1, 1
    for line, side, cuts in zip(fields["axes"][0, 1:], plan.sides, plan.cuts, strict=True):
        line["size"], line["count"], line["edges"] = side.size, side.bins, sum(map(len, tables))
        tables.append(np.stack([cuts.first, cuts.taps, cuts.divisor], axis=2).ravel())
        if cuts.weights is not None:
            line["start"], line["taps"] = sum(map(len, weights)), cuts.weights.shape[2]
            weights.append(cuts.weights.astype(np.float32).ravel())
    _set_max_rule(fields, MaxRule("lowest", Nan.SKIP), cell := dtypes.kernel_dtype(result))
    return Job(fields, np.concatenate(tables), np.concatenate(weights), cell, np.dtype(np.float64), result)


def number_as(plan: AnyPlan, fields: Array) -> None:
    if isinstance(plan, Plan):
        rule = plan.maximum
        fields["batch_step"], fields["channel_step"], fields["cell_step"] = plan.index_steps
        fields["counts_from_window"] = rule.numbering is Numbering.WINDOW
        fields["no_winner"] = NO_WINNERS.index(rule.no_winner.name if rule.no_winner.name in NO_WINNERS else "STAND_IN")
        fields["stand_in"] = -sum(plan.cell_steps) * (rule.no_winner is NoWinner.MINUS_ONE_EACH_AXIS)


def strides_of(array: Any, layout: Layout) -> list[int]:
    """In cells, for batch, channels and three spatial axes."""
    strides = [stride // array.dtype.itemsize for stride in array.strides]
    if layout.channels_last and layout.outer_axes:
        strides.insert(layout.outer_axes - 1, strides.pop())
    outer = [0] * (2 - layout.outer_axes) + strides[: layout.outer_axes]
    return outer + [0] * (3 - len(layout.spatial)) + strides[layout.outer_axes :]


def index_dtype(fields: Array, *arrays: Any) -> DType:
    """32 bits are several times faster to divide."""
    reaches = [
        sum(abs(step) * size for step, size in zip(a.strides, a.shape, strict=True)) // a.dtype.itemsize for a in arrays
    ]
    axes = fields["axes"][0].tolist()
    positions = [abs(start) + count * stride + taps * step for _, count, step, _, _, start, stride, taps, *_ in axes]
    largest = max(*reaches, *(array.size for array in arrays), math.prod(axis[0] for axis in axes), *positions)
    return np.dtype(np.int32 if largest < kernels.LARGEST_NARROW_INDEX else np.int64)
