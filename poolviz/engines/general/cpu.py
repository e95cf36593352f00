"""Feeds a plan's tables to the general Numba kernels."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from poolviz.engines import dtypes, threads
from poolviz.engines.arithmetic import arithmetic_of, route_of
from poolviz.engines.draws import uniform_draws
from poolviz.engines.dtypes import DType
from poolviz.engines.eager import folding, maxima, sums
from poolviz.engines.filling import with_fill
from poolviz.engines.general import kernels, nonlinear, versions
from poolviz.engines.general.versions import Kernel
from poolviz.engines.tables import three_axes
from poolviz.plan.backward import Ties
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan

Pass = Callable[[Array, Array, Array | None], None]  # from x, fills the output and any argmax, in the caller's layout
TABLE_ROWS = 1 << 14  # a long signal's table is made in pieces, or it would outweigh the signal
LEAST_SHARED_READS = 1_000_000
_NO_ARGMAX, _NO_TABLES = np.empty((0,) * 5, np.int64), np.empty((0,) * 3, np.int64)


def for_windows(plan: Plan, dtype: DType) -> Pass:
    """The forward pass for any plan of windows. `dtype` is that of what the pool sees."""
    source, result = dtypes.kernel_dtype(dtype), dtypes.result_dtype(plan.op, dtype)
    constants: tuple[Any, ...]
    eager: Pass | None = None
    if plan.traits.is_max:
        kernel, constants = kernels.pool_max, dtypes.max_constants(plan.maximum, source)
        eager = partial(maxima.max_windows, plan.axes, rule=plan.maximum)
    elif plan.traits.is_linear:
        zero = np.float64(0) if result.kind == "f" else result.type(0)
        kernel, constants = kernels.pool_sum, (zero, plan.divides, float(1 / plan.scale))
        eager = partial(_sum_eagerly, plan, zero.dtype)
    else:
        kernel, constants = nonlinear.forward, (_formula(plan),)
    is_small = max(plan.counts) <= TABLE_ROWS and plan.reads < LEAST_SHARED_READS
    is_direct = is_small and plan.fill is None and plan.seed is None and source == dtype
    tables, planes, new_axes = next(_blocks(plan))[1], plan.layout.planes, _new_axes(len(plan.axes))

    def run(x: Array, output: Array, argmax: Array | None) -> None:
        compiled = is_direct and versions.compiled_for(kernel, source, output.dtype)
        if compiled and x.dtype == source and x.flags.aligned:  # small calls are all overhead, so they skip the rest
            found = _NO_ARGMAX if argmax is None else planes(argmax)[new_axes]
            compiled(planes(x)[new_axes], planes(output)[new_axes], found, tables, *constants)
            return
        wide = dtypes.workspace(output)
        if plan.seed is not None:  # the kernel finds each window's draw where its output will go
            planes(wide)[...] = uniform_draws(plan.seed, np.ix_(*map(range, planes(wide).shape)))
        _run_blocks(plan, kernel, eager, x, wide, argmax, *constants)
        dtypes.narrow_into(output, wide, plan.op == "max")

    return run


def _sum_eagerly(plan: Plan, total: DType, x: Array, y: Array, argmax: Array | None) -> None:
    divisor = 1 if plan.divides else float(1 / plan.scale)
    division = sums.Division(plan.divides, divisor) if plan.divides or divisor != 1 else None
    sums.sum_windows(plan.axes, x, y, total, division, cuts=False)


def _run_blocks(
    plan: Plan, kernel: Kernel, eager: Pass | None, x: Array, output: Array, argmax: Array | None, *constants: Any
) -> None:
    planes = plan.layout.planes
    x, output, argmax = with_fill(plan, planes(x)), planes(output), None if argmax is None else planes(argmax)
    x = np.require(x, dtypes.kernel_dtype(x.dtype), "A")
    cells, y, found = _as_5d(x), _as_5d(output), _NO_ARGMAX if argmax is None else _as_5d(argmax)

    def drive(version: Kernel) -> None:
        for block, tables in _blocks(plan):
            _in_threads(plan.reads, version, (cells, y[block], found[block]), tables, *constants)

    seconds = folding.seconds_for(plan.axes, math.prod(x.shape[:2]), cuts=plan.traits.is_max)
    seconds += 0 if argmax is None else maxima.seconds_to_rank(x.size, x.dtype)
    stand_in = (partial(eager, x, output, argmax), seconds) if eager else None
    versions.run(kernel, (cells, y, found, _NO_TABLES, *constants), plan.reads + 4 * y.size, drive, stand_in)


def _in_threads(reads: int, kernel: Kernel, arrays: tuple[Array, ...], *rest: Any) -> None:
    """Share a large job out by batch items or channels."""
    axis = int(arrays[0].shape[1] >= arrays[0].shape[0])
    count = min(threads.THREADS, arrays[0].shape[axis]) if reads >= LEAST_SHARED_READS else 1
    parts = [arrays] if count < 2 else list(zip(*(np.array_split(each, count, axis) for each in arrays), strict=True))
    threads.for_each(lambda part: kernel(*part, *rest), parts)


def route_planes(plan: Plan, ties: Ties, x: Array, y: Array, dy: Array, dx: Array) -> None:
    """Add to `dx` what each window passes back. For every gradient that does not go to one saved argmax."""
    x, y, dy, dx = map(_as_5d, (x, y, dy, dx))
    constants = _formula(plan), route_of(plan, ties)

    def drive(version: Kernel) -> None:
        for block, tables in _blocks(plan):
            _in_threads(plan.reads, version, (x, y[block], dy[block], dx), tables, *constants)

    versions.run(nonlinear.backward, (x, y, dy, dx, _NO_TABLES, *constants), plan.reads + 4 * dy.size, drive)


def route_window(plan: Plan, ties: Ties, cells: Array, output: float, divisor: int) -> Array:
    """What each of one window's `cells` gets of a gradient of 1."""
    x = _as_5d(cells.astype(np.float64)[None, None])
    dx, y, dy = np.zeros_like(x), np.full((1,) * 5, output, np.float64), np.ones((1,) * 5)
    tables = np.array([(0, taps, each, 1) for taps, each in zip(x.shape[2:], (1, 1, divisor), strict=True)], np.int64)
    versions.run(nonlinear.backward, (x, y, dy, dx, tables[..., None], _formula(plan), route_of(plan, ties)), x.size)
    return dx.reshape(cells.shape)


def _formula(plan: Plan) -> nonlinear.Formula:
    return arithmetic_of(plan), float(plan.scale), float(plan.power), plan.absolute, plan.divides


def _as_5d(planes: Array) -> Array:
    return planes[_new_axes(planes.ndim - 2)]


def _new_axes(rank: int) -> tuple[slice | None, ...]:
    """The index that gives planes three spatial axes."""
    return slice(None), slice(None), *[None] * (3 - rank)


def _blocks(plan: Plan) -> Iterator[tuple[tuple[slice, ...], Array]]:
    """Each part of the output, with its tables."""
    axes = three_axes(plan.axes)
    for lows in itertools.product(*(range(0, axis.count, TABLE_ROWS) for axis in axes)):
        tables = np.zeros((3, 4, min(max(plan.counts), TABLE_ROWS)), np.int64)
        for table, axis, low in zip(tables, axes, lows, strict=True):
            count = min(TABLE_ROWS, axis.count - low)
            table[: kernels.DILATION, :count], table[kernels.DILATION] = axis.table(low, low + count), axis.dilation
        yield (slice(None), slice(None), *(slice(low, low + TABLE_ROWS) for low in lows)), tables
