"""Asks the library for the drawing that a view shows."""

from collections.abc import Container

from poolviz.analysis.explain.flow import GradientRun
from poolviz.analysis.explain.pooled import Index, Run
from poolviz.plan.layout import Array
from poolviz.render.arrangement import PAGE, TALL_PAGE, Room
from poolviz.render.choice import BackwardDrawing, draw_backward, draw_forward
from poolviz.render.drawing import Drawing
from poolviz.render.palette import Palette
from poolviz.ui.state.view import View


def drawing_of(view: View, run: Run, palette: Palette, room: Room = PAGE, differs: Array | None = None) -> Drawing:
    """Draw the part of a forward pass that the view shows."""
    return draw_forward(run, view.focus, palette, room, differs)


def gradient_drawing(
    view: View, gradient: GradientRun, palette: Palette, room: Room = TALL_PAGE, flagged: Container[Index] = ()
) -> BackwardDrawing:
    """Draw the part of a backward pass that the view shows."""
    return draw_backward(gradient, view.focus, palette, room, flagged)
