"""The general Numba kernels for Lp and stochastic pooling, and for gradients. Arrays are as in `kernels`."""

import numpy as np

from poolviz.engines.arithmetic import Arithmetic, Route
from poolviz.engines.general.kernels import DILATION, DIVISOR, FIRST, window_of
from poolviz.engines.general.versions import general_kernel, helper
from poolviz.plan.layout import Array

SMALLEST_FLOAT32 = 2.0**-126
Formula = tuple[int, float, float, bool, bool]  # the arithmetic, and the plan's scale, power, absolute and divides


@helper
def _raised(value: np.float64, power: float) -> np.float64:
    return value if power == 1 else value * value if power == 2 else value**power


@helper
def _sum(cells: Array, power: float, absolute: bool) -> np.float64:
    total = np.float64(0)
    for value in cells.flat:
        total += _raised(np.float64(abs(value) if absolute else value), power)
    return total


@helper
def _divisor(tables: Array, at: tuple[int, ...]) -> np.float64:
    return np.float64(np.float64(tables[0, DIVISOR, at[2]]) * tables[1, DIVISOR, at[3]] * tables[2, DIVISOR, at[4]])


@general_kernel(inputs=1)
def forward(x: Array, y: Array, argmax: Array, tables: Array, formula: Formula) -> None:
    """For a DRAW, `y` arrives holding the random numbers."""
    kind, scale, power, absolute, divides = formula
    for at in np.ndindex(y.shape):
        cells = window_of(x, tables, at)
        total = _sum(cells, power, absolute)
        if kind == Arithmetic.LP:
            total = total * scale / (_divisor(tables, at) if divides else 1.0)
            y[at] = np.sqrt(total) if power == 2 else _raised(total, 1 / power)
        elif kind == Arithmetic.MEAN:
            y[at] = _sum(cells, 2.0, False) / total if total > 0 else 0.0
        elif kind == Arithmetic.RATIO:
            y[at] = _sum(cells, 2.0, False) / (SMALLEST_FLOAT32 + total)
        else:
            threshold, running, argmax[at] = y[at] * total, np.float64(0), -1
            for tap in np.ndindex(cells.shape):
                running += cells[tap]
                if running >= threshold:
                    y[at], argmax[at] = cells[tap], 0
                    for axis in range(3):
                        position = tables[axis, FIRST, at[2 + axis]] + tap[axis] * tables[axis, DILATION, 0]
                        argmax[at] = argmax[at] * x.shape[2 + axis] + position
                    break


@general_kernel(inputs=3)
def backward(x: Array, y: Array, dy: Array, dx: Array, tables: Array, formula: Formula, route: int) -> None:
    """Add to `dx` what each window passes back."""
    kind, scale, power, absolute, divides = formula
    is_linear, is_ratio = kind in (Arithmetic.AVG, Arithmetic.SUM), kind in (Arithmetic.MEAN, Arithmetic.RATIO)
    for at in np.ndindex(dy.shape):
        cells, target, output = window_of(x, tables, at), window_of(dx, tables, at), np.float64(y[at])
        common = np.float64(dy[at]) * scale / (_divisor(tables, at) if divides else 1.0)
        if kind == Arithmetic.LP:
            if output == 0:  # the root has no slope there, and frameworks say 0
                continue
            common /= _raised(output, power - 1)
        elif is_ratio:
            total = _sum(cells, 1.0, False)
            if kind == Arithmetic.MEAN and not total > 0:
                continue
            common /= total
        elif route == Route.SHARED:
            ties = 0
            for value in cells.flat:
                ties += value == output
            common /= ties
        for tap in np.ndindex(cells.shape):
            value = np.float64(cells[tap])
            if is_linear:
                target[tap] += common
            elif kind == Arithmetic.LP:
                slope = np.sign(value) * _raised(abs(value), power - 1) if absolute else _raised(value, power - 1)
                target[tap] += common * slope
            elif is_ratio:
                target[tap] += common * (2 * value - output)
            elif abs(value - output) < 1e-5 if route == Route.ALL_CLOSE else value >= output:
                target[tap] += common
                if route == Route.FIRST_AT_LEAST:
                    break
