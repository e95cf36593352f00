"""Fast forward passes, each made once for a plan and a number type. None means that the general kernel must do."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.engines.filling import with_fill
from poolviz.engines.simd import building, jobs, window_jobs
from poolviz.engines.simd.jobs import Formula, Launch
from poolviz.engines.tuning import Tuning
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array, Layout
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import RegionPlan

Pass = Callable[[Array, Array, Array | None], bool]  # (x, y, winners), in the caller's layout: whether it is done
BLOCK_CELLS = 1 << 17
LONGEST_NARROW_SUM = 1024  # along one axis; float32 loses about this many roundings' root
FLOAT64 = np.dtype(np.float64)


class Runner:
    """A launch for each number of planes, and a second with float64 totals for when float32 overflows."""

    def __init__(self, formulas: Sequence[Formula], make: Callable[[Formula, int, int], Launch | None]) -> None:
        self.formulas, self.launch = formulas, cache(lambda number, *sizes: make(formulas[number], *sizes))

    def can_run(self, tuning: Tuning, reads: int, planes: int, channels: int) -> bool:
        launch = self.launch(0, planes, channels)
        return launch is not None and (reads >= tuning.patience or building.is_ready(launch.name))

    def __call__(self, planes: int, channels: int, x: Array, y: Array, winners: Array | None = None) -> bool:
        """Whether it took the second."""
        if has_overflowed := self.launch(0, planes, channels)(x, y, winners):  # type: ignore[misc]
            self.launch(1, planes, channels)(x, y, winners)  # type: ignore[misc]
        return has_overflowed


def sum_formulas(dtype: DType, result: DType, divides: bool, is_wide: bool) -> list[Formula]:
    return [jobs.sum_formula(dtype, result, divides, wide) for wide in (is_wide, True)]


def window_runner(axes: Sequence[Axis], formulas: Sequence[Formula], divides: bool = False, divisor: int = 1) -> Runner:
    return Runner(
        formulas,
        lambda formula, planes, channels: window_jobs.for_windows(axes, planes, channels, formula, divides, divisor),
    )


def interleaving(layout: Layout) -> tuple[int, int]:
    """How many planes lie one after another in memory, and how many channels are interleaved in each."""
    return (layout.batch, layout.channels) if layout.channels_last else (layout.batch * layout.channels, 1)


def plane_blocks(layout: Layout) -> Iterator[tuple[slice, slice]]:
    """A few planes at a time, for work that needs a copy."""
    planes = max(min(BLOCK_CELLS // math.prod(layout.spatial), layout.batch * layout.channels // 8), 1)
    items = max(planes // layout.channels, 1)
    for item in range(0, layout.batch, items):
        for channel in range(0, layout.channels, planes):
            yield slice(item, item + items), slice(channel, channel + planes)


def is_plain(array: Array) -> bool:
    flags = array.flags
    return bool(flags.c_contiguous and flags.aligned and array.dtype.isnative)


def for_windows(plan: Plan, dtype: DType, result: DType, wants_winners: bool, tuning: Tuning) -> Pass | None:
    """`dtype` is that of what the pool sees."""
    if plan.op == "max":
        formula = jobs.max_formula(plan.maximum, dtype, wants_winners)
        runner = formula and window_runner(plan.axes, [formula])
    elif plan.op == "lp":
        return for_powers(plan, dtype, tuning)
    elif plan.op != "stochastic":
        is_wide = tuning.is_precise or _has_long_sums(plan)
        runner = window_runner(
            plan.axes, sum_formulas(dtype, result, plan.op == "avg", is_wide), plan.divides, int(1 / plan.scale)
        )
    else:
        return None
    sizes, planes = interleaving(plan.layout), plan.layout.planes
    if not runner or not runner.can_run(tuning, plan.reads, *sizes):
        return None
    # Which NaN comes first depends on the order of the cells, which these kernels do not keep.
    checks_nan = plan.op == "max" and dtype.kind == "f" and plan.maximum.nan is Nan.LEADING

    def in_blocks(x: Array, y: Array, winners: Array | None) -> None:
        for block in plane_blocks(plan.layout):
            cells, output = np.require(with_fill(plan, x[block]), None, ["C", "A"]), np.empty(y[block].shape, result)
            found = None if winners is None else np.empty(output.shape, np.int64)
            runner(math.prod(cells.shape[:2]), 1, cells, output, found)
            y[block] = output
            if winners is not None:
                winners[block] = found

    def run(x: Array, y: Array, winners: Array | None) -> bool:
        if plan.fill is None and is_plain(x):
            runner(*sizes, x, y, winners)
        else:
            in_blocks(planes(x), planes(y), None if winners is None else planes(winners))
        return not (checks_nan and np.isnan(y.max()))

    return run


def narrow_then_wide(work: Callable[[Runner], None], narrow: Runner, wide: Runner) -> None:
    """A power soon leaves float32's range. Then the work is done again, in float64."""
    try:
        with np.errstate(all="ignore", over="raise", under="raise"):
            work(narrow)
    except FloatingPointError:
        with np.errstate(all="ignore"):
            work(wide)


def raised(values: Array, power: float, dtype: DType, absolute: bool = False) -> Array:
    """C-contiguous, and maybe `values` itself. Small whole powers are multiplied out, which is far faster."""
    base = np.ascontiguousarray(values, dtype)
    base = np.abs(base) if absolute and power % 2 else base
    if power in (3, 4):
        squares = base * base
        return np.asarray(np.multiply(squares, base if power == 3 else squares, out=squares))
    return base if power == 1 else np.asarray(base**power)


def for_powers(plan: Plan, dtype: DType, tuning: Tuning) -> Pass | None:
    """Lp: a sum between two powers, which NumPy has vector code for."""
    is_narrow = dtype == np.float32 and not tuning.is_precise and not _has_long_sums(plan)
    narrow, wide = (
        window_runner(plan.axes, sum_formulas(kind, kind, plan.divides, False), plan.divides)
        for kind in (dtype if is_narrow else FLOAT64, FLOAT64)
    )
    if not narrow.can_run(tuning, plan.reads, plan.layout.batch * plan.layout.channels, 1):
        return None

    def pool_block(x: Array, y: Array, runner: Runner) -> None:
        kind = runner.formulas[0].result
        sums = np.empty(y.shape, kind)
        if runner(math.prod(y.shape[:2]), 1, np.require(raised(x, plan.power, kind, plan.absolute), None, "A"), sums):
            raise FloatingPointError
        sums *= float(plan.scale)
        y[...] = raised(sums, 1 / plan.power, kind)

    def run(x: Array, y: Array, winners: Array | None) -> bool:
        for block in plane_blocks(plan.layout):
            cells = with_fill(plan, plan.layout.planes(x)[block])
            narrow_then_wide(partial(pool_block, cells, plan.layout.planes(y)[block]), narrow, wide)
        return True

    return run


def _has_long_sums(plan: Plan) -> bool:
    kernels = [min(axis.kernel, axis.size) for axis in plan.axes]
    return max(kernels) > LONGEST_NARROW_SUM or math.prod(kernels) > 32 * LONGEST_NARROW_SUM


def for_bins(plan: RegionPlan, dtype: DType, wants_winners: bool, tuning: Tuning) -> Pass | None:
    """`dtype` is that of the input and the output."""
    if plan.op == "roi":
        formulas = [formula] if (formula := jobs.max_formula(MaxRule("lowest", Nan.SKIP), dtype, wants_winners)) else []
    else:
        formulas = sum_formulas(dtype, dtype, False, tuning.is_precise) if dtype != np.float16 else []
    layout, reads = plan.layout, plan.reads
    # Turning the map pays only if the bins read a fair part of it, and the turned block must stay small.
    is_worth_it = reads * 4 > math.prod(layout.shape) and plan.output_layout.channels >= 4
    if not formulas or not is_worth_it or math.prod(layout.spatial) > max(math.prod(layout.shape) // 256, 1 << 15):
        return None
    runner = Runner(formulas, lambda formula, *_: jobs.for_bins(plan, formula))
    if not runner.can_run(tuning, reads, 0, 0):
        return None

    def run(x: Array, y: Array, winners: Array | None) -> bool:
        views = [plan.output_layout.planes(array) for array in (y, winners) if array is not None]
        outputs = [view if view.flags.c_contiguous else np.empty(view.shape, view.dtype) for view in views]
        runner(0, 0, np.require(layout.planes(x), dtype, ["C", "A"]), *outputs)
        for view, output in zip(views, outputs, strict=True):
            if view is not output:
                view[...] = output
        return True

    return run
