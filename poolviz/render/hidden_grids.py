"""Draws pictures that keep the answer back, for a student who is to predict it."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from poolviz.analysis.explain.equation import Arithmetic, statement
from poolviz.analysis.explain.pooled import Index, PooledPlane, Run, subscript
from poolviz.engines.forward import Result
from poolviz.plan.axis import Kind
from poolviz.plan.plan import Plan
from poolviz.render import svg
from poolviz.render.arrangement import Room
from poolviz.render.drawing import Drawing, key
from poolviz.render.grids import Grids, plane_and_scene
from poolviz.render.palette import Palette
from poolviz.render.region_grids import RegionGrids
from poolviz.render.scene import Band, Focus, make_scene


def draw_question(run: Run, focus: Focus, palette: Palette, room: Room, hide: Container[str]) -> Drawing:
    """Draw a run without its output's values, and without its "size" or "padding" if `hide` names them."""
    if not isinstance(run.plan, Plan):
        return HiddenRegionGrids(run._replace(result=Result(run.result.output)), focus, palette, room)  # no argmax
    plane, scene = plane_and_scene(run, focus, room)
    if "size" in hide or "padding" in hide:
        return SizelessGrids(plane, palette, room, hides_padding="padding" in hide)
    return HiddenGrids(plane, scene, palette, room=room)


class _Hidden(Drawing):
    hint = ""

    def describe(self, window: Index) -> Arithmetic:
        return statement(subscript("out", window), "?", self.hint or f"The orange frame is its {self.noun}.")

    def cards(self) -> str:
        return ""

    notes = cards


class HiddenGrids(_Hidden, Grids):
    """The windows, but no output's value."""

    @property
    def title(self) -> str:
        return super().title.partition(" →")[0]

    def _result(self, value: Any, index: int | None) -> tuple[str, str]:
        grid, paint = self.arrangement.output, svg.attributes(fill=self.palette.panel, stroke=self.palette.line)
        return "", grid.tile(paint) + grid.label("?", self.palette.muted)

    def _stand_in(self, at: Index, kind: Kind) -> str:
        return ""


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
        self.hint = "The padding is not drawn yet." if hides_padding else "This is the first window."
        if hides_padding:  # and so where the first window starts
            self.spotlight.templates = "", ""

    @property
    def counts(self) -> Index:
        return (1,) * len(self.axes)

    def _output_title(self) -> str:
        return "Output, size ?"

    def tables(self) -> dict[str, Any]:
        told = {"formula": "", "sentence": "", "readers": []}
        cells = {key(at): told for grid in self.arrangement.inputs for at, _ in grid.cells()}
        return super().tables() | {"cells": cells, "movable": False}


class HiddenRegionGrids(_Hidden, RegionGrids):
    def bin_look(self, at: Index) -> tuple[Any, str, str]:
        return None, self.palette.panel, super().bin_look(at)[2]
