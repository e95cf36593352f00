"""Draws the grids of a backward pass: the output holds the upstream gradient, and the input what it receives."""

import itertools
from collections.abc import Container
from typing import Any

import numpy as np

from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.flow import Flow, GradientRun, box_flow, window_flow
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.axis import Kind
from poolviz.plan.layout import Array
from poolviz.render import svg
from poolviz.render.arrangement import Room
from poolviz.render.drawing import Drawing, words
from poolviz.render.grid import Grid, Look, Shades, cell_text, key
from poolviz.render.grids import Grids, part, plane_and_scene
from poolviz.render.palette import Palette
from poolviz.render.region_grids import BinLook, RegionGrids
from poolviz.render.scene import Focus


class _Backward(Drawing):
    """What the backward drawings share: their words, and how an input cell looks by what it receives."""

    flow: Flow
    flagged: Container[Index]  # counted, like the flow's cells, from the input's first
    dx_shade: Shades

    @property
    def title(self) -> str:
        return f"{super().title}, backward"

    def describe(self, window: Index) -> Arithmetic:
        return self.flow.describe_window(window)

    def cards(self) -> str:
        return ""

    def notes(self) -> str:
        backward = self.flow.backward
        part = "forward pass" if backward.is_true_derivative else "gradient"
        return f"{backward.note} Evidence for the {part}: {backward.plan.evidence}.".strip()

    def _receiver(self, grid: Grid, at: Index, gradient: Any, value: Any, channel: int = 0) -> str:
        palette, senders = self.palette, self.flow.senders(at, channel)
        paint, colour = f' fill="{self.dx_shade(abs(gradient))}"', palette.ink
        if not senders and not gradient:
            self.legend["receives nothing"] = paint = svg.unread_paint(palette)
            colour = palette.muted
        footer, lift = ("", 0) if self.plan.traits.is_linear else grid.footer("x=", value, colour, weight="")
        shapes = grid.tile(paint) + footer
        if len(senders) > 1:
            self.legend["sum of several"] = ring = svg.stroke(palette.muted, 2.4)
            shapes += svg.rect(grid.face.inset(0.4), ring, grid.radius)
        if at in self.flow.tied:
            self.legend["tie"] = tie = svg.stroke(palette.mark, 1.6, "3 3")
            shapes += svg.rect(grid.face.inset(3), f'{tie} class="pv-tie"', grid.radius)
        if at in self.flagged:
            shapes += self._flag(grid)
        return shapes + grid.number(gradient, colour, svg.BOLD if senders else "", lift)

    def _receiver_words(self, at: Index, gradient: Any, outputs: Grid, channel: int = 0) -> dict[str, Any]:
        amounts = {sender.window: sender.amount for sender in self.flow.senders(at, channel) if sender.is_drawn}
        tags = outputs.tags({window: cell_text(amount) for window, amount in amounts.items()}, self.palette)
        arithmetic = self.flow.describe_cell(at, gradient, channel)
        return words(arithmetic) | {"readers": list(map(key, amounts)), "overlay": tags}


class GradientGrids(_Backward, Grids):
    """The backward pass of a layer with windows."""

    has_footers = True

    def __init__(self, run: GradientRun, focus: Focus, palette: Palette, room: Room, flagged: Container[Index]) -> None:
        plane, scene = plane_and_scene(run.run, focus, room)
        dy, self.dx = (plane.plan.layout.planes(array)[plane.place] for array in (run.dy, run.dx))
        self.dy = dy
        super().__init__(plane, scene, palette, room=room)
        self.flow = window_flow(run.backward, plane, dy, scene.windows(), [band.cells for band in scene.bands])
        drawn = (at for grid in self.arrangement.inputs for at, _ in grid.cells())
        self.own_cells = {at: plane.own_coordinates(at) for at in drawn if self._kind(at) is Kind.INPUT}
        self.dx_shade = Shades(palette.reads, np.abs([self.dx[at] for at in self.own_cells.values()]))
        self.dy_shade = Shades(palette.reads, np.abs([dy[at] for at in self.windows()]))
        self.flagged = flagged

    def shown_cells(self) -> list[Index]:
        """List the input cells that are drawn, each with its batch item and channel."""
        return [(*self.plane.place, *at) for at in self.own_cells.values()]

    def _numbers(self, inputs: Array, outputs: Array) -> tuple[Array, Array]:
        pairs = list(zip(self.axes, self.scene.bands, strict=True))
        own = [[at - axis.fill[0] for at in band.cells if axis.kind(at) is Kind.INPUT] for axis, band in pairs]
        return part(self.dx, own), part(self.dy, [list(band.windows) for _, band in pairs])

    def _input_title(self, grid: Grid) -> str:
        return super()._input_title(grid) if grid.slice else "Gradient of the input, dx"

    def _output_title(self) -> str:
        return "Upstream, dy" + "".join(f", slice {at}" for at in self.arrangement.output.slice)

    def _input_cell(self, grid: Grid, at: Index) -> Look:
        if (own := self.own_cells.get(at)) is None:
            return self._look(Grids._outside, self._kind(at), "")
        shapes = self._receiver(grid, own, self.dx[own], self.plane.cells[at])
        return Look(shapes, exact(self.plane.cells[at]))

    def _output_cell(self, window: Index) -> Look:
        grid, dy = self.arrangement.output, self.flow.dy[window]
        footer, lift = grid.footer("y=", self.plane.output[window], self.palette.ink, weight="")
        shapes = grid.tile(f' fill="{self.dy_shade(abs(dy))}"') + footer
        shapes += grid.number(dy, self.palette.ink, svg.BOLD, lift)
        return Look(shapes, exact(dy))

    def overlay(self, window: Index) -> str:
        fills = [axis.fill[0] for axis in self.axes]
        amounts = self.flow.amounts(window).items()
        return self._tags({tuple(map(sum, zip(at, fills, strict=True))): cell_text(amount) for at, amount in amounts})

    def tables(self) -> dict[str, Any]:
        outputs = self.arrangement.output
        cells = {key(at): self._receiver_words(own, self.dx[own], outputs) for at, own in self.own_cells.items()}
        return super().tables() | {"cells": cells, "planes": dict.fromkeys(("input", "output"), self.plane.place)}


class RegionGradientGrids(_Backward, RegionGrids):
    """The backward pass of one box."""

    map_title = "Gradient of the map, dx,"

    def __init__(self, run: GradientRun, focus: Focus, palette: Palette, room: Room, flagged: Container[Index]) -> None:
        super().__init__(run.run, focus, palette, room)
        self.flow, self.flagged = box_flow(run, self.box, self.channel, self.windows()), flagged
        self.values = self.plan.layout.planes(run.dx)[self.item]
        self.dx_shade = Shades(palette.reads, abs(self._sample()))
        self.dy_shade = Shades(palette.reads, abs(self.flow.dy))

    def bin_marks(self) -> str:
        return ""

    def output_title(self) -> str:
        return f"Upstream of box {self.box}, dy"

    def cell(self, channel: int, at: Index) -> str:
        return self._receiver(self.map, at, self.values[channel][at], self.channels[channel][at], channel)

    def bin_look(self, at: Index) -> BinLook:
        return self.flow.dy[at], self.dy_shade(abs(self.flow.dy[at])), ("y=", self.output[at])

    def weights(self, window: Index) -> dict[Index, float]:
        return {}

    def overlay(self, window: Index) -> str:
        amounts = {at: cell_text(amount) for at, amount in self.flow.amounts(window).items()}
        return super().overlay(window) + self.map.tags(amounts, self.palette)

    def shown_cells(self) -> list[Index]:
        return [(self.item, self.shown_channel, *at) for at, _ in itertools.islice(self.map.cells(), 1024)]

    def cell_words(self, at: Index, readers: list[Index]) -> dict[str, Any]:
        return self._receiver_words(at, self.values[self.shown_channel][at], self.bins, self.shown_channel)

    def tables(self) -> dict[str, Any]:
        planes = {"input": (self.item, self.shown_channel), "output": (self.box, self.channel)}
        return super().tables() | {"planes": planes}
