"""Finds the nearest layer that works, for one that is refused."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named, layer_for
from poolviz.plan.layer import explicit_padding
from poolviz.plan.options import Options, read_options
from poolviz.plan.plan import Plan

MOST_TRIES = 1500
Changes = dict[str, Any]


class Nearest(NamedTuple):
    changes: Changes  # keywords of `pool`; None leaves the option out
    plan: Plan


def nearest_layer(
    shape: tuple[int, ...],
    options: Options,
    return_indices: bool = False,
    check: Callable[[Plan], None] = lambda plan: None,
) -> Nearest | None:
    """Find the fewest changes to the options that the same framework accepts, and that pass `check`."""
    framework = framework_named(options.framework)
    queue, seen = [options], {options}
    for current in queue:
        for changes in _small_changes(shape, current):
            candidate = read_options(current.keywords() | changes)
            if candidate in seen:
                continue
            if len(seen) > MOST_TRIES:
                return None
            seen.add(candidate)
            try:
                plan = framework.plan(layer_for(shape, candidate, return_indices))
                check(plan)
            except PoolingError:
                queue.append(candidate)
            else:
                before, after = vars(options), vars(candidate)
                return Nearest({name: after[name] for name in after if after[name] != before[name]}, plan)
    return None


def _small_changes(shape: tuple[int, ...], options: Options) -> Iterator[Changes]:
    """Yield changes that may mend a layer, the gentlest first."""
    if options.is_adaptive:
        axes = layer_for(shape, options).axes
        yield {"output_size": None, "kernel": tuple(a.kernel for a in axes), "stride": tuple(a.stride for a in axes)}
        return
    if options.kernel is None:
        yield {"kernel": 2}
        return
    plain = replace(options, pad_fill=None)
    layer = layer_for(shape, plain)
    axes = layer.axes
    pairs = explicit_padding(options, layer.layout)
    if layer.is_same:
        same = framework_named("textbook").plan(layer_for(shape, replace(plain, framework="textbook")))
        pairs = tuple((axis.begin, axis.end) for axis in same.axes)
        yield {"padding": pairs}
        yield {"padding": "same"}
    if any(map(any, pairs)):
        for limits in zip(*((a.size + a.span, a.kernel - 1, a.kernel // 2, a.size - 1) for a in axes), strict=True):
            yield {"padding": tuple((min(b, m), min(e, m)) for (b, e), m in zip(pairs, limits, strict=True))}
        yield {"padding": tuple(map(max, pairs))}
        yield {"padding": tuple(map(min, pairs))}
        yield {"padding": "same"}
    if layer.ceil_mode:
        yield {"ceil_mode": False}
    if options.op == "avg":
        yield {"count_include_pad": not layer.count_include_pad}
    for rooms in zip(*((a.size + a.begin + a.end, a.size, min(a.size, 3 * a.dilation)) for a in axes), strict=True):
        fitting = [min(a.kernel, (room - 1) // a.dilation + 1) for a, room in zip(axes, rooms, strict=True)]
        if fitting != [axis.kernel for axis in axes]:
            yield {"kernel": tuple(fitting)}
    if any(axis.dilation > 1 for axis in axes):
        yield {"dilation": None}
    if any(axis.is_global for axis in axes):
        yield {"stride": tuple(1 if axis.is_global else axis.stride for axis in axes)}
    if layer.padding != "valid" and options.padding:
        yield {"padding": None}
    if any(axis.stride > axis.kernel for axis in axes):
        yield {"stride": tuple(min(axis.stride, axis.kernel) for axis in axes)}
    yield {"ceil_mode": True}
    yield {"stride": 1}
    for name in ("pads_vector", "divisor_override", "p", "seed"):
        if getattr(options, name) is not None:
            yield {name: None}
    if options.op not in ("max", "avg"):
        yield {"op": "avg", "p": None, "seed": None}
