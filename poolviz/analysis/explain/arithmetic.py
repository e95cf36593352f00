"""Writes out one window's calculation in the user's numbers. Every result shown is the engine's own."""

import itertools
import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from poolviz.analysis.explain.equation import Arithmetic, Part, equation, joined, maximum
from poolviz.analysis.explain.number_text import bracketed, exact, for_arithmetic, rounded
from poolviz.analysis.explain.pooled import Index, PooledPlane, subscript
from poolviz.engines.draws import uniform_draws
from poolviz.plan.axis import Axis, Kind
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Numbering
from poolviz.plan.plan import Halves
from poolviz.plan.steps import counted

MOST_TERMS = 16
MOST_LABELS = 100
Working = tuple[list[Part], bool, list[str]]  # the calculation, whether it is exact, and sentences on it


class Reach(NamedTuple):
    """One window on one axis."""

    reads: range
    part: slice  # the same cells, for indexing
    counted: range  # the positions that a sum shows, counted padding included
    divisor: int
    within: tuple[int, ...]  # how many positions are of each Kind or an earlier one


def _reach(axis: Axis, window: int) -> Reach:
    positions = axis.positions(window)

    def between(low: int, high: int) -> range:
        first, stop = (max(0, -((positions.start - edge) // axis.dilation)) for edge in (low, high))
        return positions[first:stop]

    first, taps, divisor = (int(column[0]) for column in axis.table(window, window + 1))
    reads = range(first, first + taps * axis.dilation, axis.dilation)
    within = (*(len(between(*bounds)) for bounds in axis.bounds), len(positions))
    return Reach(reads, slice(reads.start, reads.stop, reads.step), between(*axis.counted_bounds), divisor, within)


class Calculator:
    """Describes many windows of one plane, sharing the work that they have in common."""

    def __init__(self, plane: PooledPlane) -> None:
        self.plane, self.plan = plane, plane.plan
        self.reach = cache(lambda number, window: _reach(self.plan.axes[number], window))
        self._term = cache(lambda position: for_arithmetic(plane.cells[position]))

    def reaches(self, window: Index) -> list[Reach]:
        return [self.reach(number, at) for number, at in enumerate(window)]

    def values(self, reaches: list[Reach]) -> Array:
        return self.plane.cells[tuple([reach.part for reach in reaches])]

    def describe(self, window: Index) -> Arithmetic:
        reaches = self.reaches(window)
        sizes, covers = _covers(tuple([reach.within for reach in reaches]))
        traits = self.plan.traits
        if traits.adds:
            describe = self._int8 if self.plan.quantised else self._norm if traits.has_power else self._sum
        else:
            describe = self._maximum if traits.is_max else self._stochastic
        middle, is_exact, sentences = describe(window, reaches, sizes)
        if self.plan.saturates and np.isinf(self.values(reaches)).any():
            sentences.append(f"{self.plan.who} turns an infinite result into the largest or the lowest float.")
        return equation(subscript("out", window), middle, self.plane.output[window], is_exact, covers, *sentences)

    def chances(self, window: Index) -> dict[Index, str]:
        """Each cell's probability in a stochastic pool, for a window that is small enough to label."""
        reaches = self.reaches(window)
        values = self.values(reaches).astype(np.float64)
        if values.size > MOST_LABELS or not (values >= 0).all() or not 0 < (total := values.sum()) < math.inf:
            return {}
        cells = itertools.product(*(reach.reads for reach in reaches))
        return {cell: f"{value / total:.0%}" for cell, value in zip(cells, values.flat, strict=True)}

    def _terms(self, reaches: list[Reach], form: str, joint: str = " + ") -> tuple[str, bool]:
        """`form` gets each value, and that value in brackets if it is negative."""
        positions, total = _first_positions([reach.reads for reach in reaches])
        texts, exacts = zip(*[self._term(at) for at in positions] or [("0", True)], strict=True)
        return joined([form.format(text, bracketed(text)) for text in texts], total, joint), all(exacts)

    def _norm(self, window: Index, reaches: list[Reach], sizes: Index) -> Working:
        plan, power = self.plan, exact(self.plan.power)
        raised = "²" if plan.power == 2 else f"^{power}"
        text, is_exact = self._terms(reaches, ("|{0}|" if plan.absolute and plan.power % 2 else "{1}") + raised)
        sentences, divisor = [], math.prod(reach.divisor for reach in reaches)
        parts: list[Part] = [(text, "plain")]
        if plan.divides and plan.scale == 1 < divisor:
            parts = [(f"({text}) ÷ ", "plain"), (str(divisor), "key")]
            sentences.append(f"{plan.who} takes the root of the mean, not of the sum.")
        elif plan.divides and divisor != plan.scale:
            parts = [(f"({text}) × ", "plain"), (f"{plan.scale} ÷ {divisor}", "key")]
            sentences.append(f"{plan.who} averages without the overhang, then multiplies by the whole kernel.")
        if not plan.absolute and plan.power % 2 and (self.values(reaches) < 0).any():
            sentences.append(f"{plan.who} takes no absolute value, so negative cells count against the sum.")
        left, right = ("√(", ")") if plan.power == 2 else ("(", f")^(1 ÷ {power})")
        return [(left, "plain"), *parts, (right, "plain")], is_exact, sentences

    def _stochastic(self, window: Index, reaches: list[Reach], sizes: Index) -> Working:
        plane, values = self.plane, self.values(reaches)
        total, (added, is_exact) = values.sum(dtype=np.float64), self._terms(reaches, "{1}")
        chances = f"Each cell's chance is its share of the sum, {for_arithmetic(total.astype(plane.output.dtype))[0]}."
        if (values < 0).any() or not total > 0:
            chances = "Stochastic pooling is meant for positive values, so these are no probabilities."
        if self.plan.seed is not None and (chosen := plane.chosen_cell(window)) is not None:
            draw = uniform_draws(self.plan.seed, (*plane.place, *window))[0]
            name = subscript("x", plane.own_coordinates(chosen))
            reach = f"The draw is {draw:.3f}, and the running sum first reaches {draw:.1%} of the total at {name}."
            return [(f"draw({self._terms(reaches, '{0}', ', ')[0]})", "plain")], True, [chances, reach]
        if self.plan.zero_unless_positive and not total > 0:
            return [("0", "plain")], True, [f"The sum is not above 0, and {self.plan.whom} then gives 0."]
        squares = f"({self._terms(reaches, '{1}²')[0]}) ÷ ({added})"
        return [(squares, "plain")], is_exact, [chances, "At test time, the output is the mean under those chances."]

    def _int8(self, window: Index, reaches: list[Reach], sizes: Index) -> Working:
        rule, values = self.plan.quantised, self.values(reaches)
        assert rule
        total, ratio = int(values.sum()), f"{rounded(rule.input_scale, 5)} ÷ {rounded(rule.output_scale, 5)}"
        divisor: Part = (exact(self.divisor(reaches)), "key")
        limits, zero = np.iinfo(self.plane.output.dtype), exact(rule.output_zero_point)
        sentences = [f"They add up to {exact(total)}.", f"{self.plan.who} {rule.rounding.value}."]
        if rule.rounding is Halves.STORED_AWAY:
            return [(f"round({exact(total)} ÷ ", "plain"), divisor, (")", "plain")], True, sentences
        centred = f"({exact(total)} − {values.size} × {bracketed(exact(rule.input_zero_point))})"
        start = f"round({zero} + " if rule.rounding is Halves.STORED_EVEN else f"{zero} + round("
        parts: list[Part] = [(f"{start}{ratio} × {centred} ÷ ", "plain"), divisor, (")", "plain")]
        return parts, True, [*sentences, f"The result is kept within {exact(limits.min)} and {limits.max}."]

    def divisor(self, reaches: list[Reach]) -> int:
        return math.prod([reach.divisor for reach in reaches]) if self.plan.divides else int(1 / self.plan.scale)

    def _maximum(self, window: Index, reaches: list[Reach], sizes: Index) -> Working:
        plane, who = self.plane, self.plan.who
        positions, total = _first_positions([reach.reads for reach in reaches])
        chosen, result, values = plane.chosen_cell(window), plane.output[window], self.values(reaches)
        key = positions.index(chosen) if chosen in positions else None
        parts = maximum([self._term(at)[0] for at in positions], total, key)
        sentences = []
        if not total and sizes[Kind.FILL]:
            sentences.append(f"{who} stops at the first padding cell when it finds indices, and gives {exact(result)}.")
        elif not total:
            sentences.append(f"{who} gives {exact(result)} for a window with no input cell.")
        elif chosen is None and self.plan.maximum.unbeaten is not None:
            sentences.append(f"No cell beats the lowest float, and {self.plan.whom} then gives {exact(result)}.")
        elif chosen is None:
            sentences.append(f"{who} starts a max at {exact(result)}, and no cell here beats that.")
        else:
            if not sizes[Kind.FILL]:
                sentences.append(f"{who} reads the nearest input cell instead.")
            elif sizes[Kind.OVERHANG] > total:
                sentences.append("Only data can win a max.")
            ties, name = np.count_nonzero(values == result), subscript("x", plane.own_coordinates(chosen))
            sentences.append(f"{ties:,} cells tie, and the first wins: {name}." if ties > 1 else f"{name} wins.")
        if np.count_nonzero(values != values):
            sentences.append(f"{who} {self.plan.maximum.nan.value}.")
        if plane.indices is not None:
            sentences.append(self._index_sentence(int(plane.indices[window]), chosen))
        return parts, True, sentences

    def _index_sentence(self, index: int, chosen: Index | None) -> str:
        if chosen is None:
            return f"No cell is the max, so the index is {exact(index)}."
        numbering = self.plan.maximum.numbering
        if numbering is Numbering.PLANE and len(chosen) > 1:
            steps = self.plan.cell_steps[:-1]
            products = "".join(f"{at} × {step} + " for at, step in zip(chosen, steps, strict=False))
            padded = ", counting the padding layer" if self.plan.fill is not None else ""
            return f"Its index is {products}{chosen[-1]} = {index}{padded}."
        return f"Its index is {index}: indices {numbering.value}."

    def _sum(self, window: Index, reaches: list[Reach], sizes: Index) -> Working:
        reads = [reach.reads for reach in reaches]
        shown = [reach.counted for reach in reaches] if self.plan.divides else reads
        positions, total = _first_positions(shown)
        if shown == reads:
            terms = list(map(self._term, positions))
        else:  # counted padding is shown too
            terms = [self._term(at) if all(map(range.__contains__, reads, at)) else ("0", True) for at in positions]
        texts, exacts = zip(*terms or [("0", True)], strict=True)
        text = joined(list(texts), total)
        if self.plan.op != "avg":
            return [(text, "plain")], all(exacts), []
        result, divisor = self.plane.output[window], self.divisor(reaches)
        if divisor < 0 and np.isnan(result):
            divisor = 0
        parts: list[Part] = [(f"({text}) ÷ " if total > 1 else f"{text} ÷ ", "plain"), (exact(divisor), "key")]
        if total > len(positions):
            with np.errstate(all="ignore"):
                added = self.values(reaches).sum(dtype=np.float64).astype(result.dtype)
            parts.append((f" = {for_arithmetic(added)[0]} ÷ {exact(divisor)}", "plain"))
        if not self.plan.divides:
            return parts, all(exacts), [f"divisor_override fixes the divisor at {exact(divisor)}."]
        if sizes[Kind.FILL] == sizes[Kind.OVERHANG]:
            lead = "So the" if sizes[Kind.INPUT] == sizes[Kind.FILL] else "A padding layer's cells are data, so the"
            return parts, all(exacts), [f"{lead} divisor is {divisor}."]
        sentences = [f"{self.plan.who} {self.plan.axes[0].divisor.value}."]
        if not sizes[Kind.FILL]:
            sentences.append(f"With no input cell, it gives {exact(result)}.")
        return parts, all(exacts), sentences


def _first_positions(ranges: list[range]) -> tuple[list[Index], int]:
    total = math.prod(map(len, ranges))
    if total <= MOST_TERMS:
        return list(itertools.product(*ranges)) if total else [], total
    shown = MOST_TERMS // 2
    return list(itertools.islice(itertools.product(*(r[:shown] for r in ranges)), shown)), total


@lru_cache(maxsize=1024)
def _covers(within: tuple[Index, ...]) -> tuple[Index, str]:
    """How many of a window's cells are of each Kind or an earlier one, and that in a sentence."""
    sizes = tuple(map(math.prod, zip(*within, strict=True)))
    if sizes[0] == sizes[-1]:
        return sizes, f"The window covers {counted(sizes[0], 'input cell')}."
    names = ("input", "from the padding layer", "padding", "overhang")
    parts = [f"{b - a} {name}" for (a, b), name in zip(itertools.pairwise((0, *sizes)), names, strict=True) if b > a]
    return sizes, f"The window covers {counted(sizes[-1], 'cell')}: {', '.join(parts)}."
