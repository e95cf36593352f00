"""The general Numba kernels, which run any table of windows.

Arrays are (batch, channels, depth, height, width) with any strides. A table has one row for each
field of `Table`. The kernels hold no lock and start no threads, so any number of threads may call them.
"""

from functools import cache
from typing import Any

import numba
import numpy as np

from poolviz.engines.compiling import TABLES, Kernel, compiled, tensor
from poolviz.plan.layout import Array


def _max_windows(
    x: Array,
    y: Array,
    winners: Array,
    depth: Array,
    rows: Array,
    columns: Array,
    dilation: tuple[int, int, int],
    start: Any,
    first_cell_starts: bool,
    nan_wins: bool,
) -> None:
    """`winners` gets each max's index in its plane, or −1; if it has no elements, it is left alone."""
    height, width = x.shape[3:]
    for n, c, od, oh in np.ndindex(y.shape[:4]):
        plane, front, slices, top, taps = x[n, c], depth[0, od], depth[1, od], rows[0, oh], rows[1, oh]
        for ow in range(y.shape[4]):
            best, winner, left, count = start, -1, columns[0, ow], columns[1, ow]
            if first_cell_starts and slices and taps and count:
                best, winner = plane[front, top, left], (front * height + top) * width + left
            for i in range(slices):
                for j in range(taps):
                    d, h, w, k = front + i * dilation[0], top + j * dilation[1], left, count
                    line, origin = plane[np.uint64(d), np.uint64(h)], (d * height + h) * width
                    while k:
                        value = line[np.uint64(w)]
                        # By arithmetic, since no processor foresees which cell is larger.
                        winner += (origin + w - winner) & -np.int64((value > best) | (nan_wins & (value != value)))
                        best = value if value > best else best
                        if value != value and nan_wins:
                            best = value
                        w, k = w + dilation[2], k - 1
            y[n, c, od, oh, ow] = best
            if winners.size:
                winners[n, c, od, oh, ow] = winner


def _sum_windows(
    x: Array,
    y: Array,
    winners: Array,
    depth: Array,
    rows: Array,
    columns: Array,
    dilation: tuple[int, int, int],
    zero: Any,
    divides: bool,
    fixed_divisor: float,
) -> None:
    """Sums in the type of `zero`. It has no use for `winners`."""
    for n, c, od, oh in np.ndindex(y.shape[:4]):
        plane = x[n, c]
        for ow in range(y.shape[4]):
            total = zero
            for i in range(depth[1, od]):
                d = np.uint64(depth[0, od] + i * dilation[0])
                for j in range(rows[1, oh]):
                    h = np.uint64(rows[0, oh] + j * dilation[1])
                    for k in range(columns[1, ow]):
                        total += plane[d, h, np.uint64(columns[0, ow] + k * dilation[2])]
            if divides:
                y[n, c, od, oh, ow] = total / (float(depth[2, od]) * rows[2, oh] * columns[2, ow])
            elif fixed_divisor != 1:
                y[n, c, od, oh, ow] = total / fixed_divisor
            else:
                y[n, c, od, oh, ow] = total


@cache
def max_kernel(dtype: np.dtype[Any]) -> Kernel:
    arrays = tensor(dtype, readonly=True), tensor(dtype), tensor(np.dtype(np.int64))
    return compiled(_max_windows, *arrays, *TABLES, numba.from_dtype(dtype), numba.boolean, numba.boolean)


@cache
def sum_kernel(source: np.dtype[Any], total: np.dtype[Any], result: np.dtype[Any]) -> Kernel:
    arrays = tensor(source, readonly=True), tensor(result), tensor(np.int64)
    return compiled(_sum_windows, *arrays, *TABLES, numba.from_dtype(total), numba.boolean, numba.float64)
