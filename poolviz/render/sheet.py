"""Merges the cells of a large grid into a few shapes: a path for each paint, and a text for each row.

A browser's time goes by the number of elements, and 32 × 32 cells with their output would be over 6,000.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from html import escape
from typing import NamedTuple
from xml.etree import ElementTree

from poolviz.render import svg


class _Shape(NamedTuple):
    """One of a cell's shapes, measured from the cell's corner."""

    paint: str
    xs: tuple[float, ...]  # where a path starts, or the centre of each letter
    y: float
    content: str  # the rest of the path, or the letters
    is_text: bool = False


def merged(cells: Iterable[tuple[float, float, str]]) -> str:
    """Draw cells, each given as its left, its top and its shapes."""
    paths: dict[tuple[int, str], list[str]] = defaultdict(list)
    rows: dict[tuple[float, str], list[tuple[str, str]]] = defaultdict(list)
    for left, top, shapes in cells:
        for layer, (paint, xs, y, content, is_text) in enumerate(_read(shapes)):
            if is_text:
                rows[top + y, paint].append((" ".join([f"{left + x:.1f}" for x in xs]), content))
            else:
                paths[layer, paint].append(f"M{left + xs[0]:.1f} {top + y:.1f}{content}")
    drawn = [f'<path d="{"".join(parts)}"{paint}/>' for (_, paint), parts in sorted(paths.items())]
    for (y, paint), labels in rows.items():
        centres, letters = zip(*labels, strict=True)
        drawn.append(f'<text x="{" ".join(centres)}" y="{y:.5g}"{paint}>{"".join(letters)}</text>')
    return "".join(drawn)


@lru_cache(maxsize=4096)
def _read(shapes: str) -> list[_Shape]:
    return [_shape(each.tag, each.attrib, each.text or "") for each in ElementTree.fromstring(f"<g>{shapes}</g>")]


def _shape(tag: str, given: dict[str, str], text: str) -> _Shape:
    paint = svg.attributes(
        **{name: given[name] for name in given if name not in ("x", "y", "width", "height", "rx", "d")}
    )
    if tag == "path":  # it starts with its only absolute move
        x, y, rest = given["d"][1:].replace("h", " h", 1).split(" ", 2)
        return _Shape(paint, (float(x),), float(y), rest)
    left, top = float(given["x"]), float(given["y"])
    if tag == "rect":
        return _Shape(paint, (left,), top, "h{width}v{height}h-{width}z".format(**given))
    widths = [svg.text_width(letter) * float(given["font-size"]) for letter in text]
    rights = itertools.accumulate(widths, initial=left - sum(widths) / 2)
    centres = tuple((start + stop) / 2 for start, stop in itertools.pairwise(rights))
    return _Shape(paint, centres, top, escape(text), is_text=True)
