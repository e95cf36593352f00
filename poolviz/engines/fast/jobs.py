"""Which fast kernel suits a plan, and how its work and scratch are laid out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.compiling import THREADS
from poolviz.engines.dtypes import DType
from poolviz.engines.fast import bins, building, lines, scatter, team, windows
from poolviz.engines.fast.passes import Line
from poolviz.engines.fast.reductions import winner_key
from poolviz.engines.fast.vectors import LANES
from poolviz.plan.axis import UNIT_AXIS, AdaptiveAxis, Axis, Table
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.regions import RegionPlan
from poolviz.plan.rules import ceil_div

BUFFER_BYTES = 20 * 1024  # leaves room for the input in the first-level cache
LONGEST_SPAN = 1 << 16
MOST_SLIDING_TAPS = 9
LEAST_SHARED_WORK = 100_000  # cells; below that, a second thread costs more than it saves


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
        self._job, self._kernel, self.room = self._packed.ctypes.data, 0, _rounded(self.room, 128)
        # Several turns for each thread, so that one that starts late or runs slowly holds nobody up.
        turns = min(self.work // LEAST_SHARED_WORK * 2, 6 * THREADS) if THREADS > 1 else 1
        self._share = ceil_div(self.tasks, max(turns, 1))

    def __call__(self, x: Array, y: Array, winners: Array | None = None) -> bool:
        """Whether the kernel met something that it flags."""
        self._kernel = self._kernel or building.address_of(self.name)
        extra = 0 if winners is None else winners.ctypes.data
        return bool(
            team.run(self._kernel, self._job, x.ctypes.data, y.ctypes.data, extra, self.room, self.tasks, self._share)
        )


def _flat(job: Any) -> Iterator[int]:
    for part in job:
        yield from _flat(part) if isinstance(part, tuple) else [part]


def _rounded(count: int, unit: int = LANES) -> int:
    return ceil_div(count, unit) * unit


def _keep(kept: list[Array], values: Any, dtype: Any = np.int64) -> int:
    kept.append(np.ascontiguousarray(values, dtype))
    return int(kept[-1].ctypes.data)


def _line(axis: Axis, kept: list[Array], factor: int, divides: bool) -> Line:
    """Divisors are the axis's own if it `divides`, and all times `factor`."""
    inner = axis.full_windows()
    table = axis.rows(np.r_[0 : inner.start, inner.stop : axis.count].astype(np.int64))
    edges = _keep(
        kept, np.stack([table.first, table.taps, (table.divisor if divides else 1 + 0 * table.taps) * factor], axis=1)
    )
    scans = axis.dilation == 1 and axis.count > 4 and axis.kernel * axis.count > 6 * axis.size
    formula = axis.start(0), axis.stride, axis.kernel, (axis.kernel if divides else 1) * factor
    return Line(axis.size, axis.count, axis.dilation, inner.start, inner.stop, *formula, edges, scans)


def for_windows(
    axes: Sequence[Axis], planes: int, channels: int, formula: Formula, divides: bool = False, divisor: int = 1
) -> Launch | None:
    """`channels` are interleaved. None if only the general kernel will do."""
    cells = math.prod(axis.size for axis in axes) * channels
    work = planes * (cells + math.prod(axis.count for axis in axes) * channels)
    is_odd = any(axis.stops_at_padding or (axis.clamps and axis.has_empty_window()) for axis in axes)
    if is_odd or (formula.name.startswith("winner") and cells >= 2**31 - LANES):
        return None
    kept: list[Array] = []
    identity = _keep(kept, formula.identity, formula.total)
    if channels == 1 and all(a.count == 1 and a.table().taps[0] == a.size for a in axes) and planes >= LANES // 4:
        divisor *= math.prod(int(axis.table().divisor[0]) for axis in axes) if divides else 1
        job = lines.Job(planes, cells, divisor, identity)
        name = building.kernel_name("lines", *formula.description)
        return Launch(name, job, ceil_div(planes, LANES), work, lines.SCRATCH * formula.total.itemsize, kept)
    *outer, last = (UNIT_AXIS,) * (3 - len(axes)) + tuple(axes)
    if max(last.span, outer[1].span * (outer[1].count > 4)) > LONGEST_SPAN:
        return None
    depth, rows = (_line(axis, kept, 1, divides) for axis in outer)
    columns = _line(last, kept, divisor, divides)
    is_short = type(last) is Axis and last.stride <= 4 and last.kernel <= MOST_SLIDING_TAPS
    is_short = is_short and 0 <= last.begin < last.size and last.start(last.count - 1) <= last.size
    across = "interleaved" if channels > 1 else "sliding" if is_short and last.count >= LANES // 3 else "turned"
    tiling, room = _tiling(
        across, last, windows.Job(depth, rows, columns, planes, channels, identity=identity), formula, kept
    )
    name = building.kernel_name("windows", across, outer[0] != UNIT_AXIS, *formula.description)
    tasks = ceil_div(planes * depth.windows * rows.windows, tiling.block) * tiling.tiles
    return Launch(name, tiling, tasks, work, room * formula.total.itemsize, kept)


def _tiling(across: str, axis: Axis, job: windows.Job, formula: Formula, kept: list[Array]) -> tuple[windows.Job, int]:
    """The job with its tiles and its scratch laid out, and how many totals that scratch holds."""
    budget, all_rows = BUFFER_BYTES // formula.total.itemsize, job.planes * job.depth.windows * job.rows.windows
    # A tile reads its neighbours' edge again, so it is several kernels wide.
    width = max(budget // max(job.channels * 2, LANES if across == "turned" or job.rows.scans else 4), 4 * axis.span)
    tile = ceil_div(axis.count, ceil_div(axis.size, width))
    tile = min(_rounded(tile) if across != "interleaved" and tile > LANES else tile, axis.count)
    lows = np.arange(0, axis.count, tile)
    spans = np.stack([axis.start(lows), axis.stop(np.minimum(lows + tile, axis.count) - 1)], axis=1)  # type: ignore[arg-type]
    if across != "sliding":
        spans = spans.clip(0, axis.size)
    lead = _rounded(max(-int(spans.min()), 0))
    pitch = _rounded(int((spans[:, 1] - spans[:, 0].clip(0)).max()) * job.channels) + lead + LANES
    block = max(budget // pitch, 4 * job.rows.taps * job.rows.scans, 1)
    block = max(min(block, ceil_div(all_rows, 2 * THREADS), (1 << 20) // pitch), 1)
    block = _rounded(block) if across == "turned" else block
    is_turned, longest = across == "turned", max(line.taps * line.scans for line in (job.rows, job.columns))
    sizes = {
        "row_divisors": block,
        "column_divisors": tile + LANES,
        "turned": pitch * LANES * is_turned,
        "square": (LANES + _rounded(tile)) * LANES * is_turned,
        "tails": longest * LANES,
    }
    places, end = {}, lead + block * pitch + 5 * LANES  # a slide reads past its row by up to a stride of vectors
    for name, size in sizes.items():
        places[name], end = end, end + _rounded(size)
    if formula.name != "mean":
        places["row_divisors"] = 0
    return job._replace(
        block=block, tile=tile, tiles=len(lows), spans=_keep(kept, spans), lead=lead, pitch=pitch, **places
    ), end


@dataclass(frozen=True)
class ReversedAxis(AdaptiveAxis):
    """A sum's gradient is a sum too: for each input cell, over the run of windows that read it."""

    readers: Table = field(default=Table(*np.zeros((3, 0), np.int64)), compare=False)

    def rows(self, windows: Array) -> Table:
        return Table(*(column[windows] for column in self.readers))

    def start(self, window: Any) -> Any:
        return self.readers.first[window]

    def stop(self, window: Any) -> Any:
        return self.readers.first[window] + self.readers.taps[window]


def reversed_axis(axis: Axis) -> Axis | None:
    if axis.clamps or axis.stops_at_padding:
        return None
    if type(axis) is Axis and axis.stride == 1:
        return Axis(axis.count, axis.kernel, 1, axis.dilation, axis.span - 1 - axis.begin, count=axis.size)
    if axis.dilation > 1 or axis.size > LONGEST_SPAN * 16:
        return None
    windows, cells = np.arange(axis.count), np.arange(axis.size)
    first, stop = (np.searchsorted(edge(windows), cells, "right") for edge in (axis.stop, axis.start))  # type: ignore[arg-type]
    taps = np.maximum(stop - first, 0)
    return ReversedAxis(axis.count, max(int(taps.max()), 1), count=axis.size, readers=Table(first, taps, taps))


def for_bins(plan: RegionPlan, formula: Formula) -> Launch:
    kept: list[Array] = []
    sides = []
    for side, cuts in zip(plan.sides, plan.cuts, strict=True):
        table = _keep(kept, np.stack([cuts.first, cuts.taps, cuts.divisor], axis=2))
        weights = (0, 0) if cuts.weights is None else (_keep(kept, cuts.weights, formula.total), cuts.weights.shape[2])
        sides.append(bins.Side(side.size, side.bins, table, *weights))
    layout, channels, items = plan.layout, plan.output_layout.channels, plan.boxes.array[:, 0]
    order = np.argsort(items, kind="stable")
    boxes = _keep(kept, order), _keep(kept, np.searchsorted(items[order], np.arange(layout.batch + 1)))
    results = _rounded(math.prod(layout.spatial)) * bins.BLOCK
    square = results + _rounded(math.prod(plan.counts)) * bins.BLOCK
    groups, constants = layout.channels // channels, _keep(kept, [formula.identity, formula.empty], formula.total)
    job = bins.Job(sides[0], sides[1], layout.batch, channels, groups, *boxes, constants, results, square)
    name = building.kernel_name("bins", plan.op == "roi_align", *formula.description)
    tasks, room = (
        layout.batch * ceil_div(channels, bins.BLOCK) * groups,
        (square + LANES * LANES) * formula.total.itemsize,
    )
    return Launch(name, job, tasks, plan.reads, room, kept)


def for_scatter(planes: int, channels: int, outputs: int, cells: int, dtype: DType) -> Launch:
    work = planes * channels * (cells + 4 * outputs)
    return Launch(building.kernel_name("scatter", dtype.name), scatter.Job(outputs, cells, channels), planes, work)
