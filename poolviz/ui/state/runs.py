"""Checks a view's layer against the app's limits, and runs it."""

import math

from poolviz.analysis.explain.pooled import Run
from poolviz.engines import choice
from poolviz.engines.tuning import PRECISE
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.io.size_limit import check_size
from poolviz.plan.regions import AnyPlan
from poolviz.ui import limits
from poolviz.ui.state.view import View

MOST_READS_WITH_ARGMAX = 2_000_000


def check_input(view: View) -> None:
    """Raise PoolingError if the view's input or boxes are past the app's limits."""
    check_size("The input", view.source.shape)
    limits.check_boxes(view.options)


def checked_plan(view: View) -> AnyPlan:
    """Plan the view's layer. Raises PoolingError if it is refused, or past the app's limits."""
    check_input(view)
    plan = any_plan(view.source.shape, view.layer_options, view.shows_mask)
    limits.check_plan(plan, view.source.dtype if view.engine == "cpu" else None)
    if not math.prod(plan.output_shape):
        raise PoolingError("There is no box to pool.")
    return plan


def run_layer(view: View, plan: AnyPlan) -> Run:
    """Run a plan on the view's data, with the view's engine."""
    x = view.source.array(plan.layout)
    # Of a large max, only the few windows that are drawn need their argmax.
    keeps_argmax = plan.op != "max" or plan.return_indices or plan.reads < MOST_READS_WITH_ARGMAX
    return Run(plan, x, choice.pool(view.engine, plan, x, keeps_argmax, PRECISE))
