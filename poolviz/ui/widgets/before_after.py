"""A picture before and after, beside the exact grid of a detail."""

from dataclasses import replace
from functools import partial

import streamlit as st

from poolviz.plan.plan import Plan
from poolviz.render.arrangement import HALF_PAGE
from poolviz.render.before_after import before_after, click_targets
from poolviz.render.drawing import Panel
from poolviz.render.scene import make_scene
from poolviz.ui.state.drawings import drawing_of, place_of
from poolviz.ui.state.runs import Run
from poolviz.ui.state.view import View
from poolviz.ui.widgets.picture import mount, palette
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.session import apply, clicked


def show_before_after(view: View, run: Run) -> None:
    plan = run.windows
    place_controls(view, plan, is_narrow=True)
    left, right = st.columns(2)
    with right:
        mount(Panel(drawing_of(view, run, palette(), HALF_PAGE)))
    item, channel = place_of(view, plan)
    channels = slice(3) if plan.layout.channels in (3, 4) else slice(channel, channel + 1)
    x, y = (plan.layout.planes(array)[item, channels] for array in (run.x, run.result.output))
    figure = before_after(plan, x, y, make_scene(plan, view.window, view.corner, is_narrow=True), palette())
    config = {"scrollZoom": True, "displaylogo": False, "modeBarButtonsToRemove": ["toImage", "select2d", "lasso2d"]}
    move = partial(_move, plan)
    left.plotly_chart(figure, height=570, config=config, key="before after", on_select=move, selection_mode="points")


def _move(plan: Plan) -> None:
    clicked()
    for point in st.session_state["before after"]["selection"]["points"][:1]:
        apply(partial(replace, window=tuple(click_targets(plan)[point["point_index"]].tolist()), corner=()))
