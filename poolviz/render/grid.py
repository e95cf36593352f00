"""Lays out a labelled grid of square cells, and colours them by their values."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from poolviz.analysis.explain.number_text import exact, rounded
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.layout import Array
from poolviz.render import svg
from poolviz.render.palette import Palette, blend
from poolviz.render.svg import Box

CAPTION_HEIGHT = 18
RULER_HEIGHT = 16
SMALLEST_FONT = 9
SMALLEST_CELL_WITH_FOOTER = 26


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

    @property
    def face(self) -> Box:
        """The painted part of a cell, from the cell's own corner."""
        return Box(0, 0, self.cell, self.cell).inset(max(0.6, self.cell / 32))

    def cells(self) -> Iterator[tuple[Index, str]]:
        """Each cell, and the attribute that moves it to its place."""
        lefts = [f"{self.x + j * self.cell:.5g}" for j in range(len(self.columns))]
        for i, row in enumerate([()] if self.rows is None else [(row,) for row in self.rows]):
            top = f"{self.y + i * self.cell:.5g}"
            for column, left in zip(self.columns, lefts, strict=True):
                yield (*self.slice, *row, column), f' transform="translate({left} {top})"'

    def place(self, at: Index) -> Box | None:
        """Where a cell lies, if it is in this grid."""
        *_, row, column = (0, *at)
        rows = self.rows or range(row, row + 1)
        if at[: len(self.slice)] != self.slice or row not in rows or column not in self.columns:
            return None
        left, top = self.columns.index(column) * self.cell, rows.index(row) * self.cell
        return Box(self.x + left, self.y + top, self.cell, self.cell)

    def tag(self, at: Index, content: str, palette: Palette) -> str:
        """A small label on a cell's top edge, in the current window's colour."""
        if (box := self.place(at)) is None:
            return ""
        size = min(11.5, self.cell / 3.7 + 0.8, (self.cell - 2) / (svg.DIGIT_WIDTH * (len(content) + 0.8)))
        width, centre = size * svg.DIGIT_WIDTH * (len(content) + 1.2), box.centre[0]
        pill = svg.rect(Box(centre - width / 2, box.y - 2, width, size + 2), f' fill="{palette.accent_text}"', size / 2)
        return pill + svg.text(centre, box.y - 1 + size / 2, content, size, palette.background, svg.BOLD)

    def footer(self, content: str, colour: str, weight: str = ' font-weight="600"') -> tuple[str, float]:
        """A note at the foot of a cell, and how far the value moves up for it."""
        if not content or self.cell < SMALLEST_CELL_WITH_FOOTER:
            return "", 0
        size = min(11.5, self.cell / 3.3, (self.face.width - 5) / (svg.DIGIT_WIDTH * len(content)))
        return svg.text(self.cell / 2, self.cell * 0.74, content, size, colour, weight), 0.13

    def tile(self, paint: str) -> str:
        return svg.rect(self.face, paint, self.radius)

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

    def label(self, content: str, colour: str, extra: str = "", lift: float = 0) -> str:
        size = min(max(self.cell * 0.36, 11), 17, (self.face.width - 3) / (svg.DIGIT_WIDTH * len(content)))
        return svg.text(self.cell / 2, self.cell * (0.5 - lift), content, size, colour, extra)


def cell_text(value: Any) -> str:
    return rounded(value, 2 if abs(float(value)) < 1 or abs(float(value)) >= 1e6 else 3)


def smallest_cell(values: Array) -> float:
    """The cell size at which these values can still be read."""
    widest = max((len(cell_text(value)) for value in np.unique(values)), default=1)
    return max(16, min(widest, 6) * SMALLEST_FONT * svg.DIGIT_WIDTH + 4)


def ordinary_range(values: Array) -> tuple[float, float]:
    """Start values and infinities are left out, so that they do not stretch a scale of colours."""
    ordinary = values[np.abs(values, dtype=np.float64) < 1e38]
    return (float(ordinary.min()), float(ordinary.max())) if ordinary.size else (0, 0)


class Shades:
    """Gives each value its colour, on a scale from the lowest of `values` to the highest."""

    def __init__(self, scale: tuple[str, str], values: Array) -> None:
        self.scale, (self.low, self.high) = scale, ordinary_range(values)

    def __call__(self, value: Any) -> str:
        share = (float(value) - self.low) / (self.high - self.low) if self.high > self.low else 0.4
        return blend(self.scale, round(min(max(share, 0), 1), 2) if share == share else 0)
