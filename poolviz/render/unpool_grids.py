"""Draws the input, the pooled values, the mask and the unpooled values, in a row."""

from dataclasses import replace
from functools import partial

import numpy as np

from poolviz.analysis.explain.equation import Arithmetic, statement
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.pooled import Index, PooledPlane, subscript
from poolviz.plan.layout import Array
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.arrangement import PAGE, TOP, Room, bottom_of, flowed, right_of
from poolviz.render.cards import card, card_row
from poolviz.render.grid import Grid, Look
from poolviz.render.grids import Grids
from poolviz.render.palette import Palette
from poolviz.render.scene import Scene

GAP = 40


class UnpoolGrids(Grids):
    """A max pool and its inverse. `sizes` has a sentence for each axis on why its unpooled size is ambiguous."""

    def __init__(
        self, plane: PooledPlane, scene: Scene, palette: Palette, unpooled: Array, sizes: list[str], room: Room = PAGE
    ) -> None:
        is_row, width = len(scene.bands) == 2, room.width
        if not room.is_phone:
            # The input and the pooled values take half of a row, unless their numbers need more.
            room = Room(width / 2 - GAP / 2, 260, 42) if is_row else Room(width, 150, 42, has_overview=False)
        super().__init__(plane, scene, palette, "mask", room)
        self.unpooled, self.sizes, layout = unpooled, sizes, self.arrangement
        pairs = zip(scene.bands[-2:], unpooled.shape[-2:], strict=True)
        shown = [range(max(band.cells.start, 0), min(band.cells.stop, size)) for band, size in pairs]
        rows, columns = shown[0] if shown[1:] else None, shown[-1]
        inside = [grid for grid in layout.inputs if all(0 <= at < len(unpooled) for at in grid.slice)]
        targets = [replace(grid, rows=rows, columns=columns) for grid in inside]
        if layout.is_stacked and not room.is_phone:
            self.mask = replace(layout.output, y=layout.height + TOP + 6)
            self.targets = [replace(grid, y=self.mask.box.bottom + TOP + 10) for grid in targets]
        elif is_row and not room.is_phone:
            output, target = layout.output, targets[0]
            if layout.is_wrapped:  # they go round: down, across, and up again
                self.mask = replace(output, x=layout.width + GAP)
                self.targets = [replace(target, x=self.mask.x)]
            else:
                self.mask = replace(output, x=max(output.box.right, output.x + 40) + GAP)
                self.targets = [replace(target, x=max(self.mask.box.right, self.mask.x + 40) + GAP)]
        else:
            self.mask, *self.targets = flowed([layout.output, *targets], layout.height + 8, width)
        self.width = min(max(self.width, right_of([self.mask, *self.targets])), width)
        self.height = max(self.height, bottom_of([self.mask, *self.targets]))

    def _numbers(self, inputs: Array, outputs: Array) -> tuple[Array, Array]:
        return inputs, np.append(outputs, self.plane.cells.size)  # the mask has the output's cells

    def _output_title(self) -> str:
        return "Pooled"

    def _output_cell(self, window: Index) -> Look:
        return self._result(self.plane.output[window], None)

    def _extras(self) -> str:
        shapes = self.mask.heading("Mask", (0, 0), self.palette) + self.mask.draw(self._mask_cell)
        for grid in self.targets:
            title = f"Unpooled slice {grid.slice[0]}" if grid.slice else f"Unpooled {times(self.unpooled.shape)}"
            shapes += grid.heading(title, (0,) * len(self.axes), self.palette) if grid.columns else ""
            shapes += grid.draw(partial(self._unpooled_cell, grid))
        return shapes

    def _mask_cell(self, window: Index) -> Look:
        assert self.plane.indices is not None
        tile = self.mask.tile(svg.attributes(fill=self.palette.panel, stroke=self.palette.line))
        sign = "#" if self.mask.cell >= 6 * len(f"#{self.plane.cells.size}") + 2 else ""
        return Look(tile + self.mask.label(sign + exact(self.plane.indices[window]), self.palette.mark))

    def _unpooled_cell(self, grid: Grid, at: Index) -> Look:
        value, palette = self.unpooled[at], self.palette
        tile = grid.tile(f' fill="{self._input_shade(value) if value else palette.panel}"')
        return Look(tile + grid.number(value, palette.ink if value else palette.muted))

    def overlay(self, window: Index) -> str:
        landing = self.plane.chosen_cell(window, self.unpooled.shape)
        places: list[tuple[Grid, Index]] = [(self.mask, window), *((grid, landing) for grid in self.targets if landing)]
        return "".join(svg.outline(box, self.palette.accent, 3, 6) for grid, at in places if (box := grid.place(at)))

    def describe(self, window: Index) -> Arithmetic:
        landing, source = self.plane.chosen_cell(window, self.unpooled.shape), self.plane.chosen_cell(window)
        if landing is None or source is None:
            return self.calculator.describe(window)
        assert self.plane.indices is not None
        sentence = f"Its index, {exact(self.plane.indices[window])}, says where the max came from. All else becomes 0."
        if landing != source:
            sentence = f"The max came from {subscript('x', source)}, but at this size its index points elsewhere."
        names = f"{subscript('unpooled', landing)} = {subscript('out', window)}"
        return statement(names, exact(self.plane.output[window]), sentence)

    def cards(self) -> str:
        pairs = zip(self.plan.cell_names, self.sizes, strict=True)
        return card_row([card(f"How many {cell}s?", "", [text]) for cell, text in pairs])
