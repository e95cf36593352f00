"""The nearest views that can be drawn, to suggest in place of one that cannot."""

from dataclasses import replace
from typing import NamedTuple

from poolviz.analysis.explain.nearest import nearest_layer
from poolviz.analysis.explain.words import option_in_words
from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks import any_plan, backward_plan, frameworks_that_run
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import listed, times
from poolviz.ui import limits
from poolviz.ui.state.boxes import fitted
from poolviz.ui.state.edits import without_cell_edits
from poolviz.ui.state.runs import check_input
from poolviz.ui.state.view import View

SMALL_SIZE = 224


class Suggestion(NamedTuple):
    label: str
    view: View


def other_frameworks(view: View, error: PoolingError, is_backward: bool = False) -> list[Suggestion]:
    """Return the same layer in each other framework that runs it, or that passes its gradient back."""
    try:
        limits.check_boxes(view.options)
    except PoolingError:
        return []
    frameworks = frameworks_that_run(view.source.shape, view.layer_options, view.shows_mask)
    others = [Suggestion(each.title, view.with_options(framework=each.name)) for each in frameworks]
    others = [other for other in others if other.view != view and _works(other.view, isinstance(error, NotModelled))]
    return [other for other in others if not is_backward or _has_gradient(other.view)]


def _has_gradient(view: View) -> bool:
    try:
        return not backward_plan(view.source.shape, view.layer_options).plan.unknown
    except PoolingError:
        return False


def nearby_views(view: View, error: PoolingError) -> list[Suggestion]:
    """Return the smallest changes to the layer or its data that make it run."""
    found = []
    if isinstance(error, NotModelled) and view.source.edits and not view.source.shown_own:
        found.append(Suggestion("Undo the edited cells", without_cell_edits(view)))
    if view.options.is_regions:
        if isinstance(error, NotModelled) and view.options.mode == "max":
            found.append(Suggestion("Use the average mode", view.with_options(mode=None)))
        if not _works(view) and _works(other := fitted(view)):
            found.append(Suggestion(f"Use an input of {times(other.source.shape)}", other))
    elif not _works(view):
        if view.shows_mask and _works(plain := replace(view, show="values")):
            found.append(Suggestion("Show the values, with no mask", plain))
        elif nearest := _nearest(view):
            found.append(nearest)
        if not found and not view.source.shown_own:
            found += _smaller_inputs(view)
    return found


def _check(plan: AnyPlan) -> None:
    limits.check_plan(plan)
    if plan.unknown:
        raise NotModelled(plan.unknown)


def _works(view: View, with_any_data: bool = False) -> bool:
    try:
        check_input(view)
        plan = any_plan(view.source.shape, view.layer_options, view.shows_mask)
        _check(plan)
    except PoolingError:
        return False
    return not (with_any_data and isinstance(plan, Plan) and plan.op == "max" and plan.maximum.nan is Nan.UNKNOWN)


def _nearest(view: View) -> Suggestion | None:
    nearest = nearest_layer(view.source.shape, view.layer_options, view.shows_mask, _check)
    if nearest is None:
        return None
    words = listed(option_in_words(name, value, in_full=True) for name, value in nearest.changes.items())
    return Suggestion(
        f"Use {words}, for an output of {times(nearest.plan.counts)}", view.with_options(**nearest.changes)
    )


def _smaller_inputs(view: View) -> list[Suggestion]:
    spatial = view.layout.spatial
    sizes = [tuple(min(size, most) for size in spatial) for most in (SMALL_SIZE, 32)]
    for candidate in (*sizes, (8, 8)):
        smaller = view.resized(batch=1, channels=1, spatial=candidate)
        if _works(smaller):
            return [Suggestion(f"Use one {times(candidate)} plane", smaller)]
    return []
