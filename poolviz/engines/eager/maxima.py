"""The max of windows, with its argmax. Arrays are (batch, channels, *spatial)."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.eager.folding import Run, Tile, fold, for_each_tile
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule

NO_KEY = np.int64(np.iinfo(np.int64).min)
TOP, LOW_WORD = 2**31 - 1, 2**32 - 1


def seconds_to_rank(cells: int, dtype: dtypes.DType) -> float:
    """Roughly what an argmax adds to the time of a max."""
    return cells * (4e-9 if dtype.itemsize < 4 or dtype == np.float32 else 4e-8)


def max_windows(axes: Sequence[Axis], x: Array, y: Array, argmax: Array | None, rule: MaxRule) -> None:
    """`argmax` gets each max's index in its plane, or −1."""
    kind = dtypes.kernel_dtype(x.dtype)
    start, first_starts, nan_wins = constants = dtypes.max_constants(rule, kind)
    combine = np.maximum if nan_wins or first_starts else np.fmax

    def max_tile(cells: Array, runs: list[Run], tile: Tile) -> None:
        cells = cells.astype(kind, copy=False)
        best = fold(combine, cells, runs, start) if argmax is None else None
        if best is None or (kind.kind == "f" and _order_matters(cells, best, nan_wins)):
            best, places = _by_keys(cells, runs, *constants)
            if argmax is not None:
                argmax[tile] = places
        dtypes.narrow_into(y[tile], best, is_max=y.dtype != kind)

    for_each_tile(max_tile, axes, x, cuts=True)


def _order_matters(cells: Array, best: Array, nan_wins: bool) -> bool:
    """Whether zeros of both signs may have tied, or a NaN has won that should only if it comes first."""
    if not nan_wins and np.isnan(best.max()):
        return True
    words = cells.view(f"i{cells.itemsize}")  # as an integer, −0 is the least of all
    return not best.all() and words.min(initial=0) == np.iinfo(words.dtype).min


def _ranks(cells: Array) -> Array:
    """Integers of 32 bits in the order of the cells, the same for −0 and +0."""
    if cells.dtype == np.float32:
        words = cells.view(np.int32)
        signs = words >> 31
        return np.asarray(((words & TOP) ^ signs) - signs, np.int64)
    return cells.astype(np.int64) if cells.itemsize < 4 else np.unique(cells, return_inverse=True)[1].astype(np.int64)


def _by_keys(cells: Array, runs: list[Run], start: Any, first_starts: bool, nan_wins: bool) -> tuple[Array, Array]:
    """Each cell becomes an integer whose high word orders the values, and whose low word breaks ties by place."""
    shape, counts = cells.shape[2:], (*cells.shape[:2], *(len(run.taps) for run in runs))
    if not cells.size:
        return np.full(counts, start), np.full(counts, -1)
    places, keys, is_nan = np.arange(math.prod(shape)).reshape(shape), _ranks(cells), cells != cells
    keys <<= 32
    keys |= LOW_WORD - places
    if not first_starts:
        np.copyto(keys, NO_KEY, where=cells <= start)
    if has_nan := is_nan.any():
        np.copyto(keys, TOP << 32 | places if nan_wins else NO_KEY, where=is_nan)  # of NaNs, the last wins
    keys = fold(np.maximum, keys, runs, NO_KEY)
    is_found, winners = keys != NO_KEY, LOW_WORD - (keys & LOW_WORD)
    if has_nan and nan_wins:
        winners = np.where(keys >> 32 == TOP, keys & LOW_WORD, winners)
    elif has_nan and first_starts:
        firsts = np.ix_(*(run.first for run in runs))
        leads = is_nan[:, :, *firsts] & (math.prod(np.ix_(*(run.taps for run in runs))) > 0)
        winners, is_found = np.where(leads, places[firsts], winners), is_found | leads
    winners = np.where(is_found, winners, 0)
    best = np.take_along_axis(cells.reshape(*counts[:2], -1), winners.reshape(*counts[:2], -1), 2).reshape(counts)
    in_plane = np.ravel_multi_index(np.ix_(*(np.r_[run.reach] for run in runs)), [run.axis.size for run in runs])
    return np.where(is_found, best, start), np.where(is_found, np.ravel(in_plane)[winners], -1)
