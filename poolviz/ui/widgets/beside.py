"""ROI pooling and RoIAlign on the same boxes."""

from poolviz.analysis.explain.pooled import Run
from poolviz.frameworks import framework_named
from poolviz.render.drawing import Panel
from poolviz.ui.state.drawings import drawing_of
from poolviz.ui.state.pairs import room_for
from poolviz.ui.state.view import View
from poolviz.ui.widgets.picture import mount, palette
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.running import run_view


def show_beside(view: View, run: Run) -> None:
    """A framework that has only one of the two is set beside the textbook's other."""
    kinds, panels = framework_named(view.options.framework).regions, []
    place_controls(view, run.plan)
    for op, title in (("roi", "ROI pooling"), ("roi_align", "RoIAlign")):
        other = view.with_options(op=op, framework=view.options.framework if op in kinds else "textbook")
        each = run_view(other, f"{op} run")
        drawing = drawing_of(other, each, palette(), room_for(view))
        panels.append(Panel(drawing, f"{title} in {each.plan.whom}", op == "roi"))
    mount(*panels)
