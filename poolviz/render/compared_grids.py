"""Draws one input with several outputs: other kinds of pooling, or the same layer before its data moved."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.number_text import exact, for_arithmetic
from poolviz.analysis.explain.pooled import Index, Run
from poolviz.plan.layout import Array
from poolviz.render import svg
from poolviz.render.arrangement import MARGIN, Room, flowed
from poolviz.render.grid import Grid, Look
from poolviz.render.grids import Grids, plane_and_scene
from poolviz.render.palette import Palette
from poolviz.render.scene import Focus
from poolviz.render.spotlight import Spotlight

GAP, NARROWEST = 44, 112


class ComparedGrids(Grids):
    """The first of `outputs` is the run's own. All are planes of one size, and share the input's colours."""

    def __init__(
        self,
        run: Run,
        focus: Focus,
        palette: Palette,
        room: Room,
        outputs: Mapping[str, Array],
        differs: Array | None = None,
    ) -> None:
        plane, scene = plane_and_scene(run, focus, room)
        super().__init__(plane, scene, palette, room=room, differs=differs)
        self.own_title, *titles = outputs
        source, output = self.arrangement.inputs[-1], self.arrangement.output
        if room.is_phone:
            output = replace(output, cell=min(output.cell, max((room.width / 2 - GAP) / len(output.columns), 24)))
            output, *others = flowed([output] * len(outputs), source.box.bottom + 12, room.width)
        else:
            left = source.box.right + 1.6 * GAP
            spare = (room.width - left - MARGIN + GAP) / len(outputs) - GAP
            cell = max(min(output.cell, spare / len(output.columns)), 20)
            top = source.y + max(source.box.height - cell * len(output.rows or "1"), 0) / 2
            pitch = max(cell * len(output.columns), NARROWEST) + GAP
            output, *others = (replace(output, x=left + n * pitch, y=top, cell=cell) for n in range(len(outputs)))
        self.others = [(title, outputs[title], grid) for title, grid in zip(titles, others, strict=True)]
        self.arrangement = self.arrangement._replace(output=output)
        self.spotlight = Spotlight(self.axes, scene, self.arrangement, palette)
        boxes = [grid.box for grid in (source, output, *others)]
        self.width = max(max(box.right, box.x + NARROWEST) for box in boxes) + MARGIN
        self.height = max(box.bottom for box in boxes) + MARGIN

    def _output_title(self) -> str:
        return self.own_title

    def _extras(self) -> str:
        return "".join(
            grid.heading(title, (0, 0), self.palette) + grid.draw(partial(self._other_cell, grid, values), "window")
            for title, values, grid in self.others
        )

    def _other_cell(self, grid: Grid, values: Array, at: Index) -> Look:
        tile = grid.tile(f' fill="{self._output_shade(values[at])}"')
        return Look(tile + grid.number(values[at], self.palette.ink), exact(values[at]))

    def overlay(self, window: Index) -> str:
        boxes = ((grid, grid.place(window)) for _, _, grid in self.others)
        return "".join(svg.outline(box, self.palette.accent, 3, grid.radius + 2) for grid, box in boxes if box)

    def describe(self, window: Index) -> Arithmetic:
        others = (f"{title}: {for_arithmetic(values[window])[0]}." for title, values, _ in self.others)
        return super().describe(window)._replace(sentence=" ".join(others))
