"""A network's live picture as a Streamlit component, and the choices that it sends back."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from poolviz.models.trace.result import NotFollowed, Trace
from poolviz.render.network import Ending, failure_of
from poolviz.render.network_cards import live_network
from poolviz.render.palette import DARK
from poolviz.render.picture import asset
from poolviz.ui.state.networks import Outcome, network_of
from poolviz.ui.state.opening import with_traced_pool
from poolviz.ui.state.view import View
from poolviz.ui.widgets.binding import reported
from poolviz.ui.widgets.picture import palette
from poolviz.ui.widgets.session import Session, cached, current

KEY = "network picture"
_SCRIPT = asset("network.js") + "".join(asset(name, "poolviz.ui.widgets") for name in ("theme.js", "network_mount.js"))
_STYLE = asset("network.css")


def show_network(view: View, outcome: Outcome) -> None:
    """Draw the layers so far, and mark their lines in the box of code. With no layers, it only numbers the lines."""
    session, colours, (trace, error) = current(), palette(), outcome
    ending = failure_of(trace) if trace else None
    problem = (trace.problem or trace.warning) if trace else None
    line = problem.line if problem else None
    if isinstance(error, NotFollowed):
        ending, line = Ending(error.line, "Not followed", error.reason, is_failure=False), error.line
    picture = None
    if trace and trace.input_shape is not None:
        make = partial(live_network, trace, network_of(view).text, colours, ending, view.row, view.unfolded)
        picture = cached("network picture", (view.network, view.row, view.unfolded, colours), make)
    code = {"text": network_of(view).text, "id": _id(view), "line": line, "sign": "?" if error else "✕"}
    code |= {"tone": colours.muted if error else colours.warning, "muted": colours.muted, "accent": colours.accent}
    data = {"network": picture, "code": code, "dark": colours is DARK, "acknowledged": session.extras.get(KEY, 0)}
    data["made"] = cached("network made", dict(data), time.time)
    component = st.components.v2.component("poolviz_network", js=_SCRIPT, css=_STYLE)
    take_change, take_screen = partial(_take_change, session, trace), partial(_take_screen, session)
    component(key=KEY, data=data, on_change_change=take_change, on_screen_change=take_screen)


def _id(view: View) -> str:
    return f"{hash(view.network):x}"


def _take_screen(session: Session) -> None:
    session.extras["screen"] = reported(KEY, {}).get("screen") or session.extras.get("screen", {})


def _take_change(session: Session, trace: Trace | None) -> None:
    if not (change := reported(KEY, {}).get("change")):
        return
    session.extras[KEY] = change["id"]
    if change["of"] != _id(session.views["own"]):  # the text has changed since
        return
    session.apply(partial(_chosen, change=change))
    if change.get("explore") and trace:
        layer = trace.layers[int(change["row"])]
        if session.apply(partial(with_traced_pool, layer=layer)):
            session.next_page = "regions" if session.views["own"].options.is_regions else "explore"
            session.tabs[session.next_page] = ""


def _chosen(view: View, change: dict[str, Any]) -> View:
    return replace(view, row=change["row"], unfolded=tuple(sorted(change["unfolded"])))
