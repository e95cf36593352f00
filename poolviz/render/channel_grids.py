"""Draws one channel of several, with a card that shows where its cells lie in memory."""

import math

import numpy as np

from poolviz.analysis.explain.pooled import Index
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.cards import card, card_row
from poolviz.render.grid import Grid, Look
from poolviz.render.grids import Grids

ACROSS, MOST_CELLS, CELL = 24, 96, 18


class ChannelGrids(Grids):
    """One channel's grids."""

    def cards(self) -> str:
        layout, palette = self.plan.layout, self.palette
        numbers = np.arange(math.prod(layout.shape)).reshape(layout.shape)
        own = tuple(slice(axis.fill[0], axis.size - axis.fill[1]) for axis in self.axes)
        positions = layout.planes(numbers)[self.plane.place].ravel()[:MOST_CELLS].tolist()
        values = dict(zip(positions, self.plane.cells[own].flat, strict=False))
        count = min(numbers.size, MOST_CELLS)
        across = min(ACROSS, int(self.room.width - 34) // CELL)
        grid = Grid(0, 0, CELL, range(math.ceil(count / across)), range(across))

        def look(at: Index) -> Look:
            if (position := at[0] * across + at[1]) in values:
                return Look(grid.tile(f' fill="{palette.values[1]}"') + grid.number(values[position], palette.ink))
            paint = f' fill="{palette.panel}" stroke="{palette.line}" stroke-width=".6"'
            return Look(grid.tile(paint) if position < count else "")

        strip = svg.document(grid.box.width, grid.box.height, grid.draw(look), aria_hidden="true")
        lie = "take turns with the other channels'" if layout.channels_last else "lie together"
        title = f"In memory, as {times(layout.shape)}"
        return card_row([card(title, strip, [f"This channel's cells {lie}."])])
