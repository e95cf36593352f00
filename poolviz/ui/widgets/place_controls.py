"""The controls that choose what a picture shows, and which part of it."""

from dataclasses import replace
from functools import partial

import streamlit as st

from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.render.region_grids import MOST_BINS
from poolviz.render.scene import MOST_SLICES, Scene, make_scene
from poolviz.ui.state.edits import replaced
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import COMPACT, choice, number, set_field


def show_choice(view: View, has_photographs: bool = True) -> None:
    """Draw the choice among values, mask, coverage and picture."""
    titles = {show: show.title() for show in view.shows if has_photographs or show != "picture"}
    if len(titles) > 1:
        choice("Show", titles, view.shown if view.shown in titles else "values", set_field("show"), **COMPACT)


def place_controls(view: View, plan: AnyPlan, is_narrow: bool = False) -> None:
    """Draw the controls for which plane, and which part of it, is shown. Half a page has no overview to drag in."""
    layout, (batch, channel) = plan.output_layout, view.focus.plane_in(plan)
    with st.container(horizontal=True, key="place"):
        if layout.batch > 1 and isinstance(plan, Plan):
            number("Batch item", batch, set_field("batch"), most=layout.batch - 1, width=210)
        if layout.channels > 1:
            number("Channel", channel, set_field("channel"), most=layout.channels - 1, width=200)
        if isinstance(plan, Plan):
            scene = make_scene(plan, view.window, view.corner, is_narrow)
            current, needs_numbers = scene.current, scene.is_detail and is_narrow and len(plan.axes) > 1
            if len(plan.axes) == 3:
                _slice_controls(plan, scene)
        else:
            current, needs_numbers = (0, 0, *view.window)[-2:], max(plan.counts) > MOST_BINS
        for axis in range(len(current))[-2:] if needs_numbers else ():
            label, move = f"Output {plan.cell_names[axis]}", partial(_with_window, current, axis)
            number(label, current[axis], move, most=plan.counts[axis] - 1, width=225)


def _with_window(drawn: tuple[int, ...], axis: int, view: View, at: int) -> View:
    return replace(view, window=replaced(view.window if len(view.window) == len(drawn) else drawn, axis, at), corner=())


def _slice_controls(plan: Plan, scene: Scene) -> None:
    depth, (at, *rest) = plan.axes[0], scene.current
    number("Output slice", at, lambda v, n: replace(v, window=(n, *rest)), most=depth.count - 1, width=220)
    if depth.kernel > MOST_SLICES:
        first, *others = (band.cells[0] - a.fill[0] for band, a in zip(scene.bands, plan.axes, strict=True))
        positions = depth.positions(at)
        least, most = (positions[i] - depth.fill[0] for i in (0, -MOST_SLICES))
        move = lambda v, n: replace(v, corner=(n, *others))  # noqa: E731
        number("First input slice", first, move, least, most, step=depth.dilation, width=250)
