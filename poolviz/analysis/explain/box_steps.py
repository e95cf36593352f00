"""Explains how one box becomes bins, step by step, and what each bin then computes."""

import itertools
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from poolviz.analysis.explain.equation import Arithmetic, equation, joined, maximum
from poolviz.analysis.explain.number_text import bracketed, exact, for_arithmetic, rounded
from poolviz.analysis.explain.pooled import Index, subscript
from poolviz.plan.bins import Cuts
from poolviz.plan.layout import Array
from poolviz.plan.regions import PointMax, RegionPlan
from poolviz.plan.steps import counted, times

MOST_POINTS = 10_000
MOST_BINS = 8
MOST_TERMS = 12
BoxStage = Literal["image", "scaled", "rounded", "bins", "pooled"]
BOX_STAGES: tuple[BoxStage, ...] = get_args(BoxStage)


class BoxStep(NamedTuple):
    """One line of the way from a box's edges to its bins."""

    stage: BoxStage
    name: str
    text: str


class Rounding(NamedTuple):
    """What a rule does to a box's two edges on one axis, in cells of the map."""

    before: Array
    after: Array  # RoIAlign does not round, but without `aligned` it moves the box
    last: float  # the width of the last cell or pixel, where that is counted in


def _short(value: Any) -> str:
    return rounded(round(float(value), 6), 4)


def _cells(low: int, high: int) -> str:
    return "none" if high <= low else exact(low) if high == low + 1 else f"{exact(low)} to {exact(high - 1)}"


def _span(name: str, cells: range) -> str:
    return f"{name}s {_cells(cells.start, cells.stop)}" if len(cells) > 1 else f"{name} {cells.start}"


def _few(texts: list[str], total: int, joint: str = " | ") -> str:
    return joint.join([*texts[:MOST_BINS], "…"] if total > MOST_BINS else texts)


def rounds_in_image(plan: RegionPlan) -> bool:
    """Tell whether a plan rounds its boxes to whole pixels, before it scales them."""
    return plan.cuts[0].stages[0][0] != "Scaled"


def box_rounding(plan: RegionPlan, box: int, axis: int) -> Rounding:
    """Set a box's rounding along one axis apart from the last cell, which some rules then count in."""
    side, cuts = plan.sides[axis], plan.cuts[axis]
    before = (side.edges[box] * side.scale).astype(np.float64)
    if cuts.samples:
        return Rounding(before, np.array([0, float(cuts.length[box])]) + float(cuts.start[box]), 0)
    after = cuts.stages[-1][1][box].astype(np.float64)
    if rounds_in_image(plan):
        return Rounding(before, after - [0, float(side.scale)], float(side.scale))
    return Rounding(before, after, float("+ 1" in cuts.length_rule and after[0] <= after[1]))


def box_steps(plan: RegionPlan, box: int, axis: int) -> list[BoxStep]:
    """List the steps from a box's edges to its bins along one axis."""
    side, cuts = plan.sides[axis], plan.cuts[axis]
    scaled = next(edges[box] for name, edges in cuts.stages if name == "Scaled")
    steps = [BoxStep("scaled", f"Scaled, × {_short(side.scale)}", _edges(scaled))]
    rounding = [BoxStep("rounded", *line) for line in _rounding_lines(plan, box, axis)]
    steps = rounding + steps if rounds_in_image(plan) else steps + rounding
    cutting = [BoxStep("bins", *line) for line in _bin_lines(plan, box, axis)]
    return [BoxStep("image", "In the image", _edges(side.edges[box])), *steps, *cutting]


def _edges(edges: Array) -> str:
    return " to ".join(map(_short, edges))


def _rounding_lines(plan: RegionPlan, box: int, axis: int) -> list[tuple[str, str]]:
    side, cuts, scale = plan.sides[axis], plan.cuts[axis], float(plan.sides[axis].scale)
    name, edges = cuts.stages[-1][0], cuts.stages[-1][1][box]
    if cuts.samples and side.aligned:
        return [(name, f"{_edges(edges)}, counted from the centre of cell 0")]
    if cuts.samples:
        return [("Not aligned", f"{_edges(edges)}, but counted from the centre of cell 0")]
    before, after, last = box_rounding(plan, box, axis)
    if rounds_in_image(plan):
        unit, edges = "pixel", cuts.stages[0][1][box] - np.array([0, 1])
        moves, in_pixels = edges - side.edges[box], ""
    else:
        unit, moves = "cell", after - before
        in_pixels = f", or {_signed(moves / scale)} pixels" if scale != 1 else ""
    error = f"{_signed(moves)} {unit}s{in_pixels}" if moves.any() else "none"
    lines = [("Rounded", _edges(edges)), ("Rounding error", error)]
    if last:
        lines.append((f"Last {unit}", f"{_short(edges[1])} is counted in, so the end is {_short(edges[1] + 1)}"))
    return lines


def _bin_lines(plan: RegionPlan, box: int, axis: int) -> list[tuple[str, str]]:
    side, cuts, cell = plan.sides[axis], plan.cuts[axis], plan.cell_names[axis]
    first, last = cuts.stages[-1][1][box]
    working, length = cuts.length_rule.format(bracketed(_short(first)), _short(last)), cuts.length[box]
    each = f"each of {side.bins} bins is {_short(length / side.bins)}"
    lines, shown = [("Length", f"{working} = {_short(length)}, so {each}")], slice(MOST_BINS)
    if samples := cuts.samples:
        points = (at[counts] for at, counts in zip(samples.at[box, shown], samples.exists[box, shown], strict=True))
        texts = [_few([rounded(round(float(p), 6), 3) for p in at], len(at), ", ") or "none" for at in points]
        lines.append(("Points", _few(texts, side.bins)))
        if outside := int((samples.exists[box] & ~samples.counts[box]).sum()):
            lines.append(("Outside", f"{counted(outside, 'point')} past −1 or {side.size}, which count as 0"))
        return lines
    low, high, first, taps = (table[box] for table in (cuts.low, cuts.high, cuts.first, cuts.taps))
    lines.append((f"Bins, as {cell}s", _few(list(map(_cells, low[shown], high[shown])), side.bins)))
    if (taps != high - low).any():
        lines.append(("Clipped", _few(list(map(_cells, first[shown], (first + taps)[shown])), side.bins)))
    return lines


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
    if plan.point_max:
        return _describe_max(plan, box, at, plane, result)
    weights, used = bin_weights(plan, box, at, MOST_TERMS)
    terms = [f"{rounded(weight, 3)} × {bracketed(for_arithmetic(plane[cell])[0])}" for cell, weight in weights.items()]
    points = times(cuts.divisor[box, i] for cuts, i in zip(plan.cuts, at, strict=True))
    sentence = f"The bin averages {points} points. Each blends its four nearest cells, which adds up to these weights."
    return equation(name, [(joined(terms, used), "plain")], result, False, sentence)


def _describe_max(plan: RegionPlan, box: int, at: Index, plane: Array, result: Any) -> Arithmetic:
    """RoIAlign's max mode: the terms are points, or weighted cells, after a 0 if that competes."""
    assert plan.point_max
    down, across = (_blends(cuts, box, i) for cuts, i in zip(plan.cuts, at, strict=True))
    grid = [int(cuts.divisor[box, i]) for cuts, i in zip(plan.cuts, at, strict=True)]
    inside, by_corner = len(down) * len(across), plan.point_max is PointMax.CORNERS
    has_outside = inside < grid[0] * grid[1]
    terms = [("0", 0.0)] if has_outside or plan.point_max is PointMax.POINTS_OR_ZERO else []
    total = len(terms) + inside * (4 if by_corner else 1)
    for rows, columns in itertools.islice(itertools.product(down, across), MOST_TERMS):
        parts = [(a * b, plane[h, w]) for (h, a), (w, b) in itertools.product(rows, columns)]
        if by_corner:
            terms += [(f"{rounded(w, 3)} × {bracketed(for_arithmetic(v)[0])}", w * float(v)) for w, v in parts]
        else:
            terms.append((_short(value := sum(w * float(v) for w, v in parts)), value))
    texts, values = zip(*terms[:MOST_TERMS], strict=True)
    key = int(np.argmax(values)) if np.isclose(max(values), result, atol=0) else None
    sentence = f"The bin has {times(grid)} points. {plan.who} {plan.point_max.value}."
    outside = "A point outside the map counts as 0." if has_outside else ""
    return equation(subscript("out", at), maximum(list(texts), total, key), result, False, sentence, outside)


def max_point(plan: RegionPlan, box: int, at: Index, plane: Array, result: Any) -> tuple[float, float] | None:
    """Return the row and column of the point that gave a bin its max, or None if no point on the map did."""
    sides = [np.array(_blends(cuts, box, i)).reshape(-1, 2, 2) for cuts, i in zip(plan.cuts, at, strict=True)]
    (rows, down), (columns, across) = ((side[..., 0].astype(np.intp), side[..., 1]) for side in sides)
    if not 0 < len(rows) * len(columns) <= MOST_POINTS:
        return None
    with np.errstate(all="ignore"):  # by point and corner along the rows, and then along the columns
        parts = np.multiply.outer(down, across) * plane[rows[:, :, None, None], columns]
        values = parts.max(axis=(1, 3)) if plan.point_max is PointMax.CORNERS else parts.sum(axis=(1, 3))
    i, j = np.unravel_index(values.argmax(), values.shape)
    is_result = np.isclose(values[i, j], result, rtol=1e-3, atol=0)
    return (float(rows[i] @ down[i]), float(columns[j] @ across[j])) if is_result else None


def _blends(cuts: Cuts, box: int, number: int) -> list[list[tuple[int, float]]]:
    """For each of a bin's points along one axis that is on the map, its two cells and their shares."""
    assert cuts.samples
    counts = cuts.samples.counts[box, number]
    lows, shares = (column[box, number][counts].tolist() for column in (cuts.samples.low, cuts.samples.high_share))
    return [[(low, 1 - share), (low + bool(share), share)] for low, share in zip(lows, shares, strict=True)]
