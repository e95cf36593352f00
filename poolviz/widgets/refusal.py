"""Why a view cannot be drawn, and one click to each that can."""

from contextlib import suppress

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from poolviz.data import limits
from poolviz.drawing.picture import derivation_only
from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import make_plan
from poolviz.views.examples import EXAMPLES, open_example
from poolviz.views.view import View
from poolviz.views.ways_out import WayOut, nearby_views, other_frameworks
from poolviz.widgets.frame import heading
from poolviz.widgets.picture import mount, palette
from poolviz.widgets.session import as_text, button


def show_refusal(view: View, error: PoolingError, top: DeltaGenerator) -> None:
    is_unknown = isinstance(error, NotModelled)
    with top:
        heading("The answer is not known" if is_unknown else "This layer does not run")
    reason = error.reason if isinstance(error, MissingOption) else str(error)
    st.warning(as_text(reason), icon=":material/help:" if is_unknown else ":material/block:")
    nearby, others = nearby_views(view, error), other_frameworks(view, error)
    if not nearby and not others:
        nearby = [WayOut("Open the first example", open_example(view, next(iter(EXAMPLES))))]
    _offer("The same layer runs in", others)
    _offer("The nearest that works", nearby)
    with suppress(PoolingError):
        plan = make_plan(view.source.shape, view.layer_options, view.shows_mask)
        limits.check_plan(plan)
        if plan.unknown:
            mount(derivation_only(plan, palette()))


def _offer(heading: str, ways: list[WayOut]) -> None:
    if ways:
        st.subheader(heading, anchor=False)
        with st.container(horizontal=True, gap="xsmall"):
            for way in ways:
                button(way.label, lambda _, way=way: way.view)  # type: ignore[misc]
