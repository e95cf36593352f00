"""Lays out a labelled grid of square cells, and colours them by their values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from poolviz.analysis.explain.number_text import exact, rounded
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.layout import Array
from poolviz.render import svg
from poolviz.render.palette import Palette, blend
from poolviz.render.sheet import merged
from poolviz.render.svg import Box

CAPTION_HEIGHT = 18
RULER_HEIGHT = 16
SMALLEST_FONT = 9
SMALLEST_CELL_WITH_FOOTER = 26
MOST_SEPARATE_CELLS = 400


class Look(NamedTuple):
    """How a cell is drawn, from its own corner."""

    shapes: str
    value: str | None = None  # in full, for a cell that can be pointed at


@dataclass(frozen=True)
class Grid:
    """Cells are addressed by `slice`, then a row unless `rows` is None, then a column."""

    x: float
    y: float
    cell: float
    rows: range | None
    columns: range
    slice: Index = ()
    least_font: float = 0  # a number that would need a smaller one is shortened, or left out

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

    def cells(self) -> Iterator[tuple[Index, tuple[float, float]]]:
        """Each cell, with its left and its top."""
        for i, row in enumerate([()] if self.rows is None else [(row,) for row in self.rows]):
            for j, column in enumerate(self.columns):
                yield (*self.slice, *row, column), (self.x + j * self.cell, self.y + i * self.cell)

    def draw(self, look: Callable[[Index], Look], name: str = "", is_live: bool = False) -> str:
        """Draw every cell. The script finds those that have a value by the data attribute `name`."""
        cells = [(at, corner, look(at)) for at, corner in self.cells()]
        if is_live and len(cells) > MOST_SEPARATE_CELLS and all(each.shapes.count("<text") < 2 for *_, each in cells):
            shapes = merged(self.box, self.cell, [each.shapes for *_, each in cells])
            frame = ",".join(f"{n:.6g}" for n in (self.x, self.y, self.cell, len(self.columns)))
            values = " ".join([each.value or "" for *_, each in cells])
            data = {"data_sheet": name, "data_first": key(cells[0][0]), "data_frame": frame, "data_values": values}
            return svg.group(svg.rect(self.box, ' fill="none" pointer-events="all"') + shapes, **data)
        drawn = []
        for at, (left, top), (shapes, value) in cells:
            data_text = "" if value is None else f' data-{name}="{key(at)}" data-value="{value}"'
            drawn.append(f'<g{data_text} transform="translate({left:.5g} {top:.5g})">{shapes}</g>')
        return "".join(drawn)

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
        size = max(size, self.least_font)
        width, centre = size * svg.DIGIT_WIDTH * (len(content) + 1.2), box.centre[0]
        pill = svg.rect(Box(centre - width / 2, box.y - 2, width, size + 2), f' fill="{palette.accent_text}"', size / 2)
        return pill + svg.text(centre, box.y - 1 + size / 2, content, size, palette.background, svg.BOLD)

    def footer(self, content: str, colour: str, weight: str = ' font-weight="600"') -> tuple[str, float]:
        """A note at the foot of a cell, and how far the value moves up for it."""
        if not content or self.cell < SMALLEST_CELL_WITH_FOOTER:
            return "", 0
        size = min(11.5, max(self.cell / 3.3, self.least_font), (self.face.width - 5) / svg.text_width(content))
        if size < self.least_font or self.cell < 3 * self.least_font:
            return "", 0
        return svg.text(self.cell / 2, self.cell * 0.74, content, size, colour, weight), 0.13

    def tile(self, paint: str) -> str:
        return svg.rect(self.face, paint, self.radius)

    def heading(self, title: str, origin: Index, palette: Palette) -> str:
        """The title and the rulers, which count from `origin`."""
        size = min(11, max(SMALLEST_FONT, self.least_font, self.cell / 2.6))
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
        content = content if self._font(content) >= self.least_font else "…"
        return svg.text(self.cell / 2, self.cell * (0.5 - lift), content, self._font(content), colour, extra)

    def number(self, value: Any, colour: str, extra: str = "", lift: float = 0) -> str:
        """Label a cell with a value, which loses a digit if it would not fit."""
        content = cell_text(value)
        if self._font(content) < self.least_font and "." in content:
            content = rounded(value, 1 if abs(float(value)) < 1 else 2)
        return self.label(content, colour, extra, lift)

    def _font(self, content: str) -> float:
        margin = 1 if self.least_font else 3
        return min(max(self.cell * 0.36, 11), 17, (self.face.width - margin) / svg.text_width(content))


def key(index: Index) -> str:
    return ",".join(map(str, index))


def cell_text(value: Any) -> str:
    return rounded(value, 2 if abs(float(value)) < 1 or abs(float(value)) >= 1e6 else 3)


def smallest_cell(values: Array, least_font: float = 0) -> float:
    """The cell size at which these values can still be read."""
    texts = [cell_text(value) for value in np.unique(values)]
    if least_font:
        return max(16, max(map(svg.text_width, texts), default=0) * least_font + 5)
    return max(16, round(min(max(map(len, texts), default=1), 6) * SMALLEST_FONT * svg.DIGIT_WIDTH + 4))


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
