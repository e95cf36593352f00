"""The general Numba kernels for a max and a sum, and what all those for windows share.

Arrays are (batch, channels, depth, height, width) with any strides. `tables[axis, :, window]` is the window's first
cell, taps, divisor and dilation. The kernels hold no lock and start no threads, so any number of threads may call them.
"""

from typing import Any

import numpy as np

from poolviz.engines.general.versions import general_kernel, helper
from poolviz.plan.layout import Array

FIRST, TAPS, DIVISOR, DILATION = range(4)


@helper
def window_of(array: Array, tables: Array, at: tuple[int, ...]) -> Any:
    """The cells under the window of the output `at`."""
    n, c, od, oh, ow = at
    return array[n, c, _taps(tables, 0, od), _taps(tables, 1, oh), _taps(tables, 2, ow)]


@helper
def _taps(tables: Array, axis: int, window: int) -> slice:
    first, step = tables[axis, FIRST, window], tables[axis, DILATION, window]
    return slice(first, first + tables[axis, TAPS, window] * step, step)


@general_kernel(inputs=1)
def pool_max(x: Array, y: Array, argmax: Array, tables: Array, start: Any, first_starts: bool, nan_wins: bool) -> None:
    """`argmax` gets each max's index in its plane, or −1; if it has no elements, it is left alone."""
    (height, width), dilation = x.shape[3:], (tables[0, DILATION, 0], tables[1, DILATION, 0], tables[2, DILATION, 0])
    for n, c, od, oh in np.ndindex(y.shape[:4]):
        plane, front, top = x[n, c], tables[0, FIRST, od], tables[1, FIRST, oh]
        slices, rows = tables[0, TAPS, od], tables[1, TAPS, oh]
        for ow in range(y.shape[4]):
            best, index, left, columns = start, -1, tables[2, FIRST, ow], tables[2, TAPS, ow]
            if first_starts and slices and rows and columns:
                best, index = plane[front, top, left], (front * height + top) * width + left
            for i in range(slices):
                for j in range(rows):
                    d, h, w, k = front + i * dilation[0], top + j * dilation[1], left, columns
                    line, origin = plane[np.uint64(d), np.uint64(h)], (d * height + h) * width
                    while k:
                        value = line[np.uint64(w)]
                        # By arithmetic, since no processor foresees which cell is larger.
                        index += (origin + w - index) & -np.int64((value > best) | (nan_wins & (value != value)))
                        best = value if value > best else best
                        if value != value and nan_wins:
                            best = value
                        w, k = w + dilation[2], k - 1
            y[n, c, od, oh, ow] = best
            if argmax.size:
                argmax[n, c, od, oh, ow] = index


@general_kernel(inputs=1)
def pool_sum(x: Array, y: Array, argmax: Array, tables: Array, zero: Any, divides: bool, divisor: float) -> None:
    """Sum in the type of `zero`, slices before rows before columns. Divide by the tables' divisors, or `divisor`."""
    dilation = tables[0, DILATION, 0], tables[1, DILATION, 0], tables[2, DILATION, 0]
    for n, c, od, oh in np.ndindex(y.shape[:4]):
        plane, front, top = x[n, c], tables[0, FIRST, od], tables[1, FIRST, oh]
        slices, rows = tables[0, TAPS, od], tables[1, TAPS, oh]
        row_divisor = np.float64(tables[0, DIVISOR, od]) * tables[1, DIVISOR, oh]
        for ow in range(y.shape[4]):
            total, left = zero, tables[2, FIRST, ow]
            for k in range(tables[2, TAPS, ow] if slices else 0):
                column, w = zero, np.uint64(left + k * dilation[2])
                for j in range(rows):
                    h = np.uint64(top + j * dilation[1])
                    cell = zero + plane[np.uint64(front), h, w]
                    for i in range(1, slices):
                        cell += plane[np.uint64(front + i * dilation[0]), h, w]
                    column += cell
                total += column
            if divides or divisor != 1:
                y[n, c, od, oh, ow] = total / (row_divisor * tables[2, DIVISOR, ow] if divides else divisor)
            else:
                y[n, c, od, oh, ow] = total
