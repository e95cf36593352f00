"""Why a view cannot be drawn, and one click to each that can."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from poolviz.analysis.port.port import TARGETS
from poolviz.engines.cuda import device
from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS, make_plan
from poolviz.render.picture import derivation_only
from poolviz.ui import limits
from poolviz.ui.state.examples import examples_for, open_example
from poolviz.ui.state.suggestions import Suggestion, nearby_views, other_frameworks
from poolviz.ui.state.view import View
from poolviz.ui.widgets.agreement import titles, with_port
from poolviz.ui.widgets.frame import heading, warning
from poolviz.ui.widgets.inputs import button, go_button
from poolviz.ui.widgets.picture import mount_pictures, palette


def show_refusal(view: View, error: PoolingError, top: DeltaGenerator | None = None, is_backward: bool = False) -> None:
    """Say why the view cannot be drawn, and suggest others. `top` gets a heading, on a page that has none."""
    is_unknown = isinstance(error, NotModelled)
    if top is not None:
        with top:
            heading("The answer is not known" if is_unknown else "This layer does not run")
    reason = error.reason if isinstance(error, MissingOption) else str(error)
    warning(reason, "help" if is_unknown else "block")
    nearby, others = nearby_views(view, error), other_frameworks(view, error, is_backward)
    if view.engine == "gpu" and device.why_unavailable():
        nearby, others = [Suggestion("Use the CPU", replace(view, engine="cpu"))], []
    if not nearby and not others:
        nearby = [Suggestion("Open the first example", open_example(view, examples_for(view)[0]))]
    _offer(view, "The same layer runs in", others)
    _offer(view, "The nearest that works", nearby)
    names = (other.view.options.framework for other in others)
    source, target = next((name for name in names if FRAMEWORKS[name].is_real), ""), view.options.framework
    if source and target in TARGETS and not is_backward and not view.shows_mask:
        st.subheader(f"Or get the same numbers in {titles([target])}", anchor=False)
        go_button(f"Port it from {titles([source])}", "compare", partial(with_port, source, target))
    with suppress(PoolingError):
        limits.check_boxes(view.options)
        plan = make_plan(view.source.shape, view.layer_options, view.shows_mask)
        limits.check_plan(plan)
        if plan.unknown:
            mount_pictures(derivation_only(plan, palette()))


def _offer(view: View, heading: str, suggestions: list[Suggestion]) -> None:
    if suggestions:
        st.subheader(heading, anchor=False)
        with st.container(horizontal=True, gap="xsmall"):
            for label, suggested in suggestions:
                button(label, partial(_take, suggested, view))


def _take(suggested: View, refused: View, current: View) -> View:
    """A page may have asked for another way of showing than the user chose."""
    return replace(suggested, show=current.show) if suggested.show == refused.show else suggested
