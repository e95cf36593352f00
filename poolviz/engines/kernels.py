"""The general Numba kernels, which run any table of windows.

Arrays are (batch, channels, depth, height, width) with any strides. A table has one row for each
field of `Table`. The kernels hold no lock and start no threads, so any number of threads may call them.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from poolviz.plan.layout import Array

Kernel = Callable[..., None]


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
    depth: Array,
    rows: Array,
    columns: Array,
    dilation: tuple[int, int, int],
    zero: Any,
    divide: bool,
) -> None:
    """Sums in the type of `zero`."""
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
            if divide:
                y[n, c, od, oh, ow] = total / (float(depth[2, od]) * rows[2, oh] * columns[2, ow])
            else:
                y[n, c, od, oh, ow] = total


def _tensor(dtype: np.dtype[Any], readonly: bool = False) -> Any:
    return numba.types.Array(numba.from_dtype(dtype), 5, "A", readonly=readonly)


_TABLES = (*[numba.int64[:, ::1]] * 3, numba.types.UniTuple(numba.int64, 3))


def _compiled(function: Kernel, *arguments: Any) -> Kernel:
    # An explicit signature makes strided and read-only arrays share one compilation.
    jit = numba.njit(numba.void(*arguments), cache=True, nogil=True, error_model="numpy")
    kernel: Kernel = jit(function)
    return kernel


@cache
def max_kernel(dtype: np.dtype[Any]) -> Kernel:
    arrays = _tensor(dtype, readonly=True), _tensor(dtype), _tensor(np.dtype(np.int64))
    return _compiled(_max_windows, *arrays, *_TABLES, numba.from_dtype(dtype), numba.boolean, numba.boolean)


@cache
def sum_kernel(source: np.dtype[Any], total: np.dtype[Any], result: np.dtype[Any]) -> Kernel:
    arrays = _tensor(source, readonly=True), _tensor(result)
    return _compiled(_sum_windows, *arrays, *_TABLES, numba.from_dtype(total), numba.boolean)
