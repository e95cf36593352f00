"""Strikes out guesses on single output cells, long before any layer is run."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from poolviz.analysis.compare.comparison import ORDINARY
from poolviz.analysis.diagnose.axis_guesses import Known, Pooling, guesses_for
from poolviz.analysis.diagnose.tolerance import Tolerance
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.layout import Array

MOST_COMBINATIONS = 2**23
MOST_PROBES = 24


class Sieve:
    """`x` and `y` are a few planes, with the planes last."""

    def __init__(self, x: Array, y: Array, known: Sequence[Known], pooling: Pooling, tolerance: Tolerance) -> None:
        self.x, self.y, self.pooling, self.tolerance = x, y, pooling, tolerance
        self.axes = [guesses_for(*each, pooling) for each in zip(x.shape, y.shape, known, strict=False)]
        self.is_cut = False  # some guesses were left out, for want of memory

    @property
    def is_empty(self) -> bool:
        return not all(len(axis.leaders) for axis in self.axes)

    def probes(self) -> list[Index]:
        """Each axis's ends and middle, met with various places on the others."""
        places = [list(dict.fromkeys(at % n for at in (n // 2, 0, -1, 1, -2, 2, -3))) for n in self.y.shape[:-1]]
        cells = (
            tuple(each[(step + turn * number) % len(each)] for number, each in enumerate(places))
            for turn in range(7)
            for step in range(7)
        )
        return list(dict.fromkeys(cells))[:MOST_PROBES]

    def _predictions(self, cell: Index) -> tuple[Array, Array, float, list[Array]]:
        """For each combination of the axes' distinct windows: the outputs, and whether it is empty."""
        windows = [axis.windows_at(at) for axis, at in zip(self.axes, cell, strict=True)]
        used = [np.unique(np.concatenate([[0], *cells]).astype(np.int64)) for cells, _, _ in windows]
        values = self.x[np.ix_(*(each.clip(max=n - 1) for each, n in zip(used, self.x.shape, strict=False)))]
        values = values.astype(np.float64)
        for number, each in enumerate(used):
            if each[-1] == self.x.shape[number]:
                values[(slice(None),) * number + (-1,)] = self.pooling.fill
        size = float(np.abs(values[np.isfinite(values)]).max(initial=0))
        power = self.pooling.power
        step, start = (np.maximum, -np.inf) if self.pooling.op == "max" else (np.add, 0.0)
        with np.errstate(all="ignore"):
            values = np.abs(values) ** power if power else values
            for number, (cells, divisors, _) in enumerate(windows):
                parts = (values.take(used[number].searchsorted(each), number) for each in cells)
                pooled = (
                    step.reduce(part, number, initial=start) / by for part, by in zip(parts, divisors, strict=True)
                )
                values = np.stack(list(pooled), number)
            values = values ** (1 / power) if power else values
        is_empty = sum(np.ix_(*([int(not len(each)) for each in cells] for cells, _, _ in windows))) > 0
        return values, np.asarray(is_empty), 0 if self.pooling.op == "max" else size, [which for _, _, which in windows]

    def _fitting(self, cell: Index) -> tuple[Array, list[Array]]:
        values, is_empty, size, which = self._predictions(cell)
        actual, fits = self.y[cell].astype(np.float64), np.ones(is_empty.shape, bool)
        slack = self.tolerance.absolute + 8 * self.tolerance.relative * size
        with np.errstate(invalid="ignore"):
            for plane, value in enumerate(actual):
                # Frameworks differ on NaN and on the lowest numbers, so those strike nothing out.
                if value > -ORDINARY and value != np.inf:
                    fits &= ~(np.abs(values[..., plane] - value) > slack + self.tolerance.relative * abs(value))
                elif np.isfinite(self.x[..., plane]).all() and self.x[..., plane].min() > -ORDINARY:
                    fits &= False
        fits[is_empty] = bool((~(actual > -ORDINARY) | (actual == 0)).all())
        return fits, which

    def sift_axes(self, cell: Index) -> None:
        """A class stays if it fits this cell with some choice for the other axes."""
        fits, which = self._fitting(cell)
        for number, axis in enumerate(self.axes):
            others = tuple(other for other in range(fits.ndim) if other != number)
            axis.leaders = axis.leaders[np.asarray(fits.any(axis=others))[which[number]]]

    def _fit_in_memory(self, most: int) -> None:
        while math.prod(len(axis.leaders) for axis in self.axes) > most:
            widest = max(self.axes, key=lambda axis: len(axis.leaders))
            widest.leaders, self.is_cut = widest.leaders[: len(widest.leaders) * 4 // 5], True

    def _costs(self) -> Array:
        return np.asarray(sum(np.ix_(*(axis.costs[axis.leaders].astype(np.float32) for axis in self.axes))))

    def survivors(self, refuting: set[Index]) -> Iterator[tuple[int, ...]]:
        """A class for each axis, the simplest first. Cells that the caller adds to `refuting` are sifted on too."""
        for cell in self.probes():
            if self.is_empty:
                return
            self.sift_axes(cell)
        if self.is_empty:
            return
        self._fit_in_memory(MOST_COMBINATIONS)
        costs, sifted = self._costs(), set[Index]()
        while True:
            for cell in {*self.probes(), *refuting} - sifted:
                fits, which = self._fitting(cell)
                costs[~fits[np.ix_(*which)]] = np.inf
                sifted.add(cell)
            if costs[best := np.unravel_index(costs.argmin(), costs.shape)] == np.inf:
                return
            costs[best] = np.inf
            yield self._leaders(best)

    def _leaders(self, place: Sequence[np.intp]) -> tuple[int, ...]:
        return tuple(int(axis.leaders[at]) for axis, at in zip(self.axes, place, strict=True))

    def nearest(self, count: int) -> list[tuple[float, tuple[int, ...]]]:
        """The classes that miss the probes by least, each with that miss."""
        if self.is_empty:
            return []
        self._fit_in_memory(MOST_COMBINATIONS // 32)
        misses, probes = self._costs() * np.float32(0.01), self.probes()[: MOST_PROBES // 2]
        for cell in probes:
            values, _, _, which = self._predictions(cell)
            actual = self.y[cell]
            with np.errstate(all="ignore"):
                error = np.nan_to_num(np.abs(values - actual) / (np.abs(values) + np.abs(actual)), nan=1)
            miss = np.where(self.tolerance.matches(values, actual), 0, 0.5 + error / 2).mean(axis=-1)
            misses += miss[np.ix_(*which)] / len(probes)
        places = [np.unravel_index(at, misses.shape) for at in np.argsort(misses, axis=None)[:count]]
        return [(float(misses[place]), self._leaders(place)) for place in places]
