"""Boxes, forward and backward. Arrays are (batch or box, channels, height, width).

Every cell that a bin reads is listed once for all channels, in order, and `np.add.at` keeps that order.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.dtypes import DType
from poolviz.engines.tables import BIN_MAX
from poolviz.plan.layout import Array
from poolviz.plan.regions import RegionPlan

MOST_TAPS = 1 << 22


class _Taps(NamedTuple):
    bins: Array  # each tap's bin, counted through all boxes
    places: Array  # its cell in a plane
    cells: Array  # and among the input channels of one output channel, batch items included
    weights: Array | None
    divisors: Array  # for each bin


def seconds_for(plan: RegionPlan) -> float:
    """Roughly how long a pass takes, and forever if its list of taps would be too long."""
    return plan.reads * 4e-9 if plan.reads <= MOST_TAPS * plan.output_layout.channels else math.inf


def _taps(plan: RegionPlan, kind: DType) -> _Taps:
    rows, columns = plan.cuts
    counts = rows.taps[:, :, None] * columns.taps[:, None]
    bins = np.repeat(np.arange(counts.size), counts.ravel())
    box, row, column = np.unravel_index(bins, counts.shape)
    i, j = np.divmod(np.arange(len(bins)) - (counts.cumsum() - counts.ravel())[bins], columns.taps[box, column])
    places = (rows.first[box, row] + i) * plan.layout.spatial[1] + columns.first[box, column] + j
    planes = plan.boxes.array[box, 0].astype(np.int64)
    if plan.op == "psroi":
        planes = (planes * plan.counts[0] + row) * plan.counts[1] + column
    weights = None
    if rows.weights is not None and columns.weights is not None:
        weights = rows.weights[box, row, i].astype(kind) * columns.weights[box, column, j].astype(kind)
    divisors = (rows.divisor[:, :, None] * columns.divisor[:, None]).ravel()
    return _Taps(bins, places, planes * math.prod(plan.layout.spatial) + places, weights, divisors)


def _channels(plan: RegionPlan, x: Array, y: Array) -> Iterator[tuple[int, Array, Array]]:
    """Each output channel's number, its input channels, and itself."""
    groups = math.prod(plan.counts) if plan.op == "psroi" else 1
    for channel in range(y.shape[1]):
        yield channel, x[:, channel * groups : (channel + 1) * groups], y[:, channel]


def sum_bins(plan: RegionPlan, x: Array, y: Array, total: DType) -> None:
    taps = _taps(plan, total)
    with np.errstate(all="ignore"):
        for _, planes, output in _channels(plan, x, y):
            cells, totals = planes.astype(total).ravel()[taps.cells], np.zeros(output.size, total)
            np.add.at(totals, taps.bins, cells if taps.weights is None else cells * taps.weights)
            output[...] = (totals / taps.divisors.astype(total)).reshape(output.shape)


def max_bins(plan: RegionPlan, x: Array, y: Array, argmax: Array | None) -> None:
    """An empty bin gives 0."""
    kind = dtypes.kernel_dtype(x.dtype)
    taps, (start, first_starts, _) = _taps(plan, kind), dtypes.max_constants(BIN_MAX, kind)
    starts = np.flatnonzero(np.diff(taps.bins, prepend=-1))
    filled, lengths = taps.bins[starts], np.diff(starts, append=len(taps.bins))
    for channel, planes, output in _channels(plan, x, y):
        cells = planes.astype(kind).ravel()[taps.cells]
        best, places = np.zeros(output.size, kind), np.full(output.size, -1)
        best[filled] = largest = np.fmax(np.fmax.reduceat(cells, starts), start)
        if argmax is not None or (not largest.all() and np.signbit(cells[cells == 0]).any()):
            tied = np.flatnonzero((cells == largest.repeat(lengths)) & ((cells > start) | first_starts))
            winners = tied[np.diff(taps.bins[tied], prepend=-1) > 0]
            best[taps.bins[winners]], places[taps.bins[winners]] = cells[winners], taps.places[winners]
        dtypes.narrow_into(output, best.reshape(output.shape), is_max=y.dtype != kind)
        if argmax is not None:
            argmax[:, channel] = places.reshape(output.shape)


def route_bins(plan: RegionPlan, dy: Array, dx: Array, argmax: Array | None) -> bool:
    """Fill `dx`, and return whether an argmax is outside its plane."""
    area = math.prod(plan.layout.spatial)
    if argmax is not None:
        if argmax.size and (argmax.min() < -1 or argmax.max() >= area):
            return True
        origins = plan.boxes.array[:, 0, None, None].astype(np.int64) * area
    else:
        taps = _taps(plan, dx.dtype)
        with np.errstate(divide="ignore"):
            shares = (1 / taps.divisors).astype(dx.dtype)[taps.bins]
        shares = shares if taps.weights is None else shares * taps.weights
    with np.errstate(all="ignore"):
        for channel, planes, gradients in _channels(plan, dx, dy):
            totals = np.zeros(planes.size, dx.dtype)
            if argmax is not None:
                is_found = argmax[:, channel] >= 0
                np.add.at(totals, (origins + argmax[:, channel])[is_found], gradients[is_found])
            else:
                np.add.at(totals, taps.cells, shares * gradients.ravel()[taps.bins])
            planes[...] = totals.reshape(planes.shape)
    return False
