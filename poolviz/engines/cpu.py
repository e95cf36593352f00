"""The CPU engine: feeds a plan's tables to the Numba kernels."""

import itertools
from collections.abc import Iterator

import numpy as np

from poolviz.engines import dtypes, kernels
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan

TABLE_ROWS = 1 << 14  # a long signal's table is made in pieces, or it would outweigh the signal
_UNIT_AXIS = Axis(size=1, kernel=1, count=1)
_NO_WINNERS = np.empty((0,) * 5, np.int64)


def pool_planes(plan: Plan, x: Array, y: Array, winners: Array | None) -> None:
    """Fill `y`, and `winners` with indices into each plane. All are (batch, channels, *spatial)."""
    lift = (slice(None), slice(None), *[None] * (3 - len(plan.axes)))
    axes = (_UNIT_AXIS,) * (3 - len(plan.axes)) + plan.axes
    dilation = tuple(axis.dilation for axis in axes)
    for block, tables in _blocks(axes):
        if plan.op == "max":
            rule = plan.maximum
            kernels.max_kernel(x.dtype)(
                x[lift],
                y[lift][block],
                _NO_WINNERS if winners is None else winners[lift][block],
                *tables,
                dilation,
                dtypes.max_start(rule, x.dtype),
                dtypes.first_cell_starts(rule, x.dtype),
                rule.nan in (Nan.KEEP, Nan.UNKNOWN),
            )
        else:
            total = np.dtype(np.float64) if y.dtype.kind == "f" else y.dtype
            kernel = kernels.sum_kernel(x.dtype, total, y.dtype)
            kernel(x[lift], y[lift][block], *tables, dilation, total.type(0), plan.op == "avg")


def _blocks(axes: tuple[Axis, ...]) -> Iterator[tuple[tuple[slice, ...], list[Array]]]:
    for lows in itertools.product(*(range(0, axis.count, TABLE_ROWS) for axis in axes)):
        parts = [slice(low, min(low + TABLE_ROWS, a.count)) for low, a in zip(lows, axes, strict=True)]
        tables = [np.array(a.table(part.start, part.stop)) for part, a in zip(parts, axes, strict=True)]
        yield (slice(None), slice(None), *parts), tables
