"""The beginnings of recipes that are worth a proof: everything up to the pool."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from poolviz.analysis.port.proof import takes_absolute
from poolviz.analysis.port.recipe import Pad, Pairs, Recipe
from poolviz.plan.axis import AdaptiveAxis
from poolviz.plan.options import Options, read_options
from poolviz.plan.plan import Plan

MOST_GATHERED = 20_000  # cells along one axis, each of which is a number in the code


def candidates(source: Plan, given: Options) -> Iterator[Recipe]:
    """The beginnings of recipes for a layer, the plainest first."""
    axes, neutral = source.axes, -math.inf if source.op == "max" else 0.0
    window = {name: tuple(getattr(axis, name) for axis in axes) for name in ("kernel", "stride", "dilation")}
    declared = tuple((max(axis.begin, 0), max(axis.end, 0)) for axis in axes)
    needed = tuple((max(axis.begin, 0), max(axis.stop(axis.count - 1) - axis.size, 0)) for axis in axes)
    rounded = _rounding_up(source, declared)
    paddings = _paddings(given, declared, needed) + rounded
    fill = None if source.fill is None else Pad(tuple(axis.fill for axis in axes), source.fill)
    skip = tuple(max(-axis.begin, 0) for axis in axes)
    if fill:  # the target's own padding may do what the padding layer does
        whole = tuple((a + c, b + d) for (a, b), (c, d) in zip(fill.widths, declared, strict=True))
        yield from _pools(Recipe(), source, given, window, _paddings(given, whole, whole))
    start = Recipe(fill=fill)
    if source.counts == (1,) * len(axes) and not source.traits.has_power:
        yield from _pools(start, source, given, {"kernel": ("global",) * len(axes)}, [None])
    if given.is_adaptive:
        yield Recipe(pool=read_options({"op": source.op, "output_size": source.counts}))
    yield from _pools(start, source, given, window, paddings)
    for widths in dict.fromkeys((declared, needed, *rounded)):
        pad = Pad(widths, neutral) if any(map(any, widths)) else None
        yield from _pools(replace(start, skip=skip if any(skip) else (), pad=pad), source, given, window, [None])
    yield from _gathering(start, source, given)


def _rounding_up(source: Plan, declared: Pairs) -> list[Pairs]:
    """With stride − 1 more at the end, rounding down is rounding up at every size.

    The first stops short of a window that starts past the input, and the second keeps it.
    """
    if all(axis.stride == 1 for axis in source.axes):
        return []
    keeping = tuple((begin, end + axis.stride - 1) for (begin, end), axis in zip(declared, source.axes, strict=True))
    dropping = tuple((begin, min(end, axis.span - 1)) for (begin, end), axis in zip(keeping, source.axes, strict=True))
    return [pairs for pairs in (dropping, keeping) if any(map(any, pairs))]


def _paddings(given: Options, declared: Pairs, needed: Pairs) -> list[Any]:
    even = tuple((begin, begin) for begin, _ in declared)
    explicit = [pairs if any(map(any, pairs)) else None for pairs in (declared, even, needed)]
    own = [given.padding] if given.padding in ("same", "same_lower") else []
    return list(dict.fromkeys([*own, *explicit, "same", "same_lower"]))


def _pools(
    start: Recipe, source: Plan, given: Options, window: dict[str, Any], paddings: list[Any]
) -> Iterator[Recipe]:
    averages: list[dict[str, Any]] = [{"op": "avg", "count_include_pad": counts} for counts in (False, True)]
    if source.scale.numerator in (1, -1) and not source.divides:
        averages += [{"op": "avg", "divisor_override": int(1 / source.scale)}, {"op": "sum"}]
    ways = [(start, each) for each in averages]
    if source.traits.has_power:
        absolute = takes_absolute(source)
        own = [(replace(start, absolute=each), {"op": source.op, "p": source.power}) for each in (False, absolute)]
        ways = own + [(replace(start, absolute=absolute, power=source.power), each) for each in averages]
    elif not source.traits.adds:
        ways = [(start, {"op": source.op, "seed": given.seed})]
    for (head, kind), padding, ceil in itertools.product(ways, paddings, (False, True)):
        if "global" not in window["kernel"] or not (ceil or kind.get("divisor_override")):
            yield replace(head, pool=read_options({**kind, **window, "padding": padding, "ceil_mode": ceil}))


def _gathering(start: Recipe, source: Plan, given: Options) -> Iterator[Recipe]:
    """Any table of windows becomes plain ones, once each window's cells are laid in a row."""
    gather: list[tuple[int, ...] | None] = []
    kernel, stride, widths = [], [], []
    for axis in source.axes:
        is_plain = axis.dilation == 1 and not axis.begin and len(axis.full_windows()) == axis.count
        is_plain |= isinstance(axis, AdaptiveAxis) and not axis.size % axis.count
        length, spare = axis.kernel, 0
        if is_plain:
            gather.append(None)
        elif axis.count * min(axis.kernel, axis.size) > MOST_GATHERED:
            return
        else:
            first, taps, _ = (column[:, None] for column in axis.table())
            tap = np.arange(length := max(int(taps.max()), 1))
            # A short window repeats a cell for a max, and takes a zero for a sum.
            spare = int(source.op != "max" and (taps < length).any())
            filler = first.clip(0, axis.size - 1) if source.op == "max" else axis.size
            gather.append(tuple(np.where(tap < taps, first + tap * axis.dilation, filler).ravel().tolist()))
        kernel.append(length)
        stride.append(axis.stride if is_plain else length)
        widths.append((0, spare))
    head = replace(start, pad=Pad(tuple(widths), 0.0) if any(map(any, widths)) else None, gather=tuple(gather))
    yield from _pools(head, source, given, {"kernel": kernel, "stride": stride}, [None])
