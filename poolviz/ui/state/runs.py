"""A view's layer, held against the app's limits and run."""

import math
from typing import NamedTuple

from poolviz.engines import choice, forward
from poolviz.engines.tuning import AT_ONCE
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.ui import limits
from poolviz.ui.state.view import View


class Run(NamedTuple):
    plan: AnyPlan
    x: Array
    result: forward.Result

    @property
    def windows(self) -> Plan:
        """The plan, where the caller knows that it pools no boxes."""
        assert isinstance(self.plan, Plan)
        return self.plan


class GradientRun(NamedTuple):
    backward: Backward
    run: Run  # with the backward plan and its winners, but the forward output
    dy: Array
    dx: Array


def check_input(view: View) -> None:
    limits.check_size("The input", view.source.shape)
    limits.check_boxes(view.options)


def checked_plan(view: View) -> AnyPlan:
    """Raises PoolingError for a layer that is refused, or past the app's limits."""
    check_input(view)
    plan = any_plan(view.source.shape, view.layer_options, view.shows_mask)
    limits.check_plan(plan, view.source.dtype if view.engine == "cpu" else None)
    if not math.prod(plan.output_shape):
        raise PoolingError("There is no box to pool.")
    return plan


def run_layer(view: View, plan: AnyPlan) -> Run:
    x = view.source.array(plan.layout)
    # Of a large max, only the few windows that are drawn need their winners.
    keeps_winners = plan.op != "max" or plan.return_indices or plan.reads < AT_ONCE.least_reads
    return Run(plan, x, choice.pool(view.engine, plan, x, keeps_winners, AT_ONCE))


def run_gradient(backward: Backward, run: Run, dy: Array, engine: str = "cpu") -> GradientRun:
    result, plan = run.result._replace(indices=None), backward.plan
    if isinstance(plan, Plan) and plan.has_winners and backward.ties is Ties.WINNER and plan != backward.forward:
        result = result._replace(winners=choice.pool(engine, plan, run.x, True, AT_ONCE).winners)
    dx = choice.pool_backward(engine, backward, run.x, dy, None, AT_ONCE)
    return GradientRun(backward, Run(plan, run.x, result), dy, dx)
