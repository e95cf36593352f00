"""Shows a picture before and after pooling, as a Plotly figure whose halves zoom together."""

from typing import Any

import numpy as np
from PIL import Image

from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times
from poolviz.render.grid import ordinary_range
from poolviz.render.overview import data_uri
from poolviz.render.palette import Palette
from poolviz.render.scene import Scene

MOST_PIXELS = 1024
TARGETS = 24  # invisible points along each axis, which catch clicks


def before_after(plan: Plan, x: Array, y: Array, scene: Scene, palette: Palette) -> dict[str, Any]:
    """Make the figure from `x` and `y`, which are (channels, height, width) with one channel or red, green and blue."""
    rows, columns = plan.axes
    pitch = [(a.start(a.count - 1) - a.start(0)) / (a.count - 1) if a.count > 1 else a.input_size for a in plan.axes]
    centre = [(axis.start(0) + axis.stop(0) - 1) / 2 - axis.fill[0] for axis in plan.axes]
    before, after = (image[:, :: _step(image), :: _step(image)] for image in (x, y))
    scale = _range(before)
    images = [
        _trace(before, scale, (0, 0), (_step(x),) * 2),
        _trace(after, scale if plan.traits.keeps_range else _range(after), centre, [p * _step(y) for p in pitch]),
    ]
    windows = click_targets(plan)
    catcher = {
        "type": "scatter",
        "mode": "markers",
        "y": centre[0] + windows[:, 0] * pitch[0],
        "x": centre[1] + windows[:, 1] * pitch[1],
        "customdata": windows,
        "marker": {"color": "rgba(0,0,0,0)", "size": 18},
        "hovertemplate": "Click for out[%{customdata[0]}, %{customdata[1]}]<extra></extra>",
    }
    (top, bottom), (left, right) = (
        (band.cells.start - axis.fill[0] - 0.5, band.cells.stop - axis.fill[0] - 0.5)
        for band, axis in zip(scene.bands, plan.axes, strict=True)
    )
    line = {"color": palette.accent, "width": 2}
    lens = {"type": "rect", "x0": left, "x1": right, "y0": top, "y1": bottom, "line": line}
    plain = {"visible": False, "constrain": "domain"}
    across, down = [-0.5, columns.input_size - 0.5], [rows.input_size - 0.5, -0.5]
    titles = (f"Before, {times(x.shape[1:])}", 1.0), (f"After, {times(y.shape[1:])}", 0.47)
    layout = {
        "margin": {"l": 0, "r": 0, "t": 22, "b": 0},
        "showlegend": False,
        "uirevision": times(x.shape),
        "xaxis": plain | {"range": across},
        "yaxis": plain | {"range": down, "domain": [0.53, 1], "scaleanchor": "x"},
        "xaxis2": plain | {"range": across, "matches": "x", "anchor": "y2"},
        "yaxis2": plain | {"range": down, "domain": [0, 0.47], "matches": "y", "scaleanchor": False},
        "shapes": [lens, lens | {"xref": "x2", "yref": "y2"}],
        "annotations": [
            {"text": text, "xref": "paper", "yref": "paper", "x": 0.5, "y": at, "yanchor": "bottom", "showarrow": False}
            for text, at in titles
        ],
    }
    lower = {"xaxis": "x2", "yaxis": "y2"}
    return {"data": [images[0], images[1] | lower, catcher, catcher | lower], "layout": layout}


def click_targets(plan: Plan) -> Array:
    """List the window that each of the figure's invisible points stands for."""
    along = (np.unique(np.linspace(0, axis.count - 1, TARGETS).astype(int)) for axis in plan.axes)
    return np.stack(np.meshgrid(*along), -1).reshape(-1, 2)


def _step(image: Array) -> int:
    return int(-(-max(image.shape[1:]) // MOST_PIXELS))


def _range(image: Array) -> tuple[float, float]:
    return (0, 255) if image.dtype == np.uint8 else ordinary_range(image)


def _trace(image: Array, scale: tuple[float, float], first: Any, pitch: Any) -> dict[str, Any]:
    if image.dtype != np.uint8:
        low, high = scale
        with np.errstate(all="ignore"):
            image = np.nan_to_num((image.astype(np.float32) - low) * (255 / (high - low or 1))).clip(0, 255)
    pixels = np.moveaxis(image.astype(np.uint8), 0, 2)
    picture = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
    # A large photograph is slow to pack without loss, and its exact numbers are in the grid.
    is_large = pixels.size > 600_000
    source = data_uri(picture, "jpeg", quality=92) if is_large else data_uri(picture, "png", compress_level=1)
    place = {"y0": first[0], "x0": first[1], "dy": pitch[0] or 1, "dx": pitch[1] or 1}
    return {"type": "image", "source": source, "hoverinfo": "skip", **place}
