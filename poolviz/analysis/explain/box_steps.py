"""How one box becomes bins, step by step, and what each bin then computes."""

import itertools
from typing import Any

import numpy as np

from poolviz.analysis.explain.equation import Arithmetic, Part, added, equation
from poolviz.analysis.explain.number_text import exact, for_arithmetic, rounded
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


def _few(texts: list[str], total: int, joint: str = " | ") -> str:
    return joint.join(texts[:MOST_BINS] + ["…"] * (total > MOST_BINS))


def box_steps(plan: RegionPlan, box: int, axis: int) -> list[tuple[str, str]]:
    side, cuts, cell = plan.sides[axis], plan.cuts[axis], plan.cell_names[axis]
    steps = [("In the image", " to ".join(map(_short, side.edges[box])))]
    for name, edges in cuts.stages:
        label = f"Scaled, × {_short(side.scale)}" if name == "Scaled" else name
        steps.append((label, " to ".join(map(_short, edges[box]))))
    first, last = cuts.stages[-1][1][box]
    working = cuts.length_rule.format(f"({_short(first)})" if first < 0 else _short(first), _short(last))
    length = cuts.length[box]
    steps.append(
        ("Length", f"{working} = {_short(length)}, so each of {side.bins} bins is {_short(length / side.bins)}")
    )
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
    in_cells, in_pixels = (
        " and ".join(("+" * bool(m > 0)) + rounded(round(m / k, 3), 3) for m in moves) for k in (1, float(side.scale))
    )
    steps.append(
        ("Rounding error", f"the edges move {in_cells} cells" + f", or {in_pixels} pixels" * bool(side.scale != 1))
    )
    return steps


def bin_cells(plan: RegionPlan, box: int, at: Index) -> list[range]:
    pairs = ((int(cuts.first[box, i]), int(cuts.taps[box, i])) for cuts, i in zip(plan.cuts, at, strict=True))
    return [range(first, first + taps) for first, taps in pairs]


def bin_weights(plan: RegionPlan, box: int, at: Index) -> Array:
    """What each of a bin's cells is multiplied by, for the kinds that average."""
    rows, columns = (
        (np.ones(cuts.taps[box, i]) if cuts.weights is None else cuts.weights[box, i, : cuts.taps[box, i]])
        / cuts.divisor[box, i]
        for cuts, i in zip(plan.cuts, at, strict=True)
    )
    return np.outer(rows, columns)


def describe_bin(
    plan: RegionPlan, box: int, at: Index, channel: int, plane: Array, result: Any, winner: int
) -> Arithmetic:
    """`plane` is the input channel that feeds the bin."""
    name, (rows, columns) = subscript("out", at), bin_cells(plan, box, at)
    source = f" of channel {plan.source_channel(channel, *at)}" * (plan.op == "psroi")
    if not rows or not columns:
        why = "has no point on the map" if plan.op == "roi_align" else "has no cell left once it is clipped"
        return equation(name, [("nothing", "plain")], result, True, f"The bin {why}, and {plan.whom} gives 0.")
    cells = list(itertools.islice(itertools.product(rows, columns), MOST_TERMS))
    texts, exacts = (list(column) for column in zip(*(for_arithmetic(plane[cell]) for cell in cells), strict=True))
    total = len(rows) * len(columns)
    spans = [f"{n}{'s' * (len(r) > 1)} {_cells(r.start, r.stop)}" for n, r in (("row", rows), ("column", columns))]
    covers = f"The bin covers {' and '.join(spans)}{source}."
    parts: list[Part]
    if plan.op == "roi":
        won = divmod(winner, plane.shape[1])
        parts = [("max(", "plain")]
        for i, (cell, text) in enumerate(zip(cells, texts, strict=True)):
            parts += [(", " * bool(i), "plain"), (text, "key" if cell == won else "plain")]
        parts.append((f", … {total:,} values)" if total > len(cells) else ")", "plain"))
        verdict = f"{subscript('x', won)} wins." if winner >= 0 else "No cell beats the lowest float."
        return equation(name, parts, result, True, covers, verdict)
    if plan.op == "psroi":
        parts = [(f"({added(texts, total)}) ÷ ", "plain"), (str(total), "key")]
        why = f"That channel is ({channel} × {plan.counts[0]} + {at[0]}) × {plan.counts[1]} + {at[1]}."
        return equation(name, parts, result, all(exacts), covers, why)
    weights = bin_weights(plan, box, at)
    used = np.argwhere(weights)
    terms = [
        f"{rounded(weights[i, j], 3)} × {for_arithmetic(plane[rows[i], columns[j]])[0]}".replace("× −", "× (−")
        for i, j in used[:MOST_TERMS].tolist()
    ]
    points = times(cuts.divisor[box, i] for cuts, i in zip(plan.cuts, at, strict=True))
    sentence = f"The bin averages {points} points. Each blends its four nearest cells, which adds up to these weights."
    terms = [term + ")" * ("(" in term) for term in terms]
    return equation(name, [(added(terms, len(used)), "plain")], result, False, sentence)
