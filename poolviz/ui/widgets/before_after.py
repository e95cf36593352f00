"""A picture before and after, beside the exact grid of a detail."""

from dataclasses import replace
from functools import partial

import streamlit as st

from poolviz.analysis.explain.pooled import Run
from poolviz.plan.plan import Plan
from poolviz.render.arrangement import HALF_PAGE
from poolviz.render.before_after import before_after, click_targets
from poolviz.render.choice import draw_forward
from poolviz.render.drawing import Panel
from poolviz.render.scene import make_scene
from poolviz.ui.state.view import View
from poolviz.ui.widgets.binding import reported
from poolviz.ui.widgets.picture import mount, palette
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.session import Session, current


def show_before_after(view: View, run: Run) -> None:
    """Draw the input and the output as images, in which a click moves the grid beside them."""
    plan = run.windows
    place_controls(view, plan, is_narrow=True)
    left, right = st.columns(2)
    with right:
        mount(Panel(draw_forward(run, view.focus, palette(), HALF_PAGE)))
    item, channel = view.focus.plane_in(plan)
    channels = slice(3) if plan.layout.channels in (3, 4) else slice(channel, channel + 1)
    x, y = (plan.layout.planes(array)[item, channels] for array in (run.x, run.result.output))
    figure = before_after(plan, x, y, make_scene(plan, view.window, view.corner, is_narrow=True), palette())
    config = {"scrollZoom": True, "displaylogo": False, "modeBarButtonsToRemove": ["toImage", "select2d", "lasso2d"]}
    move = partial(_move, current(), plan)
    left.plotly_chart(figure, height=570, config=config, key="before after", on_select=move, selection_mode="points")


def _move(session: Session, plan: Plan) -> None:
    points = reported("before after", {}).get("selection", {}).get("points")
    # After an interrupted run, Streamlit reports the last click once more.
    if points and points != session.extras.get("clicked points"):
        for window in click_targets(plan)[points[0]["point_index"] :][:1]:
            session.apply(partial(replace, window=tuple(window.tolist()), corner=()))
    session.extras["clicked points"] = points
