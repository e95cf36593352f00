"""The general Numba kernels for Lp and stochastic pooling, and for gradients. Arrays are as in `kernels`."""

from functools import cache
from typing import Any

import numba
import numpy as np

from poolviz.engines.compiling import TABLES, Kernel, compiled, helper, tensor
from poolviz.plan.layout import Array

LINEAR, POWER, MEAN, RATIO, DRAW, SHARED, CLOSE, AT_LEAST, FIRST_AT_LEAST = range(9)
SMALLEST_FLOAT32 = 2.0**-126
Index3 = tuple[int, int, int]


@helper
def _window(plane: Array, depth: Array, rows: Array, columns: Array, steps: Index3, at: Index3) -> Array:
    (d, h, w), (sd, sh, sw) = at, steps
    return plane[
        depth[0, d] : depth[0, d] + depth[1, d] * sd : sd,
        rows[0, h] : rows[0, h] + rows[1, h] * sh : sh,
        columns[0, w] : columns[0, w] + columns[1, w] * sw : sw,
    ]


@helper
def _raised(value: float, power: float) -> float:
    return value if power == 1 else value * value if power == 2 else float(np.power(value, power))


@helper
def _sum(cells: Array, power: float, absolute: bool) -> float:
    total = 0.0
    for value in cells.flat:
        total += _raised(np.float64(abs(value) if absolute else value), power)
    return total


def _forward(
    x: Array,
    y: Array,
    winners: Array,
    depth: Array,
    rows: Array,
    columns: Array,
    steps: Index3,
    kind: int,
    scale: float,
    power: float,
    absolute: bool,
    divides: bool,
) -> None:
    """For DRAW, `y` arrives holding the draws."""
    for n, c, od, oh, ow in np.ndindex(y.shape):
        at = n, c, od, oh, ow
        cells = _window(x[n, c], depth, rows, columns, steps, (od, oh, ow))
        total = _sum(cells, power, absolute)
        if kind == POWER:
            divisor = float(depth[2, od]) * rows[2, oh] * columns[2, ow] if divides else 1.0
            y[at] = np.sqrt(total * scale / divisor) if power == 2 else _raised(total * scale / divisor, 1 / power)
        elif kind == MEAN:
            y[at] = _sum(cells, 2.0, False) / total if total > 0 else 0.0
        elif kind == RATIO:
            y[at] = _sum(cells, 2.0, False) / (SMALLEST_FLOAT32 + total)
        else:
            threshold, running, winners[at] = y[at] * total, 0.0, -1
            for i, j, k in np.ndindex(cells.shape):
                running += cells[i, j, k]
                if running >= threshold:
                    d, h, w = depth[0, od] + i * steps[0], rows[0, oh] + j * steps[1], columns[0, ow] + k * steps[2]
                    y[at], winners[at] = cells[i, j, k], (d * x.shape[3] + h) * x.shape[4] + w
                    break


def _backward(
    x: Array,
    y: Array,
    dy: Array,
    dx: Array,
    depth: Array,
    rows: Array,
    columns: Array,
    steps: Index3,
    kind: int,
    scale: float,
    power: float,
    absolute: bool,
    divides: bool,
) -> None:
    for n, c, od, oh, ow in np.ndindex(dy.shape):
        cells = _window(x[n, c], depth, rows, columns, steps, (od, oh, ow))
        target = _window(dx[n, c], depth, rows, columns, steps, (od, oh, ow))
        output = np.float64(y[n, c, od, oh, ow])
        common = dy[n, c, od, oh, ow] * scale
        if divides:
            common /= float(depth[2, od]) * rows[2, oh] * columns[2, ow]
        if kind == POWER:
            if output == 0:  # the root has no slope there, and frameworks say 0
                continue
            common /= _raised(output, power - 1)
        elif kind in (MEAN, RATIO):
            total = _sum(cells, 1.0, False)
            if kind == MEAN and not total > 0:
                continue
            common /= total
        elif kind == SHARED:
            ties = 0
            for value in cells.flat:
                ties += value == output
            common /= ties
        for at in np.ndindex(cells.shape):
            value = np.float64(cells[at])
            if kind == LINEAR:
                target[at] += common
            elif kind == POWER:
                slope = np.sign(value) * _raised(abs(value), power - 1) if absolute else _raised(value, power - 1)
                target[at] += common * slope
            elif kind in (MEAN, RATIO):
                target[at] += common * (2 * value - output)
            elif abs(value - output) < 1e-5 if kind == CLOSE else value >= output:
                target[at] += common
                if kind == FIRST_AT_LEAST:
                    break


def _scatter(values: Array, winners: Array, target: Array, add: bool) -> None:
    height, width = target.shape[3], target.shape[4]
    for n, c, od, oh, ow in np.ndindex(values.shape):
        winner = winners[n, c, od, oh, ow]
        if winner >= 0:
            d, h, w = winner // (height * width), winner // width % height, winner % width
            if add:
                target[n, c, d, h, w] += values[n, c, od, oh, ow]
            else:
                target[n, c, d, h, w] = values[n, c, od, oh, ow]


_FORMULA = (numba.int64, numba.float64, numba.float64, numba.boolean, numba.boolean)


@cache
def forward_kernel(dtype: np.dtype[Any]) -> Kernel:
    return compiled(_forward, tensor(dtype, readonly=True), tensor(dtype), tensor(np.int64), *TABLES, *_FORMULA)


@cache
def backward_kernel(dtype: np.dtype[Any]) -> Kernel:
    return compiled(_backward, *[tensor(dtype, readonly=True)] * 3, tensor(dtype), *TABLES, *_FORMULA)


@cache
def scatter_kernel(dtype: np.dtype[Any]) -> Kernel:
    sources = tensor(dtype, readonly=True), tensor(np.int64, readonly=True)
    return compiled(_scatter, *sources, tensor(dtype), numba.boolean)
