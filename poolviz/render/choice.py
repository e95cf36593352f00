"""Chooses the drawing that suits a finished run: windows or boxes, forward or backward."""

from collections.abc import Container

from poolviz.analysis.explain.flow import GradientRun
from poolviz.analysis.explain.pooled import Index, Run
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.render.arrangement import PAGE, TALL_PAGE, Room
from poolviz.render.depth_grids import DepthGrids
from poolviz.render.drawing import Drawing
from poolviz.render.gradient_grids import GradientGrids, RegionGradientGrids
from poolviz.render.grids import Grids, plane_and_scene
from poolviz.render.palette import Palette
from poolviz.render.region_grids import RegionGrids
from poolviz.render.scene import Focus

BackwardDrawing = GradientGrids | RegionGradientGrids


def draw_forward(run: Run, focus: Focus, palette: Palette, room: Room = PAGE, differs: Array | None = None) -> Drawing:
    """Draw a forward pass. `differs` marks the outputs that another layer does not share."""
    if isinstance(run.plan, Plan):
        has_depth = run.plan.layout.channels > 1 or len(run.plan.axes) == 3
        if has_depth and differs is None and (room.is_phone or not room.is_narrow):
            return DepthGrids(run, focus, palette, room)
        return Grids(*plane_and_scene(run, focus, room), palette, focus.show, room, differs)
    return RegionGrids(run, focus, palette, room, differs)


def draw_backward(
    gradient: GradientRun, focus: Focus, palette: Palette, room: Room = TALL_PAGE, flagged: Container[Index] = ()
) -> BackwardDrawing:
    """Draw a backward pass, with a mark on the input cells in `flagged`."""
    kind = GradientGrids if isinstance(gradient.run.plan, Plan) else RegionGradientGrids
    return kind(gradient, focus, palette, room, flagged)
