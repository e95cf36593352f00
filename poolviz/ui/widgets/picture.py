"""The live picture as a Streamlit component, and the changes that it sends back."""

import time
from dataclasses import replace
from importlib.resources import files
from typing import Any

import streamlit as st

from poolviz.analysis.explain.pooled import subscript
from poolviz.errors import PoolingError
from poolviz.io.cells import read_number
from poolviz.render.arrangement import PAGE, PHONE, Room
from poolviz.render.drawing import Panel
from poolviz.render.palette import DARK, LIGHT, Palette
from poolviz.render.picture import asset, live_picture, script
from poolviz.ui.state.boxes import with_box
from poolviz.ui.state.drawings import drawing_of, hidden_drawing
from poolviz.ui.state.runs import Run
from poolviz.ui.state.view import View
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.remembering import remembered
from poolviz.ui.widgets.session import apply, clicked

KEY = "picture"
_SCRIPT = script() + (files("poolviz.ui.widgets") / "mount.js").read_text(encoding="utf-8")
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
