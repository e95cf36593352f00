"""Explains how one box becomes bins, step by step, and what each bin then computes."""

import itertools
from typing import Any

import numpy as np

from poolviz.analysis.explain.equation import Arithmetic, equation, joined, maximum
from poolviz.analysis.explain.number_text import bracketed, exact, for_arithmetic, rounded
from poolviz.analysis.explain.pooled import Index, subscript
from poolviz.plan.layout import Array
from poolviz.plan.regions import RegionPlan
from poolviz.plan.steps import counted, times

MOST_BINS = 8
MOST_TERMS = 12


def _short(value: Any) -> str:
    return rounded(round(float(value), 6), 4)


def _cells(low: int, high: int) -> str:
    return "none" if high <= low else exact(low) if high == low + 1 else f"{exact(low)} to {exact(high - 1)}"


def _span(name: str, cells: range) -> str:
    return f"{name}s {_cells(cells.start, cells.stop)}" if len(cells) > 1 else f"{name} {cells.start}"


def _few(texts: list[str], total: int, joint: str = " | ") -> str:
    return joint.join([*texts[:MOST_BINS], "…"] if total > MOST_BINS else texts)


def box_steps(plan: RegionPlan, box: int, axis: int) -> list[tuple[str, str]]:
    """List the steps from a box's edges to its bins along one axis, each with a name and its numbers."""
    side, cuts, cell = plan.sides[axis], plan.cuts[axis], plan.cell_names[axis]
    steps = [("In the image", " to ".join(map(_short, side.edges[box])))]
    for name, edges in cuts.stages:
        label = f"Scaled, × {_short(side.scale)}" if name == "Scaled" else name
        steps.append((label, " to ".join(map(_short, edges[box]))))
    first, last = cuts.stages[-1][1][box]
    working, length = cuts.length_rule.format(bracketed(_short(first)), _short(last)), cuts.length[box]
    each = f"each of {side.bins} bins is {_short(length / side.bins)}"
    steps.append(("Length", f"{working} = {_short(length)}, so {each}"))
    shown = slice(MOST_BINS)
    if samples := cuts.samples:
        points = (at[counts] for at, counts in zip(samples.at[box, shown], samples.exists[box, shown], strict=True))
        texts = [_few([rounded(round(float(p), 6), 3) for p in at], len(at), ", ") or "none" for at in points]
        steps.append(("Points", _few(texts, side.bins)))
        if outside := int((samples.exists[box] & ~samples.counts[box]).sum()):
            steps.append(("Outside", f"{counted(outside, 'point')} past −1 or {side.size}, which count as 0"))
        return steps
    low, high, first, taps = (table[box] for table in (cuts.low, cuts.high, cuts.first, cuts.taps))
    steps.append((f"Bins, as {cell}s", _few(list(map(_cells, low[shown], high[shown])), side.bins)))
    clipped = _few(list(map(_cells, first[shown], (first + taps)[shown])), side.bins)
    steps.append(("Clipped", "no change" if (taps == high - low).all() else clipped))
    moves = np.array([low[0], high[-1]]) - side.edges[box].astype(np.float64) * float(side.scale)
    pixels = f", or {_signed(moves / float(side.scale))} pixels" if side.scale != 1 else ""
    return [*steps, ("Rounding error", f"the edges move {_signed(moves)} cells{pixels}")]


def _signed(moves: Array) -> str:
    return " and ".join(("+" if move > 0 else "") + rounded(round(move, 3), 3) for move in moves)


def bin_cells(plan: RegionPlan, box: int, at: Index) -> list[range]:
    """Return the rows and the columns that a bin reads."""
    pairs = ((int(cuts.first[box, i]), int(cuts.taps[box, i])) for cuts, i in zip(plan.cuts, at, strict=True))
    return [range(first, first + taps) for first, taps in pairs]


def bin_weights(plan: RegionPlan, box: int, at: Index, most: int) -> tuple[dict[Index, float], int]:
    """Return the weights of the first `most` cells that an averaging bin uses, and how many it uses in all."""
    down, across = (
        (np.ones(cuts.taps[box, i]) if cuts.weights is None else cuts.weights[box, i, : cuts.taps[box, i]])
        / cuts.divisor[box, i]
        for cuts, i in zip(plan.cuts, at, strict=True)
    )
    weights, (rows, columns) = np.outer(down, across), bin_cells(plan, box, at)
    used = np.argwhere(weights)
    return {(rows[i], columns[j]): weights[i, j] for i, j in used[:most].tolist()}, len(used)


def describe_bin(
    plan: RegionPlan, box: int, at: Index, channel: int, plane: Array, result: Any, argmax: int
) -> Arithmetic:
    """Write out one bin's calculation. `plane` is the input channel that feeds it, and `argmax` counts through that."""
    name, (rows, columns) = subscript("out", at), bin_cells(plan, box, at)
    source = f" of channel {plan.source_channel(channel, *at)}" if plan.op == "psroi" else ""
    if not rows or not columns:
        why = "has no point on the map" if plan.op == "roi_align" else "has no cell left once it is clipped"
        return equation(name, [("nothing", "plain")], result, True, f"The bin {why}, and {plan.whom} gives 0.")
    cells = list(itertools.islice(itertools.product(rows, columns), MOST_TERMS))
    texts, exacts = (list(column) for column in zip(*(for_arithmetic(plane[cell]) for cell in cells), strict=True))
    total = len(rows) * len(columns)
    covers = f"The bin covers {_span('row', rows)} and {_span('column', columns)}{source}."
    if plan.op == "roi":
        won = divmod(argmax, plane.shape[1])
        parts = maximum(texts, total, cells.index(won) if won in cells else None)
        verdict = f"{subscript('x', won)} wins." if argmax >= 0 else "No cell beats the lowest float."
        return equation(name, parts, result, True, covers, verdict)
    if plan.op == "psroi":
        parts = [(f"({joined(texts, total)}) ÷ ", "plain"), (str(total), "key")]
        why = f"That channel is ({channel} × {plan.counts[0]} + {at[0]}) × {plan.counts[1]} + {at[1]}."
        return equation(name, parts, result, all(exacts), covers, why)
    weights, used = bin_weights(plan, box, at, MOST_TERMS)
    terms = [f"{rounded(weight, 3)} × {bracketed(for_arithmetic(plane[cell])[0])}" for cell, weight in weights.items()]
    points = times(cuts.divisor[box, i] for cuts, i in zip(plan.cuts, at, strict=True))
    sentence = f"The bin averages {points} points. Each blends its four nearest cells, which adds up to these weights."
    return equation(name, [(joined(terms, used), "plain")], result, False, sentence)
