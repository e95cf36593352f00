"""Fast forward passes, each made once for a plan and a number type. When one runs, it may raise `NotTaken`."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from poolviz.engines.dtypes import DType, result_dtype
from poolviz.engines.filling import with_fill
from poolviz.engines.general.cpu import Pass, restore_first_zeros
from poolviz.engines.simd import jobs, scope, window_jobs
from poolviz.engines.simd.formulas import Formula, max_formula, sum_formulas
from poolviz.engines.simd.launch import Launch
from poolviz.engines.tables import BIN_MAX
from poolviz.engines.tuning import Tuning
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array, Layout
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

BLOCK_CELLS = 1 << 17
LONGEST_NARROW_SUM = 1024  # along one axis; float32 loses about this many roundings' root
FLOAT64 = np.dtype(np.float64)
Reduce = Callable[..., bool]  # (planes, interleaved channels, x, y, any argmax): whether a kernel raised its flag


def reducer(formulas: Sequence[Formula], make: Callable[..., Launch], waits: bool) -> Reduce:
    """Keep a launch for each number of planes. If the first formula raises its flag, any second one starts again."""
    launch = cache(lambda number, *sizes: make(formulas[number], *sizes))

    def reduce(planes: int, channels: int, x: Array, y: Array, argmax: Array | None = None) -> bool:
        if (is_flagged := launch(0, planes, channels)(x, y, argmax, waits)) and len(formulas) > 1:
            launch(1, planes, channels)(x, y, argmax, waits)
        return is_flagged

    return reduce


def window_reducer(
    axes: Sequence[Axis], formulas: Sequence[Formula], waits: bool, divides: bool = False, divisor: int = 1
) -> Reduce:
    return reducer(formulas, partial(window_jobs.for_windows, axes, divides, divisor), waits)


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


def needs_no_copy(array: Array) -> bool:
    flags = array.flags
    return bool(flags.c_contiguous and flags.aligned and array.dtype.isnative)


def for_plan(plan: AnyPlan, dtype: DType, wants_argmax: bool, tuning: Tuning) -> Pass:
    """The forward pass of a plan that `scope.takes`. `dtype` is that of what the pool sees."""
    waits = plan.reads >= tuning.compile_threshold
    if isinstance(plan, RegionPlan):
        return _for_bins(plan, dtype, wants_argmax, tuning.is_precise, waits)
    kernels = [min(axis.kernel, axis.size) for axis in plan.axes]
    is_wide = tuning.is_precise or max(kernels) > LONGEST_NARROW_SUM or math.prod(kernels) > 32 * LONGEST_NARROW_SUM
    if plan.traits.has_power:
        return _for_powers(plan, dtype if dtype == np.float32 and not is_wide else FLOAT64, waits)
    if plan.traits.is_max:
        formulas = [max_formula(plan.maximum, dtype, wants_argmax)]
    else:
        formulas = sum_formulas(dtype, result_dtype(plan.op, dtype), plan.op == "avg", is_wide)
    reduce = window_reducer(plan.axes, formulas, waits, plan.divides, int(1 / plan.scale))
    sizes, planes, declines_nan = interleaving(plan.layout), plan.layout.planes, scope.declines_nan(plan, dtype)

    def in_blocks(x: Array, y: Array, argmax: Array | None) -> bool:
        is_flagged = False
        for block in plane_blocks(plan.layout):
            cells, output = np.require(with_fill(plan, x[block]), None, ["C", "A"]), np.empty(y[block].shape, y.dtype)
            found = None if argmax is None else np.empty(output.shape, np.int64)
            is_flagged |= reduce(math.prod(cells.shape[:2]), 1, cells, output, found)
            y[block] = output
            if argmax is not None:
                argmax[block] = found
        return is_flagged

    def run(x: Array, y: Array, argmax: Array | None) -> None:
        if plan.fill is None and needs_no_copy(x):
            is_flagged = reduce(*sizes, x, y, argmax)
        else:
            is_flagged = in_blocks(planes(x), planes(y), None if argmax is None else planes(argmax))
        if declines_nan and np.isnan(y.max()):
            raise scope.NotTaken
        if is_flagged and plan.traits.is_max:
            restore_first_zeros(plan, x, y)

    return run


def narrow_then_wide(work: Callable[[DType], None], narrow: DType) -> None:
    """Do the work in `narrow`, and again in float64 if a power leaves that type's range."""
    try:
        with np.errstate(all="ignore", over="raise", under="raise"):
            work(narrow)
    except FloatingPointError:
        with np.errstate(all="ignore"):
            work(FLOAT64)


def raised(values: Array, power: float, dtype: DType, absolute: bool = False) -> Array:
    """The powers, C-contiguous, and maybe `values` itself. Small whole powers are multiplied out, which is faster."""
    base = np.ascontiguousarray(values, dtype)
    base = np.abs(base) if absolute and power % 2 else base
    if power in (3, 4):
        squares = base * base
        return np.asarray(np.multiply(squares, base if power == 3 else squares, out=squares))
    return base if power == 1 else np.asarray(base**power)


def _for_powers(plan: Plan, narrow: DType, waits: bool) -> Pass:
    """Lp is a sum between two powers, which NumPy has vector code for."""
    reducers = {
        kind: window_reducer(plan.axes, sum_formulas(kind, kind, plan.divides, False)[:1], waits, plan.divides)
        for kind in (narrow, FLOAT64)
    }

    def pool_block(x: Array, y: Array, kind: DType) -> None:
        powers, sums = np.require(raised(x, plan.power, kind, plan.absolute), None, "A"), np.empty(y.shape, kind)
        if reducers[kind](math.prod(y.shape[:2]), 1, powers, sums):
            raise FloatingPointError
        sums *= float(plan.scale)
        y[...] = raised(sums, 1 / plan.power, kind)

    def run(x: Array, y: Array, argmax: Array | None) -> None:
        for block in plane_blocks(plan.layout):
            cells = with_fill(plan, plan.layout.planes(x)[block])
            narrow_then_wide(partial(pool_block, cells, plan.layout.planes(y)[block]), narrow)

    return run


def _for_bins(plan: RegionPlan, dtype: DType, wants_argmax: bool, is_wide: bool, waits: bool) -> Pass:
    if plan.traits.is_max:
        formulas = [max_formula(BIN_MAX, dtype, wants_argmax, is_in_order=True)]
    else:
        formulas = sum_formulas(dtype, dtype, False, is_wide)
    reduce = reducer(formulas, lambda formula, *_: jobs.for_bins(plan, formula), waits)

    def run(x: Array, y: Array, argmax: Array | None) -> None:
        views = [plan.output_layout.planes(array) for array in (y, argmax) if array is not None]
        outputs = [view if view.flags.c_contiguous else np.empty(view.shape, view.dtype) for view in views]
        reduce(0, 0, np.require(plan.layout.planes(x), dtype, ["C", "A"]), *outputs)
        for view, output in zip(views, outputs, strict=True):
            if view is not output:
                view[...] = output

    return run
