"""One window's calculation in the user's numbers. Every result shown is the engine's own."""

import itertools
import math
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from poolviz.analysis.number_text import exact, for_arithmetic
from poolviz.analysis.pooled import Index, PooledPlane, subscript
from poolviz.plan.axis import Axis, Kind
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Numbering
from poolviz.plan.steps import counted

MOST_TERMS = 16
Role = Literal["plain", "key", "result"]  # the key is the winner or the divisor


class Arithmetic(NamedTuple):
    formula: tuple[tuple[str, Role], ...]
    sentence: str

    def __str__(self) -> str:
        return "".join(text for text, _ in self.formula)


class Reach(NamedTuple):
    """One window on one axis."""

    reads: range
    counted: range  # the positions that a sum shows, counted padding included
    divisor: int
    within: tuple[int, ...]  # how many positions are of each Kind or an earlier one


def _reach(axis: Axis, window: int) -> Reach:
    positions, reads = axis.positions(window), axis.reads(window)

    def between(low: int, high: int) -> range:
        first, stop = (max(0, -((positions.start - edge) // axis.dilation)) for edge in (low, high))
        return positions[first:stop]

    within = (*(len(between(*bounds)) for bounds in axis.bounds), axis.kernel)
    divisor = int(axis.table(window, window + 1).divisor[0])
    return Reach(reads, between(*axis.counted_bounds), divisor, within)


class Calculator:
    """Describes many windows of one plane, sharing the work that they have in common."""

    def __init__(self, plane: PooledPlane) -> None:
        self.plane, self.plan = plane, plane.plan
        self.reach = cache(lambda number, window: _reach(self.plan.axes[number], window))
        self._term = cache(lambda position: for_arithmetic(plane.cells[position]))

    def reaches(self, window: Index) -> list[Reach]:
        return [self.reach(number, at) for number, at in enumerate(window)]

    def values(self, window: Index) -> Array:
        reads = (reach.reads for reach in self.reaches(window))
        return self.plane.cells[tuple(slice(r.start, r.stop, r.step) if r else slice(0) for r in reads)]

    def ties(self, window: Index) -> Array:
        """Marks the window's cells that equal its winner, the winner included."""
        return np.asarray(self.values(window) == self.plane.output[window])

    def describe(self, window: Index) -> Arithmetic:
        reaches = self.reaches(window)
        describe = self._maximum if self.plan.op == "max" else self._sum
        middle, is_exact, sentences = describe(window, reaches)
        result, result_is_exact = for_arithmetic(self.plane.output[window])
        equals = " = " if is_exact and result_is_exact else " ≈ "
        formula: list[tuple[str, Role]] = [(f"{subscript('out', window)} = ", "plain"), *middle]
        formula += [(equals, "plain"), (result, "result")]
        return Arithmetic(tuple(formula), " ".join([_covers(reaches), *sentences]))

    def _maximum(self, window: Index, reaches: list[Reach]) -> tuple[list[tuple[str, Role]], bool, list[str]]:
        plane, who = self.plane, self.plan.who
        positions, total = _first_positions(reach.reads for reach in reaches)
        winner, result = plane.winner(window), exact(plane.output[window])
        parts: list[tuple[str, Role]] = [("max(", "plain")]
        for i, position in enumerate(positions):
            parts += [(", " * bool(i), "plain"), (self._term(position)[0], "key" if position == winner else "plain")]
        parts.append((f", … {total:,} values)" if total > len(positions) else ")" if total else "nothing)", "plain"))
        sentences = []
        if not total:
            sentences.append(f"{who} gives {result} for a window with no input cell.")
        elif winner is None:
            sentences.append(f"{who} starts a max at {result}, and no cell here beats that.")
        else:
            if not all(reach.within[Kind.FILL] for reach in reaches):
                sentences.append(f"{who} reads the nearest input cell instead.")
            elif _size(reaches, Kind.OVERHANG) > total:
                sentences.append("Only data can win a max.")
            ties = int(np.count_nonzero(self.ties(window)))
            name = subscript("x", plane.own_coordinates(winner))
            sentences.append(f"{ties:,} cells tie, and the first wins: {name}." if ties > 1 else f"{name} wins.")
        if total and np.isnan(self.values(window)).any():
            sentences.append(f"{who} {self.plan.maximum.nan.value}.")
        if plane.indices is not None:
            sentences.append(self._index_sentence(int(plane.indices[window]), winner))
        return parts, True, sentences

    def _index_sentence(self, index: int, winner: Index | None) -> str:
        if winner is None:
            return f"With no winner, the index is {exact(index)}."
        numbering, sizes = self.plan.maximum.numbering, self.plane.cells.shape
        if numbering is Numbering.PLANE and len(winner) > 1:
            steps = [math.prod(sizes[i + 1 :]) for i in range(len(sizes) - 1)]
            products = "".join(f"{at} × {step} + " for at, step in zip(winner, steps, strict=False))
            padded = ", counting the padding layer" if self.plan.fill is not None else ""
            return f"Its index is {products}{winner[-1]} = {index}{padded}."
        return f"Its index is {index}: indices {numbering.value}."

    def _sum(self, window: Index, reaches: list[Reach]) -> tuple[list[tuple[str, Role]], bool, list[str]]:
        is_average = self.plan.op == "avg"
        positions, total = _first_positions(r.counted if is_average else r.reads for r in reaches)
        terms = [
            self._term(at) if all(p in r.reads for p, r in zip(at, reaches, strict=True)) else ("0", True)
            for at in positions
        ]
        text = " + ".join(term for term, _ in terms).replace("+ −", "− ") or "0"
        is_exact = all(term_is_exact for _, term_is_exact in terms)
        if total > len(positions):
            text += f" + … {total:,} values"
        if not is_average:
            return [(text, "plain")], is_exact, []
        divisor = math.prod(reach.divisor for reach in reaches)
        if divisor < 0 and np.isnan(self.plane.output[window]):
            divisor = 0
        parts: list[tuple[str, Role]] = [(f"({text}) ÷ " if total > 1 else f"{text} ÷ ", "plain")]
        parts.append((exact(divisor), "key"))
        if total > len(positions):
            with np.errstate(all="ignore"):
                added = self.values(window).sum(dtype=np.float64).astype(self.plane.output.dtype)
            parts.append((f" = {for_arithmetic(added)[0]} ÷ {exact(divisor)}", "plain"))
        return parts, is_exact, self._divisor_sentences(window, reaches, divisor)

    def _divisor_sentences(self, window: Index, reaches: list[Reach], divisor: int) -> list[str]:
        who = self.plan.who
        if _size(reaches, Kind.FILL) == _size(reaches, Kind.OVERHANG):
            is_filled = _size(reaches, Kind.INPUT) < _size(reaches, Kind.FILL)
            return [("A padding layer's cells are data, so the" if is_filled else "So the") + f" divisor is {divisor}."]
        sentences = [f"{who} {self.plan.axes[0].divisor.value}."]
        if divisor <= 0 or not _size(reaches, Kind.FILL):
            result = exact(self.plane.output[window])
            sentences.append(f"With no input cell, it gives {result}.")
        return sentences


def _first_positions(ranges: Iterable[range]) -> tuple[list[Index], int]:
    ranges = list(ranges)
    total = math.prod(map(len, ranges))
    shown = total if total <= MOST_TERMS else MOST_TERMS // 2
    return list(itertools.islice(itertools.product(*(r[:shown] for r in ranges)), shown)), total


def _size(reaches: list[Reach], up_to: Kind) -> int:
    return math.prod(reach.within[up_to] for reach in reaches)


def _covers(reaches: list[Reach]) -> str:
    sizes = [0, *(_size(reaches, kind) for kind in Kind)]
    if sizes[1] == sizes[-1]:
        return f"The window covers {counted(sizes[1], 'input cell')}."
    names = ("input", "from the padding layer", "padding", "overhang")
    parts = [f"{b - a} {name}" for (a, b), name in zip(itertools.pairwise(sizes), names, strict=True) if b > a]
    return f"The window covers {counted(sizes[-1], 'cell')}: {', '.join(parts)}."
