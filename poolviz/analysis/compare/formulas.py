"""Writes one output as a function of the input. Equal formulas agree on every finite input."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.plan.axis import Axis
from poolviz.plan.plan import Halves, Plan, Quantised

Cells = range | tuple[int, ...]
_FLOAT32 = np.dtype(np.float32)


class Share(NamedTuple):
    """One axis's part in a window, counted from the first cell of the caller's own input."""

    reads: range  # a padding layer's cells included
    cells: Cells  # the input cells that those amount to, each `weight` times
    weight: int
    divisor: int


class OutputFormula(NamedTuple):
    """A max of `cells` and `constant`, or `factor` times the sum of `cells`, plus `constant`."""

    cells: tuple[Cells, ...]  # for each axis; () if the output is a constant
    factor: Fraction | float
    constant: Fraction | float | str  # NaN is a word, so that it equals itself
    curve: Hashable = None  # what else a nonlinear pool depends on


def shares(plan: Plan, axis: Axis, windows: Sequence[int]) -> list[Share]:
    table = axis.rows(np.array(windows, np.int64))
    result = []
    for first, taps, divisor in zip(*(column.tolist() for column in table), strict=True):
        start, step = first - axis.fill[0], axis.dilation
        reads = range(start, start + taps * step, step)
        before, within = (max(0, -((start - edge) // step)) for edge in (0, axis.input_size))
        cells: Cells = reads[before:within]
        weight = 1
        if isinstance(plan.fill, str) and len(cells) < taps:
            cells, weight = _with_copies(reads, axis, plan.fill, counts_copies=plan.op != "max")
        result.append(Share(reads, cells, weight, divisor if plan.divides else 1))
    return result


def _with_copies(reads: range, axis: Axis, fill: str, counts_copies: bool) -> tuple[Cells, int]:
    counts = Counter(axis.copied_cell(np.array(reads), fill).tolist())
    weight = math.gcd(*counts.values()) if counts_copies else 1
    cells = tuple(at for at in sorted(counts) for _ in range(counts[at] // weight if counts_copies else 1))
    run = range(cells[0], cells[-1] + 1, max(cells[1] - cells[0], 1) if cells[1:] else 1)
    return run if tuple(run) == cells else cells, weight


def formula(plan: Plan, window: Sequence[Share]) -> OutputFormula:
    taps, own = math.prod(len(s.reads) for s in window), math.prod(len(s.cells) * s.weight for s in window)
    cells = tuple(share.cells for share in window) if own else ()
    divisor, copies = math.prod(s.divisor for s in window), math.prod(s.weight for s in window)
    if not taps:
        return OutputFormula((), 0, _comparable(_empty_value(plan, window, divisor)))
    fill = plan.fill if isinstance(plan.fill, float) and own < taps else None
    if plan.op == "max":
        return OutputFormula(cells, bool(own), -math.inf if fill is None else _comparable(fill))
    scale = plan.scale / divisor if divisor else math.inf
    if plan.op == "stochastic":
        if not own and plan.seed is None:
            mean = fill if fill and (fill > 0 or not plan.zero_unless_positive) else 0
            return OutputFormula((), 0, _comparable(mean))
        filled = Fraction(taps - own, copies) if fill else 0
        return OutputFormula(cells, bool(own), filled, (fill or 0, plan.seed, plan.zero_unless_positive))
    with np.errstate(all="ignore"):
        if fill is not None and plan.traits.has_power:
            fill = float(np.power(abs(fill) if plan.absolute else fill, plan.power))
        constant = 0 if fill is None else (Fraction(fill) if math.isfinite(fill) else fill) * (taps - own) * scale
        if not own:  # nothing but fill: the value itself, since an empty window may give the same
            value = float(np.power(float(constant), 1 / plan.power)) if plan.traits.has_power else constant
            return OutputFormula((), 0, _comparable(value))
    int8 = plan.quantised and (plan.quantised[:4], _rounding(plan.quantised, scale))
    curve = (plan.power, plan.absolute and plan.power % 2 != 0) if plan.traits.has_power else int8
    return OutputFormula(cells, copies * scale, _comparable(constant), curve)


def _rounding(rule: Quantised, scale: Fraction | float) -> Halves | None:
    """The plainest way to round that gives the same, or None if no result can be a half."""
    if rule.input_scale == rule.output_scale and isinstance(scale, Fraction) and scale.denominator % 2:
        return None
    if rule.rounding is Halves.STORED_AWAY and not rule.output_zero_point:
        return Halves.AWAY
    return Halves.EVEN if rule.rounding is Halves.STORED_EVEN and not rule.output_zero_point % 2 else rule.rounding


def _empty_value(plan: Plan, window: Sequence[Share], divisor: int) -> float:
    pairs = zip(plan.axes, window, strict=True)
    if special := [axis.empty for axis, share in pairs if not share.reads and axis.empty is not None]:
        return float(dtypes.lowest(_FLOAT32) if special[-1] == "lowest" else special[-1])
    if plan.op == "max":
        return float(dtypes.max_start(plan.maximum, _FLOAT32))
    return math.nan if not divisor else math.inf if plan.power < 0 else 0.0


def _comparable(value: Fraction | float) -> Fraction | float | str:
    return value if value == value else "NaN"
