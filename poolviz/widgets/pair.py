"""Two layers on the same data, side by side, with the cells that differ marked."""

from dataclasses import replace
from html import escape
from typing import NamedTuple

import numpy as np
import streamlit as st

from poolviz.analysis.pooled import Index, PooledPlane, pooled_plane
from poolviz.comparing.causes import Side
from poolviz.comparing.difference import Difference, differing_cells, find_difference
from poolviz.drawing.arrangement import shared_room
from poolviz.drawing.picture import live_picture
from poolviz.drawing.scene import make_scene
from poolviz.engines.forward import Result
from poolviz.plan.layout import Array
from poolviz.plan.steps import times
from poolviz.views import edits
from poolviz.views.view import View
from poolviz.widgets.picture import mount, palette, place_controls
from poolviz.widgets.running import Run
from poolviz.widgets.session import button


class Half(NamedTuple):
    title: str
    view: View
    run: Run


def show_difference(left: Half, right: Half, same: str) -> Difference | None:
    """The cause in a sentence, or `same`."""
    a, b = (Side(half.view.layer_options, replace(half.run.plan, who=half.title)) for half in (left, right))
    difference = find_difference(a, b, left.run.x, (left.run.result, right.run.result))
    with st.container(horizontal=True, vertical_alignment="center"):
        tone, text = ("other", str(difference)) if difference else ("same", same)
        st.html(f'<p class="pv-cause pv-{tone}">{escape(text)}</p>')
        if difference and difference.hidden:
            button("Use data that shows it", lambda view: edits.with_telling_data(view, difference))
        elif difference and difference.cause == "default" and not right.view.pinned:
            name = left.view.options.framework
            button("Give all the same settings", lambda view: edits.with_settings_spelt_out(view, name))
    return difference


def show_pair(view: View, left: Half, right: Half, difference: Difference | None) -> None:
    is_unplaced = difference and not (view.window or view.batch or view.channel)
    batch, channel = difference.plane if difference and is_unplaced else view.plane
    planes = [pooled_plane(half.run.plan, half.run.x, half.run.result, batch, channel) for half in (left, right)]
    marks = _marks(*planes), _marks(*planes[::-1])
    window = view.window or (difference and difference.window) or _first_extra(*planes)
    scenes = [make_scene(plane.plan, window, view.corner, is_half=True) for plane in planes]
    leader = int(scenes[0].current != window and scenes[1].current == window)
    place_controls(replace(view, batch=batch, channel=channel), planes[leader].plan, scenes[leader], has_overview=False)
    pictures, room = [], shared_room(*scenes)
    for number, (half, plane, scene, mark) in enumerate(zip((left, right), planes, scenes, marks, strict=True)):
        title = f"{half.title}: {times(plane.plan.counts)}"
        if count := int(np.count_nonzero(mark)):
            title += f", of which {count:,} {'differs' if count == 1 else 'differ'}"
        pictures.append(
            live_picture(plane, scene, palette(), half.view.shown, room, title, mark) | {"leads": number == leader}
        )
    mount(*pictures)


def _marks(plane: PooledPlane, other: PooledPlane) -> Array:
    shared = tuple(map(slice, map(min, plane.output.shape, other.output.shape)))
    marks = np.ones(plane.output.shape, bool)
    parts = (Result(p.output[shared], None if p.indices is None else p.indices[shared]) for p in (plane, other))
    marks[shared] = differing_cells(*parts)
    return marks


def _first_extra(a: PooledPlane, b: PooledPlane) -> Index:
    pairs = list(zip(a.plan.counts, b.plan.counts, strict=True))
    longer = next((axis for axis, (m, n) in enumerate(pairs) if m != n), None)
    return tuple(min(pair) * (axis == longer) for axis, pair in enumerate(pairs))
