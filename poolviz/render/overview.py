"""Draws a large input at a glance, with a box around the detail."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from poolviz.analysis.explain.pooled import PooledPlane
from poolviz.plan.layout import Array
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.grid import ordinary_range
from poolviz.render.palette import Palette, channels
from poolviz.render.scene import Scene, clamp, extent
from poolviz.render.svg import Box

MOST_PIXELS = 340
SMALLEST_BOX = 7


def draw_overview(plane: PooledPlane, scene: Scene, room: Box, palette: Palette) -> str:
    """Its data attributes let a script turn a point into the detail's corner."""
    axes, bands = plane.plan.axes[-2:], scene.bands[-2:]
    wholes = [extent(axis) for axis in axes]
    if len(axes) == 2:
        longest = max(map(len, wholes))
        height, width = (max(room.width * len(whole) / longest, 24) for whole in wholes)
        room = Box(room.x, room.y, width, height)

    def box_of(ranges: list[range]) -> Box:
        shares = [((r.start - w.start) / len(w), len(r) / len(w)) for r, w in zip(ranges, wholes, strict=True)]
        (y, height), (x, width) = [(0.0, 1.0), *shares][-2:]
        return Box(room.x + x * room.width, room.y + y * room.height, width * room.width, height * room.height)

    cells = plane.cells
    if len(scene.bands) == 3:
        cells = cells[clamp(scene.bands[0].cells[0], range(len(cells)))]
    image, detail = box_of([range(axis.size) for axis in axes]), box_of([band.cells for band in bands])
    detail = detail.inset(min(min(detail.width, detail.height) - SMALLEST_BOX, 0) / 2)
    place = svg.attributes(x=image.x, y=image.y, width=image.width, height=image.height)
    content = (
        svg.rect(room, svg.pattern_paint("padding", palette) + ' class="pv-map"')
        + f'<image{place} preserveAspectRatio="none" image-rendering="pixelated" '
        + f'href="{thumbnail(np.atleast_2d(cells), palette)}"/>'
        + svg.group(svg.outline(detail, palette.ink, 1.8, 1), class_="pv-lens")
    )
    title = svg.caption(room.x, 9, f"Overview {times(axis.input_size for axis in axes)}", palette)
    return title + svg.group(
        content,
        class_="pv-overview",
        **svg.FOCUSABLE,
        aria_label="Overview. Drag, or use the arrow keys, to move the detail.",
        data_first=",".join(str(whole.start - axis.fill[0]) for whole, axis in zip(wholes, axes, strict=True)),
        data_length=",".join(str(len(whole)) for whole in wholes),
        data_shown=",".join(str(len(band.cells)) for band in bands),
    )


def thumbnail(cells: Array, palette: Palette) -> str:
    sample = cells[tuple(slice(None, None, -(-size // MOST_PIXELS)) for size in cells.shape)]
    least, most = ordinary_range(sample)
    with np.errstate(all="ignore"):
        share = (sample.astype(np.float64) - least) / (most - least)
    image = Image.fromarray((np.nan_to_num(share, nan=0.4).clip(0, 1) * 63).astype(np.uint8))
    low, high = (np.array(channels(colour)) for colour in palette.values)
    image.putpalette((low + (high - low) * np.linspace(0, 1, 64)[:, None]).astype(np.uint8).tobytes())
    return data_uri(image, "png", compress_level=1)


def data_uri(image: Image.Image, kind: str, **options: Any) -> str:
    image.save(file := io.BytesIO(), kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
