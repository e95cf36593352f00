"""The live picture as a Streamlit component, and the controls that choose what it shows."""

import time
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from importlib.resources import files
from typing import Any

import streamlit as st

from poolviz.analysis.pooled import subscript
from poolviz.data.cells import read_number
from poolviz.drawing.arrangement import PAGE, PHONE, Room
from poolviz.drawing.drawing import Panel
from poolviz.drawing.palette import DARK, LIGHT, Palette
from poolviz.drawing.picture import asset, live_picture, script
from poolviz.drawing.region_grids import MOST_BINS
from poolviz.drawing.scene import MOST_SLICES, Scene, make_scene
from poolviz.errors import PoolingError
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.views.boxes import with_box
from poolviz.views.drawings import Run, drawing_of, hidden_drawing, place_of
from poolviz.views.edits import replaced
from poolviz.views.view import View
from poolviz.widgets.inputs import choice, for_axis, number
from poolviz.widgets.remembering import remembered
from poolviz.widgets.session import apply, clicked

KEY = "picture"
_SCRIPT = script() + (files("poolviz.widgets") / "mount.js").read_text(encoding="utf-8")
_STYLE = asset("picture.css")


def palette() -> Palette:
    return DARK if st.session_state.get("screen", {}).get("dark", st.context.theme.type == "dark") else LIGHT


def on_this_screen(room: Room) -> Room:
    return PHONE if st.session_state.get("screen", {}).get("phone") else room


def show_picture(view: View, run: Run) -> None:
    room = on_this_screen(PAGE)
    place_controls(view, run.plan, room.is_narrow)
    mount(Panel((hidden_drawing if view.hides_output else drawing_of)(view, run, palette(), room)))


def mount(*panels: Panel) -> None:
    st.session_state["panels"] = panels  # for the downloads
    mount_pictures(*(live_picture(*panel) for panel in panels))


def mount_pictures(*pictures: dict[str, Any]) -> None:
    screen = {"dark": palette() is DARK, "phone": on_this_screen(PAGE) is PHONE}
    data = {"pictures": pictures, "screen": screen, "acknowledged": st.session_state.get("acknowledged", 0)}
    data["made"] = remembered("picture made", dict(data), time.time)
    component = st.components.v2.component("poolviz_picture", js=_SCRIPT, css=_STYLE)
    component(key=KEY, data=data, on_changes_change=_take_changes)


def show_choice(view: View) -> None:
    if len(view.shows) > 1:
        titles, change = {show: show.title() for show in view.shows}, lambda v, show: replace(v, show=show)
        choice("Show", titles, view.shown, change, width="content", label_visibility="collapsed")


def place_controls(view: View, plan: AnyPlan, is_narrow: bool = False) -> None:
    """Which plane and which part of it is drawn. Half a page has no overview to drag in."""
    layout, controls = plan.output_layout, []
    batch, channel = place_of(view, plan)
    if layout.batch > 1 and isinstance(plan, Plan):
        controls.append(
            partial(number, "Batch item", batch, lambda v, n: replace(v, batch=n), most=layout.batch - 1, width=210)
        )
    if layout.channels > 1:
        controls.append(
            partial(number, "Channel", channel, lambda v, n: replace(v, channel=n), most=layout.channels - 1, width=200)
        )
    if isinstance(plan, Plan):
        scene = make_scene(plan, view.window, view.corner, is_narrow)
        current, needs_numbers = scene.current, scene.is_detail and is_narrow and len(plan.axes) > 1
        controls += [partial(_slice_controls, plan, scene)] * (len(plan.axes) == 3)
    else:
        current, needs_numbers = (0, 0, *view.window)[-2:], max(plan.counts) > MOST_BINS
    for axis in range(len(current))[-2:] if needs_numbers else ():
        move = for_axis(lambda v, i, n: replace(v, window=replaced(list(current), i, n), corner=()), axis)
        label = f"Output {plan.cell_names[axis]}"
        controls.append(partial(number, label, current[axis], move, most=plan.counts[axis] - 1, width=225))
    with st.container(horizontal=True, key="place") if controls else nullcontext():
        for control in controls:
            control()


def _slice_controls(plan: Plan, scene: Scene) -> None:
    depth, (at, *rest) = plan.axes[0], scene.current
    number("Output slice", at, lambda v, n: replace(v, window=(n, *rest)), most=depth.count - 1, width=220)
    if depth.kernel > MOST_SLICES:
        first, *others = (band.cells[0] - a.fill[0] for band, a in zip(scene.bands, plan.axes, strict=True))
        positions = depth.positions(at)
        least, most = (positions[i] - depth.fill[0] for i in (0, -MOST_SLICES))
        move = lambda v, n: replace(v, corner=(n, *others))  # noqa: E731
        number("First input slice", first, move, least, most, step=depth.dilation, width=250)


def _take_changes() -> None:
    clicked()
    state = st.session_state
    for change in (state[KEY].get("changes") or {}).get("all", []):
        if change["id"] > state.get("acknowledged", 0):
            state["acknowledged"] = change["id"]
            if "screen" in change:
                state["screen"] = change["screen"]
            else:
                apply(lambda view, change=change: _changed(view, change))  # type: ignore[misc]


def _changed(view: View, change: dict[str, Any]) -> View:
    # The detail stays where it is drawn, rather than follow the window.
    view = replace(view, window=tuple(change["window"]), corner=tuple(change.get("corner", ())))
    if box := change.get("box"):
        view = with_box(view, box["number"], box["corners"]) if "corners" in box else replace(view, box=box["number"])
    if edit := change.get("edit"):
        cell, is_input = tuple(edit["cell"]), edit["side"] == "input"
        try:
            value = read_number(edit["text"])
        except PoolingError as error:
            raise PoolingError(f"{subscript('x' if is_input else 'dy', cell[2:])} is unchanged. {error}") from None
        name = "source" if is_input else "upstream"
        view = replace(view, **{name: getattr(view, name).edited(view.layout, {cell: value})})
    return view
