"""The drawing that a view asks for."""

from typing import NamedTuple

from poolviz.analysis.flow import box_flow, window_flow
from poolviz.analysis.pooled import Index, pooled_plane
from poolviz.drawing.arrangement import PAGE, TALL_PAGE, Room
from poolviz.drawing.drawing import Drawing
from poolviz.drawing.gradient_grids import GradientGrids, RegionGradientGrids
from poolviz.drawing.grids import Grids
from poolviz.drawing.hidden_grids import HiddenGrids, HiddenRegionGrids, SizelessGrids
from poolviz.drawing.palette import Palette
from poolviz.drawing.region_grids import RegionGrids
from poolviz.drawing.scene import make_scene
from poolviz.engines import choice, forward
from poolviz.engines.tuning import AT_ONCE
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.views.view import View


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


def run_gradient(backward: Backward, run: Run, dy: Array, engine: str = "cpu") -> GradientRun:
    result, plan = run.result._replace(indices=None), backward.plan
    if isinstance(plan, Plan) and plan.has_winners and backward.ties is Ties.WINNER and plan != backward.forward:
        result = result._replace(winners=choice.pool(engine, plan, run.x, True, AT_ONCE).winners)
    dx = choice.pool_backward(engine, backward, run.x, dy, None, AT_ONCE)
    return GradientRun(backward, Run(plan, run.x, result), dy, dx)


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
