"""Shows where frameworks differ as the input grows, as a Plotly figure."""

import math
import textwrap
from html import escape
from typing import Any

from poolviz.analysis.compare.sizes import Answer
from poolviz.frameworks import FRAMEWORKS
from poolviz.render.palette import Palette, blend
from poolviz.render.svg import DIGIT_WIDTH

Answers = dict[tuple[int, ...], dict[str, Answer]]  # by input size, then by framework
ROW_HEIGHT = 30
FONT = 12
_MARKS = {"same": "", "values": "∗ ", "shape": "≠ ", "no answer": "–"}


def _wrapped(text: str) -> str:
    return "<br>".join(map(escape, textwrap.wrap(text, 60)))


def size_maps(
    answers: Answers, names: list[str], own: tuple[int, ...], palette: Palette, width: float
) -> list[dict[str, Any]]:
    """Make heat maps with a row for each framework and a column for each size: as many as it takes to fit `width`."""
    texts = [text for size, row in answers.items() for text in (_sizes(size), *map(_text, row.values()))]
    room = width - max(len(FRAMEWORKS[name].title) for name in names) * FONT * 0.5 - 10
    fitting = max(int(room // (max(map(len, texts)) * FONT * DIGIT_WIDTH + 7)), 1)
    across, items = math.ceil(len(answers) / math.ceil(len(answers) / fitting)), list(answers.items())
    return [_size_map(dict(items[at : at + across]), names, own, palette) for at in range(0, len(items), across)]


def _sizes(sizes: tuple[int, ...]) -> str:
    return "×".join(map(str, sizes))


def _text(answer: Answer) -> str:
    return _MARKS[answer.verdict] + _sizes(answer.counts)


def _size_map(answers: Answers, names: list[str], own: tuple[int, ...], palette: Palette) -> dict[str, Any]:
    tints = (palette.reads[1], 0.25), (palette.mark, 0.3), (palette.warning, 0.35), (palette.line, 0.25)
    colours = [blend((palette.background, colour), share) for colour, share in tints]
    rows = [[by_name[name] for by_name in answers.values()] for name in names]
    heatmap = {
        "type": "heatmap",
        "x": list(map(_sizes, answers)),
        "y": [FRAMEWORKS[name].title for name in names],
        "z": [[list(_MARKS).index(answer.verdict) for answer in row] for row in rows],
        "text": [list(map(_text, row)) for row in rows],
        "customdata": [[_wrapped(answer.why or "The same.") for answer in row] for row in rows],
        "texttemplate": "%{text}",
        "textfont": {"color": palette.ink, "size": FONT},
        "hovertemplate": "<b>%{y} at %{x}</b><br>%{customdata}<extra></extra>",
        "colorscale": [[(i + edge) / 4, colour] for i, colour in enumerate(colours) for edge in (0, 1)],
        "zmin": -0.5,
        "zmax": 3.5,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    frame = {"type": "rect", "y0": -0.5, "y1": len(names) - 0.5, "line": {"color": palette.ink, "width": 1.5}}
    axis = {"type": "category", "fixedrange": True, "showgrid": False, "tickfont": {"color": palette.ink, "size": FONT}}
    layout = {
        "height": ROW_HEIGHT * len(names) + 70,
        "margin": {"l": 0, "r": 4, "t": 50, "b": 4},
        "xaxis": axis | {"side": "top", "tickangle": 0, "title": {"text": "Input size"}},
        "yaxis": axis | {"autorange": "reversed"},
        "shapes": [frame | {"x0": at - 0.5, "x1": at + 0.5} for at, size in enumerate(answers) if size == own],
    }
    return {"data": [heatmap], "layout": layout}
