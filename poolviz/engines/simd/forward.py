"""Fast forward passes, each made once for a plan and a number type."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from poolviz.engines.dtypes import DType, result_dtype
from poolviz.engines.filling import with_fill
from poolviz.engines.general.cpu import Pass
from poolviz.engines.simd import scope, stages
from poolviz.engines.simd.formulas import Formula, max_formula, sum_formulas
from poolviz.engines.simd.stages import Windows, interleaving
from poolviz.engines.staging import Staged
from poolviz.engines.tables import BIN_MAX, is_global
from poolviz.plan.layout import Array, Layout
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

BLOCK_CELLS = 1 << 17
LONGEST_NARROW_SUM = 1024  # along one axis; float32 loses about this many roundings' root
FLOAT64 = np.dtype(np.float64)
Reduce = Pass  # on C-contiguous arrays


def reducer(formulas: Sequence[Formula], make: Callable[[Formula], Staged]) -> Reduce:
    """Run the first formula. If it raises its flag, a second one gives those float32 sums that are not finite."""
    first, second = make(formulas[0]), cache(lambda: make(formulas[1]))
    may_overflow = len(formulas) > 1 and formulas[0].total == formulas[0].result == np.float32

    def reduce(x: Array, y: Array, argmax: Array | None) -> None:
        if (first.kernel or first.run)(x, y, argmax) and may_overflow and not is_finite(y):
            second().run(x, wide := np.empty_like(y), None)
            np.copyto(y, wide, where=~np.isfinite(y))

    return reduce


def is_finite(array: Array) -> bool:
    return bool(np.isfinite(array.min()) and np.isfinite(array.max()))


def window_reducers(windows: Windows, formulas: Sequence[Formula]) -> Callable[[int, int], Reduce]:
    """A reducer for each number of planes, and of channels interleaved in each."""
    return cache(lambda planes, channels: reducer(formulas, partial(windows.staged, planes=planes, channels=channels)))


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


def for_plan(plan: AnyPlan, dtype: DType, wants_argmax: bool, is_precise: bool, general: Callable[[], Pass]) -> Pass:
    """The forward pass of a plan that `scope.takes`. `dtype` is that of what the pool sees."""
    if isinstance(plan, RegionPlan):
        return _for_bins(plan, dtype, wants_argmax, is_precise)
    kernels = [min(axis.kernel, axis.size) for axis in plan.axes]
    is_wide = is_precise or max(kernels) > LONGEST_NARROW_SUM or math.prod(kernels) > 32 * LONGEST_NARROW_SUM
    if plan.traits.has_power:
        return _for_powers(plan, dtype if dtype == np.float32 and not is_wide else FLOAT64)
    if plan.traits.is_max:
        formulas = [max_formula(plan.maximum, dtype, wants_argmax)]
    else:
        formulas = sum_formulas(dtype, result_dtype(plan.op, dtype), plan.op == "avg", is_wide)
    windows = Windows(plan.axes, plan.divides, int(1 / plan.scale), plan.maximum if plan.traits.is_max else None)
    reducers, planes = window_reducers(windows, formulas), plan.layout.planes
    declines_nan = scope.declines_nan(plan, dtype)
    whole = reducers(*interleaving(plan.layout)) if plan.fill is None else None

    def in_blocks(x: Array, y: Array, argmax: Array | None) -> None:
        for block in plane_blocks(plan.layout):
            cells, output = np.require(with_fill(plan, x[block]), None, ["C", "A"]), np.empty(y[block].shape, y.dtype)
            found = None if argmax is None else np.empty(output.shape, np.int64)
            reducers(math.prod(cells.shape[:2]), 1)(cells, output, found)
            y[block] = output
            if argmax is not None:
                argmax[block] = found

    def run(x: Array, y: Array, argmax: Array | None) -> None:
        flags = x.flags
        if whole and flags.c_contiguous and flags.aligned and x.dtype.isnative:  # `needs_no_copy`, less a call
            whole(x, y, argmax)
        elif whole and plan.layout.channels_last and is_global(plan.axes):  # as planes, it would add in another order
            whole(np.require(x, dtype, ["C", "A"]), y, argmax)
        else:
            in_blocks(planes(x), planes(y), None if argmax is None else planes(argmax))
        if declines_nan and np.isnan(y.max()):
            general()(x, y, argmax)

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


def _for_powers(plan: Plan, narrow: DType) -> Pass:
    """Lp is a sum between two powers, which NumPy has vector code for."""
    reducers = {
        kind: window_reducers(Windows(plan.axes, plan.divides), sum_formulas(kind, kind, plan.divides, False)[:1])
        for kind in (narrow, FLOAT64)
    }

    def pool_block(x: Array, y: Array, kind: DType) -> None:
        powers, sums = np.require(raised(x, plan.power, kind, plan.absolute), None, "A"), np.empty(y.shape, kind)
        reducers[kind](math.prod(y.shape[:2]), 1)(powers, sums, None)
        if kind == np.float32 and not is_finite(sums):
            raise FloatingPointError
        sums *= float(plan.scale)
        y[...] = raised(sums, 1 / plan.power, kind)

    def run(x: Array, y: Array, argmax: Array | None) -> None:
        for block in plane_blocks(plan.layout):
            cells = with_fill(plan, plan.layout.planes(x)[block])
            narrow_then_wide(partial(pool_block, cells, plan.layout.planes(y)[block]), narrow)

    return run


def _for_bins(plan: RegionPlan, dtype: DType, wants_argmax: bool, is_wide: bool) -> Pass:
    if plan.traits.is_max:
        formulas = [max_formula(BIN_MAX, dtype, wants_argmax)]
    else:
        formulas = sum_formulas(dtype, dtype, False, is_wide)
    reduce = reducer(formulas, partial(stages.for_bins, plan))

    def run(x: Array, y: Array, argmax: Array | None) -> None:
        views = [plan.output_layout.planes(array) for array in (y, argmax) if array is not None]
        outputs = [view if view.flags.c_contiguous else np.empty(view.shape, view.dtype) for view in views]
        reduce(np.require(plan.layout.planes(x), dtype, ["C", "A"]), outputs[0], None if argmax is None else outputs[1])
        for view, output in zip(views, outputs, strict=True):
            if view is not output:
                view[...] = output

    return run
