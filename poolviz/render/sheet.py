"""Merges the cells of a large live grid into a few elements: a path for each paint, and a text for each column.

A browser's time goes by the number of elements, and 32 × 32 cells with their output would be over 6,000.
The numbers are HTML, which it lays out three times as fast as SVG text.
"""

import itertools
from collections import defaultdict
from functools import lru_cache
from html import escape
from typing import NamedTuple
from xml.etree import ElementTree

from poolviz.render import svg
from poolviz.render.svg import Box

_GEOMETRY = ("x", "y", "width", "height", "rx", "d")


class _Cell(NamedTuple):
    paths: list[tuple[tuple[int, str], str]]  # each layer and paint, with its path from the cell's corner
    label: str
    font: float
    style: str


def merged(box: Box, size: float, shapes: list[str]) -> str:
    """Draw the cells of this `size` that fill `box`, row by row. None may have more than one text."""
    cells, across = list(map(_read, shapes)), round(box.width / size)
    lefts = [f"M{box.x + column * size:.5g} " for column in range(across)]
    tops = [f"{box.y + row * size:.5g}" for row in range(len(cells) // across)]
    paths: dict[tuple[int, str], list[str]] = defaultdict(list)
    for (top, left), cell in zip(itertools.product(tops, lefts), cells, strict=True):
        for paint, path in cell.paths:
            paths[paint].append(left + top + path)
    drawn = "".join(f'<path d="{"".join(parts)}"{paint}/>' for (_, paint), parts in sorted(paths.items()))
    columns = "".join(f"<div>{_column(cells[column::across])}</div>" for column in range(across))
    style = f"line-height:{size:.5g}px;font-size:{min(cell.font for cell in cells)}px"
    text = f'<div xmlns="http://www.w3.org/1999/xhtml" class="pv-numbers" style="{style}">{columns}</div>'
    return f"{drawn}<foreignObject{svg.attributes(**box._asdict())}>{text}</foreignObject>"


def _column(cells: list[_Cell]) -> str:
    runs = (
        (style, "\n".join([cell.label for cell in run]))
        for style, run in itertools.groupby(cells, lambda cell: cell.style)
    )
    return "".join(f'<div style="{style}">{labels}</div>' for style, labels in runs)


@lru_cache(maxsize=4096)
def _read(shapes: str) -> _Cell:
    cell = _Cell([], " ", 17, "")
    for layer, shape in enumerate(ElementTree.fromstring(f"<g>{shapes}</g>")):
        given = shape.attrib
        if shape.tag == "text":
            style = f"color:{given['fill']};font-weight:{given.get('font-weight', 400)}"
            cell = _Cell(cell.paths, escape(shape.text or " "), float(given["font-size"]), style)
        else:  # a path's only absolute move is its first
            path = "m" + given["d"][1:] if "d" in given else "m{x} {y}h{width}v{height}h-{width}z".format(**given)
            paint = svg.attributes(**{name: value for name, value in given.items() if name not in _GEOMETRY})
            cell.paths.append(((layer, paint), path))
    return cell
