"""Two layers on the same data, side by side, with the cells that differ marked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import streamlit as st

from poolviz.analysis.pooled import Index
from poolviz.comparing.difference import Difference, differing_cells, find_difference
from poolviz.drawing.arrangement import HALF_PAGE, Room, shared_room
from poolviz.drawing.picture import live_picture
from poolviz.drawing.scene import make_scene
from poolviz.engines.forward import Result
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import times
from poolviz.views import edits
from poolviz.views.drawings import Run, drawing_of, place_of
from poolviz.views.view import View
from poolviz.widgets.frame import verdict
from poolviz.widgets.picture import mount, palette, place_controls
from poolviz.widgets.session import button


class Half(NamedTuple):
    title: str
    view: View
    run: Run


def show_difference(left: Half, right: Half, same: str) -> Difference | None:
    """The cause in a sentence, or `same`."""
    a, b = ((half.view.layer_options, replace(half.run.plan, who=half.title)) for half in (left, right))
    difference = find_difference(a, b, left.run.x, (left.run.result, right.run.result))
    with st.container(horizontal=True, vertical_alignment="center"):
        verdict(str(difference or same), not difference)
        if difference and difference.hidden:
            button("Use data that shows it", lambda view: edits.with_telling_data(view, difference))
        elif difference and difference.cause == "default" and not right.view.pinned:
            name = left.view.options.framework
            button("Give all the same settings", lambda view: edits.with_settings_spelt_out(view, name))
    return difference


def show_pair(view: View, left: Half, right: Half, difference: Difference | None) -> None:
    plans = left.run.plan, right.run.plan
    if difference and not (view.window or view.batch or view.box or view.channel):
        item, channel = difference.plane
        view = replace(view, channel=channel, box=item, batch=item)
    view = replace(view, window=view.window or (difference and difference.window) or _first_extra(*plans))
    holds_window = [all(map(int.__lt__, view.window, plan.counts)) for plan in plans]
    leader = int(holds_window == [False, True])
    place_controls(view, plans[leader], is_half=True)
    results = [_plane(half.run, place_of(view, half.run.plan)) for half in (left, right)]
    pictures, room = [], room_for(view, *plans)
    for number, half in enumerate((left, right)):
        marks = _marks(results[number], results[1 - number])
        title = f"{half.title}: {times(half.run.plan.counts)}"
        if count := int(np.count_nonzero(marks)):
            title += f", of which {count:,} {'differs' if count == 1 else 'differ'}"
        drawing = drawing_of(replace(view, options=half.view.options), half.run, palette(), room, marks)
        pictures.append(live_picture(drawing, title) | {"leads": number == leader})
    mount(*pictures)


def room_for(view: View, *plans: AnyPlan) -> Room:
    scenes = [make_scene(plan, view.window, view.corner, is_half=True) for plan in plans if isinstance(plan, Plan)]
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
