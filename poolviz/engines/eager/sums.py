"""Sums and averages of windows, in the order that docs/speed.md states."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.dtypes import DType
from poolviz.engines.eager.folding import TILE_CELLS, Run, Tile, fold, for_each_tile
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array

STRANDS = 64


class Division(NamedTuple):
    """What an average divides its sums by."""

    by_axes: bool
    divisor: float  # and by this

    def divisors(self, tables: Sequence[Array], total: DType) -> Array:
        if not self.by_axes:
            return np.array(self.divisor, total)
        *outer, columns = np.ix_(*(table.astype(np.float64) for table in tables))
        return np.asarray(np.asarray(math.prod(outer), total) * (columns * self.divisor).astype(total))


def _store(y: Array, totals: Array, division: Division | None, tables: Sequence[Array]) -> None:
    if division:
        totals /= division.divisors(tables, totals.dtype)
    y[...] = totals.astype(dtypes.kernel_dtype(y.dtype), copy=False)


def sum_windows(axes: Sequence[Axis], x: Array, y: Array, total: DType, division: Division | None, cuts: bool) -> None:
    """Arrays are (batch, channels, *spatial). With `cuts`, long windows are cut as `tables.cut_length` says."""

    def sum_tile(cells: Array, runs: list[Run], tile: Tile) -> None:
        _store(y[tile], fold(np.add, cells, runs, total.type(0)), division, [run.divisor for run in runs])

    for_each_tile(sum_tile, axes, x, cuts)


def sum_planes(axes: Sequence[Axis], x: Array, y: Array, total: DType, division: Division | None) -> None:
    """A global pool of contiguous planes: each cell goes to one of 64 strands in turn, and those are then halved."""
    length = math.prod(axis.size for axis in axes)
    x, y = x.reshape(-1, length), y.reshape(-1, *[1] * len(axes))
    whole, planes = length // STRANDS * STRANDS, max(TILE_CELLS // max(length, STRANDS), 1)
    tables = [axis.table().divisor for axis in axes]
    with np.errstate(all="ignore"):
        for low in range(0, len(x), planes):
            cells = x[low : low + planes]
            # NumPy adds in pairs only along the axis that is innermost in memory.
            strands = np.add.reduce(cells[:, :whole].reshape(len(cells), -1, STRANDS), 1, total, initial=0)
            strands[:, : length - whole] += cells[:, whole:].astype(total, copy=False)
            while (half := strands.shape[1] // 2) > 0:
                strands = strands[:, :half] + strands[:, half:]
            _store(y[low : low + planes], strands.reshape(-1, *y.shape[1:]), division, tables)
