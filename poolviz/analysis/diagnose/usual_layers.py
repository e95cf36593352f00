"""Fills in what a user has left out of a layer, in the few ways that people usually mean."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from poolviz.analysis.diagnose.checking import is_written_as
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named, make_plan, needs_layout
from poolviz.plan.options import Options, read_options
from poolviz.plan.plan import Plan

MOST_LAYERS = 12


def is_a_layer(known: dict[str, Any]) -> bool:
    """Whether the options say what was meant, and do more than narrow a search."""
    return "op" in known and ("kernel" in known or "output_size" in known)


def meant_layer(shape: tuple[int, ...], pooled: tuple[int, ...], known: dict[str, Any]) -> Options:
    """The layer with its framework's defaults. Its channels are where they must be to give the `pooled` shape."""
    options = read_options(known)
    is_last = "layout" not in known and needs_layout(shape, options)
    layouts = ["channels_last", None] if is_last else [None, "channels_last"]
    layers = [read_options({"layout": layout} | known) for layout in layouts]
    return next((each for each in layers if _plan_for(shape, pooled, each)), layers[0])


def _plan_for(shape: tuple[int, ...], pooled: tuple[int, ...], options: Options) -> Plan | None:
    with suppress(PoolingError):
        plan = make_plan(shape, options)
        return plan if is_written_as(plan.output_shape, pooled) and not plan.unknown else None
    return None


def usual_layers(shape: tuple[int, ...], pooled: tuple[int, ...], known: dict[str, Any]) -> list[Options]:
    """The distinct layers that agree with `known` and give the `pooled` shape. Those with more defaults come first."""
    found: dict[object, Options] = {}
    for keywords in sorted(_completions(len(shape), known), key=len):
        if len(found) < MOST_LAYERS and (plan := _plan_for(shape, pooled, options := read_options(keywords))):
            tables = (np.array(axis.compact_table()[1][: 2 + plan.divides]).tobytes() for axis in plan.axes)
            windows = tuple((axis.kernel, axis.stride if axis.count > 1 else 0) for axis in plan.axes)
            found.setdefault((plan.op, plan.layout, windows, *tables), options)
    return list(found.values())


def _completions(rank: int, known: dict[str, Any]) -> Iterator[dict[str, Any]]:
    kernels = [(size, size) if rank == 3 else size for size in (2, 3, "global", 4, 5)]
    is_last = framework_named(known.get("framework", "textbook")).is_channels_last
    choices: dict[str, list[Any]] = {"op": ["max", "avg"]}
    choices["layout"] = [None, "channels_last"][:: -1 if is_last else 1] if rank > 2 else [None]
    if "output_size" not in known:
        choices |= {"kernel": kernels, "stride": [None, 1, 2], "padding": [None, 1, "same", 2]}
        choices |= {"ceil_mode": [None, True], "count_include_pad": [None, False, True]}
    choices = {name: values for name, values in choices.items() if name not in known}
    for values in itertools.product(*choices.values()):
        chosen = {name: value for name, value in zip(choices, values, strict=True) if value is not None}
        keywords = known | chosen
        if "count_include_pad" in chosen and (keywords["op"] != "avg" or not keywords.get("padding")):
            continue
        pad, kernel = chosen.get("padding"), np.ravel(keywords.get("kernel", 0))[0]
        if not isinstance(pad, int) or (not isinstance(kernel, str) and 2 * pad + 1 == kernel):
            yield keywords
