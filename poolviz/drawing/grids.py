"""The input and output grids of a scene, and the spotlight on one window."""

import itertools
import math
from html import escape

import numpy as np

from poolviz.analysis.arithmetic import Calculator
from poolviz.analysis.coverage import times_read
from poolviz.analysis.number_text import exact
from poolviz.analysis.pooled import Index, PooledPlane, subscript
from poolviz.drawing import svg
from poolviz.drawing.arrangement import arrange
from poolviz.drawing.grid import Grid, Shades, cell_text, smallest_cell
from poolviz.drawing.overview import draw_overview
from poolviz.drawing.palette import Palette
from poolviz.drawing.scene import Scene, Show
from poolviz.drawing.svg import Box
from poolviz.plan.axis import Kind
from poolviz.plan.layout import Array
from poolviz.plan.steps import times

KIND_NAMES = {Kind.INPUT: "input", Kind.FILL: "padding layer", Kind.PADDING: "padding", Kind.OVERHANG: "overhang"}
SMALLEST_CELL_WITH_INDEX = 26


def key(index: Index) -> str:
    return ",".join(map(str, index))


class Grids:
    def __init__(self, plane: PooledPlane, scene: Scene, palette: Palette, show: Show = "values") -> None:
        self.plane, self.scene, self.palette, self.show = plane, scene, palette, show
        self.axes, self.calculator = plane.plan.axes, Calculator(plane)
        self.legend: dict[str, str] = {}  # the paint of each kind of cell that was drawn
        pairs = list(zip(self.axes, scene.bands, strict=True))
        self._kinds = [{at: axis.kind(at) for at in band.cells} for axis, band in pairs]
        self._reads = [
            {at: int(times_read(axis, range(at, at + 1))[0]) for at in band.cells}
            if band.cells.step > 1
            else dict(zip(band.cells, times_read(axis, band.cells).tolist(), strict=True))
            for axis, band in pairs
        ]
        inputs = _part(plane.cells, [[at for at in band.cells if 0 <= at < axis.size] for axis, band in pairs])
        outputs = _part(plane.output, [list(band.windows) for band in scene.bands])
        self._input_shade = Shades(palette.values, inputs)
        self._output_shade = Shades(palette.values, outputs) if plane.plan.op == "sum" else self._input_shade
        most = math.prod(max(counts.values()) for counts in self._reads)
        self._read_shade = Shades(palette.reads, np.array([1, max(most, 2)]))
        self._winners, self._tied = self._mask() if show == "mask" else ({}, set())
        self.arrangement = arrange(scene, smallest_cell(inputs), smallest_cell(outputs))

    def draw(self, current: Index | None = None) -> str:
        palette, layout = self.palette, self.arrangement
        beam, frames = ("", "") if current is None else self.spotlight(current)
        content = svg.patterns(palette) + svg.group(beam, class_="pv-beam")
        if layout.overview:
            content += draw_overview(self.plane, self.scene, layout.overview, palette)
        origin = tuple(axis.fill[0] for axis in self.axes)
        content += "".join(grid.heading(self._input_title(grid), origin, palette) for grid in layout.inputs)
        content += layout.output.heading(self._output_title(), (0, 0), palette)
        inputs = "".join(self._input_cell(grid, *cell) for grid in layout.inputs for cell in grid.cells())
        outputs = "".join(self._output_cell(*cell) for cell in layout.output.cells())
        for name, cells in (("input", inputs), ("output", outputs)):
            label = f"{name.title()} grid. Arrow keys move between cells."
            content += svg.group(cells, class_=f"pv-{name}", tabindex=0, role="application", aria_label=label)
        content += svg.group(frames, class_="pv-spot", pointer_events="none")
        return svg.document(layout.width, layout.height, content, class_="pv-grids", role="group")

    def spotlight(self, window: Index) -> tuple[str, str]:
        """What goes under the cells, and what goes over them, to show one window."""
        layout, accent = self.arrangement, self.palette.accent
        positions = [axis.positions(at) for axis, at in zip(self.axes, window, strict=True)]
        low, high = (tuple(p[end] for p in positions) for end in (0, -1))
        width = 3 if layout.inputs[0].cell > 24 else 2
        is_dilated = any(p.step > 1 and len(p) > 1 for p in positions[-2:])
        frames, source = [], None
        for grid in layout.inputs:
            if source := grid.around(low, high):
                frames.append(
                    svg.outline(
                        source, accent, 1 if is_dilated else width, grid.radius + 2, "4 3" if is_dilated else None
                    )
                )
                if is_dilated:
                    frames.append(self._taps(grid, positions, width))
        target = layout.output.around(window, window)
        assert target is not None
        frames.append(svg.outline(target, accent, width, layout.output.radius + 2))
        return self._beam(source, target) if source else "", "".join(frames)

    def _taps(self, grid: Grid, positions: list[range], width: float) -> str:
        drawn = ([at for at in band.cells if at in p] for p, band in zip(positions, self.scene.bands, strict=True))
        boxes = (grid.around(at, at) for at in itertools.product(*list(drawn)[-2:]))
        path = "".join(f"M{b.x:.0f} {b.y:.0f}h{b.width:.0f}v{b.height:.0f}h-{b.width:.0f}z" for b in boxes if b)
        paint = svg.attributes(fill="none", stroke=self.palette.accent, stroke_width=width, stroke_linejoin="round")
        return f'<path d="{path}"{paint}/>'

    def _beam(self, source: Box, target: Box) -> str:
        if self.arrangement.is_stacked:
            corners = (source.x, source.bottom, source.right, source.bottom, target.right, target.y, target.x, target.y)
        else:
            corners = (source.right, source.y, target.x, target.y, target.x, target.bottom, source.right, source.bottom)
        points = " ".join(f"{value:.0f}" for value in corners)
        return f'<polygon points="{points}" fill="{self.palette.accent}" opacity=".13"/>'

    def _input_title(self, grid: Grid) -> str:
        if grid.slice:
            kind, at = self.axes[0].kind(grid.slice[0]), exact(grid.slice[0] - self.axes[0].fill[0])
            return f"{'Padding' if kind is Kind.FILL else KIND_NAMES[kind].title()} slice {at}"
        what = "Times read" if self.show == "coverage" else "Input"
        if self.show == "coverage" and not self.scene.is_detail:
            return "Times that each cell is read"
        return f"{what}, detail" if self.scene.is_detail else f"{what} {times(self.plane.plan.layout.spatial)}"

    def _output_title(self) -> str:
        if at := self.arrangement.output.slice:
            return f"Output slice {at[0]}"
        return "Output, detail" if self.scene.is_detail else f"Output {times(self.plane.plan.counts)}"

    def _mask(self) -> tuple[dict[Index, set[int]], set[Index]]:
        """Each winning cell with its indices, and the cells that tie with a winner."""
        winners: dict[Index, set[int]] = {}
        tied: set[Index] = set()
        assert self.plane.indices is not None
        for window in self.scene.windows():
            if (winner := self.plane.winner(window)) is not None:
                winners.setdefault(winner, set()).add(int(self.plane.indices[window]))
                reads = (reach.reads for reach in self.calculator.reaches(window))
                drawn = [[at for at in band.cells if at in r] for r, band in zip(reads, self.scene.bands, strict=True)]
                equal = np.argwhere(_part(self.plane.cells, drawn) == self.plane.output[window])
                tied.update(tuple(axis[i] for axis, i in zip(drawn, at, strict=True)) for at in equal.tolist())
        return winners, tied - winners.keys()

    def _input_cell(self, grid: Grid, at: Index, box: Box) -> str:
        palette = self.palette
        kind = max(kinds[p] for kinds, p in zip(self._kinds, at, strict=True))
        paint = svg.kind_paint(kind, palette)
        if kind >= Kind.PADDING:
            self.legend[KIND_NAMES[kind]] = paint
            stand_in = self._stand_in(at, kind)
            return svg.rect(box, paint, grid.radius) + (stand_in and grid.label(box, stand_in, palette.muted))
        value, name = self.plane.cells[at], KIND_NAMES[kind]
        reads = math.prod(counts[p] for counts, p in zip(self._reads, at, strict=True))
        label, colour, marks, weight, lift = cell_text(value), palette.ink, "", "", 0.0
        if kind is Kind.INPUT and not reads:
            name, paint, colour = "never read", svg.unread_paint(palette), palette.muted
        self.legend[name] = paint
        if self.show == "coverage":
            label = str(reads)
        if name == "input":
            paint = f' fill="{self._read_shade(reads) if self.show == "coverage" else self._input_shade(value)}"'
            if self.show == "coverage":
                self.legend[name] = f' fill="{self._read_shade(2)}"'
        if self.show == "mask":
            if at in self._winners:
                marks, weight = self._mark(grid, box, "winner"), ' font-weight="700"'
                if len(self._winners[at]) == 1:
                    index, lift = self._index(grid, box, *self._winners[at])
                    marks += index
            elif at in self._tied:
                marks = self._mark(grid, box, "tie")
            else:
                paint, colour = paint + ' opacity=".45"', palette.muted
        own = self.plane.own_coordinates(at)
        data = f'data-at="{key(at)}" data-name="{subscript("x", own)}" data-value="{escape(exact(value))}"'
        data += f' data-reads="{reads}"' + (f' data-edit="{key(own)}"' if kind is Kind.INPUT else "")
        return f"<g {data}>{svg.rect(box, paint, grid.radius)}{marks}{grid.label(box, label, colour, weight, lift)}</g>"

    def _stand_in(self, at: Index, kind: Kind) -> str:
        """What a cell outside the data amounts to in the arithmetic."""
        op = self.plane.plan.op
        if self.show == "coverage" or any(axis.clamps for axis in self.axes):
            return ""
        if op == "avg":
            counted = all(p in range(*axis.counted_bounds) for axis, p in zip(self.axes, at, strict=True))
            return "0" * counted
        return ("−∞" if op == "max" else "0") * (kind is Kind.PADDING)

    def _mark(self, grid: Grid, box: Box, name: str) -> str:
        paint = svg.attributes(
            fill="none",
            stroke=self.palette.winner,
            stroke_width=1.3 if name == "tie" else 2.2,
            stroke_dasharray="3 3" if name == "tie" else None,
        )
        self.legend[name] = paint
        return svg.rect(box.inset(1.5), f'{paint} class="pv-{name}"', grid.radius)

    def _index(self, grid: Grid, box: Box, index: int) -> tuple[str, float]:
        """An index at the foot of a cell, and how far the value moves up for it."""
        label = f"#{exact(index)}"
        size = min(11.5, grid.cell / 3.3, (box.width - 5) / (svg.DIGIT_WIDTH * len(label)))
        if grid.cell < SMALLEST_CELL_WITH_INDEX or size < 6.5:
            return "", 0
        y = box.y + box.height * 0.75
        return svg.text(box.centre[0], y, label, size, self.palette.winner, ' font-weight="600"'), 0.13

    def _output_cell(self, window: Index, box: Box) -> str:
        grid, value = self.arrangement.output, self.plane.output[window]
        index, lift = ("", 0.0)
        if self.show == "mask" and self.plane.indices is not None:
            index, lift = self._index(grid, box, int(self.plane.indices[window]))
        shape = svg.rect(box, f' fill="{self._output_shade(value)}"', grid.radius)
        label = grid.label(box, cell_text(value), self.palette.ink, lift=lift)
        return f'<g data-window="{key(window)}">{shape}{label}{index}</g>'


def _part(array: Array, positions: list[list[int]]) -> Array:
    return array[np.ix_(*(np.array(p, np.intp) for p in positions))]
