"""Run a view's layer, once for as long as the layer and its data stay the same."""

from contextlib import nullcontext
from typing import NamedTuple

import streamlit as st

from poolviz.comparing.comparison import Comparison, framework_names
from poolviz.data import limits
from poolviz.engines import forward
from poolviz.frameworks import make_plan
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.views.view import View


class Run(NamedTuple):
    plan: Plan
    x: Array
    result: forward.Result


def run_view(view: View, slot: str = "run") -> Run:
    """Raises PoolingError for a layer that is refused, or past the app's limits."""
    asked = view.layer_options, view.source, view.shows_mask
    remembered: tuple[object, Run] | None = st.session_state.get(slot)
    if remembered and remembered[0] == asked:
        return remembered[1]
    st.session_state[slot] = remembered = None  # free the old arrays first
    limits.check_size("The input", view.source.shape)
    plan = make_plan(view.source.shape, view.layer_options, view.shows_mask)
    limits.check_plan(plan)
    is_slow = limits.seconds_for(plan) > 0.05
    with st.spinner(f"Pooling: {plan.reads:,} cells to read", show_time=True) if is_slow else nullcontext():
        x = view.source.array(plan.layout)
        run = Run(plan, x, forward.run(plan, x, keep_winners=True))
    st.session_state[slot] = asked, run
    return run


def compare_view(view: View, lowerings: bool) -> Comparison:
    asked = view.layer_options, view.source, view.shows_mask, lowerings, view.between
    remembered: tuple[object, Comparison] | None = st.session_state.get("comparison")
    if not remembered or remembered[0] != asked:
        limits.check_size("The input", view.source.shape)
        names = framework_names(lowerings, also=[view.options.framework, *view.between])
        x = view.source.array(view.layout)
        comparison = Comparison(x.shape, view.layer_options, names, view.shows_mask, x, limits.check_plan_among_many)
        st.session_state["comparison"] = remembered = asked, comparison
    return remembered[1]
