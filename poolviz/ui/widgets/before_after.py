"""A picture before and after, beside the exact grid of a detail."""

from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from poolviz.analysis.explain.pooled import Index, Run
from poolviz.plan.plan import Plan
from poolviz.render.arrangement import HALF_PAGE, PAGE, PHONE
from poolviz.render.before_after import Photograph, Zoom, after, before
from poolviz.render.choice import draw_forward
from poolviz.render.drawing import Panel
from poolviz.render.exports.figure import Figure
from poolviz.render.picture import asset
from poolviz.ui.state.pairs import Half
from poolviz.ui.state.photographs import with_point, with_zoom
from poolviz.ui.state.view import View
from poolviz.ui.widgets.binding import reported
from poolviz.ui.widgets.picture import mount, on_this_screen, palette
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.session import Session, cached, current

KEY = "photographs"
STACKED, IN_A_ROW, ON_A_PHONE = (HALF_PAGE.width, 245), (PAGE.width / 3 - 8, 245), (PHONE.width, 165)  # room for each
_SCRIPT, _STYLE = (asset(f"before_after.{kind}", "poolviz.ui.widgets") for kind in ("js", "css"))
_TOOLS = {"in": ("Zoom in", "+"), "out": ("Zoom out", "−"), "all": ("Whole picture", "Whole picture")}


def show_before_after(view: View, run: Run) -> Figure:
    """Draw the input and the output as images, in which a click moves the grid beside them."""
    above, (left, right) = st.container(key="above"), st.columns(2)
    with right if current().is_phone else above:  # a phone has room for the two pictures and no more
        place_controls(view, run.windows, is_narrow=True)
    with right:
        mount(panel := Panel(draw_forward(run, view.focus, palette(), on_this_screen(HALF_PAGE))))
    with left:
        return Figure([panel], show_photographs(view, [Half("After", view, run)], [panel.drawing.current]))


def show_photographs(view: View, layers: Sequence[Half], windows: Sequence[Index]) -> list[Photograph]:
    """Draw the input and each layer's output, marked at its window. The input is marked for the last layer."""
    plan = layers[-1].run.windows
    item, channel = view.focus.plane_in(plan)
    shown = item, slice(3) if plan.layout.channels in (3, 4) else slice(channel, channel + 1)
    zoom = Zoom.within(view.zoom, plan.layout.spatial)
    key = view.source, plan.layout, shown, zoom
    source = cached("before", key, lambda: before(plan, plan.layout.planes(layers[-1].run.x)[shown], zoom))
    photographs, marks = [source], [(plan, windows[-1])]
    for number, ((name, own, run), window) in enumerate(zip(layers, windows, strict=True)):
        make = partial(after, name, run.windows, plan.layout.planes(run.result.output)[shown], source)
        photographs.append(cached(f"after {number}", (key, name, own.layer_options, own.engine), make))
        marks.append((run.windows, window))
    size = source.size_in(*(ON_A_PHONE if current().is_phone else IN_A_ROW if layers[1:] else STACKED))
    figures = [
        f"<figure><figcaption>{escape(each.title)}</figcaption>"
        f"{each.draw(*size, *mark, role='img', aria_label=each.title)}</figure>"
        for each, mark in zip(photographs, marks, strict=True)
    ]
    session = current()
    data = {"html": _framed(figures, zoom, plan, channel), "zoom": zoom, "acknowledged": session.extras.get(KEY, 0)}
    component = st.components.v2.component("poolviz_photographs", js=_SCRIPT, css=_STYLE)
    component(key=KEY, data=data, on_change_change=partial(_take_change, session, [plan for plan, _ in marks]))
    return photographs


def _framed(figures: list[str], zoom: Zoom, plan: Plan, channel: int) -> str:
    is_whole = zoom[2:] == plan.layout.spatial
    buttons = "".join(
        f'<button type="button" data-zoom="{name}" aria-label="{label}" title="{label}" '
        f'aria-disabled="{str(is_whole and name != "in").lower()}">{text}</button>'
        for name, (label, text) in _TOOLS.items()
    )
    part = f"Rows {zoom.top} to {zoom.top + zoom.height - 1}, columns {zoom.left} to {zoom.left + zoom.width - 1}"
    words = "Drag to zoom. Click a pixel." if is_whole else f"{part}."
    if plan.layout.channels in (3, 4):
        words += f" Channel {channel} is {('red', 'green', 'blue', 'alpha')[channel]}."
    return (
        f'<div class="pv-photographs{" pv-row" if figures[2:] else ""}">{"".join(figures)}</div>'
        f'<div class="pv-zoom">{buttons}<span role="status">{words}</span></div>'
    )


def _take_change(session: Session, plans: list[Plan]) -> None:
    change = reported(KEY, {}).get("change")
    # After an interrupted run, Streamlit reports the last one once more.
    if change and change["id"] > session.extras.get(KEY, 0):
        session.extras[KEY] = change["id"]
        session.apply(partial(_changed, plans, change))


def _changed(plans: list[Plan], change: dict[str, Any], view: View) -> View:
    if len(view.layout.spatial) != 2:
        return view
    if "zoom" in change:
        view = with_zoom(view, plans[0], tuple(map(round, change["zoom"])))
    if "point" in change:
        view = with_point(view, plans[min(change["on"], len(plans) - 1)], change["point"])
    return view
