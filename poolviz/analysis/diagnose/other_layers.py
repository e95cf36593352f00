"""Turns a search's layers into fits and hints, and keeps out those that may fit by accident."""

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from poolviz.analysis.compare.comparison import framework_names
from poolviz.analysis.compare.difference import find_difference
from poolviz.analysis.diagnose.checking import Check, check_output
from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.analysis.diagnose.mistakes.arithmetic import ZEROS
from poolviz.analysis.diagnose.naming import evidence
from poolviz.analysis.diagnose.places import where_wrong
from poolviz.analysis.diagnose.results import Fit
from poolviz.analysis.diagnose.search import Search, Tried, are_alike
from poolviz.analysis.diagnose.tolerance import Allowance
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan, framework_named
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.steps import listed

# Of evidence. The search holds about a million odd layers, and a few dozen usual ones of any one output size.
ODD_BITS, USUAL_BITS = 24, 4


def fit_of(options: Options, plan: Plan, **more: Any) -> Fit:
    """A fit, with the frameworks that behave so."""

    def behaves_so(name: str) -> bool:
        framework, others = framework_named(name), [options]
        if options.op == "avg" and not options.is_adaptive and name != options.framework:
            # Where nothing is padded, either divisor will do, and a framework may have only one.
            others = [replace(options, count_include_pad=counts) for counts in (True, False)]
        for each in others:
            with suppress(PoolingError):
                own = framework.plan(framework.layer(plan.layout, each))
                is_padded = any(axis.begin or axis.end for axis in own.axes)
                is_same_layer = each.count_include_pad == counts_padding or not is_padded
                if not own.unknown and are_alike(own, plan) and is_same_layer:
                    return True
        return False

    counts_padding = options.count_include_pad
    if counts_padding is None and options.op == "avg" and not options.is_adaptive:
        counts_padding = framework_named(options.framework).layer(plan.layout, options).count_include_pad
        options = replace(given := options, count_include_pad=counts_padding)
    else:
        given = options
    return Fit(given, plan.layout.shape, tuple(filter(behaves_so, framework_names())), **more)


def found_fit(tried: Tried, is_first: bool, known: Collection[str]) -> Fit:
    if is_first and tried.options.op == "max" and tried.options.pad_fill == 0 and "pad_fill" not in known:
        return fit_of(tried.options, tried.plan, **_named("zero_padding", ZEROS))
    return fit_of(tried.options, tried.plan)


def _named(name: str, cause: str) -> dict[str, Any]:
    return {"mistake": name, "cause": cause, "look_for": MISTAKES[name].look_for}


def is_odd(plan: Plan, known: Collection[str] = ()) -> bool:
    """Whether a layer is one that few would write, in the options that were searched."""
    axes = plan.axes
    pads = [(axis.begin + axis.fill[0], axis.end + axis.fill[1], axis.span) for axis in axes]
    oddities = {
        "kernel": len({axis.kernel for axis in axes}) > 1 and max(plan.counts) > 1,
        "stride": len({a.stride for a in axes if a.count > 1}) > 1 or any(a.stride > a.span for a in axes),
        "dilation": any(axis.dilation > 1 for axis in axes),
        "padding": any(not 0 <= end - begin <= 1 or end > span // 2 for begin, end, span in pads)
        or plan.has_empty_window
        or len({bool(begin) for begin, _, _ in pads}) > 1,
        "pad_fill": isinstance(plan.fill, str),
    }
    return any(is_so for name, is_so in oddities.items() if name not in known)


def is_no_accident(plan: Plan, y: Array, known: Collection[str] = ()) -> bool:
    return evidence(y, plan.op) >= (ODD_BITS if is_odd(plan, known) else USUAL_BITS)


def in_another_framework(check: Check, allowance: Allowance) -> Iterator[Fit]:
    """The same options, by another framework's rules."""
    seen: list[object] = [_behaviour(check.plan)]
    for name in framework_names() if check.part == "output" else ():
        for aligned in (True, False) if check.options.op == "roi_align" else (None,):
            with suppress(PoolingError):
                plan = any_plan(check.x.shape, options := replace(check.options, framework=name, aligned=aligned))
                if _behaviour(plan) in seen or np.prod(plan.output_shape) != check.y.size:
                    continue
                seen.append(_behaviour(plan))
                if check_output(options, check.x, check.y, allowance).passes:
                    difference = find_difference((check.options, check.plan), (options, plan), check.x)
                    cause = difference.sentence if difference else f"It follows {plan.whom}'s rules."
                    yield Fit(options, check.x.shape, (name,), cause, mistake="other_framework")


def _behaviour(plan: object) -> object:
    if not isinstance(plan, Plan):
        return id(plan), plan
    maximum = (plan.maximum.start, plan.maximum.nan) if plan.op == "max" else None
    return plan.axes, plan.scale, plan.divides, plan.absolute, plan.saturates, plan.quantised, plan.seed, maximum


def other_layers(search: Search, meant: Check | None) -> list[Fit]:
    """Layers that fit once less of what the user said is kept."""
    x, y, known = search.x, search.y, search.known
    kept: dict[str, Any] = {name: known[name] for name in ("op", "p") if name in known}
    is_same_kind = meant is not None and 2 * meant.count < y.size  # another kind would not get most cells right
    for fewer in (each for each in ([kept] if is_same_kind else [kept, {}]) if each != known):
        fits = [each for each in search.on(x, y, fewer).fits() if is_no_accident(each.plan, y)]
        if fits:
            return [fit_of(each.options, each.plan, cause=_against(meant, each, known)) for each in fits[:3]]
    for name, cause, other_x, other_y in () if meant else _other_layouts(x, y):
        for each in search.on(other_x, other_y, kept).fits()[:1]:
            if is_no_accident(each.plan, y):
                words = _named(name, cause) if name else {"cause": cause}
                return [replace(fit_of(each.options, each.plan, **words), is_layer=False)]
    return []


def nearest_miss(search: Search) -> tuple[Fit, str] | None:
    """A layer that gives most of the output, and where it fails."""
    search.deadline = max(search.deadline, time.perf_counter() + 2)
    kept: dict[str, Any] = {name: search.known[name] for name in ("op", "p") if name in search.known}
    if not (miss := search.on(search.x, search.y, kept).nearest_miss()):
        return None
    wrong, right = int(np.count_nonzero(miss.wrong)), search.y[~miss.wrong]
    if 4 * wrong > search.y.size or evidence(right, miss.plan.op) < 2 * (ODD_BITS if is_odd(miss.plan) else USUAL_BITS):
        return None
    cause = f"The cause is unknown. The nearest miss is wrong in {wrong:,} of {search.y.size:,} cells."
    where = where_wrong(miss.plan.output_layout, miss.wrong) if wrong else ""
    return fit_of(miss.options, miss.plan, cause=cause, wrong=wrong), where


def _against(meant: Check | None, tried: Tried, known: dict[str, Any]) -> str:
    """Why the layer that fits is not the one that was meant."""
    if meant and meant.options.op != tried.options.op:
        return "Another kind of pooling made this output."
    if meant:
        is_real = framework_named(tried.options.framework).is_real
        own = tried.plan if is_real else replace(tried.plan, who="your output")
        with suppress(PoolingError):
            pair = (meant.options, meant.plan), (tried.options, own)
            if meant.plan.layout == own.layout and (difference := find_difference(*pair)):
                return difference.sentence
    return f"This fits, but not with the {listed(known, 'or')} that you gave."


def _other_layouts(x: Array, y: Array) -> Iterator[tuple[str, str, Array, Array]]:
    """Each mistake of layout, by name and in words, with the arrays as they would be without it."""
    if (lost := x.ndim - y.ndim) > 0:
        ones = (1,) * lost
        for shape in (y.shape + ones, ones + y.shape, y.shape[:1] + ones + y.shape[1:]):
            yield "", "Your output has lost its axes of size 1.", x, y.reshape(shape)
    if x.ndim == y.ndim >= 2:
        text = "Swapped axes: your output has its rows and columns exchanged."
        yield "swapped_height_width", text, x, y.swapaxes(-1, -2)
    if x.ndim == y.ndim >= 4:
        for first, last, source, place in (("first", "last", -1, 1), ("last", "first", 1, -1)):
            text = f"A swapped layout: the input has its channels {first}, and your output has them {last}."
            yield "swapped_layout", text, x, np.moveaxis(y, source, place)

        def reread(array: Array) -> Array:
            return np.moveaxis(array.reshape(np.moveaxis(array, 1, -1).shape), -1, 1)

        lie = "A swapped layout: {} in memory with channels last, though the shape says channels first."
        yield "swapped_layout", lie.format("your output lies"), x, reread(y)
        yield "swapped_layout", lie.format("the input lies"), reread(x), y
        yield "swapped_layout", lie.format("both arrays lie"), reread(x), reread(y)
