"""Runs a view's layer, and caches the result for as long as the layer and its data stay the same."""

from contextlib import AbstractContextManager, nullcontext

import streamlit as st

from poolviz.analysis.compare.comparison import Comparison, framework_names
from poolviz.analysis.explain.pooled import Run
from poolviz.plan.regions import AnyPlan
from poolviz.ui import limits
from poolviz.ui.state.runs import check_input, checked_plan, run_layer
from poolviz.ui.state.view import View
from poolviz.ui.widgets.session import cached


def working_on(plan: AnyPlan) -> AbstractContextManager[object]:
    is_slow = limits.seconds_for(plan) > 0.05
    return st.spinner(f"Pooling: {plan.reads:,} cells to read", show_time=True) if is_slow else nullcontext()


def run_view(view: View, slot: str = "run") -> Run:
    """Return the layer's result. Raises PoolingError if it is refused, or past the app's limits."""

    def make() -> Run:
        with working_on(plan := checked_plan(view)):
            return run_layer(view, plan)

    return cached(slot, (view.layer_options, view.source, view.shows_mask, view.engine), make)


def compare_view(view: View, lowerings: bool) -> Comparison:
    """Return the frameworks, grouped by their answer to the layer."""

    def make() -> Comparison:
        check_input(view)
        names = framework_names(lowerings, also=[view.options.framework, *view.between])
        x = view.source.array(view.layout)
        return Comparison(x.shape, view.layer_options, names, view.shows_mask, x, limits.check_plan_among_many)

    return cached("comparison", (view.layer_options, view.source, view.shows_mask, lowerings, view.between), make)
