"""Charts time against size, and where the time goes, as Plotly figures."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from poolviz.render.palette import Palette

HEIGHT = 370
_SECONDS = {1e-6: "1 µs", 1e-5: "10 µs", 1e-4: "100 µs", 1e-3: "1 ms", 1e-2: "10 ms", 0.1: "100 ms", 1: "1 s"}
_TIME_AXIS = {"type": "log", "tickvals": list(_SECONDS), "ticktext": list(_SECONDS.values()), "fixedrange": True}


class OwnInput(NamedTuple):
    """The user's own input, among the sizes that were timed."""

    shape: str
    values: int
    seconds: float | None  # on the CPU engine, unless the run stopped before it


def duration(seconds: float) -> str:
    """Write a time in the unit that suits it, as in "1.5 ms"."""
    unit, name = (1, "s") if seconds >= 0.9995 else (1e-3, "ms") if seconds >= 0.9995e-3 else (1e-6, "µs")
    return f"{seconds / unit:.3g} {name}"


def count(values: int) -> str:
    """Write a number of values in binary K or M, as in "16 M"."""
    if values < 2**10 * 0.97:
        return str(values)
    amount, unit = (values / 2**20, "M") if values >= 2**20 * 0.97 else (values / 2**10, "K")
    is_nearly_whole = math.isclose(amount, round(amount), rel_tol=0.03)  # a grown input only comes near its size
    return f"{round(amount) if is_nearly_whole else format(amount, '.3g')} {unit}"


def _layout(title: str, **more: Any) -> dict[str, Any]:
    return {
        "height": HEIGHT,
        "title": {"text": title, "font": {"size": 15}},
        "margin": {"l": 0, "r": 8, "t": 36, "b": 0},
        "legend": {"orientation": "h", "y": -0.2},
        **more,
    }


def time_against_size(lines: Mapping[str, Mapping[int, float]], own: OwnInput, palette: Palette) -> dict[str, Any]:
    """Chart seconds by size. `lines` are the floor, NumPy, the CPU, the GPU and the transfer, in that order."""
    looks = [
        (palette.muted, "dot", "line-ew"),
        (palette.warning, "solid", "square"),
        (palette.values[1], "solid", "circle"),
        (palette.reads[1], "solid", "diamond"),
        (palette.mark, "dash", "x"),
    ]
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": name,
            "x": list(points),
            "y": list(points.values()),
            "text": [f"{count(values)} values: {duration(seconds)}" for values, seconds in points.items()],
            "hovertemplate": "%{text}",
            "line": {"color": colour, "dash": dash, "width": 2.5},
            "marker": {"symbol": symbol, "size": 7},
        }
        for (name, points), (colour, dash, symbol) in zip(lines.items(), looks, strict=True)
        if points
    ]
    sizes = sorted({own.values, *(values for points in lines.values() for values in points)})
    named = [own.values]
    for size in reversed(sizes):
        if not any(0.4 < size / other < 2.5 for other in named):  # or their labels would collide
            named.append(size)
    ticks = {"tickvals": named, "ticktext": list(map(count, named)), "title": {"text": "Values in the input"}}
    axes = {"xaxis": {"type": "log", "fixedrange": True, "tickangle": 0, **ticks}, "yaxis": _TIME_AXIS}
    is_on_the_left = own.values**2 <= sizes[0] * sizes[-1]
    label = {
        "text": f"Your input, {own.shape}: {duration(own.seconds) if own.seconds else 'not reached'}",
        "x": math.log10(own.values),  # as Plotly wants it for a label, though not for a shape
        "xanchor": "left" if is_on_the_left else "right",
        "xshift": 4 if is_on_the_left else -4,
        "y": 1,
        "yref": "paper",
        "showarrow": False,
        "bgcolor": palette.background,
        "font": {"color": palette.ink, "size": 13},
    }
    line = {"color": palette.ink, "width": 1}
    rule = {"type": "line", "x0": own.values, "x1": own.values, "y0": 0, "y1": 1, "yref": "paper", "line": line}
    ring = {"symbol": "circle-open", "size": 15, "color": palette.ink, "line": {"width": 2}}
    point = {"type": "scatter", "mode": "markers", "x": [own.values], "y": [own.seconds], "marker": ring}
    traces.append({**point, "showlegend": False, "hoverinfo": "skip"})
    return {"data": traces, "layout": _layout("Time for one call", shapes=[rule], annotations=[label], **axes)}


def time_by_part(parts: Mapping[str, Mapping[str, float]], engines: Sequence[str], palette: Palette) -> dict[str, Any]:
    """Chart the seconds that each engine spends on compiling, on transfer and on computing."""
    looks = [(palette.line, "/"), (palette.mark, "x"), (palette.values[1], "")]
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": list(seconds),
            "y": list(seconds.values()),
            "text": list(map(duration, seconds.values())),
            "textposition": "outside",
            "cliponaxis": False,
            "hoverinfo": "skip",
            "marker": {"color": colour, "pattern": {"shape": pattern}},
        }
        for (name, seconds), (colour, pattern) in zip(parts.items(), looks, strict=True)
        if seconds
    ]
    axes = {"xaxis": {"categoryarray": list(engines), "fixedrange": True}, "yaxis": _TIME_AXIS}
    return {"data": traces, "layout": _layout("The largest size, by part", showlegend=True, **axes)}
