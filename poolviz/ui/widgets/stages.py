"""Steps a box through its stages, from the image to the output."""

from dataclasses import replace

import streamlit as st

from poolviz.analysis.explain.pooled import Run
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.render.arrangement import PAGE
from poolviz.render.box_stages import StagedGrids, stage_titles
from poolviz.render.drawing import Panel
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import COMPACT, button, choice, set_field
from poolviz.ui.widgets.picture import mount, on_this_screen, palette
from poolviz.ui.widgets.place_controls import place_controls

ROOM = PAGE._replace(height=250)  # the row of stages takes the rest


def stage_controls(view: View, plan: AnyPlan) -> None:
    """Draw the row of stages, and a button to the next."""
    assert isinstance(plan, RegionPlan)
    titles = {stage: f"{number} {title}" for number, (stage, title) in enumerate(stage_titles(plan).items(), 1)}
    stages = list(titles)
    following = dict(zip(stages, stages[1:] + stages[:1], strict=True))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        choice("Stage", titles, view.stage, set_field("stage"), wrap=True, **COMPACT)
        label = "From the start" if view.stage == "pooled" else "Next stage"
        button(label, lambda v: replace(v, stage=following[v.stage]), key="next stage")


def show_stages(view: View, run: Run) -> None:
    """Draw the current box at the view's stage, under the controls that choose it."""
    stage_controls(view, run.plan)
    place_controls(view, run.plan)
    mount(Panel(StagedGrids(run, view.focus, palette(), on_this_screen(ROOM), view.stage)))
