"""Two layers on the same data, side by side, with the cells that differ marked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poolviz.analysis.compare.difference import Difference, differing_cells, find_difference
from poolviz.analysis.explain.pooled import Index
from poolviz.engines.forward import Result
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import times
from poolviz.render.arrangement import HALF_PAGE, Room, shared_room
from poolviz.render.drawing import Panel
from poolviz.render.palette import Palette
from poolviz.render.scene import make_scene
from poolviz.ui.state.drawings import drawing_of, place_of
from poolviz.ui.state.runs import Run
from poolviz.ui.state.view import View


class Half(NamedTuple):
    title: str
    view: View
    run: Run


def difference_between(left: Half, right: Half) -> Difference | None:
    a, b = ((half.view.layer_options, replace(half.run.plan, who=half.title)) for half in (left, right))
    return find_difference(a, b, left.run.x, (left.run.result, right.run.result))


def at_difference(view: View, left: Half, right: Half, difference: Difference | None) -> View:
    """Unless the user has chosen a place, one where the two differ."""
    if difference and not (view.window or view.batch or view.box or view.channel):
        item, channel = difference.plane
        view = replace(view, channel=channel, box=item, batch=item)
    window = view.window or (difference and difference.window) or _first_extra(left.run.plan, right.run.plan)
    return replace(view, window=window)


def pair_panels(view: View, left: Half, right: Half, palette: Palette) -> list[Panel]:
    plans = left.run.plan, right.run.plan
    leader = int([all(map(int.__lt__, view.window, plan.counts)) for plan in plans] == [False, True])
    results = [_plane(half.run, place_of(view, half.run.plan)) for half in (left, right)]
    panels, room = [], room_for(view, *plans)
    for number, half in enumerate((left, right)):
        marks = _marks(results[number], results[1 - number])
        title = f"{half.title}: {times(half.run.plan.counts)}"
        if count := int(np.count_nonzero(marks)):
            title += f", of which {count:,} {'differs' if count == 1 else 'differ'}"
        drawing = drawing_of(replace(view, options=half.view.options), half.run, palette, room, marks)
        panels.append(Panel(drawing, title, number == leader))
    return panels


def room_for(view: View, *plans: AnyPlan) -> Room:
    scenes = [make_scene(plan, view.window, view.corner, is_narrow=True) for plan in plans if isinstance(plan, Plan)]
    return shared_room(*scenes) if scenes else HALF_PAGE._replace(height=260)


def _plane(run: Run, place: tuple[int, int]) -> Result:
    planes, indices = run.plan.output_layout.planes, run.result.indices
    return Result(planes(run.result.output)[place], None if indices is None else planes(indices)[place])


def _marks(own: Result, other: Result) -> Array:
    shared = tuple(map(slice, map(min, own.output.shape, other.output.shape)))
    marks = np.ones(own.output.shape, bool)
    marks[shared] = differing_cells(
        *(Result(r.output[shared], None if r.indices is None else r.indices[shared]) for r in (own, other))
    )
    return marks


def _first_extra(a: AnyPlan, b: AnyPlan) -> Index:
    pairs = list(zip(a.counts, b.counts, strict=True))
    longer = next((axis for axis, (m, n) in enumerate(pairs) if m != n), None)
    return tuple(min(pair) * (axis == longer) for axis, pair in enumerate(pairs))
