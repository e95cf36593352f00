"""The general Numba kernels for boxes. Arrays are (batch or box, channels, height, width), with any strides.

The tables are clipped to the map and the batch indices are checked, so nothing here can read out of range.
"""

from functools import cache
from typing import Any

import numba
import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.compiling import Kernel, compiled, tensor
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule
from poolviz.plan.regions import RegionPlan


def pool_bins(plan: RegionPlan, x: Array, output: Array, winners: Array | None) -> None:
    """These arrays are in the caller's layout."""
    wide, planes = dtypes.workspace(output), plan.output_layout.planes
    x, y = np.require(plan.layout.planes(x), wide.dtype, "A"), planes(wide)
    if plan.op == "roi":
        rule = MaxRule("lowest")
        found = np.empty((0,) * 4, np.int64) if winners is None else planes(winners)
        start = dtypes.max_start(rule, x.dtype), dtypes.first_cell_starts(rule, x.dtype)
        _max_kernel(x.dtype)(x, y, found, *_tables(plan), *start)
    else:
        _linear_kernel(x.dtype)(x, y, x[:0].copy(), *_tables(plan), *_weights(plan), plan.op == "psroi")
    dtypes.narrow_into(output, wide, plan.op == "roi")


def spread_bins(plan: RegionPlan, dy: Array, dx: Array) -> None:
    _linear_kernel(dx.dtype)(dx[:0], np.require(dy, None, "W"), dx, *_tables(plan), *_weights(plan), plan.op == "psroi")


def scatter_bins(plan: RegionPlan, dy: Array, winners: Array, dx: Array) -> None:
    """A winner outside its bin in `plan` gets nothing."""
    _scatter_kernel(dx.dtype)(dy, winners, dx, *_tables(plan))


def _tables(plan: RegionPlan) -> list[Array]:
    tables = [np.stack([cuts.first, cuts.taps, cuts.divisor], axis=2) for cuts in plan.cuts]
    return [plan.boxes.array[:, 0].astype(np.int64), *map(np.ascontiguousarray, tables)]


def _weights(plan: RegionPlan) -> list[Array]:
    return [np.empty((0, 0, 0)) if cuts.weights is None else cuts.weights for cuts in plan.cuts]


def _max_bins(
    x: Array, y: Array, winners: Array, items: Array, rows: Array, columns: Array, start: Any, first_cell_starts: bool
) -> None:
    for box, c, i, j in np.ndindex(y.shape):
        plane, best, winner, take = x[items[box], c], start, -1, first_cell_starts
        for h in range(rows[box, i, 0], rows[box, i, 0] + rows[box, i, 1]):
            for w in range(columns[box, j, 0], columns[box, j, 0] + columns[box, j, 1]):
                if take or plane[h, w] > best:
                    best, winner, take = plane[h, w], h * x.shape[3] + w, False
        y[box, c, i, j] = best if rows[box, i, 1] and columns[box, j, 1] else 0
        if winners.size:
            winners[box, c, i, j] = winner


def _linear_bins(
    x: Array,
    y: Array,
    dx: Array,
    items: Array,
    rows: Array,
    columns: Array,
    row_weights: Array,
    column_weights: Array,
    by_position: bool,
) -> None:
    """From `x` into `y`; or, if `dx` has elements, the same map transposed, from `y` into `dx`."""
    for box, c, i, j in np.ndindex(y.shape):
        item, channel = items[box], (c * y.shape[2] + i) * y.shape[3] + j if by_position else c
        divisor, total = float(rows[box, i, 2] * columns[box, j, 2]), 0.0
        share = y[box, c, i, j] / divisor if dx.size else 0.0
        for a in range(rows[box, i, 1]):
            for b in range(columns[box, j, 1]):
                at = item, channel, rows[box, i, 0] + a, columns[box, j, 0] + b
                weight = row_weights[box, i, a] * column_weights[box, j, b] if row_weights.size else 1.0
                if dx.size:
                    dx[at] += weight * share
                else:
                    total += weight * x[at]
        if not dx.size:
            y[box, c, i, j] = total / divisor


def _scatter_bins(dy: Array, winners: Array, dx: Array, items: Array, rows: Array, columns: Array) -> None:
    for box, c, i, j in np.ndindex(dy.shape):
        h, w = divmod(winners[box, c, i, j], dx.shape[3])
        if 0 <= h - rows[box, i, 0] < rows[box, i, 1] and 0 <= w - columns[box, j, 0] < columns[box, j, 1]:
            dx[items[box], c, h, w] += dy[box, c, i, j]


_TABLES = (numba.int64[::1], numba.int64[:, :, ::1], numba.int64[:, :, ::1])


@cache
def _max_kernel(dtype: np.dtype[Any]) -> Kernel:
    arrays = tensor(dtype, True, 4), tensor(dtype, axes=4), tensor(np.int64, axes=4)
    return compiled(_max_bins, *arrays, *_TABLES, numba.from_dtype(dtype), numba.boolean)


@cache
def _linear_kernel(dtype: np.dtype[Any]) -> Kernel:
    arrays = tensor(dtype, True, 4), tensor(dtype, axes=4), tensor(dtype, axes=4)
    return compiled(_linear_bins, *arrays, *_TABLES, *[numba.float64[:, :, ::1]] * 2, numba.boolean)


@cache
def _scatter_kernel(dtype: np.dtype[Any]) -> Kernel:
    return compiled(_scatter_bins, tensor(dtype, True, 4), tensor(np.int64, True, 4), tensor(dtype, axes=4), *_TABLES)
