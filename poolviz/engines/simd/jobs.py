"""The number types and constants of each reduction, and the jobs of the kernels for boxes."""

import math
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.dtypes import DType
from poolviz.engines.simd import bins, bins_backward
from poolviz.engines.simd.launch import Launch
from poolviz.engines.simd.reductions import argmax_key
from poolviz.engines.simd.vectors import LANES
from poolviz.engines.tables import bin_tables
from poolviz.engines.threads import THREADS
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.regions import RegionPlan
from poolviz.plan.rules import ceil_div


class Formula(NamedTuple):
    """A reduction by name, with its number types and its constants."""

    name: str
    source: DType
    total: DType
    result: DType
    identity: Any
    empty: Any = 0  # for an empty bin

    @property
    def description(self) -> tuple[str, ...]:
        return self.name, self.source.name, self.total.name, self.result.name


def max_formula(rule: MaxRule, dtype: DType, wants_argmax: bool, is_in_order: bool = False) -> Formula:
    total = dtypes.kernel_dtype(dtype)
    stored, (start, first_starts, _) = total if dtype.kind == "b" else dtype, dtypes.max_constants(rule, total)
    nan = "" if dtype.kind != "f" or is_in_order else "_skip_nan" if rule.nan is Nan.SKIP else "_keep_nan"
    if not wants_argmax:
        name = "max_keep_nan_from_start" if nan == "_keep_nan" and start > -np.inf else f"max{nan}"
        return Formula(name, stored, total, stored, start)
    keys = argmax_key(start, not first_starts), argmax_key(total.type(0), True)
    return Formula(f"argmax{nan}", stored, np.dtype(np.int64), stored, *keys)


def sum_formulas(dtype: DType, result: DType, divides: bool, is_wide: bool) -> list[Formula]:
    """A sum, and then one with float64 totals for when float32 overflows."""
    name, source = "mean" if divides else "sum", np.dtype(np.uint8) if dtype.kind == "b" else dtype
    wide = np.dtype(np.float64) if result.kind == "f" else result
    totals = wide if is_wide else dtypes.kernel_dtype(result), wide
    return [Formula(name, source, total, result, 0) for total in totals]


def rounded(count: int) -> int:
    return ceil_div(count, LANES) * LANES


def keep(kept: list[Array], values: Any, dtype: Any = np.int64) -> int:
    """The address of `values`, which stay alive as long as `kept` does."""
    kept.append(np.ascontiguousarray(values, dtype))
    return int(kept[-1].ctypes.data)


def _bins_job(plan: RegionPlan, weights_dtype: DType, kept: list[Array]) -> bins.Job:
    (items, *tables), axes = bin_tables(plan), []
    for size, table, cuts in zip(plan.layout.spatial, tables, plan.cuts, strict=True):
        weights = (0, 0) if cuts.weights is None else (keep(kept, cuts.weights, weights_dtype), cuts.weights.shape[2])
        axes.append(bins.BinTable(size, table.shape[1], keep(kept, table), *weights))
    layout, channels, order = plan.layout, plan.output_layout.channels, np.argsort(items, kind="stable")
    boxes = keep(kept, order), keep(kept, np.searchsorted(items[order], np.arange(layout.batch + 1)))
    return bins.Job(axes[0], axes[1], layout.batch, channels, layout.channels // channels, *boxes)


def for_bins(plan: RegionPlan, formula: Formula) -> Launch:
    kept: list[Array] = []
    job = _bins_job(plan, formula.total, kept)
    block = 4 * LANES if job.channels >= 4 * LANES * THREADS and formula.total.itemsize < 8 else 2 * LANES
    results = rounded(math.prod(plan.layout.spatial)) * block
    square = results + rounded(math.prod(plan.counts)) * block
    constants = keep(kept, [formula.identity, formula.empty], formula.total)
    job = job._replace(constants=constants, results=results, square=square)
    tasks = job.batch * ceil_div(job.channels, block) * job.groups
    description = block, plan.op == "roi_align", *formula.description
    return Launch(bins.build, description, job, tasks, plan.reads, (square + LANES**2) * formula.total.itemsize, kept)


def for_bins_backward(plan: RegionPlan, dtype: DType) -> Launch:
    kept: list[Array] = []
    job = _bins_job(plan, dtype, kept)
    return Launch(bins_backward.build, (plan.op, dtype.name), job, job.channels, plan.reads, 0, kept)
