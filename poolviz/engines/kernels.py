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
        plane = x[n, c]
        for ow in range(y.shape[4]):
            best, winner, take = start, -1, first_cell_starts
            for i in range(depth[1, od]):
                d = depth[0, od] + i * dilation[0]
                for j in range(rows[1, oh]):
                    h = rows[0, oh] + j * dilation[1]
                    for k in range(columns[1, ow]):
                        w = columns[0, ow] + k * dilation[2]
                        value = plane[np.uint64(d), np.uint64(h), np.uint64(w)]
                        take |= (value > best) | (nan_wins & (value != value))
                        best = value if take else best
                        winner = (d * height + h) * width + w if take else winner
                        take = False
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
