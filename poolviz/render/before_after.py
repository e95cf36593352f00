"""Draws a picture before and after pooling. Both are placed in the input's pixels, so they zoom together."""

import io
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from poolviz.analysis.explain.pooled import Index
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.grid import ordinary_range
from poolviz.render.overview import data_uri
from poolviz.render.palette import DARK, LIGHT
from poolviz.render.scene import MOST_CELLS, clamp
from poolviz.render.svg import Box

MOST_PIXELS = 1024  # along a side of what is sent; zooming in brings the rest
LEAST_PIXELS = 12  # along the longer side of a zoom
THINNEST = 60  # screen pixels
RING = 13  # the radius of the mark around a window too small to see


class Zoom(NamedTuple):
    """The part of the input that is shown, in its pixels."""

    top: int
    left: int
    height: int
    width: int

    @classmethod
    def within(cls, wanted: tuple[int, ...], sizes: tuple[int, ...]) -> Self:
        """Return the least part of a picture's own shape that holds `wanted`, which may be missing or out of range."""
        if len(wanted) != 4:
            return cls(0, 0, *sizes)
        starts, lengths = wanted[:2], wanted[2:]
        # Half a pixel is given away, so that a zoom which has been rounded stays as it is.
        share = max(LEAST_PIXELS / max(sizes), *((n - 0.5) / size for n, size in zip(lengths, sizes, strict=True)))
        fitted = [
            clamp(max(round(share * size), n), range(1, size + 1)) for n, size in zip(lengths, sizes, strict=True)
        ]
        places = zip(starts, lengths, fitted, sizes, strict=True)
        return cls(*(clamp(at - (new - old) // 2, range(size - new + 1)) for at, old, new, size in places), *fitted)

    @property
    def middle(self) -> tuple[float, float]:
        return self.top + self.height / 2, self.left + self.width / 2

    def nearest(self, point: tuple[float, ...]) -> tuple[float, ...]:
        """Return the point of this part that is nearest to `point`."""
        sides = zip(point, self[:2], self[2:], strict=True)
        return tuple(min(max(at, start + 0.5), start + length - 0.5) for at, start, length in sides)


def _spacing(axis: Axis) -> tuple[float, float]:
    """Where the first output's pixel begins, and how wide each is. A pixel is centred on its window."""
    first, last = ((axis.start(at) + axis.stop(at)) / 2 - axis.fill[0] for at in (0, axis.count - 1))
    pitch = (last - first) / (axis.count - 1) if last > first else (axis.stop(0) - axis.start(0)) / axis.count
    return first - pitch / 2, pitch


def middle_of(plan: Plan, window: Index) -> tuple[float, ...]:
    """Return the point of the input on which a window, or else the last one, is centred."""
    places = zip(map(_spacing, plan.axes), window, plan.counts, strict=True)
    return tuple(edge + (min(at, count - 1) + 0.5) * pitch for (edge, pitch), at, count in places)


def place_at(plan: Plan, point: tuple[float, ...]) -> tuple[Index, Index]:
    """Return the window nearest to a point of the input, and the corner of a detail that shows the pixel there."""
    places = []
    for axis, at in zip(plan.axes, point, strict=True):
        edge, pitch = _spacing(axis)
        window, pixel = clamp(int((at - edge) // pitch), range(axis.count)), clamp(int(at), range(axis.input_size))
        start, stop = axis.start(window) - axis.fill[0], axis.stop(window) - axis.fill[0]
        places.append((window, start if start <= pixel < stop <= start + MOST_CELLS else pixel - 3))
    windows, corner = zip(*places, strict=True)
    return windows, corner


@dataclass(frozen=True, eq=False)
class Photograph:
    """A layer's input or output, as (channels, height, width) with one channel or red, green and blue."""

    name: str
    plan: Plan
    is_output: bool
    channels: Array
    scale: tuple[float, float]  # the values of black and white
    zoom: Zoom

    @property
    def title(self) -> str:
        part = "" if self.zoom[2:] == self.plan.layout.spatial else "part of "
        return f"{self.name}, {part}{times(self.channels.shape[1:])}"

    def size_in(self, width: float, height: float) -> tuple[int, int]:
        """Return the width and height at which the picture fills this room."""
        rows, columns = self.plan.layout.spatial
        scale = min(width / columns, height / rows)
        return max(round(columns * scale), THINNEST), max(round(rows * scale), THINNEST)

    def png(self) -> bytes:
        """Return the whole picture, pixel for pixel."""
        self._image(self.channels).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    def draw(self, width: float, height: float, plan: Plan, window: Index, **attributes: object) -> str:
        """Return the zoomed part as SVG, with a mark on that window of `plan`."""
        top, left, rows, columns = self.zoom

        def on_screen(down: tuple[float, float], across: tuple[float, float]) -> Box:
            x, right = ((at - left) * width / columns for at in across)
            y, bottom = ((at - top) * height / rows for at in down)
            return Box(x, y, right - x, bottom - y)

        content = svg.rect(Box(0, 0, width, height), ' fill="#868e96" fill-opacity=".2"')
        if self._crop:
            source, is_enlarged, spans = self._crop
            place = svg.attributes(
                **on_screen(*spans)._asdict(), image_rendering="optimizeSpeed" if is_enlarged else None
            )
            content += f'<image{place} preserveAspectRatio="none" href="{source}"/>'
        if all(map(int.__lt__, window, plan.counts)):
            content += _mark(on_screen(*(self._span(axis, at) for axis, at in zip(plan.axes, window, strict=True))))
        return svg.document(width, height, content, **attributes)

    def _span(self, axis: Axis, window: int) -> tuple[float, float]:
        if not self.is_output:
            return axis.start(window) - axis.fill[0], axis.stop(window) - axis.fill[0]
        edge, pitch = _spacing(axis)
        return edge + window * pitch, edge + (window + 1) * pitch

    @cached_property
    def _crop(self) -> tuple[str, bool, list[tuple[float, float]]] | None:
        """The pixels in the zoom as an image, whether they are few, and where they lie along each axis."""
        parts, spans = [], []
        for number, (axis, count) in enumerate(zip(self.plan.axes, self.channels.shape[1:], strict=True)):
            edge, pitch = _spacing(axis) if self.is_output else (0, 1)
            start, length = self.zoom[number] - edge, self.zoom[2 + number]
            first, stop = max(math.floor(start / pitch), 0), min(math.ceil((start + length) / pitch), count)
            if first >= stop:
                return None
            parts.append(slice(first, stop, math.ceil((stop - first) / MOST_PIXELS)))
            spans.append((edge + first * pitch, edge + stop * pitch))
        image = self._image(self.channels[:, parts[0], parts[1]])
        # A large photograph is slow to pack without loss, and its exact numbers are in the grid.
        is_large = image.width * image.height > 200_000
        source = data_uri(image, "jpeg", quality=92) if is_large else data_uri(image, "png", compress_level=1)
        return source, not is_large, spans

    def _image(self, channels: Array) -> Image.Image:
        if channels.dtype != np.uint8:
            low, high = self.scale
            with np.errstate(all="ignore"):
                levels = (channels.astype(np.float32) - low) * (255 / (high - low or 1))
                channels = np.rint(np.nan_to_num(levels, copy=False).clip(0, 255)).astype(np.uint8)
        pixels = np.moveaxis(channels, 0, 2)
        return Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])


def before(plan: Plan, x: Array, zoom: Zoom) -> Photograph:
    """Return the input's photograph, whose range sets the scale."""
    return Photograph("Before", plan, False, x, _range(x), zoom)


def after(name: str, plan: Plan, y: Array, source: Photograph) -> Photograph:
    """An output that stays within its input's range is shown on the same scale."""
    return Photograph(name, plan, True, y, source.scale if plan.traits.keeps_range else _range(y), source.zoom)


def _range(image: Array) -> tuple[float, float]:
    if image.dtype == np.uint8:
        return 0, 255
    step = math.ceil(max(image.shape[1:]) / MOST_PIXELS)
    return ordinary_range(image[:, ::step, ::step])


def _mark(box: Box) -> str:
    """Orange between white and black, so that it shows on any picture."""
    shapes = [box.path]
    if max(box.width, box.height) < RING:
        x, y = box.centre
        shapes = [f"M{x - RING:.5g} {y:.5g}a{RING} {RING} 0 1 0 {2 * RING} 0a{RING} {RING} 0 1 0 -{2 * RING} 0"]
        shapes += [
            f"M{x + dx * 6:.5g} {y + dy * 6:.5g}l{dx * 7} {dy * 7}" for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1))
        ]
    strokes = (DARK.background, 7), (LIGHT.background, 5), (LIGHT.accent, 2)
    return svg.group("".join(f'<path d="{"".join(shapes)}"{svg.stroke(*each)}/>' for each in strokes), class_="pv-mark")
