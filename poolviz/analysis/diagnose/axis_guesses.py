"""Lists every way in which one axis may have been pooled, grouped by the windows that it makes."""

import copy
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from poolviz.plan import rules
from poolviz.plan.axis import Axis, Divisor, Ints
from poolviz.plan.kinds import Op
from poolviz.plan.layout import Array
from poolviz.plan.options import PadFill

MOST_KERNEL, MOST_STRIDE, MOST_DILATION = 7, 4, 3
LARGEST_EXTRA_KERNEL = 1024
PADDINGS = ("explicit", "same", "same_lower")
DIVISORS = list(Divisor)
KERNEL, STRIDE, DILATION, BEGIN, END, PADDING, CEIL, DIVISOR = range(8)  # the columns of a guess


class Pooling(NamedTuple):
    """What all axes share."""

    op: Op
    fill: PadFill | None = None
    clamps: bool = False  # an empty window takes the nearest cell
    power: float | None = None  # of an Lp pool


class Known(NamedTuple):
    """What the user has said of this axis."""

    kernel: int | None = None
    stride: int | None = None
    dilation: int | None = None
    padding: tuple[int, int] | str | None = None
    ceil_mode: bool | None = None
    count_include_pad: bool | None = None


def windows(size: int, count: int, known: Known) -> Iterator[tuple[int, int, int]]:
    strides = [known.stride] if known.stride else range(1, MOST_STRIDE + 1)
    pairs = set(itertools.product([known.kernel] if known.kernel else range(1, MOST_KERNEL + 1), strides))
    # Larger kernels that the sizes suggest: tiles, no padding, and the odd ones that keep a size.
    tile = max(size // count, 1)
    extra = [(tile, tile), *((size - (count - 1) * s, s) for s in strides), *((k, 1) for k in (9, 11, 13))]
    extra += [(known.kernel, known.kernel)] if known.kernel else []
    most = max(LARGEST_EXTRA_KERNEL, known.kernel or 0)
    pairs |= {(k, s) for k, s in extra if 0 < k <= most and known.kernel in (None, k) and known.stride in (None, s)}
    for kernel, stride in sorted(pairs):
        dilations = range(1, MOST_DILATION + 1 if 1 < kernel <= MOST_KERNEL else 2)
        yield from ((kernel, stride, dilation) for dilation in ([known.dilation] if known.dilation else dilations))


def _paddings(axis: Axis, known: Known) -> Iterator[tuple[int, int, int]]:
    if isinstance(known.padding, tuple):
        yield *known.padding, 0
    elif known.padding is None:
        amounts = range(axis.kernel + 1) if axis.kernel <= MOST_KERNEL else (0, axis.kernel // 2)
        yield from itertools.product(amounts, amounts, [0])
    for mode in (1, 2):
        if known.padding in (None, PADDINGS[mode]):
            yield from ((*pads, mode) for pads in _same_pads(axis, mode == 2))


@lru_cache(maxsize=8192)
def _same_pads(axis: Axis, lower: bool) -> tuple[tuple[int, int], ...]:
    """By the specification, and with no clamp or dilation."""
    return tuple((same.begin, same.end) for same in (rules.pad_same(axis, lower, way, way) for way in (True, False)))


@lru_cache(maxsize=64)
def _geometries(size: int, count: int, known: Known) -> Ints:
    """Those that some framework's rounding could turn into `count` windows."""
    rows = [
        (*window, *padding, ceil)
        for window in windows(size, count, known)
        for padding in set(_paddings(Axis(size, *window), known))
        for ceil in (0, 1)
        if known.ceil_mode in (None, ceil)
    ]
    guesses = np.array(rows, np.int64).reshape(-1, DIVISOR)
    columns: Any = guesses.T
    kernel, stride, dilation, begin, end, padding, ceil = columns
    padded = Axis(size + begin + end, kernel, stride, dilation)  # of arrays, so that this is every guess at once
    up, down = (rules.count_windows(padded, is_up).count for is_up in (True, False))
    counts = np.where(ceil, up, down).clip(min=1)  # some frameworks give a kernel that is too large one window
    fits = (counts == count) | ((padding > 0) & (rules.ceil_div(size, stride) == count))
    for at in np.flatnonzero(counts == count + 1):
        fits[at] |= _may_drop(size, count, int(stride[at]), int(begin[at]), int(end[at]))
    return np.asarray(guesses[fits])


@lru_cache(maxsize=1024)
def _may_drop(size: int, count: int, stride: int, begin: int, end: int) -> bool:
    """Frameworks set the drop rule's limit by the padding at one end or the other."""
    axis = Axis(size, 1, stride, begin=begin, end=end, count=count + 1)
    return rules.drop_last_window(axis, allowance=min(begin, end)).dropped


def guess_cost(guesses: Ints) -> Array:
    """Give each guess a cost, which is lower for what people use more."""
    kernel, stride, dilation, begin, end, padding, ceil, divisor = guesses.T
    is_usual = (begin == end) & (begin <= kernel // 2)
    pads = np.where(padding, 0.2 + 0.4 * padding, np.where(is_usual, 0.3 * (begin > 0), 1.5 + 0.2 * (begin + end)))
    strides = np.where(stride == kernel, 0, np.where(stride <= 2, 0.2, 0.5))
    return np.asarray(0.15 * np.minimum(kernel, 8) + strides + dilation - 1 + pads + 0.2 * ceil + 0.05 * divisor)


class AxisGuesses:
    """Guesses that make the same windows form a class, which no data can split. The simplest come first."""

    def __init__(self, size: int, count: int, known: Known, pooling: Pooling) -> None:
        self.size, self.count, self.pooling = size, count, pooling
        counted = {None: range(4), False: [0], True: range(1, 4)}[known.count_include_pad]
        divisors = counted if pooling.op == "avg" and pooling.fill is None else [0]
        geometries = _geometries(size, count, known)
        guesses = np.concatenate([np.c_[geometries, np.full(len(geometries), each)] for each in divisors])
        self.guesses = guesses[np.argsort(guess_cost(guesses), kind="stable")]
        self.costs = guess_cost(self.guesses)
        keys = self._keys(self.guesses, np.unique(np.r_[0:3, count // 2, count - 3 : count].clip(0, count - 1)))
        _, firsts, self._classes = np.unique(_as_bytes(keys), return_index=True, return_inverse=True)
        self.leaders = np.sort(firsts)  # of the classes that are still possible

    def _keys(self, guesses: Ints, places: Ints) -> Ints:
        """For each guess and window: its first cell, its taps, the step between them, and its divisor."""
        keys = np.empty((len(guesses), len(places), 4), np.int64)
        for number, divisor in enumerate(DIVISORS):
            chosen = guesses[:, DIVISOR] == number
            # An axis computes with arrays as it does with numbers, so this is every guess at once.
            columns: Any = guesses[chosen, :PADDING].T[..., None]
            kernel, stride, dilation, begin, end = columns
            axis = Axis(self.size, kernel, stride, dilation, begin, end, self.count, divisor=divisor)
            axis, before = replace(axis, clamps=self.pooling.clamps), 0
            if self.pooling.fill is not None:
                before, after = np.maximum(columns[BEGIN:], 0)
                axis = replace(axis, size=axis.size + before + after, begin=0, end=0)
            first, taps, divisors = axis.rows(places)
            divisors = divisors if self.pooling.op == "avg" else np.ones_like(taps)
            parts = np.where(taps > 0, first - before, 0), taps, np.where(taps > 1, axis.dilation, 1), divisors
            keys[chosen] = np.stack(np.broadcast_arrays(*parts), axis=2)
        return keys

    def windows_at(self, window: int) -> tuple[list[Ints], Ints, Ints]:
        """The distinct windows that the classes put there: their cells and divisors, and which one each class has.

        Cell `size` stands for a padding layer's constant.
        """
        keys = self._keys(self.guesses[self.leaders], np.array([window]))[:, 0]
        _, firsts, which = np.unique(_as_bytes(keys), return_index=True, return_inverse=True)
        cells = [np.arange(first, first + taps * step, step) for first, taps, step, _ in keys[firsts].tolist()]
        if isinstance(fill := self.pooling.fill, str):
            cells = [Axis(self.size, 1).copied_cell(each, fill).clip(0, self.size - 1) for each in cells]
        elif fill is not None:
            cells = [np.where((each < 0) | (each >= self.size), self.size, each) for each in cells]
        return cells, keys[firsts, 3], which

    def members(self, leader: int) -> Mapping[tuple[int, ...], list[tuple[int, ...]]]:
        """A class's guesses, by what they need all axes to share."""
        by_mode: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
        for guess in self.guesses[self._classes == self._classes[leader]].tolist():
            by_mode.setdefault(tuple(guess[PADDING:]), []).append(tuple(guess))
        return by_mode


_classified = lru_cache(maxsize=128)(AxisGuesses)


def guesses_for(size: int, count: int, known: Known, pooling: Pooling) -> AxisGuesses:
    """An axis's guesses, with none struck out yet. A square input's two axes share the work."""
    return copy.copy(_classified(size, count, known, pooling))


def _as_bytes(rows: Ints) -> Array:
    """Rows as single values, which NumPy sorts several times faster."""
    width = int(np.prod(rows.shape[1:]))
    return np.ascontiguousarray(rows).reshape(len(rows), width).view(f"V{8 * width}")[:, 0]
