"""The live picture as a Streamlit component, and the controls that choose what it shows."""

from dataclasses import replace
from importlib.resources import files
from typing import Any

import streamlit as st

from poolviz.analysis.pooled import pooled_plane, subscript
from poolviz.data.cells import read_number
from poolviz.drawing.palette import DARK, LIGHT, Palette
from poolviz.drawing.picture import asset, live_picture
from poolviz.drawing.scene import MOST_SLICES, Scene, make_scene
from poolviz.errors import PoolingError
from poolviz.plan.plan import Plan
from poolviz.views.edits import replaced
from poolviz.views.view import View
from poolviz.widgets.inputs import choice, for_axis, number
from poolviz.widgets.running import Run
from poolviz.widgets.session import apply, clicked

KEY = "picture"
_SCRIPT = asset("picture.js") + (files("poolviz.widgets") / "mount.js").read_text(encoding="utf-8")
_STYLE = asset("picture.css")


def palette() -> Palette:
    return DARK if st.session_state.get("dark", st.context.theme.type == "dark") else LIGHT


def show_picture(view: View, run: Run) -> None:
    scene = make_scene(run.plan, view.window, view.corner)
    place_controls(view, run.plan, scene)
    plane = pooled_plane(run.plan, run.x, run.result, *view.plane)
    mount(live_picture(plane, scene, palette(), view.shown))


def mount(*pictures: dict[str, Any]) -> None:
    data = {"pictures": pictures, "dark": palette() is DARK, "acknowledged": st.session_state.get("acknowledged", 0)}
    component = st.components.v2.component("poolviz_picture", js=_SCRIPT, css=_STYLE)
    component(key=KEY, data=data, on_changes_change=_take_changes)


def show_choice(view: View) -> None:
    titles = {"values": "Values", "mask": "Mask", "coverage": "Coverage"}
    if view.options.op != "max":
        del titles["mask"]
    choice(
        "Show", titles, view.shown, lambda v, show: replace(v, show=show), width="content", label_visibility="collapsed"
    )


def place_controls(view: View, plan: Plan, scene: Scene, has_overview: bool = True) -> None:
    layout, is_volume = plan.layout, len(plan.axes) == 3
    needs_numbers = scene.is_detail and not has_overview and len(plan.axes) > 1
    if layout.batch == layout.channels == 1 and not is_volume and not needs_numbers:
        return
    batch, channel = view.plane
    with st.container(horizontal=True, key="place"):
        if layout.batch > 1:
            number("Batch item", batch, lambda v, n: replace(v, batch=n), most=layout.batch - 1, width=210)
        if layout.channels > 1:
            number("Channel", channel, lambda v, n: replace(v, channel=n), most=layout.channels - 1, width=200)
        if is_volume:
            _slice_controls(plan, scene)
        for axis in range(len(plan.axes))[-2:] if needs_numbers else ():
            move = for_axis(lambda v, i, n: replace(v, window=replaced(list(scene.current), i, n), corner=()), axis)
            label = f"Output {plan.cell_names[axis]}"
            number(label, scene.current[axis], move, most=plan.counts[axis] - 1, width=225)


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
            if "dark" in change:
                state["dark"] = change["dark"]
            else:
                apply(lambda view, change=change: _changed(view, change))  # type: ignore[misc]


def _changed(view: View, change: dict[str, Any]) -> View:
    # The detail stays where it is drawn, rather than follow the window.
    view = replace(view, window=tuple(change["window"]), corner=tuple(change.get("corner", ())))
    if edit := change.get("edit"):
        try:
            value = read_number(edit["text"])
        except PoolingError as error:
            raise PoolingError(f"{subscript('x', edit['cell'])} is unchanged. {error}") from None
        view = replace(view, source=view.source.edited(view.layout, {(*view.plane, *edit["cell"]): value}))
    return view
