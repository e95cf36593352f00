"""Feeds a plan's tables to the general Numba kernels."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.compiling import THREADS, Kernel
from poolviz.engines.draws import uniform_draws
from poolviz.engines.dtypes import DType
from poolviz.engines.filling import with_fill
from poolviz.engines.general import kernels, nonlinear
from poolviz.plan.axis import UNIT_AXIS
from poolviz.plan.backward import Ties
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan

TABLE_ROWS = 1 << 14  # a long signal's table is made in pieces, or it would outweigh the signal
LEAST_SHARED_READS = 1_000_000
_NO_WINNERS = np.empty((0,) * 5, np.int64)
_TIES = {
    Ties.SHARED: nonlinear.SHARED,
    Ties.ALL_CLOSE: nonlinear.CLOSE,
    Ties.ALL_AT_LEAST: nonlinear.AT_LEAST,
    Ties.FIRST_AT_LEAST: nonlinear.FIRST_AT_LEAST,
}


def general_pass(plan: Plan, dtype: DType, result_dtype: DType) -> Callable[[Array, Array, Array | None], None]:
    """Fills the output, and the winners with indices into each plane. `dtype` is that of what the pool sees."""
    source, result, rule = dtypes.kernel_dtype(dtype), dtypes.kernel_dtype(result_dtype), plan.maximum
    constants: tuple[Any, ...]
    if plan.op == "max":
        kernel, nan_wins = kernels.max_kernel(source), rule.nan in (Nan.KEEP, Nan.UNKNOWN)
        constants = dtypes.max_start(rule, source), dtypes.first_cell_starts(rule, source), nan_wins
    elif plan.op in ("avg", "sum"):
        total = np.dtype(np.float64) if result.kind == "f" else result
        kernel, constants = (
            kernels.sum_kernel(source, total, result),
            (total.type(0), plan.divides, float(1 / plan.scale)),
        )
    else:
        kernel, constants = nonlinear.forward_kernel(source), _formula(plan)
    is_short = max(plan.counts) <= TABLE_ROWS
    tables = next(_blocks(plan))[1] if is_short else []
    lift, planes = _lifting(len(plan.axes)), plan.layout.planes
    is_direct = (
        is_short and plan.fill is None and plan.seed is None and source == dtype and plan.reads < LEAST_SHARED_READS
    )

    def run(x: Array, output: Array, winners: Array | None) -> None:
        found = _NO_WINNERS if winners is None else planes(winners)[lift]
        if is_direct and x.dtype == source and x.flags.aligned:  # small calls are all overhead, so they skip the rest
            kernel(planes(x)[lift], planes(output)[lift], found, *tables, *constants)
            return
        cells, wide = np.require(with_fill(plan, planes(x)), source, "A")[lift], dtypes.workspace(output)
        if plan.seed is not None:  # the kernel finds each window's draw where its output will go
            planes(wide)[...] = uniform_draws(plan.seed, np.ix_(*map(range, planes(wide).shape)))
        for block, own in _blocks(plan):
            in_threads(plan.reads, kernel, (cells, planes(wide)[lift][block], found[block]), *own, *constants)
        dtypes.narrow_into(output, wide, plan.op == "max")

    return run


def in_threads(reads: int, kernel: Kernel, arrays: tuple[Array, ...], *rest: Any) -> None:
    """Shares a large job out by batch items or channels. The threads end with it, so a fork loses none."""
    axis = int(arrays[0].shape[1] >= arrays[0].shape[0])
    count = min(THREADS, arrays[0].shape[axis]) if reads >= LEAST_SHARED_READS else 1
    if count < 2:
        kernel(*arrays, *rest)
        return
    with ThreadPoolExecutor(count) as threads:
        parts = zip(*(np.array_split(array, count, axis) for array in arrays), strict=True)
        list(threads.map(lambda part: kernel(*part, *rest), parts))


def route_planes(plan: Plan, ties: Ties, x: Array, y: Array, dy: Array, dx: Array) -> None:
    """Add to `dx` what each window passes back. For every gradient that does not go to one saved winner."""
    x, y, dy, dx = map(_lifted, (x, y, dy, dx))
    for block, tables in _blocks(plan):
        in_threads(
            plan.reads, nonlinear.backward_kernel(x.dtype), (x, y[block], dy[block], dx), *tables, *_formula(plan, ties)
        )


def route_window(plan: Plan, ties: Ties, cells: Array, output: float, divisor: int) -> Array:
    """What each of one window's `cells` gets of a gradient of 1."""
    x = _lifted(cells.astype(np.float64)[None, None])
    dx, y, dy = np.zeros_like(x), np.full((1,) * 5, output, np.float64), np.ones((1,) * 5)
    tables = [np.array([[0], [taps], [each]]) for taps, each in zip(x.shape[2:], (1, 1, divisor), strict=True)]
    nonlinear.backward_kernel(x.dtype)(x, y, dy, dx, *tables, (1, 1, 1), *_formula(plan, ties))
    return dx.reshape(cells.shape)


def scatter_planes(values: Array, winners: Array, target: Array, add: bool) -> None:
    """Put each value at its index in its plane of `target`, unless that is −1."""
    nonlinear.scatter_kernel(target.dtype)(*map(_lifted, (values, winners, target)), add)


def _formula(plan: Plan, ties: Ties = Ties.WINNER) -> tuple[int, float, float, bool, bool]:
    if plan.op == "max":
        kind = _TIES[ties]
    elif plan.op == "stochastic":
        kind = nonlinear.DRAW if plan.has_winners else nonlinear.MEAN if plan.zero_unless_positive else nonlinear.RATIO
    else:
        kind = nonlinear.POWER if plan.op == "lp" else nonlinear.LINEAR
    return kind, float(plan.scale), plan.power, plan.absolute, plan.divides


def _lifted(planes: Array) -> Array:
    return planes[_lifting(planes.ndim - 2)]


def _lifting(rank: int) -> tuple[slice | None, ...]:
    """The index that gives planes three spatial axes."""
    return slice(None), slice(None), *[None] * (3 - rank)


def _blocks(plan: Plan) -> Iterator[tuple[tuple[slice, ...], list[Any]]]:
    """A part of the output, with its tables and the dilations."""
    axes = (UNIT_AXIS,) * (3 - len(plan.axes)) + plan.axes
    for lows in itertools.product(*(range(0, axis.count, TABLE_ROWS) for axis in axes)):
        parts = [slice(low, min(low + TABLE_ROWS, a.count)) for low, a in zip(lows, axes, strict=True)]
        tables = [np.array(a.table(part.start, part.stop)) for part, a in zip(parts, axes, strict=True)]
        yield (slice(None), slice(None), *parts), [*tables, tuple(axis.dilation for axis in axes)]
