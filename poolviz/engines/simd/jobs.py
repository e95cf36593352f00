"""The jobs of the kernels for boxes, and what all jobs are made with."""

import math
from typing import Any

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.engines.simd import bins, bins_backward
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.launch import Launch
from poolviz.engines.simd.values import LANES
from poolviz.engines.tables import bin_tables
from poolviz.engines.threads import THREADS
from poolviz.plan.layout import Array
from poolviz.plan.regions import RegionPlan
from poolviz.plan.rules import ceil_div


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
    job = job._replace(results=results, square=square)
    tasks = job.batch * ceil_div(job.channels, block) * job.groups
    description = block, plan.op, formula
    return Launch(bins.build, description, job, tasks, plan.reads, (square + LANES**2) * formula.total.itemsize, kept)


def for_bins_backward(plan: RegionPlan, dtype: DType) -> Launch:
    kept: list[Array] = []
    job = _bins_job(plan, dtype, kept)
    return Launch(bins_backward.build, (plan.op, dtype.name), job, job.channels, plan.reads, 0, kept)
