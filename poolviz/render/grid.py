"""Lays out a labelled grid of square cells, and colours them by their values."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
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
SMALLEST_FONT = 11  # a number that would need a smaller one is shortened, or left out
SMALLEST_CELL_WITH_FOOTER = 26
SMALLEST_CELL_WITH_TAGS = 30
MOST_SEPARATE_CELLS = 400


class Look(NamedTuple):
    """How a cell is drawn, from its own corner."""

    shapes: str
    value: str | None = None  # in full, for a cell that can be pointed at


class Legible(NamedTuple):
    """The smallest cells in which some numbers can be read: as they are, and at their shortest."""

    full: float
    short: float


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

    def tags(self, texts: Mapping[Index, str], palette: Palette) -> str:
        """Small labels on cells' top edges, in the current window's colour. None are drawn if they would collide."""
        widths = {at: SMALLEST_FONT * svg.text_width(text) + 7 for at, text in texts.items()}
        if len(texts) > 1 and max(*widths.values(), SMALLEST_CELL_WITH_TAGS) > self.cell:
            return ""
        shapes = ""
        for at, text in texts.items():
            if box := self.place(at):
                pill = Box(box.centre[0] - widths[at] / 2, box.y - 4, widths[at], SMALLEST_FONT + 1)
                shapes += svg.rect(pill, f' fill="{palette.accent_text}"', 6)
                shapes += svg.text(*pill.centre, text, SMALLEST_FONT, palette.background, svg.BOLD)
        return shapes

    def footer(self, name: str, value: Any, colour: str, weight: str = ' font-weight="600"') -> tuple[str, float]:
        """A named number at the foot of a cell, and how far the cell's own value moves up for it."""
        texts = [str(value).replace("-", "−")] if type(value) in (int, str) else spellings(value)
        content = self.fitting(name + text for text in texts)
        if not content or self.cell < SMALLEST_CELL_WITH_FOOTER:
            return "", 0
        return svg.text(self.cell / 2, self.cell * 0.75, content, SMALLEST_FONT, colour, weight), 0.16

    def tile(self, paint: str) -> str:
        return svg.rect(self.face, paint, self.radius)

    def heading(self, title: str, origin: Index, palette: Palette) -> str:
        """The title and the rulers, which count from `origin`."""
        size = SMALLEST_FONT
        parts = [svg.caption(self.x + 1, self.y - RULER_HEIGHT - CAPTION_HEIGHT / 2, title, palette)]

        def labelled(cells: range, first: int, room: float) -> list[tuple[float, str]]:
            """Where labels would crowd, only round numbers get one."""
            every = next((n for n in (1, 2, 5) if n * self.cell >= room), 10)
            places = [(i, at - first) for i, at in enumerate(cells)]
            return [((i + 0.5) * self.cell, exact(at)) for i, at in places if at % every == 0 or len(cells) == 1]

        widest = max(len(str(at - origin[-1])) for at in (self.columns[0], self.columns[-1]))
        for x, label in labelled(self.columns, origin[-1], widest * size * svg.DIGIT_WIDTH + 6):
            parts.append(svg.text(self.x + x, self.y - RULER_HEIGHT / 2, label, size, palette.muted))
        for y, label in labelled(self.rows, origin[-2], size + 6) if self.rows else ():
            parts.append(svg.text(self.x - 4, self.y + y, label, size, palette.muted, ' text-anchor="end"'))
        return svg.group("".join(parts), aria_hidden="true", class_="pv-labels")

    def label(self, content: str, colour: str, extra: str = "", lift: float = 0) -> str:
        content = self.fitting([content]) or "…"
        wanted = max(self.cell * 0.36, 0 if lift else min(self.cell / 2, 13))
        size = max(min(wanted, 17, (self.face.width - 4) / svg.text_width(content)), SMALLEST_FONT)
        return svg.text(self.cell / 2, self.cell * (0.5 - lift), content, size, colour, extra)

    def number(self, value: Any, colour: str, extra: str = "", lift: float = 0) -> str:
        """Label a cell with a value, which loses a digit if it would not fit."""
        return self.label(self.fitting(spellings(value)) or "…", colour, extra, lift)

    def fitting(self, texts: Iterable[str]) -> str:
        """The first of these that can be read in a cell, or nothing."""
        return next((text for text in texts if _tightest_cell(text) <= self.cell), "")


def key(index: Index) -> str:
    return ",".join(map(str, index))


def cell_text(value: Any) -> str:
    return rounded(value, 2 if abs(float(value)) < 1 or abs(float(value)) >= 1e6 else 3)


def spellings(value: Any) -> Iterator[str]:
    """Write a cell's value, and then ever more briefly: with no leading zero, and with a digit less."""
    yield (text := cell_text(value))
    if "." in text:
        for briefer in (text, rounded(value, 1 if abs(float(value)) < 1 or "e" in text else 2)):
            yield briefer.replace("0.", ".", 1) if briefer.lstrip("−").startswith("0.") else briefer


def _tightest_cell(text: str) -> int:
    return math.ceil(SMALLEST_FONT * svg.text_width(text) + 1.6)


def legible_cells(values: Array) -> Legible:
    """Return the sizes of cell at which these values can still be read."""
    sizes = [list(map(_tightest_cell, spellings(value))) for value in np.unique(values)] or [[0]]
    return Legible(max(16, *(each[0] + 3 for each in sizes)), max(12, *map(min, sizes)))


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
