"""Asks the library for the drawing that a view shows."""

from collections.abc import Container

from poolviz.analysis.explain.flow import GradientRun
from poolviz.analysis.explain.pooled import Index, Run
from poolviz.plan.layout import Array
from poolviz.plan.regions import AnyPlan
from poolviz.render.arrangement import PAGE, TALL_PAGE, Room
from poolviz.render.choice import BackwardDrawing, draw_backward, draw_forward
from poolviz.render.drawing import Drawing
from poolviz.render.hidden_grids import draw_question
from poolviz.render.palette import Palette
from poolviz.render.scene import Focus
from poolviz.ui.state.view import View


def _focus(view: View) -> Focus:
    return Focus(view.shown, view.batch, view.channel, view.box, view.window, view.corner)


def place_of(view: View, plan: AnyPlan) -> tuple[int, int]:
    """Return the view's batch item or box, and its output channel, held within the plan's output."""
    return _focus(view).plane_in(plan)


def drawing_of(view: View, run: Run, palette: Palette, room: Room = PAGE, differs: Array | None = None) -> Drawing:
    """Draw the part of a forward pass that the view shows."""
    return draw_forward(run, _focus(view), palette, room, differs)


def gradient_drawing(
    view: View, gradient: GradientRun, palette: Palette, room: Room = TALL_PAGE, flagged: Container[Index] = ()
) -> BackwardDrawing:
    """Draw the part of a backward pass that the view shows."""
    return draw_backward(gradient, _focus(view), palette, room, flagged)


def hidden_drawing(view: View, run: Run, palette: Palette, room: Room = PAGE) -> Drawing:
    """Draw the view as a question, with what `view.hide` names left out."""
    return draw_question(run, _focus(view), palette, room, view.hide)
