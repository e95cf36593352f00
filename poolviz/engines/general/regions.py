"""The general Numba kernels for boxes. Arrays are (batch or box, channels, height, width), with any strides.

The tables are clipped to the map and the batch indices are checked, so nothing here can read out of range.
"""

from functools import partial
from typing import Any

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.eager import bins
from poolviz.engines.general.versions import general_kernel, run
from poolviz.engines.tables import BIN_MAX, bin_tables, point_table
from poolviz.plan.layout import Array
from poolviz.plan.regions import PointMax, RegionPlan

Arrays = tuple[Array, ...]


def pool_bins(plan: RegionPlan, x: Array, output: Array, argmax: Array | None) -> None:
    """Fill the output and any argmax. These arrays are in the caller's layout."""
    wide, planes = dtypes.workspace(output), plan.output_layout.planes
    x, y = np.require(plan.layout.planes(x), wide.dtype, "A"), planes(wide)
    tables = bin_tables(plan)
    if plan.has_argmax:
        found = np.empty((0,) * 4, np.int64) if argmax is None else planes(argmax)
        eager = partial(bins.max_bins, plan, x, y, None if argmax is None else found), bins.seconds_for(plan)
        run(_max_bins, (x, y, found, tables, *dtypes.max_constants(BIN_MAX, x.dtype)[:2]), plan.reads, eager=eager)
    elif plan.point_max:
        ways = plan.point_max is PointMax.CORNERS, plan.point_max is PointMax.POINTS_OR_ZERO
        points = tuple(map(point_table, plan.cuts))
        run(_max_points, (x, y, tables, points, *ways), y.size * points[0].shape[2] * points[1].shape[2])
    else:
        eager = partial(bins.sum_bins, plan, x, y, np.dtype(np.float64)), bins.seconds_for(plan)
        run(_linear_bins, (x, y, x[:0].copy(), tables, _weights(plan), plan.op == "psroi"), plan.reads, eager=eager)
    dtypes.narrow_into(output, wide, plan.has_argmax)


def route_bins(plan: RegionPlan, dy: Array, argmax: Array | None, dx: Array) -> None:
    """Add to `dx` what each bin passes back. An argmax outside its bin in `plan` gets nothing."""
    if argmax is not None:
        run(_scatter_bins, (dy, argmax, dx, bin_tables(plan)), dy.size)
    elif dx.size:
        arrays = dx[:0], np.require(dy, None, "W"), dx
        run(_linear_bins, (*arrays, bin_tables(plan), _weights(plan), plan.op == "psroi"), plan.reads + dy.size)


def _weights(plan: RegionPlan) -> Arrays:
    return tuple(np.empty((0, 0, 0)) if cuts.weights is None else cuts.weights for cuts in plan.cuts)


@general_kernel(inputs=1)
def _max_bins(x: Array, y: Array, argmax: Array, tables: Arrays, start: Any, first_starts: bool) -> None:
    items, rows, columns = tables
    for box, c, i, j in np.ndindex(y.shape):
        plane, best, index, take = x[items[box], c], start, -1, first_starts
        for h in range(rows[box, i, 0], rows[box, i, 0] + rows[box, i, 1]):
            for w in range(columns[box, j, 0], columns[box, j, 0] + columns[box, j, 1]):
                if take or plane[h, w] > best:
                    best, index, take = plane[h, w], h * x.shape[3] + w, False
        y[box, c, i, j] = best if rows[box, i, 1] and columns[box, j, 1] else 0
        if argmax.size:
            argmax[box, c, i, j] = index


@general_kernel(inputs=1)
def _max_points(x: Array, y: Array, tables: Arrays, points: Arrays, by_corner: bool, starts_at_zero: bool) -> None:
    """A point outside the map counts as 0. A cell with no share may lie past the edge, and is not read."""
    items, rows, columns = tables
    for box, c, i, j in np.ndindex(y.shape):
        down, across, best, inside = points[0][box, i], points[1][box, j], -np.inf, 0
        for a in range(0, len(down), 2):
            for b in range(0, len(across), 2):
                if down[a] >= 0 and across[b] >= 0:
                    value, inside = -np.inf if by_corner else 0.0, inside + 1
                    for h in range(2):
                        for w in range(2):
                            share = abs(1 - h - down[a + 1]) * abs(1 - w - across[b + 1])
                            part = share * x[items[box], c, int(down[a]) + h, int(across[b]) + w] if share else 0.0
                            value = max(value, part) if by_corner else value + part
                    best = max(best, value)
        y[box, c, i, j] = max(best, 0.0) if starts_at_zero or inside < rows[box, i, 2] * columns[box, j, 2] else best


@general_kernel(inputs=1)
def _linear_bins(x: Array, y: Array, dx: Array, tables: Arrays, weights: Arrays, by_position: bool) -> None:
    """From `x` into `y`; or, if `dx` has elements, the same map transposed, from `y` into `dx`."""
    (items, rows, columns), (row_weights, column_weights) = tables, weights
    for box, c, i, j in np.ndindex(y.shape):
        item, channel = items[box], (c * y.shape[2] + i) * y.shape[3] + j if by_position else c
        divisor, total = np.float64(rows[box, i, 2] * columns[box, j, 2]), np.float64(0)
        share = y[box, c, i, j] / divisor if dx.size else total
        for a in range(rows[box, i, 1]):
            for b in range(columns[box, j, 1]):
                at = item, channel, rows[box, i, 0] + a, columns[box, j, 0] + b
                weight = row_weights[box, i, a] * column_weights[box, j, b] if row_weights.size else 1.0
                if dx.size:
                    dx[at] += weight * share
                else:
                    total += weight * np.float64(x[at])
        if not dx.size:
            y[box, c, i, j] = total / divisor


@general_kernel(inputs=2)
def _scatter_bins(dy: Array, argmax: Array, dx: Array, tables: Arrays) -> None:
    items, rows, columns = tables
    for box, c, i, j in np.ndindex(dy.shape):
        h, w = divmod(argmax[box, c, i, j], dx.shape[3])
        if 0 <= h - rows[box, i, 0] < rows[box, i, 1] and 0 <= w - columns[box, j, 0] < columns[box, j, 1]:
            dx[items[box], c, h, w] += dy[box, c, i, j]
