"""For a view that cannot be drawn: the nearest views that can."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from poolviz.analysis.explain.nearest import nearest_layer
from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks import any_plan, frameworks_that_run
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import listed, times
from poolviz.ui import limits
from poolviz.ui.state.boxes import fitted
from poolviz.ui.state.view import View

SMALL_SIZE = 224


class WayOut(NamedTuple):
    label: str
    view: View


def other_frameworks(view: View, error: PoolingError) -> list[WayOut]:
    ways = []
    if not _has_few_boxes(view):
        return []
    for framework in frameworks_that_run(view.source.shape, view.layer_options, view.shows_mask):
        other = view.with_options(framework=framework.name)
        if other != view and _works(other, with_any_data=isinstance(error, NotModelled)):
            ways.append(WayOut(framework.title, other))
    return ways


def nearby_views(view: View, error: PoolingError) -> list[WayOut]:
    ways = []
    if isinstance(error, NotModelled) and view.source.edits and not view.source.shown_own:
        ways.append(WayOut("Undo the edited cells", replace(view, source=replace(view.source, edits=()))))
    if view.options.is_regions:
        if not _works(view) and _works(other := fitted(view)):
            ways.append(WayOut(f"Use an input of {times(other.source.shape)}", other))
    elif not _works(view):
        if view.shows_mask and _works(plain := replace(view, show="values")):
            ways.append(WayOut("Show the values, with no mask", plain))
        elif nearest := _nearest(view):
            ways.append(nearest)
        if not ways and not view.source.shown_own:
            ways += _smaller_inputs(view)
    return ways


def _has_few_boxes(view: View) -> bool:
    try:
        limits.check_boxes(view.options)
    except PoolingError:
        return False
    return True


def _check(plan: AnyPlan) -> None:
    limits.check_plan(plan)
    if plan.unknown:
        raise NotModelled(plan.unknown)


def _works(view: View, with_any_data: bool = False) -> bool:
    try:
        limits.check_size("The input", view.source.shape)
        limits.check_boxes(view.options)
        plan = any_plan(view.source.shape, view.layer_options, view.shows_mask)
        _check(plan)
    except PoolingError:
        return False
    return not (with_any_data and isinstance(plan, Plan) and plan.op == "max" and plan.maximum.nan is Nan.UNKNOWN)


def _nearest(view: View) -> WayOut | None:
    nearest = nearest_layer(view.source.shape, view.layer_options, view.shows_mask, _check)
    if nearest is None:
        return None
    words = listed(_in_words(name, value) for name, value in nearest.changes.items())
    return WayOut(f"Use {words}, for an output of {times(nearest.plan.counts)}", view.with_options(**nearest.changes))


def _smaller_inputs(view: View) -> list[WayOut]:
    spatial = view.layout.spatial
    sizes = [tuple(min(size, most) for size in spatial) for most in (SMALL_SIZE, 32)]
    for candidate in (*sizes, (8, 8)):
        smaller = view.resized(batch=1, channels=1, spatial=candidate)
        if _works(smaller):
            return [WayOut(f"Use one {times(candidate)} plane", smaller)]
    return []


def _in_words(name: str, value: Any) -> str:
    if name == "op":
        return {"avg": "an average", "max": "a max"}.get(value, value)
    if name in ("p", "output_size") and not isinstance(value, tuple):
        return f"{name} = {value:g}" if value else "fixed windows"
    if name == "ceil_mode":
        return "ceil rounding" if value else "floor rounding"
    if name == "count_include_pad":
        return f"a divisor that {'counts' if value else 'does not count'} padding"
    if value is None:
        return f"no {name}"
    if isinstance(value, str):
        return f"{value.upper()} {name}"
    if name == "padding" and not np.any(value):
        return "no padding"
    entries = value if isinstance(value, tuple) else (value,)
    sizes = [v if not isinstance(v, tuple) else v[0] if v[0] == v[1] else f"({v[0]}, {v[1]})" for v in entries]
    return f"{name} {times(sizes)}"
