"""The CPU engine: feeds a plan's tables to the Numba kernels."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from poolviz.engines import dtypes, kernels, nonlinear
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Ties
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan

TABLE_ROWS = 1 << 14  # a long signal's table is made in pieces, or it would outweigh the signal
_UNIT_AXIS = Axis(size=1, kernel=1, count=1)
_NO_WINNERS = np.empty((0,) * 5, np.int64)
_TIES = {
    Ties.SHARED: nonlinear.SHARED,
    Ties.ALL_CLOSE: nonlinear.CLOSE,
    Ties.ALL_AT_LEAST: nonlinear.AT_LEAST,
    Ties.FIRST_AT_LEAST: nonlinear.FIRST_AT_LEAST,
}


def pool_planes(plan: Plan, x: Array, y: Array, winners: Array | None) -> None:
    """Fill `y`, and `winners` with indices into each plane. All are (batch, channels, *spatial)."""
    x, y, winners = _lifted(x), _lifted(y), _NO_WINNERS if winners is None else _lifted(winners)
    for block, tables in _blocks(plan):
        if plan.op == "max":
            rule = plan.maximum
            start = dtypes.max_start(rule, x.dtype), dtypes.first_cell_starts(rule, x.dtype)
            nan_wins = rule.nan in (Nan.KEEP, Nan.UNKNOWN)
            kernels.max_kernel(x.dtype)(x, y[block], winners[block], *tables, *start, nan_wins)
        elif plan.op in ("avg", "sum"):
            total = np.dtype(np.float64) if y.dtype.kind == "f" else y.dtype
            kernel = kernels.sum_kernel(x.dtype, total, y.dtype)
            kernel(x, y[block], *tables, total.type(0), plan.divides, float(1 / plan.scale))
        else:
            nonlinear.forward_kernel(x.dtype)(x, y[block], winners[block], *tables, *_formula(plan))


def route_planes(plan: Plan, ties: Ties, x: Array, y: Array, dy: Array, dx: Array) -> None:
    """Add to `dx` what each window passes back. For every gradient that does not go to one saved winner."""
    x, y, dy, dx = map(_lifted, (x, y, dy, dx))
    for block, tables in _blocks(plan):
        nonlinear.backward_kernel(x.dtype)(x, y[block], dy[block], dx, *tables, *_formula(plan, ties))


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
    return planes[(slice(None), slice(None), *[None] * (5 - planes.ndim))]


def _blocks(plan: Plan) -> Iterator[tuple[tuple[slice, ...], list[Any]]]:
    """A part of the output, with its tables and the dilations."""
    axes = (_UNIT_AXIS,) * (3 - len(plan.axes)) + plan.axes
    for lows in itertools.product(*(range(0, axis.count, TABLE_ROWS) for axis in axes)):
        parts = [slice(low, min(low + TABLE_ROWS, a.count)) for low, a in zip(lows, axes, strict=True)]
        tables = [np.array(a.table(part.start, part.stop)) for part, a in zip(parts, axes, strict=True)]
        yield (slice(None), slice(None), *parts), [*tables, tuple(axis.dilation for axis in axes)]
