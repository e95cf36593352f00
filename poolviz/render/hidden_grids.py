"""Pictures that keep the answer back, for a student who is to predict it."""

from dataclasses import replace
from typing import Any

from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.pooled import Index, PooledPlane, subscript
from poolviz.plan.axis import Kind
from poolviz.render import svg
from poolviz.render.arrangement import Room
from poolviz.render.grids import Grids
from poolviz.render.palette import Palette
from poolviz.render.region_grids import RegionGrids
from poolviz.render.scene import Band, make_scene


def _unknown(window: Index, sentence: str = "") -> Arithmetic:
    return Arithmetic(((f"{subscript('out', window)} = ", "plain"), ("?", "result")), sentence)


class HiddenGrids(Grids):
    """The windows, but no output's value."""

    @property
    def title(self) -> str:
        return super().title.partition(" →")[0]

    def _result(self, value: Any, index: int | None) -> tuple[str, str]:
        grid, paint = self.arrangement.output, svg.attributes(fill=self.palette.panel, stroke=self.palette.line)
        return "", grid.tile(paint) + grid.label("?", self.palette.muted)

    def _stand_in(self, at: Index, kind: Kind) -> str:
        return ""

    def describe(self, window: Index) -> Arithmetic:
        return _unknown(window, "The orange frame is its window.")

    def cards(self) -> str:
        return ""

    notes = cards


class SizelessGrids(HiddenGrids):
    """The input and the first window, with nothing that tells how many follow."""

    def __init__(self, plane: PooledPlane, palette: Palette, room: Room, hides_padding: bool) -> None:
        if hides_padding:
            axes = tuple(replace(axis, begin=0, end=0) for axis in plane.plan.axes)
            plane = replace(plane, plan=replace(plane.plan, axes=axes))
        scene, bands = make_scene(plane.plan), []
        for axis, band in zip(plane.plan.axes, scene.bands, strict=True):
            bands.append(
                Band(range(band.cells.start, min(band.cells.stop, axis.bounds[-1][1]), band.cells.step), range(1))
            )
        super().__init__(plane, replace(scene, bands=tuple(bands)), palette, room=room)
        self.times_read = [dict.fromkeys(counts, 1) for counts in self.times_read]
        self.hides_padding = hides_padding
        if hides_padding:  # and so where the first window starts
            self.spotlight.templates = "", ""

    @property
    def counts(self) -> Index:
        return (1,) * len(self.axes)

    def _output_title(self) -> str:
        return "Output, size ?"

    def describe(self, window: Index) -> Arithmetic:
        return _unknown(window, "The padding is not drawn yet." if self.hides_padding else "This is the first window.")

    def tables(self) -> dict[str, Any]:
        tables = super().tables()
        told = {"formula": "", "sentence": "", "readers": []}
        cells = {",".join(map(str, at)): told for grid in self.arrangement.inputs for at, _ in grid.cells()}
        return tables | {"cells": cells, "movable": False}


class HiddenRegionGrids(RegionGrids):
    def bin_look(self, at: Index) -> tuple[Any, str, str]:
        return None, self.palette.panel, super().bin_look(at)[2]

    def describe(self, window: Index) -> Arithmetic:
        return _unknown(window, "The orange frame is its bin.")

    def winner(self, window: Index) -> int:
        return -1

    def cards(self) -> str:
        return ""

    notes = cards
