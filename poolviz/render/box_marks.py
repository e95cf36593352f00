"""Draws boxes, bins and sample points over a feature map, in which cell i spans i to i + 1."""

import itertools
from collections.abc import Container

import numpy as np

from poolviz.analysis.explain.box_steps import bin_cells, box_rounding, rounds_in_image
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.regions import RegionPlan
from poolviz.render import svg
from poolviz.render.grid import Grid
from poolviz.render.palette import Palette
from poolviz.render.svg import Box

MOST_BOXES = 30
MOST_LINES = 64
SPILL = 11  # how far outside the map anything is drawn


class BoxMarks:
    def __init__(self, plan: RegionPlan, box: int, grid: Grid, palette: Palette) -> None:
        self.plan, self.box, self.grid, self.palette = plan, box, grid, palette
        rows = plan.boxes.array
        same_item = np.flatnonzero(rows[:, 0] == rows[box, 0])[:MOST_BOXES].tolist()
        self.corners = {n: [float(str(at)) for at in rows[n, 1:]] for n in [*(n for n in same_item if n != box), box]}

    def _pixel(self, axis: int, at: float) -> float:
        whole = self.grid.box
        low, high = (whole.x, whole.right) if axis else (whole.y, whole.bottom)
        return min(max(low + float(at) * self.grid.cell, low - SPILL), high + SPILL)

    def _area(self, rows: tuple[float, float], columns: tuple[float, float]) -> Box:
        top, bottom = sorted(self._pixel(0, at) for at in rows)
        left, right = sorted(self._pixel(1, at) for at in columns)
        return Box(left, top, right - left, bottom - top)

    def _span(self, axis: int, first: int, last: int) -> tuple[float, float]:
        """From the start of one bin to the end of another, before clipping."""
        cuts = self.plan.cuts[axis]
        if cuts.samples is None:
            return cuts.low[self.box, first], cuts.high[self.box, last]
        start, length = cuts.start[self.box], cuts.length[self.box] / self.plan.counts[axis]
        return start + first * length, start + (last + 1) * length

    def _drawn_box(self, number: int) -> Box:
        x1, y1, x2, y2 = (at * float(self.plan.sides[0].scale) for at in self.corners[number])
        return self._area((y1, y2), (x1, x2))

    def boxes(self, legend: dict[str, str], numbers: Container[int]) -> str:
        """Draw the boxes that have these numbers. The current one can be dragged."""
        shapes = ""
        for number in (number for number in self.corners if number in numbers):
            words = f"Box {number}. Arrow keys move it, and with Shift resize it."
            live = {"class_": "pv-box", **svg.FOCUSABLE, "aria_label": words} if number == self.box else {}
            shapes += svg.group(self.shapes_of(number), **live, data_box=number)
        legend["box"] = svg.stroke(self.palette.ink, 2)
        return shapes

    def shapes_of(self, number: int, has_grips: bool = True) -> str:
        """Draw a box and its number, and the corners of the current one. Without `has_grips` they are only seen."""
        area, is_current, palette = self._drawn_box(number), number == self.box, self.palette
        colour = palette.ink if is_current else palette.muted
        label = Box(area.x + 7, area.y - 13, 9 + 6.5 * len(str(number)), 14)
        shapes = svg.outline(area, colour, 2 if is_current else 1.4, 1, None if is_current else "5 3")
        shapes += svg.rect(label, f' fill="{colour}"', 3) + svg.text(*label.centre, str(number), 11, palette.background)
        x1, y1, x2, y2 = self.corners[number]
        ys, xs = (area.y, area.bottom)[:: 1 if y1 <= y2 else -1], (area.x, area.right)[:: 1 if x1 <= x2 else -1]
        for grip, (y, x) in enumerate(itertools.product(ys, xs) if is_current else ()):
            paint = svg.attributes(fill=palette.background, stroke=colour, stroke_width=1.6)
            shapes += svg.rect(Box(x - 4.5, y - 4.5, 9, 9), paint + (f' data-grip="{grip}"' if has_grips else ""), 2)
        return shapes

    def winner(self, row: float, column: float) -> str:
        """Ring the point that gave the max."""
        place = svg.attributes(cx=f"{self._pixel(1, column + 0.5):.5g}", cy=f"{self._pixel(0, row + 0.5):.5g}")
        return f'<circle class="pv-winner"{place} r="7.5"{svg.stroke(self.palette.mark, 2.2)}/>'

    def outline(self) -> str:
        """Draw the current box with nothing to drag it by."""
        return svg.outline(self._drawn_box(self.box), self.palette.ink, 1.6, 1)

    def bins(self, legend: dict[str, str], is_detailed: bool) -> str:
        palette, (rows, columns) = self.palette, self.plan.counts
        whole = self._area(self._span(0, 0, rows - 1), self._span(1, 0, columns - 1))
        legend["bins"] = line = svg.stroke(palette.mark, 1.3)
        spans = [[self._span(axis, i, i) for i in range(min(n, MOST_LINES))] for axis, n in enumerate((rows, columns))]
        ys, xs = ({self._pixel(axis, at) for span in each for at in span} for axis, each in enumerate(spans))
        path = "".join(f"M{whole.x:.5g} {y:.5g}H{whole.right:.5g}" for y in sorted(ys))
        path += "".join(f"M{x:.5g} {whole.y:.5g}V{whole.bottom:.5g}" for x in sorted(xs))
        shapes = f'<path d="{path}"{line}/>'
        if self.plan.op == "roi_align":
            shapes += self._points(range(rows), range(columns), palette.mark, 2.2) if is_detailed else ""
        else:
            shapes = self._overlaps(spans, whole, legend) + shapes
        return svg.group(shapes, pointer_events="none")

    def rounding(self, legend: dict[str, str], has_outline: bool = False) -> str:
        """Hatch what rounding adds to the box or takes from it, and then the last cell, where that is counted in."""
        roundings, palette = [box_rounding(self.plan, self.box, axis) for axis in (0, 1)], self.palette
        box, moved = self._drawn_box(self.box), self._area(*(tuple(each.after) for each in roundings))
        whole = self._area(*((each.after[0], each.after[1] + each.last) for each in roundings))
        is_exact = self.plan.op == "roi_align"
        error = "moved by half a cell" if is_exact else "rounding error"
        last = f"last {'pixel' if rounds_in_image(self.plan) else 'cell'}, counted in"
        shapes = ""
        for name, pattern, one, other in ((error, "error", box, moved), (last, "last", moved, whole)):
            if not np.allclose(one, other, rtol=0, atol=0.01):
                legend[name] = paint = svg.pattern_paint(pattern, palette)
                shapes += f'<path d="{one.path}{other.path}" fill-rule="evenodd"{paint}/>'
        if has_outline:
            legend["what is pooled" if is_exact else "rounded box"] = paint = svg.stroke(palette.mark, 2)
            shapes += svg.rect(moved, paint, 1)
        return svg.group(shapes, pointer_events="none")

    def _overlaps(self, spans: list[list[tuple[float, float]]], whole: Box, legend: dict[str, str]) -> str:
        path = ""
        for axis, each in enumerate(spans):
            for low, high in sorted({(later[0], earlier[1]) for earlier, later in itertools.pairwise(each)}):
                if low < high:
                    a, b = self._pixel(axis, low), self._pixel(axis, high)
                    path += (whole._replace(x=a, width=b - a) if axis else whole._replace(y=a, height=b - a)).path
        if path:
            legend["bins overlap"] = svg.pattern_paint("overlap", self.palette)
        return path and f'<path d="{path}"{legend["bins overlap"]}/>'

    def _points(self, rows: range, columns: range, colour: str, radius: float) -> str:
        places = []
        for axis, (cuts, bins) in enumerate(zip(self.plan.cuts, (rows, columns), strict=True)):
            assert cuts.samples
            part = self.box, slice(bins.start, bins.stop)
            at, exists = cuts.samples.at[part], cuts.samples.exists[part]
            places.append([self._pixel(axis, point + 0.5) for point in at[exists][:MOST_LINES]])
        path = "".join(f"M{x:.5g} {y:.5g}h0" for y, x in itertools.product(*places))
        return f'<path d="{path}" stroke="{colour}" stroke-width="{2 * radius}" stroke-linecap="round"/>'

    def lit(self, window: Index, target: Box, has_points: bool) -> str:
        """One bin, and a beam from it to its output."""
        accent, (row, column) = self.palette.accent, window
        cells = bin_cells(self.plan, self.box, window)
        is_clipped = all(cells) and self.plan.op != "roi_align"
        spans = [(r.start, r.stop) if is_clipped else self._span(i, window[i], window[i]) for i, r in enumerate(cells)]
        area = self._area(*spans)
        edge = max(area.right, self.grid.box.right)  # the beam starts beside the map, so as not to tint it
        corners = (edge, area.y), (target.x, target.y), (target.x, target.bottom), (edge, area.bottom)
        points = " ".join(f"{x:.5g},{y:.5g}" for x, y in corners)
        shapes = f'<polygon points="{points}" fill="{accent}" opacity=".13"/>' if target.x > edge else ""
        shapes += svg.outline(area, accent, 3 if self.grid.cell > 20 else 2, 3, None if all(cells) else "4 3")
        if self.plan.op == "roi_align" and has_points:
            shapes += self._points(range(row, row + 1), range(column, column + 1), self.palette.background, 3.6)
            shapes += self._points(range(row, row + 1), range(column, column + 1), accent, min(2.6, self.grid.cell / 6))
        return shapes
