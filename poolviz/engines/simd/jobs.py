"""A fast kernel with the work that it is given."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.compiling import THREADS
from poolviz.engines.dtypes import DType
from poolviz.engines.simd import bins, building, scatter, team
from poolviz.engines.simd.reductions import winner_key
from poolviz.engines.simd.vectors import LANES
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.regions import RegionPlan
from poolviz.plan.rules import ceil_div

LEAST_SHARED_WORK = 50_000  # cells; below that, a second thread costs more than it saves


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


def max_formula(rule: MaxRule, dtype: DType, wants_winners: bool) -> Formula | None:
    total = dtypes.kernel_dtype(dtype)
    stored = total if dtype.kind == "b" else dtype
    start, nan = dtypes.max_start(rule, total), "_nan" * (dtype.kind == "f" and rule.nan is not Nan.SKIP)
    if not wants_winners:
        return Formula(f"max{nan}", stored, total, stored, start)
    if total != np.float32 and dtype.itemsize > 2:  # a key has 32 bits for the value, and one value is for NaN
        return None
    keys = winner_key(start, not dtypes.first_cell_starts(rule, total)), winner_key(total.type(0), True)
    return Formula(f"winner{nan}", stored, np.dtype(np.int64), stored, *keys)


def sum_formula(dtype: DType, result: DType, divides: bool, is_wide: bool) -> Formula:
    total = np.dtype(np.float64) if is_wide and result.kind == "f" else dtypes.kernel_dtype(result)
    return Formula("mean" if divides else "sum", np.dtype(np.uint8) if dtype.kind == "b" else dtype, total, result, 0)


@dataclass
class Launch:
    """A kernel with its job. Call it with C-contiguous arrays of just the sizes that the job was made for."""

    name: str
    job: tuple[Any, ...]
    tasks: int
    work: int  # cells read and written
    room: int = 0  # bytes of scratch for each thread
    kept: list[Array] = field(default_factory=list)  # what the job points to

    def __post_init__(self) -> None:
        self._packed = np.array(list(_flat(self.job)), np.int64)
        self._job, self._kernel, self.room = self._packed.ctypes.data, 0, rounded(self.room, 128)
        # Several turns for each thread, so that one that starts late or runs slowly holds nobody up.
        turns = (
            THREADS * min(self.work // LEAST_SHARED_WORK // 3 + 1, 4)
            if self.work >= LEAST_SHARED_WORK and THREADS > 1
            else 1
        )
        self._share = ceil_div(self.tasks, turns)

    def __call__(self, x: Array, y: Array, winners: Array | None = None) -> bool:
        """Whether the kernel met something that it flags."""
        self._kernel = self._kernel or building.address_of(self.name)
        return bool(team.run(self._kernel, self._job, x, y, winners, self.room, self.tasks, self._share))


def _flat(job: Any) -> Iterator[int]:
    for part in job:
        yield from _flat(part) if isinstance(part, tuple) else [part]


def rounded(count: int, unit: int = LANES) -> int:
    return ceil_div(count, unit) * unit


def keep(kept: list[Array], values: Any, dtype: Any = np.int64) -> int:
    kept.append(np.ascontiguousarray(values, dtype))
    return int(kept[-1].ctypes.data)


def _bins_job(plan: RegionPlan, weights_dtype: DType, kept: list[Array]) -> bins.Job:
    sides = []
    for side, cuts in zip(plan.sides, plan.cuts, strict=True):
        table = keep(kept, np.stack([cuts.first, cuts.taps, cuts.divisor], axis=2))
        weights = (0, 0) if cuts.weights is None else (keep(kept, cuts.weights, weights_dtype), cuts.weights.shape[2])
        sides.append(bins.Side(side.size, side.bins, table, *weights))
    layout, channels, items = plan.layout, plan.output_layout.channels, plan.boxes.array[:, 0]
    order = np.argsort(items, kind="stable")
    boxes = keep(kept, order), keep(kept, np.searchsorted(items[order], np.arange(layout.batch + 1)))
    return bins.Job(sides[0], sides[1], layout.batch, channels, layout.channels // channels, *boxes)


def for_bins(plan: RegionPlan, formula: Formula) -> Launch:
    kept: list[Array] = []
    job = _bins_job(plan, formula.total, kept)
    block = 4 * LANES if job.channels >= 4 * LANES * THREADS and formula.total.itemsize < 8 else 2 * LANES
    results = rounded(math.prod(plan.layout.spatial)) * block
    square = results + rounded(math.prod(plan.counts)) * block
    job = job._replace(
        constants=keep(kept, [formula.identity, formula.empty], formula.total), results=results, square=square
    )
    name = building.kernel_name("bins", block, plan.op == "roi_align", *formula.description)
    tasks = job.batch * ceil_div(job.channels, block) * job.groups
    return Launch(name, job, tasks, plan.reads, (square + LANES * LANES) * formula.total.itemsize, kept)


def for_bins_backward(plan: RegionPlan, dtype: DType) -> Launch:
    kept: list[Array] = []
    job = _bins_job(plan, dtype, kept)
    return Launch(building.kernel_name("bins_backward", plan.op, dtype.name), job, job.channels, plan.reads, 0, kept)


def for_scatter(planes: int, channels: int, outputs: int, cells: int, dtype: DType) -> Launch:
    work = planes * channels * (cells + 4 * outputs)
    return Launch(
        building.kernel_name("scatter", dtype.name, channels > 1), scatter.Job(outputs, cells, channels), planes, work
    )
