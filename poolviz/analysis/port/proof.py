"""Hold a recipe's pool, by the target's own rules, against the source's plan, and work out the steps after it."""

import itertools
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from poolviz.analysis.compare.equivalence import are_same, representative_windows
from poolviz.analysis.compare.limits import MOST_EDGE_WINDOWS
from poolviz.analysis.port.recipe import Patch, Recipe, Runs
from poolviz.engines import dtypes
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.layout import Layout
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan

_FLOAT32 = np.dtype(np.float32)


def pooled_layout(head: Recipe, source: Layout) -> Layout:
    """The layout of the array that reaches the recipe's pool."""
    sizes = []
    for number, size in enumerate(source.spatial):
        size += sum(sum(pad.widths[number]) for pad in (head.fill, head.pad) if pad) - (head.skip or (0,) * 3)[number]
        sizes.append(len(cells) if head.gather and (cells := head.gather[number]) else size)
    return replace(source, spatial=tuple(sizes))


def plan_in(name: str, layout: Layout, options: Options) -> Plan | None:
    """None unless the framework answers, by a rule that is as well known as its others."""
    framework = framework_named(name)
    try:
        plan = framework.plan(framework.layer(layout, options))
    except PoolingError:
        return None
    return None if plan.unknown or plan.evidence.level != framework.evidence.level else plan


def proved(head: Recipe, source: Plan, plan: Plan | None) -> Recipe | None:
    """The whole recipe, if `head`, whose pool follows `plan`, can give the source's answer on every finite input."""
    if plan is None or any(map(int.__lt__, plan.counts, source.counts)):
        return None
    if head == Recipe(pool=head.pool) and are_same(source, plan):
        return head
    fills = tuple(axis.fill for axis in source.axes) if source.fill is not None else None
    if (head.fill and head.fill.widths) != fills or not _has_the_same_power(head, source, plan):
        return None
    found = [_axis_factors(head, source, plan, number) for number in range(len(plan.axes))]
    runs = [each for each in found if each]
    if len(runs) < len(found):
        return None
    scale, factors = source.scale / plan.scale, []
    for each in runs:
        usual = max(each, key=lambda run: run[1])[0]
        usual = usual if isinstance(usual, Fraction) and usual else Fraction(1)
        own = tuple((factor if isinstance(factor, str) else factor / usual, count) for factor, count in each)
        scale *= usual
        factors.append(None if all(factor == 1 for factor, _ in own) else own)
    if plan.traits.has_power and (scale != 1 or any(factors)):  # the root has been taken
        return None
    crop = tuple(theirs - ours for theirs, ours in zip(plan.counts, source.counts, strict=True))
    patches = _patches(source) if source.op == "max" else ()
    head = replace(head, crop=crop if any(crop) else (), factors=tuple(factors) if any(factors) else ())
    return replace(head, scale=scale, patches=patches)


def takes_absolute(plan: Plan) -> bool:
    return plan.traits.has_power and plan.absolute and plan.power % 2 != 0


def _has_the_same_power(head: Recipe, source: Plan, plan: Plan) -> bool:
    if source.op == "stochastic" or source.quantised or (source.op == "max") != (plan.op == "max"):
        return False
    return head.power * plan.power == source.power and takes_absolute(source) == (head.absolute or takes_absolute(plan))


def _axis_factors(head: Recipe, source: Plan, plan: Plan, number: int) -> Runs | None:
    """What each output must be multiplied by. None if some window reads other cells than the source's."""
    ours, theirs, gathered = source.axes[number], plan.axes[number], head.gather and head.gather[number]
    shift = (head.skip[number] if head.skip else 0) - (head.pad.widths[number][0] if head.pad else 0)
    is_uneven = isinstance(ours, AdaptiveAxis) and ours != theirs and ours.size % ours.count
    if is_uneven and ours.count > MOST_EDGE_WINDOWS:
        return None
    windows = np.array(range(ours.count) if gathered or is_uneven else representative_windows(ours, theirs), np.int64)
    factors: list[Fraction | str] = []
    tables = (zip(*(column.tolist() for column in axis.rows(windows)), strict=True) for axis in (ours, theirs))
    for (first, taps, divisor), (their_first, their_taps, their_divisor) in zip(*tables, strict=True):
        wanted = range(first, first + taps * ours.dilation, ours.dilation)
        read = range(their_first, their_first + their_taps * theirs.dilation, theirs.dilation)
        if gathered:
            cells = [gathered[at] + shift for at in read if 0 <= gathered[at] + shift < ours.size]
            is_same = (sorted(set(cells)) if source.op == "max" else cells) == list(wanted)
        else:
            low, high = (max(0, -((read.start + shift - edge) // read.step)) for edge in (0, ours.size))
            is_same = range(read.start + shift, read.stop + shift, read.step)[low:high] == wanted
        top, bottom = their_divisor if plan.divides else 1, divisor if source.divides else 1
        if source.op == "max":
            if wanted and not is_same:
                return None
            factors.append(Fraction(1))
        elif not is_same or not top or (not their_taps and theirs.empty is not None) or (wanted and not bottom):
            return None
        else:  # an empty window sums to 0, so it need only stay that or become NaN
            is_nan = not wanted and (not bottom if ours.empty is None else ours.empty != 0)
            factors.append("nan" if is_nan else Fraction(top, bottom or 1))
    lengths = np.diff(windows, append=ours.count).tolist()
    runs = itertools.groupby(zip(factors, lengths, strict=True), lambda pair: pair[0])
    return tuple((factor, sum(length for _, length in run)) for factor, run in runs)


def _patches(source: Plan) -> tuple[Patch, ...]:
    """Frameworks differ on a max of nothing, and on a max of nothing but −inf. Later patches win."""
    start, plain, special = float(dtypes.max_start(source.maximum, _FLOAT32)), [], []
    for number, axis in enumerate(source.axes):
        if source.fill == -math.inf and (windows := _all_fill(axis)):
            plain.append(Patch(number, windows, start))
        if windows := tuple(axis.empty_windows().tolist()):
            if axis.empty is None:
                plain.append(Patch(number, windows, start))
            else:
                value = dtypes.lowest(_FLOAT32) if axis.empty == "lowest" else axis.empty
                special.append(Patch(number, windows, float(value)))
    return (*plain, *special)


def _all_fill(axis: Axis) -> tuple[int, ...]:
    unfilled = replace(axis, size=axis.input_size, begin=axis.begin + axis.fill[0], fill=(0, 0), clamps=False)
    return tuple(unfilled.empty_windows().tolist())
