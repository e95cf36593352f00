"""Draws pictures that keep the answer back, for a student who is to predict it."""

import itertools
from collections.abc import Container, Iterable
from dataclasses import replace
from typing import Any

from poolviz.analysis.explain.box_steps import bin_cells
from poolviz.analysis.explain.equation import Arithmetic, statement
from poolviz.analysis.explain.pooled import Index, PooledPlane, Run, subscript
from poolviz.engines.forward import Result
from poolviz.plan.axis import AdaptiveAxis, Kind
from poolviz.plan.plan import Plan
from poolviz.plan.steps import counted
from poolviz.render import svg
from poolviz.render.arrangement import Room
from poolviz.render.drawing import Drawing
from poolviz.render.grid import Grid, Look, key
from poolviz.render.grids import Grids, plane_and_scene
from poolviz.render.palette import Palette
from poolviz.render.region_grids import BinLook, RegionGrids
from poolviz.render.scene import Band, Focus, make_scene


def draw_question(
    run: Run, focus: Focus, palette: Palette, room: Room, hide: Container[str], is_hinted: bool = False
) -> Drawing:
    """Draw a run without its output's values, and without its "size" or "padding" if `hide` names them.

    With `is_hinted`, the first step of the working is lit.
    """
    drawing: _Hidden
    if not isinstance(run.plan, Plan):
        drawing = HiddenRegionGrids(run._replace(result=Result(run.result.output)), focus, palette, room)  # no argmax
    elif "size" in hide or "padding" in hide:
        drawing = SizelessGrids(plane_and_scene(run, focus, room)[0], palette, room, hides_padding="padding" in hide)
    else:
        drawing = HiddenGrids(*plane_and_scene(run, focus, room), palette, room=room)
    drawing.is_hinted = is_hinted
    return drawing


class _Hidden(Drawing):
    is_hinted = False

    def describe(self, window: Index) -> Arithmetic:
        if not self.is_hinted:
            return statement(subscript("out", window), "?", f"The orange frame is its {self.noun}.")
        # All of the working but its result, with nothing that marks the max or gives the divisor.
        working = "".join(text for text, _ in super().describe(window).formula[:-2])  # type: ignore[safe-super]
        terms, has_divisor, _ = working.partition(" ÷ ")
        if has_divisor and self.plan.op in ("avg", "psroi"):
            return Arithmetic(((f"{terms} ÷ ", "plain"), ("?", "result")), "First add the lit cells. Then count them.")
        return statement(working, "?", "First find the cells that take part. They are lit.")

    def cards(self) -> str:
        return ""

    notes = cards

    def _light(self, grid: Grid, cells: Iterable[Index]) -> str:
        """Return a frame around each of these cells, and a veil over the grid's others."""
        boxes = [box for box in map(grid.place, cells) if box]
        veil = svg.attributes(d=grid.box.path + "".join(box.path for box in boxes), fill=self.palette.background)
        frames = "".join(svg.outline(box.inset(3), self.palette.mark, 2, grid.radius) for box in boxes)
        return f'<path class="pv-hint"{veil} fill-rule="evenodd" opacity=".65"/>{frames}'


class HiddenGrids(_Hidden, Grids):
    """The windows, but no output's value."""

    @property
    def title(self) -> str:
        return super().title.partition(" →")[0]

    def _result(self, value: Any, index: int | None) -> Look:
        grid, paint = self.arrangement.output, svg.attributes(fill=self.palette.panel, stroke=self.palette.line)
        return Look(grid.tile(paint) + grid.label("?", self.palette.muted), "?")

    def _stand_in(self, at: Index, kind: Kind) -> str:
        return ""

    def overlay(self, window: Index) -> str:
        if not self.is_hinted:
            return super().overlay(window)
        spans = [reach.counted if self.plan.divides else reach.reads for reach in self.calculator.reaches(window)]
        drawn = [[at for at in band.cells if at in span] for band, span in zip(self.scene.bands, spans, strict=True)]
        return "".join(self._light(grid, itertools.product(*drawn)) for grid in self.arrangement.inputs)


class SizelessGrids(HiddenGrids):
    """The input and the first window, with nothing that tells how many follow."""

    def __init__(self, plane: PooledPlane, palette: Palette, room: Room, hides_padding: bool) -> None:
        if hides_padding:
            axes = tuple(replace(axis, begin=0, end=0) for axis in plane.plan.axes)
            plane = replace(plane, plan=replace(plane.plan, axes=axes))
        scene = make_scene(plane.plan)
        bands = tuple(
            Band(range(cells.start, min(cells.stop, axis.bounds[-1][1]), cells.step), range(1))
            for axis, (cells, _) in zip(plane.plan.axes, scene.bands, strict=True)
        )
        super().__init__(plane, replace(scene, bands=bands), palette, room=room)
        self.times_read = [dict.fromkeys(counts, 1) for counts in self.times_read]
        self.hides_padding = hides_padding
        self.is_same = any(step.rule == "same" for step in self.axes[-1].steps)
        if hides_padding:  # and so where the first window starts
            self.spotlight.templates = "", ""

    @property
    def counts(self) -> Index:
        return (1,) * len(self.axes)

    def _output_title(self) -> str:
        return "Output, size ?"

    def describe(self, window: Index) -> Arithmetic:
        axis, cell = self.axes[-1], self.plan.cell_names[-1]
        if self.is_hinted and isinstance(axis, AdaptiveAxis):
            return statement("Output size", "?", "No formula is needed. The lit cells are shared out as asked.")
        if not self.is_hinted:
            if self.hides_padding:
                return statement("Padding", "?", "It is not drawn yet.")
            return statement("Output size", "?", "The orange frame is the first window.")
        if self.is_same:
            sentence = f"First cut the input into groups of {counted(axis.stride, cell)}. Each group gets a window."
            windows = f"Windows = ⌈{axis.size} ÷ {axis.stride}⌉"
            if self.hides_padding:
                return statement(windows, str(axis.count), f"{sentence} Then see how far they reach together.")
            return statement(windows, "?", sentence)
        padding = f" + {axis.begin} + {axis.end}" if axis.begin or axis.end else ""
        room = str(axis.size + axis.begin + axis.end - axis.span).replace("-", "−")
        sentence = f"First find the {cell}s that the window can move into. They are lit, and a move uses {axis.stride}."
        return statement(f"Room = {axis.size}{padding} − {axis.span}", room, sentence)

    def overlay(self, window: Index) -> str:
        axis, grid = self.axes[-1], self.arrangement.inputs[0]
        if not self.is_hinted:
            return ""
        if self.is_same:
            groups = itertools.groupby((at for at in grid.columns if 0 <= at < axis.size), lambda at: at // axis.stride)
            runs = [list(cells) for _, cells in groups]
        else:
            runs = [[at for at in grid.columns if at >= axis.stop(0) or isinstance(axis, AdaptiveAxis)]]
        paint = svg.attributes(class_="pv-hint", fill=self.palette.mark, fill_opacity=0.14, stroke=self.palette.mark)
        lefts = {at: grid.x + number * grid.cell for number, at in enumerate(grid.columns)}
        boxes = (grid.box._replace(x=lefts[run[0]], width=len(run) * grid.cell) for run in runs if run)
        return "".join(svg.rect(box.inset(2.5), f'{paint} stroke-width="2"', grid.radius) for box in boxes)

    def tables(self) -> dict[str, Any]:
        told = {"formula": "", "sentence": "", "readers": []}
        cells = {key(at): told for grid in self.arrangement.inputs for at, _ in grid.cells()}
        return super().tables() | {"cells": cells, "movable": False}


class HiddenRegionGrids(_Hidden, RegionGrids):
    """The box and its bins, with no hatching over the numbers that the student is to read."""

    def bin_marks(self) -> str:
        return self.marks.bins(self.legend, self.has_numbers)

    def winning_point(self, window: Index) -> None:
        return None

    def bin_look(self, at: Index) -> BinLook:
        return None, self.palette.panel, super().bin_look(at)[2]

    def overlay(self, window: Index) -> str:
        cells = itertools.product(*bin_cells(self.plan, self.box, window))
        return (self._light(self.map, cells) if self.is_hinted and self.has_numbers else "") + super().overlay(window)
