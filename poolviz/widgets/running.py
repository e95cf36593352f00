"""Run a view's layer, once for as long as the layer and its data stay the same."""

import math
from contextlib import AbstractContextManager, nullcontext

import streamlit as st

from poolviz.comparing.comparison import Comparison, framework_names
from poolviz.data import limits
from poolviz.engines import choice
from poolviz.engines.tuning import AT_ONCE
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.plan.regions import AnyPlan
from poolviz.views.drawings import Run
from poolviz.views.view import View
from poolviz.widgets.remembering import remembered


def working_on(plan: AnyPlan) -> AbstractContextManager[object]:
    is_slow = limits.seconds_for(plan) > 0.05
    return st.spinner(f"Pooling: {plan.reads:,} cells to read", show_time=True) if is_slow else nullcontext()


def run_view(view: View, slot: str = "run") -> Run:
    """Raises PoolingError for a layer that is refused, or past the app's limits."""

    def make() -> Run:
        _check_input(view)
        plan = any_plan(view.source.shape, view.layer_options, view.shows_mask)
        limits.check_plan(plan, view.source.dtype if view.engine == "cpu" else None)
        if not math.prod(plan.output_shape):
            raise PoolingError("There is no box to pool.")
        with working_on(plan):
            x = view.source.array(plan.layout)
            # Of a large max, only the few windows that are drawn need their winners.
            keeps_winners = plan.op != "max" or plan.return_indices or plan.reads < AT_ONCE.least_reads
            return Run(plan, x, choice.pool(view.engine, plan, x, keeps_winners, AT_ONCE))

    return remembered(slot, (view.layer_options, view.source, view.shows_mask, view.engine), make)


def _check_input(view: View) -> None:
    limits.check_size("The input", view.source.shape)
    limits.check_boxes(view.options)


def compare_view(view: View, lowerings: bool) -> Comparison:
    def make() -> Comparison:
        _check_input(view)
        names = framework_names(lowerings, also=[view.options.framework, *view.between])
        x = view.source.array(view.layout)
        return Comparison(x.shape, view.layer_options, names, view.shows_mask, x, limits.check_plan_among_many)

    return remembered("comparison", (view.layer_options, view.source, view.shows_mask, lowerings, view.between), make)
