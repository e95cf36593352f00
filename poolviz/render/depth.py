"""Draws what one plane leaves out: the stack of channels, or the block that a volume's slices are cut from.

Like the spotlight, each gives a template for the current window, and the numbers that each axis puts into it.
"""

import itertools
from abc import ABC, abstractmethod

from poolviz.analysis.explain.pooled import Run
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array
from poolviz.plan.steps import counted, times
from poolviz.render import svg
from poolviz.render.grid import Grid, Shades
from poolviz.render.overview import thumbnail
from poolviz.render.palette import Palette
from poolviz.render.scene import clamp
from poolviz.render.svg import Box

MOST_PLANES = 6
MOST_LINES = 16
MOST_PIXELS = 48


class Depth(ABC):
    """A small drawing, from its own top left corner."""

    width: float
    height: float

    @abstractmethod
    def shapes(self) -> str: ...

    @abstractmethod
    def template(self) -> str: ...

    @abstractmethod
    def edges(self, number: int, window: int) -> dict[str, float]: ...


def _shares(axis: Axis, window: int, least: float) -> tuple[float, float]:
    """Where a window starts on the input, and how much it covers, as shares of it. It covers `least` or more."""
    ends = (axis.start(window), axis.stop(window))
    low, high = (min(max(at - axis.fill[0], 0), axis.input_size) / axis.input_size for at in ends)
    size = max(high - low, least)
    return min(low, 1 - size), size


def _cuts(count: int) -> list[float]:
    return [at / count for at in range(1, count)] if count <= MOST_LINES else []


class Stack(Depth):
    """The channels as planes one above another, with the outputs beside them. A global pool's outputs are a vector."""

    width = 284
    TOP, WIDE, SLANT, OUTPUT = 28, 100, 0.7, 192

    def __init__(self, run: Run, place: tuple[int, int], palette: Palette, height: float) -> None:
        self.plan, self.palette, (item, self.channel) = run.windows, palette, place
        self.x, self.y = self.plan.layout.planes(run.x)[item], self.plan.output_layout.planes(run.result.output)[item]
        count = len(self.x)
        self.channels: list[int | None] = list(range(count))
        if count > MOST_PLANES:  # the ends, and the current one with its neighbours
            first = clamp(self.channel - 1, range(1, count - 3))
            near = sorted({0, *range(first, first + 3), count - 1})
            self.channels = [0]
            for before, at in itertools.pairwise(near):
                self.channels += [at] if at == before + 1 else [None, at]
        self.is_vector, is_flat = max(self.plan.counts) == 1, len(self.plan.axes) == 1
        shares = [0.5 if at is None else 1 for at in self.channels]
        self.pitch = int(min(height / sum(shares), 36 if is_flat else 50 if self.is_vector else 68))
        *self.tops, self.height = itertools.accumulate((self.pitch * share for share in shares), initial=self.TOP)
        self.deep = 14 if is_flat else self.pitch - 12
        # An output is smaller than its input, though never too small to see.
        shares = [min(max(axis.count / axis.input_size, 0.45), 0.6) for axis in self.plan.axes]
        self.out_deep, self.out_wide = self.deep * (shares[0] if shares[1:] else 1), self.WIDE * shares[-1]

    def _on_plane(self, shapes: str, top: float, is_output: bool = False) -> str:
        """Lay shapes flat, as if seen from above and in front."""
        deep = self.out_deep if is_output else self.deep
        left, top = (self.OUTPUT if is_output else 20) + deep * self.SLANT, top + (self.pitch - deep) / 2
        return svg.group(shapes, transform=f"matrix(1 0 {-self.SLANT} 1 {left:.4g} {top:.4g})")

    def _plane(self, cells: Array, box: Box, is_current: bool) -> str:
        palette, cells = self.palette, cells.reshape(-1, cells.shape[-1])
        sample = cells[tuple(slice(None, None, -(-size // MOST_PIXELS)) for size in cells.shape)]
        image = svg.attributes(**box._asdict(), href=thumbnail(sample, palette), opacity=1 if is_current else 0.6)
        lines = "".join(f"M0 {share * box.height:.4g}H{box.width:.4g}" for share in _cuts(len(cells)))
        lines += "".join(f"M{share * box.width:.4g} 0V{box.height:.4g}" for share in _cuts(cells.shape[1]))
        return (
            f'<image{image} preserveAspectRatio="none" image-rendering="pixelated"/>'
            + (lines and f'<path d="{lines}"{svg.stroke(palette.background, 0.6)}/>')
            + svg.outline(box, palette.ink if is_current else palette.line, 1.2 if is_current else 1, 0)
        )

    def _entry(self, top: float) -> Grid:
        return Grid(self.OUTPUT + 8, top, self.pitch, None, range(1))

    def shapes(self) -> str:
        palette, count = self.palette, len(self.x)
        shapes = svg.caption(2, 9, counted(count, "channel"), palette)
        shapes += svg.caption(self.OUTPUT, 9, f"Vector of {count}" if self.is_vector else f"{count} pooled", palette)
        shade = Shades(palette.values, self.y.ravel() if self.is_vector else self.y.ravel()[:0])
        for channel, top in zip(self.channels, self.tops, strict=True):
            if channel is None:
                dots = (
                    f"M{x} {top + self.pitch / 4 + 5 * dot}h0"
                    for x in (83, self.OUTPUT + 8 + self.pitch / 2)
                    for dot in (-1, 0, 1)
                )
                shapes += f'<path d="{"".join(dots)}"{svg.stroke(palette.muted, 2)} stroke-linecap="round"/>'
                continue
            is_current, middle = channel == self.channel, top + self.pitch / 2
            ground = f' fill="{palette.panel if is_current else "none"}" pointer-events="all"'
            row = svg.rect(Box(0, top, self.width, self.pitch), ground, 6)
            colour, weight = (palette.ink, svg.BOLD) if is_current else (palette.muted, "")
            row += svg.text(4, middle - 5, str(channel), 12, colour, f' text-anchor="start"{weight}')
            row += self._on_plane(self._plane(self.x[channel], Box(0, 0, self.WIDE, self.deep), is_current), top)
            row += f'<path d="M162 {middle}h20m-4-3l4 3l-4 3"{svg.stroke(palette.muted, 1.1)}/>'
            if self.is_vector:
                grid, value = self._entry(top), self.y[channel].ravel()[0]
                cell = grid.tile(f' fill="{shade(value)}"') + grid.number(value, palette.ink, weight)
                row += svg.group(cell, transform=f"translate({grid.x} {top})", class_="pv-entry")
            else:
                box = Box(0, 0, self.out_wide, self.out_deep)
                row += self._on_plane(self._plane(self.y[channel], box, is_current), top, is_output=True)
            shapes += svg.group(row, data_channel=channel)
        return shapes

    def template(self) -> str:
        accent, is_flat = self.palette.accent, len(self.plan.axes) == 1
        rows = f'y="0" height="{self.deep}"' if is_flat else 'y="{y_on}" height="{y_covers}"'
        out_rows = f'y="0" height="{self.deep}"' if is_flat else 'y="{y_off}" height="{y_gives}"'
        window, output = (
            f'<rect x="{{x_on}}" width="{{x_covers}}" {rows}/>',
            f'<rect x="{{x_off}}" width="{{x_gives}}" {out_rows}/>',
        )
        shapes = ""
        for channel, top in zip(self.channels, self.tops, strict=True):
            if channel is not None:
                shapes += self._on_plane(window, top) + ("" if self.is_vector else self._on_plane(output, top, True))
            if channel == self.channel and self.is_vector:
                shapes += svg.outline(self._entry(top).box, accent, 2, 5)
        return svg.group(
            shapes,
            fill=accent,
            fill_opacity=0.08 if self.is_vector else 0.3,
            stroke=accent,
            stroke_width=1.6,
            class_="pv-depth",
        )

    def edges(self, number: int, window: int) -> dict[str, float]:
        axis, is_across = self.plan.axes[number], number == len(self.plan.axes) - 1
        name, length, out = ("x", self.WIDE, self.out_wide) if is_across else ("y", self.deep, self.out_deep)
        start, size = _shares(axis, window, 3 / length)
        gives = max(out / axis.count, 2.5)
        off = min(window * out / axis.count, out - gives)
        return {
            f"{name}_on": start * length,
            f"{name}_covers": size * length,
            f"{name}_off": off,
            f"{name}_gives": gives,
        }


class Block(Depth):
    """A volume with slice 0 in front, and the window as a box inside it."""

    width, SIDE, TOP = 170, 112, 34
    BACK = 0.45, -0.36  # where one pixel of depth goes

    def __init__(self, run: Run, place: tuple[int, int], palette: Palette) -> None:
        self.plan, self.palette, self.channel = run.windows, palette, place[1]
        sizes = self.plan.layout.spatial
        self.lengths = [max(self.SIDE * size / max(sizes), 20) for size in sizes]
        self.front = Box(3, self.TOP - self.BACK[1] * self.lengths[0], self.lengths[2], self.lengths[1])
        self.height = self.front.bottom + 4

    def shapes(self) -> str:
        palette, front, layout = self.palette, self.front, self.plan.layout
        dx, dy = (self.lengths[0] * part for part in self.BACK)
        slices, rows, columns = map(_cuts, layout.spatial)
        back, across, down = f"l{dx:.4g} {dy:.4g}", f"h{front.width:.4g}", f"v{front.height:.4g}"
        top = f"M{front.x} {front.y:.4g}{back}{across}l{-dx:.4g} {-dy:.4g}z"
        side = f"M{front.right:.4g} {front.y:.4g}{back}{down}l{-dx:.4g} {-dy:.4g}z"
        lines = "".join(f"M{front.x + at * dx:.4g} {front.y + at * dy:.4g}{across}{down}" for at in slices)
        lines += "".join(f"M{front.x} {front.y + at * front.height:.4g}{across}{back}" for at in rows)
        lines += "".join(
            f"M{front.x + at * front.width:.4g} {front.y:.4g}{back}m{-dx:.4g} {-dy:.4g}{down}" for at in columns
        )
        title = f"Volume {times(layout.spatial)}"
        shapes = svg.caption(front.x, 9, title, palette)
        if layout.channels > 1:
            shapes += svg.caption(front.x, 24, f"channel {self.channel} of {layout.channels}", palette)
        for face, opacity in ((front.path, 0.3), (top, 0.18), (side, 0.48)):
            shapes += (
                f'<path d="{face}" fill="{palette.values[1]}" fill-opacity="{opacity}" stroke="{palette.values[1]}"/>'
            )
        return shapes + (lines and f'<path d="{lines}"{svg.stroke(palette.background, 0.9)}/>')

    def template(self) -> str:
        start = "M{x_on} {y_on}m{z_right} {z_up}"
        back, forth = "l{z_wide} {z_tall}", "l-{z_wide} {z_short}"
        faces = (
            (f"{start}h{{x_covers}}v{{y_covers}}h-{{x_covers}}z", 0.4),
            (f"{start}{back}h{{x_covers}}{forth}z", 0.22),
            (f"{start}m{{x_covers}} 0{back}v{{y_covers}}{forth}z", 0.6),
        )
        shapes = "".join(f'<path d="{path}" fill-opacity="{opacity}"/>' for path, opacity in faces)
        # Its rows and columns on the front face, which tell how deep it lies.
        shadow = "M{x_on} {y_on}h{x_covers}v{y_covers}h-{x_covers}zm0 {y_covers}l{z_right} {z_up}"
        shadow += "M{x_on} {y_on}l{z_right} {z_up}M{x_on} {y_on}m{x_covers} {y_covers}l{z_right} {z_up}"
        shapes += f'<path d="{shadow}" fill="none" stroke-width="1" stroke-dasharray="3 2"/>'
        accent = self.palette.accent
        return svg.group(
            shapes, fill=accent, stroke=accent, stroke_width=1.6, stroke_linejoin="round", class_="pv-depth"
        )

    def edges(self, number: int, window: int) -> dict[str, float]:
        length = self.lengths[number]
        start, size = (share * length for share in _shares(self.plan.axes[number], window, 5 / length))
        if number:
            name, origin = ("y", self.front.y) if number == 1 else ("x", self.front.x)
            return {f"{name}_on": origin + start, f"{name}_covers": size}
        right, up = self.BACK
        return {
            "z_right": start * right,
            "z_up": start * up,
            "z_wide": size * right,
            "z_tall": size * up,
            "z_short": -size * up,
        }
