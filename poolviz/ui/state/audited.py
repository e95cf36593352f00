"""A model's pooling node as the current view, and the runs that show one of its findings."""

from dataclasses import replace

from poolviz.analysis.explain.pooled import Run
from poolviz.models.report import AuditedNode
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.ui import limits
from poolviz.ui.state.opening import on_a_plane
from poolviz.ui.state.runs import check_input, run_layer
from poolviz.ui.state.view import View


def as_view(view: View, node: AuditedNode) -> View:
    """Return the view of a node's layer, with the Pad that feeds it where that can be the layer's own."""
    return on_a_plane(view, *node.with_its_pad())


def for_finding(view: View, node: AuditedNode) -> View:
    """Return a view whose data suits the node's plans. Indices get two channels, where numberings differ."""
    if node.plan is None or node.layer is None:
        return view
    spatial, has_indices = node.plan.layout.spatial, isinstance(node.plan, Plan) and node.plan.return_indices
    opened = on_a_plane(view, node.layer, spatial)
    if has_indices:
        opened = replace(
            opened.resized(batch=min(node.plan.layout.batch, 2), channels=min(node.plan.layout.channels, 2)),
            show="mask",
        )
    fits = view.source.shape == opened.source.shape and view.options == opened.options and not view.source.shown_own
    return replace(view, show=opened.show) if fits else opened


def run_plan(view: View, plan: AnyPlan) -> Run:
    """Run a node's plan on the view's data. Raises PoolingError past the app's limits."""
    check_input(view)
    limits.check_plan(plan := replace(plan, layout=view.layout))
    return run_layer(view, plan)
