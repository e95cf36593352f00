"""The drawing that a view asks for."""

from poolviz.analysis.explain.flow import box_flow, window_flow
from poolviz.analysis.explain.pooled import Index, pooled_plane
from poolviz.plan.layout import Array
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.render.arrangement import PAGE, TALL_PAGE, Room
from poolviz.render.drawing import Drawing
from poolviz.render.gradient_grids import GradientGrids, RegionGradientGrids
from poolviz.render.grids import Grids
from poolviz.render.hidden_grids import HiddenGrids, HiddenRegionGrids, SizelessGrids
from poolviz.render.palette import Palette
from poolviz.render.region_grids import RegionGrids
from poolviz.render.scene import make_scene
from poolviz.ui.state.runs import GradientRun, Run
from poolviz.ui.state.view import View


def place_of(view: View, plan: AnyPlan) -> tuple[int, int]:
    """The batch item or box, and the output channel. The chosen ones outlive a smaller input."""
    layout = plan.output_layout
    return min(view.box if isinstance(plan, RegionPlan) else view.batch, layout.batch - 1), min(
        view.channel, layout.channels - 1
    )


def drawing_of(view: View, run: Run, palette: Palette, room: Room = PAGE, differs: Array | None = None) -> Drawing:
    plan, place = run.plan, place_of(view, run.plan)
    if isinstance(plan, RegionPlan):
        return RegionGrids(plan, run.x, run.result, place, view.window, palette, room, differs)
    scene = make_scene(plan, view.window, view.corner, room.is_narrow)
    return Grids(pooled_plane(plan, run.x, run.result, *place), scene, palette, view.shown, room, differs)


def gradient_drawing(
    view: View, gradient: GradientRun, palette: Palette, room: Room = TALL_PAGE, flagged: set[Index] | None = None
) -> GradientGrids | RegionGradientGrids:
    backward, (plan, x, result), dy, dx = gradient
    (item, channel), planes = place_of(view, plan), plan.output_layout.planes
    if isinstance(plan, RegionPlan):
        boxes = RegionGradientGrids(plan, x, result, (item, channel), view.window, palette, room)
        winners = None if result.winners is None else planes(result.winners)[:, channel]
        flow = box_flow(backward, item, channel, planes(dy)[:, channel], winners, boxes.windows())
        boxes.show_flow(flow, plan.layout.planes(dx)[boxes.item], flagged or set())
        return boxes
    plane = pooled_plane(plan, x, result, item, channel)
    scene = make_scene(plan, view.window, view.corner, room.is_narrow)
    grids = GradientGrids(plane, scene, palette, room=room)
    flow = window_flow(
        backward, plane, planes(dy)[item, channel], scene.windows(), [band.cells for band in scene.bands]
    )
    grids.show_flow(flow, planes(dx)[item, channel], flagged or set())
    return grids


def hidden_drawing(view: View, run: Run, palette: Palette, room: Room = PAGE) -> Drawing:
    """The picture as a question, with what `view.hide` names left out."""
    plan, place = run.plan, place_of(view, run.plan)
    if isinstance(plan, RegionPlan):
        return HiddenRegionGrids(plan, run.x, run.result, place, view.window, palette, room)
    plane = pooled_plane(plan, run.x, run.result, *place)
    if {"size", "padding"}.isdisjoint(view.hide):
        return HiddenGrids(plane, make_scene(plan, view.window, view.corner, room.is_narrow), palette, room=room)
    return SizelessGrids(plane, palette, room, hides_padding="padding" in view.hide)
