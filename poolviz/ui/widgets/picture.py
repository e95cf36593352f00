"""The live picture as a Streamlit component, and the changes that it sends back."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from poolviz.analysis.explain.pooled import Index, Run, subscript
from poolviz.errors import PoolingError
from poolviz.io.cells import read_number
from poolviz.render.arrangement import PAGE, Room, fitted
from poolviz.render.choice import draw_forward
from poolviz.render.drawing import Panel
from poolviz.render.hidden_grids import draw_question
from poolviz.render.palette import DARK, LIGHT, Palette
from poolviz.render.picture import asset, live_picture, picture_script
from poolviz.ui.state import drags
from poolviz.ui.state.boxes import with_box
from poolviz.ui.state.view import View
from poolviz.ui.widgets.binding import reported
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.session import Session, cached, current

KEY = "picture"
NARROWEST_PHONE = 240
_SCRIPT = picture_script() + "".join(asset(name, "poolviz.ui.widgets") for name in ("theme.js", "mount.js"))
_STYLE = asset("picture.css")


def palette() -> Palette:
    """Return the colours of the browser's theme."""
    return DARK if current().extras.get("screen", {}).get("dark", st.context.theme.type == "dark") else LIGHT


def on_this_screen(room: Room) -> Room:
    """Return as much of `room` as the browser's window has."""
    screen = _screen()
    return fitted(room, max(screen["width"], NARROWEST_PHONE), screen["phone"]) if screen["width"] else room


def _screen() -> dict[str, Any]:
    """What the browser last said of its screen. The width is 0 until it has been less than a whole page's."""
    said = current().extras.get("screen", {})
    return {"dark": palette() is DARK, "phone": bool(said.get("phone")), "width": said.get("width", 0)}


def show_picture(view: View, run: Run) -> None:
    """Draw one layer's live picture, under the controls that choose its part."""
    room = on_this_screen(PAGE)
    place_controls(view, run.plan, room.is_narrow)
    draw = partial(draw_question, hide=view.hide) if view.hides_output else draw_forward
    mount(Panel(draw(run, view.focus, palette(), room)))


def mount(*panels: Panel) -> None:
    """Show drawings live. On Explore the last is of the current layer, and gets its handles."""
    session = current()
    session.extras["panels"] = panels  # for the downloads
    view = session.views[session.edited]
    handles = drags.handles(view) if session.page == "explore" and not view.hide else None
    pictures = [live_picture(*panel, handles if panel is panels[-1] else None) for panel in panels]
    if handles:
        pictures[-1]["subject"] = drags.subject(view)
    mount_pictures(*pictures)


def mount_pictures(*pictures: dict[str, Any], on_pick: Callable[[Index], None] | None = None) -> None:
    """Show live pictures. `on_pick` is given an input cell that is clicked as an answer."""
    session = current()
    data: dict[str, Any] = {"pictures": pictures, "screen": _screen(), "pageWidth": PAGE.width}
    data["acknowledged"] = session.extras.get("acknowledged", 0)
    data["made"] = cached("picture made", dict(data), time.time)
    component = st.components.v2.component("poolviz_picture", js=_SCRIPT, css=_STYLE)
    component(key=KEY, data=data, on_changes_change=partial(_take_changes, session, on_pick))


def _take_changes(session: Session, on_pick: Callable[[Index], None] | None) -> None:
    for change in (reported(KEY, {}).get("changes") or {}).get("all", []):
        if change["id"] > session.extras.get("acknowledged", 0):
            session.extras["acknowledged"] = change["id"]
            if "screen" in change:
                session.extras["screen"] = change["screen"]
            elif "pick" in change:
                if on_pick:
                    on_pick(tuple(change["pick"]))
            else:
                session.apply(partial(_changed, change=change))


def _changed(view: View, change: dict[str, Any]) -> View:
    # The detail stays where it is drawn, rather than follow the window.
    view = replace(view, window=tuple(change["window"]), corner=tuple(change.get("corner", ())))
    if view.options.is_regions and (box := change.get("box")):
        view = with_box(view, box["number"], box["corners"]) if "corners" in box else replace(view, box=box["number"])
    if "channel" in change:
        view = replace(view, channel=change["channel"])
    if (drag := change.get("drag")) and not view.options.is_regions:
        view = drags.dragged(view, drag["name"], drag["values"])
    if edit := change.get("edit"):
        cell, is_input = tuple(edit["cell"]), edit["side"] == "input"
        try:
            value = read_number(edit["text"])
        except PoolingError as error:
            raise PoolingError(f"{subscript('x' if is_input else 'dy', cell[2:])} is unchanged. {error}") from None
        name = "source" if is_input else "upstream"
        view = replace(view, **{name: getattr(view, name).edited(view.layout, {cell: value})})
    return view
