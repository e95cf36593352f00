"""The same grids, run backward: the output holds the upstream gradient, and the input what it receives."""

import itertools
from typing import Any

import numpy as np

from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.flow import Flow
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.axis import Kind
from poolviz.plan.layout import Array
from poolviz.render import svg
from poolviz.render.drawing import key, words
from poolviz.render.grid import Grid, Shades, cell_text
from poolviz.render.grids import Grids
from poolviz.render.palette import Palette
from poolviz.render.region_grids import RegionGrids


class Receivers:
    """How an input cell looks, and what it says, by what it receives."""

    def __init__(self, flow: Flow, shown: Array, palette: Palette, legend: dict[str, str], flagged: set[Index]) -> None:
        self.flow, self.palette, self.legend, self.flagged = flow, palette, legend, flagged
        self.shade = Shades(palette.reads, abs(shown))

    def shapes(self, grid: Grid, at: Index, gradient: Any, value: Any, channel: int = 0) -> str:
        palette, senders = self.palette, self.flow.senders(at, channel)
        paint, colour = f' fill="{self.shade(abs(gradient))}"', palette.ink
        if not senders and not gradient:
            self.legend["receives nothing"] = paint = svg.unread_paint(palette)
            colour = palette.muted
        is_linear = self.flow.backward.plan.op in ("avg", "sum", "psroi", "roi_align")  # so x plays no part
        footer, lift = ("", 0) if is_linear else grid.footer(f"x={cell_text(value)}", colour)
        shapes = grid.tile(paint) + footer.replace(' font-weight="600"', "")
        if len(senders) > 1:
            self.legend["sum of several"] = ring = svg.attributes(fill="none", stroke=palette.muted, stroke_width=2.4)
            shapes += svg.rect(grid.face.inset(0.4), ring, grid.radius)
        if at in self.flow.tied:
            self.legend["tie"] = tie = svg.attributes(
                fill="none", stroke=palette.winner, stroke_width=1.6, stroke_dasharray="3 3"
            )
            shapes += svg.rect(grid.face.inset(3), f'{tie} class="pv-tie"', grid.radius)
        if at in self.flagged:
            self.legend["differs"], flag = grid.flag(palette)
            shapes += flag
        return shapes + grid.label(cell_text(gradient), colour, ' font-weight="700"' * bool(senders), lift)

    def words(self, at: Index, gradient: Any, outputs: Grid, channel: int = 0) -> dict[str, Any]:
        amounts = {sender.window: sender.amount for sender in self.flow.senders(at, channel) if sender.is_drawn}
        tags = "".join(outputs.tag(window, cell_text(amount), self.palette) for window, amount in amounts.items())
        return words(self.flow.describe_cell(at, gradient, channel)) | {
            "readers": list(map(key, amounts)),
            "overlay": tags,
        }


def _notes(flow: Flow) -> str:
    backward = flow.backward
    part = "forward pass" if backward.is_true_derivative else "gradient"
    return f"{backward.note} Evidence for the {part}: {backward.plan.evidence}.".strip()


class GradientGrids(Grids):
    """Call `show_flow` before drawing."""

    @property
    def title(self) -> str:
        return f"{super().title}, backward"

    def show_flow(self, flow: Flow, dx: Array, flagged: set[Index]) -> None:
        """`dx` is the plane's gradient. Cells of `flow` and `flagged` count from the input's first."""
        self.flow, self.dx = flow, dx
        self.own_cells = {
            at: self.plane.own_coordinates(at)
            for grid in self.arrangement.inputs
            for at, _ in grid.cells()
            if not any(map(dict.__getitem__, self._kinds, at))
        }
        shown = dx[tuple(zip(*self.own_cells.values(), strict=True))] if self.own_cells else dx[:0]
        self.receivers = Receivers(flow, shown, self.palette, self.legend, flagged)
        self._upstream_shade = Shades(self.palette.reads, abs(flow.dy[tuple(zip(*self.windows(), strict=True))]))

    def shown_cells(self) -> list[Index]:
        """Each with its batch item and channel."""
        return [(*self.plane.place, *at) for at in self.own_cells.values()]

    def _input_title(self, grid: Grid) -> str:
        return super()._input_title(grid) if grid.slice else "Gradient of the input, dx"

    def _output_title(self) -> str:
        return "Upstream, dy" + "".join(f", slice {at}" for at in self.arrangement.output.slice)

    def _stand_in(self, at: Index, kind: Kind) -> str:
        return ""

    def _input_cell(self, grid: Grid, at: Index, place: str) -> str:
        if (own := self.own_cells.get(at)) is None:
            kind = max(map(dict.__getitem__, self._kinds, at))
            return f"<g{place}>{self._look(Grids._outside, kind, '')[1]}</g>"
        shapes = self.receivers.shapes(grid, own, self.dx[own], self.plane.cells[at])
        return f'<g data-at="{key(at)}" data-value="{exact(self.plane.cells[at])}"{place}>{shapes}</g>'

    def _output_cell(self, window: Index, place: str) -> str:
        grid, dy = self.arrangement.output, self.flow.dy[window]
        footer, lift = grid.footer(f"y={cell_text(self.plane.output[window])}", self.palette.ink)
        shapes = grid.tile(f' fill="{self._upstream_shade(abs(dy))}"') + footer.replace(' font-weight="600"', "")
        shapes += grid.label(cell_text(dy), self.palette.ink, ' font-weight="700"', lift)
        return f'<g data-window="{key(window)}" data-value="{exact(dy)}"{place}>{shapes}</g>'

    def describe(self, window: Index) -> Arithmetic:
        return self.flow.describe_window(window)

    def overlay(self, window: Index) -> str:
        fills = [axis.fill[0] for axis in self.axes]
        amounts = self.flow.amounts(window).items()
        return self._tags({tuple(map(sum, zip(at, fills, strict=True))): cell_text(amount) for at, amount in amounts})

    def cards(self) -> str:
        return ""

    def notes(self) -> str:
        return _notes(self.flow)

    def tables(self) -> dict[str, Any]:
        cells = {
            key(at): self.receivers.words(own, self.dx[own], self.arrangement.output)
            for at, own in self.own_cells.items()
        }
        return super().tables() | {"cells": cells, "planes": dict.fromkeys(("input", "output"), self.plane.place)}


class RegionGradientGrids(RegionGrids):
    """Call `show_flow` before drawing."""

    map_title = "Gradient of the map, dx,"
    dx: Array | None = None

    @property
    def title(self) -> str:
        return f"{super().title}, backward"

    def show_flow(self, flow: Flow, dx: Array, flagged: set[Index]) -> None:
        """`dx` has every channel of the box's batch item."""
        self.flow, self.dx = flow, dx
        shown = dx[self.shown_channel][:: self._stride, :: self._stride]
        self.receivers = Receivers(flow, shown, self.palette, self.legend, flagged)
        self._upstream_shade = Shades(self.palette.reads, abs(flow.dy))

    def values(self, channel: int) -> Array:
        return super().values(channel) if self.dx is None else np.asarray(self.dx[channel])

    def bin_marks(self) -> str:
        return ""

    def output_title(self) -> str:
        return f"Upstream of box {self.box}, dy"

    def cell(self, channel: int, at: Index) -> str:
        return self.receivers.shapes(self.map, at, self.values(channel)[at], self.channels[channel][at], channel)

    def bin(self, at: Index) -> str:
        return svg.attributes(data_value=exact(self.flow.dy[at]))

    def bin_look(self, at: Index) -> tuple[Any, str, str]:
        return self.flow.dy[at], self._upstream_shade(abs(self.flow.dy[at])), f"y={cell_text(self.output[at])}"

    def describe(self, window: Index) -> Arithmetic:
        return self.flow.describe_window(window)

    def tags(self, window: Index) -> dict[Index, str]:
        return {at: cell_text(amount) for at, amount in self.flow.amounts(window).items()}

    def shown_cells(self) -> list[Index]:
        return [(self.item, self.shown_channel, *at) for at, _ in itertools.islice(self.map.cells(), 1024)]

    def cell_words(self, at: Index, readers: list[Index]) -> dict[str, Any]:
        return self.receivers.words(at, self.values(self.shown_channel)[at], self.bins, self.shown_channel)

    def cards(self) -> str:
        return ""

    def notes(self) -> str:
        return _notes(self.flow)

    def tables(self) -> dict[str, Any]:
        return super().tables() | {
            "planes": {"input": (self.item, self.shown_channel), "output": (self.box, self.channel)}
        }
