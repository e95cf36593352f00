"""Draws the input and output grids of a layer with windows."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.coverage import coverage_sentence, times_read
from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.pooled import Index, PooledPlane, Run, pooled_plane
from poolviz.plan.axis import Kind
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.arrangement import PAGE, Room, arrange
from poolviz.render.cards import derivation_cards
from poolviz.render.drawing import Drawing, focusable
from poolviz.render.grid import Grid, Legible, Look, Shades, legible_cells
from poolviz.render.overview import draw_overview
from poolviz.render.palette import Palette
from poolviz.render.scene import Focus, Scene, Show, make_scene
from poolviz.render.spotlight import Spotlight

KIND_NAMES = {Kind.INPUT: "input", Kind.FILL: "padding layer", Kind.PADDING: "padding", Kind.OVERHANG: "overhang"}


def plane_and_scene(run: Run, focus: Focus, room: Room) -> tuple[PooledPlane, Scene]:
    """Return the plane of a run that is in focus, and the part of it that fits the room."""
    plane = pooled_plane(run.windows, run.x, run.result, *focus.plane_in(run.plan))
    return plane, make_scene(run.windows, focus.window, focus.corner, room.is_narrow)


class Grids(Drawing):
    """The drawing of one plane, as its values, its mask or its coverage."""

    plan: Plan
    has_footers = False

    def __init__(
        self,
        plane: PooledPlane,
        scene: Scene,
        palette: Palette,
        show: Show = "values",
        room: Room = PAGE,
        differs: Array | None = None,
    ) -> None:
        """`differs` marks the outputs that another layer does not share."""
        self.plan, self.differs, self.room, self.current = plane.plan, differs, room, scene.current
        self.plane, self.scene, self.palette, self.show = plane, scene, palette, show
        self.axes, self.calculator = plane.plan.axes, Calculator(plane)
        self.legend = {}
        pairs = list(zip(self.axes, scene.bands, strict=True))
        self._kinds = [{at: axis.kind(at) for at in band.cells} for axis, band in pairs]
        self.times_read = [
            {at: int(times_read(axis, range(at, at + 1))[0]) for at in band.cells}
            if band.cells.step > 1
            else dict(zip(band.cells, times_read(axis, band.cells).tolist(), strict=True))
            for axis, band in pairs
        ]
        inputs = part(plane.cells, [[at for at in band.cells if 0 <= at < axis.size] for axis, band in pairs])
        outputs = part(plane.output, [list(band.windows) for band in scene.bands])
        self._input_shade = Shades(palette.values, inputs)
        self._output_shade = self._input_shade if self.plan.traits.keeps_range else Shades(palette.values, outputs)
        most = math.prod(max(counts.values()) for counts in self.times_read)
        self._read_shade = Shades(palette.reads, np.array([1, max(most, 2)]))
        self._chosen, self._tied = self._mask() if show == "mask" else ({}, set())
        sizes = [legible_cells(values) for values in self._numbers(inputs, outputs)]
        if room.is_phone and (self.has_footers or show == "mask"):  # two lines of text
            sizes = [Legible(max(each.full, 38), each.short) for each in sizes]
        self.arrangement = arrange(scene, sizes[0], sizes[1], room)
        self.spotlight = Spotlight(self.axes, scene, self.arrangement, palette)
        self.width, self.height = self.arrangement.width, self.arrangement.height
        self.summary = coverage_sentence(plane.plan) if show == "coverage" else ""
        self._looks: dict[tuple[object, ...], Look] = {}

    def draw_live(self) -> str:
        return self.draw(is_live=True)

    def draw(self, current: Index | None = None, is_live: bool = False) -> str:
        palette, layout = self.palette, self.arrangement
        beam, frames = ("", "") if current is None else self.spotlight.on(current)
        content = draw_overview(self.plane, self.scene, layout.overview, palette) if layout.overview else ""
        origin = tuple(axis.fill[0] for axis in self.axes)
        content += "".join(grid.heading(self._input_title(grid), origin, palette) for grid in layout.inputs)
        content += layout.output.heading(self._output_title(), (0, 0), palette)
        inputs = "".join(grid.draw(partial(self._input_cell, grid), "at", is_live) for grid in layout.inputs)
        outputs = layout.output.draw(self._output_cell, "window", is_live)
        content += focusable("input", inputs) + focusable("output", outputs) + self._extras()
        return self._document(beam, content, frames if current is None else frames + self.overlay(current))

    def windows(self) -> list[Index]:
        return list(self.scene.windows())

    def describe(self, window: Index) -> Arithmetic:
        return self.calculator.describe(window)

    def overlay(self, window: Index) -> str:
        return self._tags(self.calculator.chances(window)) if self.plan.traits.is_random else ""

    def cards(self) -> str:
        return derivation_cards(self.plan, self.scene, self.palette, self.room.width)

    def entry(self, window: Index) -> dict[str, Any]:
        entry = super().entry(window)
        return entry | self.spotlight.taps(window) if self.spotlight.is_dilated else entry

    def tables(self) -> dict[str, Any]:
        def edges(number: int, window: int) -> dict[str, Any]:
            """A window's share of the spotlight, the positions that it reads, and its ends and step to the next."""
            axis, reads = self.axes[number], self.calculator.reach(number, window).reads
            span = axis.start(window), axis.stop(window), axis.start(window + 1) - axis.start(window)
            return {
                **self.spotlight.edges(number, window),
                "reads": (reads.start, reads.stop, reads.step),
                "span": span,
            }

        bands = self.scene.bands
        return {
            "spotlight": self.spotlight.templates,
            "frame": self.spotlight.frame(),
            "edges": [{at: edges(number, at) for at in band.windows} for number, band in enumerate(bands)],
            "roomWidth": self.room.width,
            "timesRead": self.times_read,
            "own": [axis.bounds[Kind.INPUT] for axis in self.axes],
            "movable": self.scene.is_detail or self.axes[0].kernel > len(bands[0].cells),
            "corner": self.plane.own_coordinates(tuple(band.cells[0] for band in bands)),
            "planes": {"input": self.plane.place},
        }

    def _numbers(self, inputs: Array, outputs: Array) -> tuple[Array, Array]:
        """What the cells of each grid must have room for, given the values that are drawn."""
        return (np.array(self._read_shade.high) if self.show == "coverage" else inputs), outputs

    def _extras(self) -> str:
        return ""

    def _tags(self, texts: dict[Index, str]) -> str:
        return "".join(grid.tags(texts, self.palette) for grid in self.arrangement.inputs)

    def _input_title(self, grid: Grid) -> str:
        if grid.slice:
            kind, at = self.axes[0].kind(grid.slice[0]), exact(grid.slice[0] - self.axes[0].fill[0])
            return f"{'Padding' if kind is Kind.FILL else KIND_NAMES[kind].title()} slice {at}"
        what = "Times read" if self.show == "coverage" else "Input"
        if self.show == "coverage" and not self.scene.is_detail:
            return "Times that each cell is read"
        return f"{what}, detail" if self.scene.is_detail else f"{what} {times(self.plan.layout.spatial)}"

    def _output_title(self) -> str:
        if at := self.arrangement.output.slice:
            return f"Output slice {at[0]}"
        return "Output, detail" if self.scene.is_detail else f"Output {times(self.plan.counts)}"

    def _mask(self) -> tuple[dict[Index, set[int]], set[Index]]:
        """Return each cell that is a max, with its indices, and the cells that only tie with one."""
        chosen: dict[Index, set[int]] = {}
        tied: set[Index] = set()
        assert self.plane.indices is not None
        for window in self.scene.windows():
            if (cell := self.plane.chosen_cell(window)) is not None:
                chosen.setdefault(cell, set()).add(int(self.plane.indices[window]))
                reads = (reach.reads for reach in self.calculator.reaches(window))
                drawn = [[at for at in band.cells if at in r] for r, band in zip(reads, self.scene.bands, strict=True)]
                equal = np.argwhere(part(self.plane.cells, drawn) == self.plane.output[window])
                tied.update(tuple(axis[i] for axis, i in zip(drawn, at, strict=True)) for at in equal.tolist())
        return chosen, tied - chosen.keys()

    def _kind(self, at: Index) -> Kind:
        return max(map(dict.__getitem__, self._kinds, at))

    def _input_cell(self, grid: Grid, at: Index) -> Look:
        kind = self._kind(at)
        if kind >= Kind.PADDING:
            return self._look(Grids._outside, kind, self._stand_in(at, kind))
        reads = math.prod(map(dict.__getitem__, self.times_read, at))
        indices = self._chosen.get(at, ())
        mark = "winner" if indices else "tie" if at in self._tied else ""
        index = min(indices) if len(indices) == 1 else None
        shown_reads = reads if self.show == "coverage" else bool(reads)
        return self._look(Grids._inside, self.plane.cells[at], kind, shown_reads, mark, index)

    def _output_cell(self, window: Index) -> Look:
        indices = self.plane.indices if self.show == "mask" else None
        index = None if indices is None else int(indices[window])
        look = self._look(type(self)._result, self.plane.output[window], index)
        is_flagged = self.differs is not None and self.differs[window]
        return Look(look.shapes + self._output_flag, look.value) if is_flagged else look

    @cached_property
    def _output_flag(self) -> str:
        return self._flag(self.arrangement.output)

    def _look(self, draw: Callable[..., Look], *state: object) -> Look:
        """Most cells look like an earlier one."""
        if (draw, *state) not in self._looks:
            self._looks[draw, *state] = draw(self, *state)
        return self._looks[draw, *state]

    def _outside(self, kind: Kind, stand_in: str) -> Look:
        grid, paint = self.arrangement.inputs[0], svg.kind_paint(kind, self.palette)
        self.legend[KIND_NAMES[kind]] = paint
        return Look(grid.tile(paint) + (grid.label(stand_in, self.palette.muted) if grid.fitting([stand_in]) else ""))

    def _inside(self, value: Any, kind: Kind, reads: int, mark: str, index: int | None) -> Look:
        grid, palette, is_coverage = self.arrangement.inputs[0], self.palette, self.show == "coverage"
        name, paint, colour = KIND_NAMES[kind], svg.kind_paint(kind, palette), palette.ink
        if kind is Kind.INPUT and not reads:
            name, paint, colour = "never read", svg.unread_paint(palette), palette.muted
        self.legend[name] = f' fill="{self._read_shade(2)}"' if name == "input" and is_coverage else paint
        if name == "input":
            paint = f' fill="{self._read_shade(reads) if is_coverage else self._input_shade(value)}"'
        if self.show == "mask" and not mark:
            paint, colour = paint + ' fill-opacity=".4"', palette.muted
        footer, lift = self._index(grid, index)
        shapes = grid.tile(paint) + (mark and self._mark(grid, mark)) + footer
        shapes += grid.number(reads if is_coverage else value, colour, svg.BOLD if mark == "winner" else "", lift)
        return Look(shapes, exact(value))

    def _result(self, value: Any, index: int | None) -> Look:
        grid = self.arrangement.output
        footer, lift = self._index(grid, index)
        tile = grid.tile(f' fill="{self._output_shade(value)}"')
        return Look(tile + grid.number(value, self.palette.ink, lift=lift) + footer, exact(value))

    def _stand_in(self, at: Index, kind: Kind) -> str:
        """What a cell outside the data amounts to in the arithmetic."""
        if self.show == "coverage" or any(axis.clamps for axis in self.axes):
            return ""
        if self.plan.divides:
            counted = all(p in range(*axis.counted_bounds) for axis, p in zip(self.axes, at, strict=True))
            return "0" if counted else ""
        return {"max": "−∞", "stochastic": ""}.get(self.plan.op, "0") if kind is Kind.PADDING else ""

    def _mark(self, grid: Grid, name: str) -> str:
        width, dashes = (1.3, "3 3") if name == "tie" else (2.2, None)
        self.legend[name] = paint = svg.stroke(self.palette.mark, width, dashes)
        return svg.rect(grid.face.inset(1.5), f'{paint} class="pv-{name}"', grid.radius)

    def _index(self, grid: Grid, index: int | None) -> tuple[str, float]:
        return ("", 0) if index is None else grid.footer("#", index, self.palette.mark)


def part(array: Array, positions: list[list[int]]) -> Array:
    """Return the cells of an array at these positions along each axis."""
    return array[np.ix_(*(np.array(p, np.intp) for p in positions))]
