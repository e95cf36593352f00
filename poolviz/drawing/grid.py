"""A labelled grid of square cells, and where each lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolviz.analysis.number_text import exact, rounded
from poolviz.analysis.pooled import Index
from poolviz.drawing import svg
from poolviz.drawing.palette import Palette, blend
from poolviz.drawing.svg import Box
from poolviz.plan.layout import Array

CAPTION_HEIGHT = 18
RULER_HEIGHT = 16
SMALLEST_FONT = 9


@dataclass(frozen=True)
class Grid:
    """Cells are addressed by `slice`, then a row unless `rows` is None, then a column."""

    x: float
    y: float
    cell: float
    rows: range | None
    columns: range
    slice: Index = ()

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, len(self.columns) * self.cell, len(self.rows or "1") * self.cell)

    @property
    def radius(self) -> float:
        return min(self.cell / 9, 5)

    def cells(self) -> Iterator[tuple[Index, Box]]:
        gap = max(0.6, self.cell / 32)
        for i, row in enumerate([()] if self.rows is None else [(row,) for row in self.rows]):
            for j, column in enumerate(self.columns):
                box = Box(self.x + j * self.cell, self.y + i * self.cell, self.cell, self.cell)
                yield (*self.slice, *row, column), box.inset(gap)

    def around(self, low: Index, high: Index) -> Box | None:
        """The box from cell `low` to cell `high`, cut to the grid."""
        spans = []
        for drawn, first, last in ((self.columns, low[-1], high[-1]), self._row_span(low, high)):
            first, stop = max(first, drawn.start), min(last + 1, drawn.stop)
            if first >= stop:
                return None
            spans.append(((first - drawn.start) * self.cell, (stop - first) * self.cell))
        (x, width), (y, height) = spans
        return Box(self.x + x, self.y + y, width, height)

    def _row_span(self, low: Index, high: Index) -> tuple[range, int, int]:
        return (range(1), 0, 0) if self.rows is None else (self.rows, low[-2], high[-2])

    def heading(self, title: str, origin: Index, palette: Palette) -> str:
        """The title and the rulers, which count from `origin`."""
        size = min(11, max(SMALLEST_FONT, self.cell / 2.6))
        parts = [svg.caption(self.x + 1, self.y - RULER_HEIGHT - CAPTION_HEIGHT / 2, title, palette)]
        widest = max(len(str(at - origin[-1])) for at in (self.columns[0], self.columns[-1]))
        every = 1 + int(widest * size * svg.DIGIT_WIDTH + 3) // int(self.cell)
        for j, column in list(enumerate(self.columns))[::every]:
            x = self.x + (j + 0.5) * self.cell
            parts.append(svg.text(x, self.y - RULER_HEIGHT / 2, exact(column - origin[-1]), size, palette.muted))
        for i, row in enumerate(self.rows or ()):
            y, label = self.y + (i + 0.5) * self.cell, exact(row - origin[-2])
            parts.append(svg.text(self.x - 4, y, label, size, palette.muted, ' text-anchor="end"'))
        return svg.group("".join(parts), aria_hidden="true")

    def label(self, box: Box, content: str, colour: str, extra: str = "", lift: float = 0) -> str:
        size = min(max(self.cell * 0.36, 11), 17, (box.width - 3) / (svg.DIGIT_WIDTH * len(content)))
        return svg.text(box.centre[0], box.centre[1] - lift * self.cell, content, size, colour, extra)


def cell_text(value: Any) -> str:
    return rounded(value, 2 if abs(float(value)) < 1 or abs(float(value)) >= 1e6 else 3)


def smallest_cell(values: Array) -> float:
    """The cell size at which these values can still be read."""
    widest = max((len(cell_text(value)) for value in np.unique(values)), default=1)
    return max(16, min(widest, 6) * SMALLEST_FONT * svg.DIGIT_WIDTH + 4)


class Shades:
    """Colours for values. Start values and infinities do not stretch the scale."""

    def __init__(self, scale: tuple[str, str], *arrays: Array) -> None:
        values = np.concatenate([array.ravel().astype(np.float64) for array in arrays])
        ordinary = values[np.abs(values) < 1e38]
        self.scale = scale
        self.low = float(ordinary.min()) if len(ordinary) else 0.0
        self.high = float(ordinary.max()) if len(ordinary) else 0.0

    def __call__(self, value: Any) -> str:
        share = (float(value) - self.low) / (self.high - self.low) if self.high > self.low else 0.4
        return blend(self.scale, round(min(max(share, 0), 1), 2) if share == share else 0)
