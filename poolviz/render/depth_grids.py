"""Draws one plane's grids with the stack or the block that they are a part of."""

from functools import partial

from poolviz.analysis.explain.pooled import Run
from poolviz.render import svg
from poolviz.render.arrangement import Room
from poolviz.render.depth import Block, Stack
from poolviz.render.grid import Grid
from poolviz.render.grids import Grids, plane_and_scene
from poolviz.render.palette import Palette
from poolviz.render.scene import Focus
from poolviz.render.spotlight import Spotlight

GAP = 18


class DepthGrids(Grids):
    """The whole stands left of the grids, or below them where they need the width."""

    def __init__(self, run: Run, focus: Focus, palette: Palette, room: Room) -> None:
        plane, scene = plane_and_scene(run, focus, room)
        is_volume = len(scene.bands) == 3
        self.depth = Block(run, plane.place, palette) if is_volume else Stack(run, plane.place, palette, room.height)
        lay_out = partial(super().__init__, plane, scene, palette, focus.show)
        lay_out(room._replace(left=0 if room.is_phone else self.depth.width + GAP))
        is_below = room.is_phone or (len(scene.bands) == 2 and self.arrangement.is_wrapped)
        if is_below and self.room.left:
            lay_out(room)
        self.top = self.height + GAP if is_below else 0
        self.width, self.height = max(self.width, self.depth.width), max(self.height, self.top + self.depth.height)
        self.spotlight = Spotlight(self.axes, scene, self.arrangement, palette, self.depth.edges)
        beam, frames = self.spotlight.templates
        self.spotlight.templates = beam, frames + self._placed(self.depth.template())

    def _placed(self, shapes: str) -> str:
        return svg.group(shapes, transform=f"translate(0 {self.top:.5g})")

    def _extras(self) -> str:
        return self._placed(self.depth.shapes())

    def _input_title(self, grid: Grid) -> str:
        title = super()._input_title(grid)
        return title if grid.slice else f"{title}, channel {self.plane.place[1]}"
