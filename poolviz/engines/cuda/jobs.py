"""A plan as the kernels take it."""

import math
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.arithmetic import Rounds, arithmetic_of
from poolviz.engines.cuda import kernels
from poolviz.engines.cuda.kernels import FILLINGS, JOB, NO_ARGMAX_RULES, as_field
from poolviz.engines.dtypes import DType
from poolviz.engines.indices import index_formula
from poolviz.engines.tables import BIN_MAX, bin_tables, point_table, three_axes
from poolviz.plan.layout import Array, Layout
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
    """The job for an input of `dtype`. Its indices count through each plane, until `number_as` says otherwise."""
    fields, layout, seen = np.zeros(1, JOB), plan.output_layout, dtypes.pooled_dtype(plan, dtype)
    fields["channels"], fields["channels_last"] = layout.channels, layout.channels_last and layout.outer_axes > 0
    fields["op"], fields["cell_step"], fields["fixed_divisor"] = arithmetic_of(plan), 1, 1
    cell, rule = dtypes.kernel_dtype(seen), BIN_MAX if isinstance(plan, RegionPlan) else plan.maximum
    start, fields["first_starts"], fields["nan_wins"] = dtypes.max_constants(rule, cell)
    fields["start"] = as_field(start, cell)
    if isinstance(plan, RegionPlan):
        return Job(fields, *_for_boxes(plan, fields), cell, np.dtype(np.float64), seen)
    result = dtype if plan.quantised else dtypes.result_dtype(plan.op, seen)
    total = np.dtype(np.float64) if result.kind == "f" else dtypes.result_dtype("sum", seen)
    return Job(fields, _for_windows(plan, seen, result, fields), np.zeros(1, np.float32), cell, total, result)


def _for_windows(plan: Plan, seen: DType, result: DType, fields: Array) -> Array:
    """Fill in the fields, and return the tables."""
    tables = [np.zeros(1, np.int64)]
    for table, axis in zip(fields["axes"][0], three_axes(plan.axes), strict=True):
        inner, edges = axis.compact_table()
        table["size"], table["count"], table["step"] = axis.size, axis.count, axis.dilation
        table["inner_low"], table["inner_high"], table["edges"] = inner.start, inner.stop, sum(map(len, tables))
        table["start"], table["stride"], table["taps"] = axis.start(0), axis.stride, axis.kernel
        table["fill"], table["own"] = axis.fill[0], axis.input_size
        if axis.empty is not None and (result.kind == "f" or plan.op == "max"):
            table["has_empty"], table["empty"] = 1, as_field(dtypes.nearest_value(axis.empty, result), result)
        tables.append(np.stack(edges, axis=1).ravel())
    fields["rank"], fields["seed"] = len(plan.axes), plan.seed or 0
    fields["divides"], fields["fixed_divisor"], fields["scale"] = plan.divides, float(1 / plan.scale), float(plan.scale)
    fields["power"], fields["absolute"] = plan.power, plan.absolute and plan.traits.has_power
    if isinstance(plan.fill, float):
        with np.errstate(over="ignore"):
            fields["fill"] = as_field(dtypes.nearest_value(plan.fill, seen), dtypes.kernel_dtype(seen))
    if plan.fill is not None:
        fields["filling"] = FILLINGS.index(plan.fill.upper() if isinstance(plan.fill, str) else "CONSTANT")
    if plan.maximum.unbeaten is not None:
        fields["has_unbeaten"], fields["unbeaten"] = 1, as_field(plan.maximum.unbeaten, result)
    if rule := plan.quantised:
        fields["input_zero"], fields["output_zero"] = rule.input_zero_point, rule.output_zero_point
        fields["rounding"] = Rounds[rule.rounding.name]
        fields["multiplier"] = np.float32(rule.input_scale) / np.float32(rule.output_scale)
    if dtypes.may_overflow(plan, seen):
        fields["largest"] = dtypes.highest_integer(seen) / math.prod(min(a.kernel, a.size) for a in plan.axes) * 0.999
    return np.concatenate(tables)


def _for_boxes(plan: RegionPlan, fields: Array) -> tuple[Array, Array]:
    """Fill in the fields, and return the tables and the weights."""
    items, *bins = bin_tables(plan)
    tables, weights = [items, np.zeros(1, np.int64)], [np.zeros(1, np.float32)]
    fields["axes"]["size"][0], fields["axes"]["count"][0] = (1, *plan.layout.spatial), (1, *plan.counts)
    for table, rows, cuts in zip(fields["axes"][0, 1:], bins, plan.cuts, strict=True):
        table["edges"] = sum(map(len, tables))
        tables.append(rows.ravel())
        if (numbers := point_table(cuts) if plan.point_max else cuts.weights) is not None:
            table["start"], table["taps"] = sum(map(len, weights)), numbers.shape[2]
            weights.append(numbers.astype(np.float32).ravel())
    return np.concatenate(tables), np.concatenate(weights)


def number_as(plan: AnyPlan, fields: Array) -> None:
    """Make the kernels give and take indices as the plan's framework numbers them."""
    if isinstance(plan, Plan):
        formula = index_formula(plan)
        name = formula.no_argmax.name if formula.no_argmax.name in NO_ARGMAX_RULES else "STAND_IN"
        for field, value in (formula._asdict() | {"no_argmax": NO_ARGMAX_RULES.index(name)}).items():
            fields[field] = value


def strides_of(array: Any, layout: Layout) -> list[int]:
    """An array's strides in cells, for batch, channels and three spatial axes."""
    strides = [stride // array.dtype.itemsize for stride in array.strides]
    if layout.channels_last and layout.outer_axes:
        strides.insert(layout.outer_axes - 1, strides.pop())
    outer = [0] * (2 - layout.outer_axes) + strides[: layout.outer_axes]
    return outer + [0] * (3 - len(layout.spatial)) + strides[layout.outer_axes :]


def index_dtype(fields: Array, *arrays: Any) -> DType:
    """The narrowest type that holds every position, since 32 bits are several times faster to divide."""
    reaches = [int(np.abs(array.strides) @ array.shape) // array.dtype.itemsize for array in arrays]
    axes = fields["axes"][0].tolist()
    positions = [abs(start) + count * stride + taps * step for _, count, step, _, _, start, stride, taps, *_ in axes]
    largest = max(*reaches, *(array.size for array in arrays), math.prod(axis[0] for axis in axes), *positions)
    return np.dtype(np.int32 if largest < kernels.LARGEST_NARROW_INDEX else np.int64)
