"""Shows where frameworks differ as the input grows, as a Plotly figure."""

import textwrap
from html import escape
from typing import Any

from poolviz.analysis.compare.sizes import Answer
from poolviz.frameworks import FRAMEWORKS
from poolviz.render.palette import Palette, blend

ROW_HEIGHT = 30
_MARKS = {"same": "", "values": "∗ ", "shape": "≠ ", "no answer": "–"}


def _wrapped(text: str) -> str:
    return "<br>".join(map(escape, textwrap.wrap(text, 60)))


def size_map(
    answers: dict[tuple[int, ...], dict[str, Answer]], names: list[str], own: int, palette: Palette
) -> dict[str, Any]:
    """Make a heat map with a row for each framework and a column for each size. `own` is the current column."""
    tints = (palette.reads[1], 0.25), (palette.mark, 0.3), (palette.warning, 0.35), (palette.line, 0.25)
    colours = [blend((palette.background, colour), share) for colour, share in tints]
    rows = [[by_name[name] for by_name in answers.values()] for name in names]
    heatmap = {
        "type": "heatmap",
        "x": ["×".join(map(str, size)) for size in answers],
        "y": [FRAMEWORKS[name].title for name in names],
        "z": [[list(_MARKS).index(answer.verdict) for answer in row] for row in rows],
        "text": [[_MARKS[a.verdict] + "×".join(map(str, a.counts)) for a in row] for row in rows],
        "customdata": [[_wrapped(answer.why or "The same.") for answer in row] for row in rows],
        "texttemplate": "%{text}",
        "textfont": {"color": palette.ink},
        "hovertemplate": "<b>%{y} at %{x}</b><br>%{customdata}<extra></extra>",
        "colorscale": [[(i + edge) / 4, colour] for i, colour in enumerate(colours) for edge in (0, 1)],
        "zmin": -0.5,
        "zmax": 3.5,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    frame = {"type": "rect", "x0": own - 0.5, "x1": own + 0.5, "y0": -0.5, "y1": len(names) - 0.5}
    axis = {"type": "category", "fixedrange": True, "showgrid": False, "tickfont": {"color": palette.ink}}
    layout = {
        "height": ROW_HEIGHT * len(names) + 70,
        "margin": {"l": 0, "r": 4, "t": 50, "b": 4},
        "xaxis": axis | {"side": "top", "title": {"text": "Input size"}},
        "yaxis": axis | {"autorange": "reversed"},
        "shapes": [frame | {"line": {"color": palette.ink, "width": 1.5}}],
    }
    return {"data": [heatmap], "layout": layout}
