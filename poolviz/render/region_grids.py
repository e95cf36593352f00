"""A feature map with its boxes, and the bins of one of them."""

import itertools
import math
from typing import Any

import numpy as np

from poolviz.analysis.explain.box_steps import bin_cells, bin_weights, describe_bin
from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.pooled import Index, Run, subscript
from poolviz.plan.layout import Array
from poolviz.plan.regions import RegionPlan
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.arrangement import MARGIN, TOP, Room
from poolviz.render.box_marks import BoxMarks
from poolviz.render.cards import box_cards
from poolviz.render.drawing import Drawing, focusable, key
from poolviz.render.grid import Grid, Shades, cell_text, smallest_cell
from poolviz.render.overview import thumbnail
from poolviz.render.palette import Palette
from poolviz.render.scene import MOST_CELLS, Focus, clamp

MOST_BINS = 14
LEFT = 34


class RegionGrids(Drawing):
    plan: RegionPlan
    noun = "bin"
    map_title = "Feature map"

    def __init__(self, run: Run, focus: Focus, palette: Palette, room: Room, differs: Array | None = None) -> None:
        plan, x, _ = run
        assert isinstance(plan, RegionPlan)
        self.plan, self.palette, self.differs, self.legend = plan, palette, differs, {}
        self.box, self.channel = focus.plane_in(plan)
        self.item = int(plan.boxes.array[self.box, 0])
        self.channels = plan.layout.planes(x)[self.item]
        self.values = self.channels  # what the map's cells show
        result = run.result_at((self.box, self.channel))
        self.output = result.output
        self.winners = np.full(plan.counts, -1) if result.winners is None else result.winners
        self.current = tuple(clamp(at, range(n)) for at, n in zip((0, 0, *focus.window)[-2:], plan.counts, strict=True))
        self.shown_channel = self.source(self.current)
        self.has_numbers = max(plan.layout.spatial) <= MOST_CELLS
        self.map, self.bins = self._arrange(room)
        self.marks = BoxMarks(plan, self.box, self.map, palette)
        self.width = max(self.bins.box.right, self.bins.x + 100) + MARGIN
        self.height = max(self.map.box.bottom + 14, self.bins.box.bottom + MARGIN)
        self.shade = Shades(palette.values, self._sample())

    def _sample(self) -> Array:
        step = max(self.plan.layout.spatial) // 256 + 1
        return np.asarray(self.values[self.shown_channel, ::step, ::step])

    def winner(self, window: Index) -> int:
        return int(self.winners[window])

    def source(self, at: Index) -> int:
        return self.plan.source_channel(self.channel, *at)

    def _arrange(self, room: Room) -> tuple[Grid, Grid]:
        height, width = self.plan.layout.spatial
        shown = [
            range(n)[at // MOST_BINS * MOST_BINS :][:MOST_BINS]
            for at, n in zip(self.current, self.plan.counts, strict=True)
        ]
        share = min(max(len(shown[1]) / (width + len(shown[1])), 0.25), 0.4)
        cell = min(room.largest_cell, (room.height - 10) / height, (room.width * (1 - share) - LEFT - 30) / width)
        if self.has_numbers:
            cell = int(max(cell, smallest_cell(self.channels[self.shown_channel])))
        source = Grid(LEFT, TOP + 8, cell, range(height), range(width))
        left = source.box.right + room.width / 9
        out_cell = min(
            room.largest_cell * 1.15, (room.width - left - MARGIN) / len(shown[1]), room.height / len(shown[0])
        )
        out_cell = max(out_cell, smallest_cell(self.output[np.ix_(*shown)]))
        top = source.y + max(source.box.height - out_cell * len(shown[0]), 0) / 2
        return source, Grid(left, top, out_cell, shown[0], shown[1])

    def windows(self) -> list[Index]:
        return list(itertools.product(self.bins.rows or (), self.bins.columns))

    def draw(self, current: Index | None = None) -> str:
        palette, plane = self.palette, self.values[self.shown_channel]
        content = svg.patterns(palette) + svg.group("", class_="pv-beam") + self._title(self.shown_channel)
        if self.has_numbers:
            content += self.map.heading("", (0, 0), palette)
            cells = [
                f'<g data-at="{key(at)}"{self._data(at)}{place}>{self.cell(self.shown_channel, at)}</g>'
                for at, place in self.map.cells()
            ]
            content += focusable("input", "".join(cells))
        else:
            image = svg.attributes(**self.map.box._asdict(), href=thumbnail(plane, palette), class_="pv-map")
            content += f'<image{image} preserveAspectRatio="none" image-rendering="pixelated"/><g class="pv-input"/>'
        content += self.bin_marks() + self.marks.boxes(self.legend)
        content += self.bins.heading(self.output_title(), (0, 0), palette)
        outputs = [
            f'<g data-window="{key(at)}"{self.bin(at)}{place}>{self._bin_shapes(at)}</g>'
            for at, place in self.bins.cells()
        ]
        content += focusable("output", "".join(outputs))
        content += svg.group("" if current is None else self.overlay(current), class_="pv-spot", pointer_events="none")
        return svg.document(self.width, self.height, content, class_="pv-grids", role="group")

    def bin_marks(self) -> str:
        return self.marks.bins(self.legend, self.has_numbers)

    def output_title(self) -> str:
        return f"Output of box {self.box}"

    def _title(self, channel: int) -> str:
        layout = self.plan.layout
        parts = [f"{self.map_title} {times(layout.spatial)}", *[f"batch item {self.item}"] * (layout.batch > 1)]
        return svg.caption(LEFT, 9, ", ".join(parts + [f"channel {channel}"] * (layout.channels > 1)), self.palette)

    def _data(self, at: Index) -> str:
        return svg.attributes(data_value=exact(self.channels[self.shown_channel][at]))

    def cell(self, channel: int, at: Index) -> str:
        value = self.channels[channel][at]
        return self.map.tile(f' fill="{self.shade(value)}" fill-opacity=".6"') + self.map.label(
            cell_text(value), self.palette.ink
        )

    def bin(self, at: Index) -> str:
        """More attributes for an output cell."""
        return ""

    def bin_look(self, at: Index) -> tuple[Any, str, str]:
        """An output cell's value, colour and footer."""
        return self.output[at], self.shade(self.output[at]), f"ch {self.source(at)}" * (self.plan.op == "psroi")

    def _bin_shapes(self, at: Index) -> str:
        value, colour, note = self.bin_look(at)
        paint = f' fill="{colour}"'
        if not all(bin_cells(self.plan, self.box, at)):
            self.legend["empty bin"] = paint = svg.unread_paint(self.palette)
        footer, lift = self.bins.footer(note, self.palette.ink)
        label = self.bins.label("?" if value is None else cell_text(value), self.palette.ink, lift=lift)
        flag = self._flag(self.bins) if self.differs is not None and self.differs[at] else ""
        return self.bins.tile(paint) + footer + label + flag

    def describe(self, window: Index) -> Arithmetic:
        plane, winner = self.channels[self.source(window)], self.winner(window)
        return describe_bin(self.plan, self.box, window, self.channel, plane, self.output[window], winner)

    def tags(self, window: Index) -> dict[Index, str]:
        rows, columns = bin_cells(self.plan, self.box, window)
        if self.plan.op != "roi_align" or len(rows) * len(columns) > 64:
            return {}
        weights = bin_weights(self.plan, self.box, window)
        return {(rows[i], columns[j]): f"{weights[i, j]:.0%}" for i, j in np.argwhere(weights).tolist()}

    def overlay(self, window: Index) -> str:
        target, channel = self.bins.place(window), self.source(window)
        assert target
        shapes = self._other_channel(channel, window) if channel != self.shown_channel else ""
        tags = (self.map.tag(at, text, self.palette) for at, text in self.tags(window).items() if self.map.cell > 20)
        shapes += self.marks.lit(window, target, "".join(tags)) + svg.outline(
            target, self.palette.accent, 3, self.bins.radius + 2
        )
        winner = self.winner(window)
        if self.map.cell > 20 and winner >= 0 and (won := self.map.place(divmod(winner, len(self.map.columns)))):
            shapes += svg.outline(won.inset(5), self.palette.accent, 1.6, self.map.cell)
        return shapes

    def _other_channel(self, channel: int, window: Index) -> str:
        """Veils the map, and shows the bin's cells as its own channel has them."""
        ground = f' fill="{self.palette.background}"'
        shapes = svg.rect(svg.Box(0, 0, self.bins.x - 20, 18), ground) + self._title(channel)
        shapes += svg.rect(self.map.box, f'{ground} opacity=".86"')
        for at in itertools.product(*bin_cells(self.plan, self.box, window)) if self.has_numbers else ():
            if place := self.map.place(at):
                shapes += svg.group(self.cell(channel, at), transform=f"translate({place.x:.5g} {place.y:.5g})")
        return shapes

    def cards(self) -> str:
        return box_cards(self.plan, self.box)

    def cell_words(self, at: Index, readers: list[Index]) -> dict[str, Any]:
        names = ", ".join(subscript("out", window) for window in readers[:9]) + " and more" * (len(readers) > 9)
        sentence = f"In box {self.box}, it is read by {names}." if readers else f"No bin of box {self.box} reads it."
        formula = f"{subscript('x', at)} = {exact(self.channels[self.shown_channel][at])}"
        return {"formula": formula, "sentence": sentence, "readers": list(map(key, readers))}

    def tables(self) -> dict[str, Any]:
        readers: dict[Index, list[Index]] = {at: [] for at, _ in self.map.cells()} if self.has_numbers else {}
        for window in self.windows() if self.has_numbers else ():
            for at in itertools.product(*bin_cells(self.plan, self.box, window)):
                readers[at] += [window] * (self.source(window) == self.shown_channel)
        scale = float(self.plan.sides[0].scale)
        dragging = {"origin": (self.map.x, self.map.y), "pixels": self.map.cell * scale, "current": self.box}
        dragging |= {
            "quantum": 10.0 ** math.floor(math.log10(0.41 / scale)),
            "step": max(0.5, 8 / self.map.cell) / scale,
        }
        return {
            "cells": {key(at): self.cell_words(at, windows) for at, windows in readers.items()},
            "own": [(0, size) for size in self.plan.layout.spatial],
            "planes": {"input": (self.item, self.shown_channel)},
            "boxes": dragging | {"corners": self.marks.corners},
        }
