"""Draws a feature map with its boxes, and the bins of one of them."""

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from poolviz.analysis.explain.box_steps import bin_cells, bin_weights, describe_bin, max_point
from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.pooled import Index, Run, subscript
from poolviz.plan.layout import Array
from poolviz.plan.regions import RegionPlan
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.arrangement import MARGIN, TOP, Room
from poolviz.render.box_marks import SPILL, BoxMarks
from poolviz.render.cards import box_cards
from poolviz.render.drawing import Drawing, focusable
from poolviz.render.grid import Grid, Look, Shades, key, legible_cells
from poolviz.render.overview import thumbnail
from poolviz.render.palette import Palette, blend
from poolviz.render.scene import MOST_CELLS, Focus, clamp

MOST_BINS = 14
LEFT = 34
BinLook = tuple[Any, str, tuple[str, Any] | None]


class RegionGrids(Drawing):
    """The drawing of one box, and of one of its output channels."""

    plan: RegionPlan
    noun = "bin"
    map_title = "Feature map"
    lights_points = True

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
        self.argmax = np.full(plan.counts, -1) if result.argmax is None else result.argmax
        self.current = tuple(clamp(at, range(n)) for at, n in zip((0, 0, *focus.window)[-2:], plan.counts, strict=True))
        self.shown_channel = self.source(self.current)
        sizes = plan.layout.spatial
        legible = legible_cells(self.channels[self.shown_channel]) if max(sizes) <= MOST_CELLS else None
        self.has_numbers = bool(legible and sizes[1] * max(legible.short, 16) <= room.width - LEFT - SPILL)
        self.smallest_cell = legible.full if legible and self.has_numbers else 0
        self.map, self.bins = self._arrange(room)
        self.marks = BoxMarks(plan, self.box, self.map, palette)
        self.width = max(self.bins.box.right + MARGIN, self.bins.x + 100 + MARGIN, self.map.box.right + SPILL)
        self.height = max(self.map.box.bottom + 14, self.bins.box.bottom + MARGIN)
        self.shade = Shades(palette.values, self._sample())

    def _sample(self) -> Array:
        step = max(self.plan.layout.spatial) // 256 + 1
        return np.asarray(self.values[self.shown_channel, ::step, ::step])

    def source(self, at: Index) -> int:
        return self.plan.source_channel(self.channel, *at)

    def _arrange(self, room: Room) -> tuple[Grid, Grid]:
        height, width = self.plan.layout.spatial
        pages = zip(self.current, self.plan.counts, strict=True)
        rows, columns = (range(count)[at - at % MOST_BINS :][:MOST_BINS] for at, count in pages)
        smallest_bin = legible_cells(self.output[np.ix_(rows, columns)]).full
        share = min(max(len(columns) / (width + len(columns)), 0.25), 0.4)
        cell = min(room.largest_cell, (room.height - 10) / height, (room.width * (1 - share) - LEFT - 30) / width)
        if self.has_numbers:
            cell = int(max(cell, self.smallest_cell))
        source = Grid(LEFT, TOP + 8, cell, range(height), range(width))
        left = source.box.right + room.width / 9
        if room.is_phone or left + max(smallest_bin * len(columns), 100) + MARGIN > room.width:  # so it goes below
            tall = max(room.height / height, self.smallest_cell, 24 if room.is_phone else 0)
            source = replace(source, cell=min(room.largest_cell, (room.width - LEFT - SPILL) / width, tall))
            out_cell = min(max(room.largest_cell, smallest_bin), (room.width - LEFT - MARGIN) / len(columns))
            return source, Grid(LEFT, source.box.bottom + TOP + 16, out_cell, rows, columns)
        out_cell = min(room.largest_cell * 1.15, (room.width - left - MARGIN) / len(columns), room.height / len(rows))
        out_cell = max(out_cell, smallest_bin)
        top = source.y + max(source.box.height - out_cell * len(rows), 0) / 2
        return source, Grid(left, top, out_cell, rows, columns)

    def windows(self) -> list[Index]:
        return list(itertools.product(self.bins.rows or (), self.bins.columns))

    def draw(self, current: Index | None = None) -> str:
        if self.winning_point(self.current):
            self.legend["winner"] = svg.stroke(self.palette.mark, 2.2)
        content = self.map_and_boxes() + self.bins.heading(self.output_title(), (0, 0), self.palette)
        content += focusable("output", self.bins.draw(self._output_cell, "window"))
        return self._document("", content, "" if current is None else self.overlay(current))

    def map_and_boxes(self) -> str:
        return self.feature_map() + self.bin_marks() + self.marks.boxes(self.legend, self.marks.corners)

    def feature_map(self) -> str:
        title = self._title(self.shown_channel)
        if self.has_numbers:
            cells = self.map.draw(self._input_cell, "at")
            return title + self.map.heading("", (0, 0), self.palette) + focusable("input", cells)
        pixels = thumbnail(self.values[self.shown_channel], self.palette)
        image = svg.attributes(**self.map.box._asdict(), href=pixels, class_="pv-map")
        return f'{title}<image{image} preserveAspectRatio="none" image-rendering="pixelated"/><g class="pv-input"/>'

    def bin_marks(self) -> str:
        rounding = "" if self.plan.op == "roi_align" else self.marks.rounding(self.legend)
        return rounding + self.marks.bins(self.legend, self.has_numbers)

    def output_title(self) -> str:
        return f"Output of box {self.box}"

    def _title(self, channel: int) -> str:
        layout = self.plan.layout
        item = f", batch item {self.item}" if layout.batch > 1 else ""
        source = f", channel {channel}" if layout.channels > 1 else ""
        return svg.caption(self.map.x, 9, f"{self.map_title} {times(layout.spatial)}{item}{source}", self.palette)

    def _input_cell(self, at: Index) -> Look:
        return Look(self.cell(self.shown_channel, at), exact(self.channels[self.shown_channel][at]))

    def cell(self, channel: int, at: Index) -> str:
        value = self.channels[channel][at]
        tile = self.map.tile(f' fill="{self.shade(value)}" fill-opacity=".6"')
        return tile + self.map.number(value, self.palette.ink)

    def bin_look(self, at: Index) -> BinLook:
        """An output cell's value, colour and footer."""
        footer = ("ch ", self.source(at)) if self.plan.op == "psroi" else None
        return self.output[at], self.shade(self.output[at]), footer

    def _output_cell(self, at: Index) -> Look:
        value, colour, note = self.bin_look(at)
        paint = f' fill="{colour}"'
        if not all(bin_cells(self.plan, self.box, at)):
            self.legend["empty bin"] = paint = svg.unread_paint(self.palette)
        footer, lift = self.bins.footer(*note, self.palette.ink) if note else ("", 0)
        ink = self.palette.ink
        label = self.bins.label("?", ink, lift=lift) if value is None else self.bins.number(value, ink, lift=lift)
        flag = self._flag(self.bins) if self.differs is not None and self.differs[at] else ""
        shapes = self.bins.tile(paint) + footer + label + flag
        return Look(shapes, "?" if value is None else exact(value))

    def describe(self, window: Index) -> Arithmetic:
        plane, argmax = self.channels[self.source(window)], int(self.argmax[window])
        return describe_bin(self.plan, self.box, window, self.channel, plane, self.output[window], argmax)

    def weights(self, window: Index) -> dict[Index, float]:
        """The share of each cell in a bin that blends them."""
        rows, columns = bin_cells(self.plan, self.box, window)
        if self.plan.op != "roi_align" or self.plan.point_max or not self.has_numbers or len(rows) * len(columns) > 64:
            return {}
        return bin_weights(self.plan, self.box, window, 64)[0]

    def winning_point(self, window: Index) -> tuple[float, float] | None:
        if not self.plan.point_max:
            return None
        return max_point(self.plan, self.box, window, self.channels[self.source(window)], self.output[window])

    def _weighted(self, weights: dict[Index, float]) -> tuple[str, str]:
        """Draw these cells anew, tinted by their weights: the tiles, and the numbers that go over any lines."""
        palette, tiles, texts, heaviest = self.palette, "", "", max(weights.values(), default=1)
        for at, weight in weights.items():
            place = self.map.place(at)
            assert place
            tint = blend((palette.background, palette.accent_soft), round(0.25 + 0.75 * weight / heaviest, 1))
            halo = svg.attributes(stroke=tint, stroke_width=3, stroke_linejoin="round", paint_order="stroke")
            share = f"{weight:.0%}" if weight >= 0.005 else "<1%"
            footer, lift = self.map.footer("", share, palette.ink, "")
            value = self.map.number(self.channels[self.shown_channel][at], palette.ink, svg.BOLD, lift)
            shift = f' transform="translate({place.x:.5g} {place.y:.5g})"'
            tiles += self.map.tile(f' fill="{tint}"{shift}')
            texts += f"<g{shift}{halo}>{value}{footer}</g>"
        return tiles and tiles + self.marks.shapes_of(self.box, has_grips=False), texts

    def overlay(self, window: Index) -> str:
        target, channel = self.bins.place(window), self.source(window)
        assert target
        shapes = self._other_channel(channel, window) if channel != self.shown_channel else ""
        tiles, texts = self._weighted(self.weights(window))
        shapes += tiles + self.marks.lit(window, target, self.lights_points or bool(self.plan.point_max))
        shapes += texts  # no point may hide a digit
        if point := self.winning_point(window):
            shapes += self.marks.winner(*point)
        shapes += svg.outline(target, self.palette.accent, 3, self.bins.radius + 2)
        argmax = int(self.argmax[window])
        if self.map.cell > 20 and argmax >= 0 and (won := self.map.place(divmod(argmax, len(self.map.columns)))):
            shapes += svg.outline(won.inset(5), self.palette.accent, 1.6, self.map.cell)
        return shapes

    def _other_channel(self, channel: int, window: Index) -> str:
        """Veils the map, and shows the bin's cells as its own channel has them."""
        ground = f' fill="{self.palette.background}"'
        shapes = svg.rect(svg.Box(self.map.x, 0, self.width - self.map.x, 18), ground) + self._title(channel)
        shapes += svg.rect(self.map.box, f'{ground} opacity=".86"')
        for at in itertools.product(*bin_cells(self.plan, self.box, window)) if self.has_numbers else ():
            if place := self.map.place(at):
                shapes += svg.group(self.cell(channel, at), transform=f"translate({place.x:.5g} {place.y:.5g})")
        return shapes

    def cards(self) -> str:
        return box_cards(self.plan, self.box)

    def cell_words(self, at: Index, readers: list[Index]) -> dict[str, Any]:
        names = ", ".join(subscript("out", window) for window in readers[:9])
        names += " and more" if len(readers) > 9 else ""
        sentence = f"In box {self.box}, it is read by {names}." if readers else f"No bin of box {self.box} reads it."
        formula = f"{subscript('x', at)} = {exact(self.channels[self.shown_channel][at])}"
        return {"formula": formula, "sentence": sentence, "readers": list(map(key, readers))}

    def tables(self) -> dict[str, Any]:
        readers: dict[Index, list[Index]] = {at: [] for at, _ in self.map.cells()} if self.has_numbers else {}
        for window in self.windows():
            if self.has_numbers and self.source(window) == self.shown_channel:
                for at in itertools.product(*bin_cells(self.plan, self.box, window)):
                    readers[at].append(window)
        scale = float(self.plan.sides[0].scale)
        dragging = {"origin": (self.map.x, self.map.y), "pixels": self.map.cell * scale, "current": self.box}
        dragging["drawn"] = list(self.marks.corners)
        quantum, step = 10.0 ** math.floor(math.log10(0.41 / scale)), max(0.5, 8 / self.map.cell) / scale
        return {
            "cells": {key(at): self.cell_words(at, windows) for at, windows in readers.items()},
            "own": [(0, size) for size in self.plan.layout.spatial],
            "planes": {"input": (self.item, self.shown_channel)},
            "boxes": dragging | {"quantum": quantum, "step": step, "corners": self.marks.corners},
        }
