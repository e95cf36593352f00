"""Draws the marks that show one window: a frame on each grid, and a beam between them.

A frame's left and right depend only on the window's column, and its top and bottom only on its row.
So the marks are templates, and a thousand windows need only a few dozen sets of numbers.
"""

import itertools

from poolviz.analysis.explain.pooled import Index
from poolviz.plan.axis import Axis
from poolviz.render import svg
from poolviz.render.arrangement import Arrangement
from poolviz.render.palette import Palette
from poolviz.render.scene import Scene


class Spotlight:
    def __init__(self, axes: tuple[Axis, ...], scene: Scene, layout: Arrangement, palette: Palette) -> None:
        self.axes, self.scene, self.layout = axes, scene, layout
        self.is_dilated = any(axis.span > axis.kernel for axis in axes[-2:])
        self.templates = self._templates(palette.accent)

    def on(self, window: Index) -> tuple[str, str]:
        """What goes under the cells, and what goes over them."""
        values = {name: v for number, at in enumerate(window) for name, v in self.edges(number, at).items()}
        beam, frames = (template.format(**values, **self.taps(window)) for template in self.templates)
        return beam, frames

    def edges(self, number: int, window: int) -> dict[str, str]:
        """The numbers that axis `number` puts into the templates."""
        from_last = len(self.axes) - 1 - number
        if from_last > 1:
            return {}
        source, target, band = self.layout.inputs[0], self.layout.output, self.scene.bands[number]
        positions = self.axes[number].positions(window)
        first, stop = (min(max(at - band.cells.start, 0), len(band.cells)) for at in (positions[0], positions[-1] + 1))
        name, origin, out_origin = ("y", source.y, target.y) if from_last else ("x", source.x, target.x)
        out = out_origin + (window - band.windows.start) * target.cell
        low, high = origin + first * source.cell, origin + stop * source.cell
        edges = {"low": low, "high": high, "size": high - low, "out_low": out, "out_high": out + target.cell}
        edges["exit"] = high + (0 if from_last else self.layout.inputs[-1].x - source.x)
        return {f"{name}_{edge}": f"{value:.5g}" for edge, value in edges.items()}

    def taps(self, window: Index) -> dict[str, str]:
        """A dilated window also outlines each of its cells."""
        if not self.is_dilated:
            return {}
        grid = self.layout.inputs[0]
        drawn = [
            [i * grid.cell for i, at in enumerate(band.cells) if at in axis.positions(index)]
            for axis, band, index in zip(self.axes, self.scene.bands, window, strict=True)
        ]
        square = f"h{grid.cell:.4g}v{grid.cell:.4g}h-{grid.cell:.4g}z"
        corners = itertools.product(*[[0.0], *drawn][-2:])
        return {"taps": "".join([f"M{grid.x + x:.5g} {grid.y + y:.5g}{square}" for y, x in corners])}

    def _templates(self, accent: str) -> tuple[str, str]:
        source, target = self.layout.inputs[0], self.layout.output
        y, height, out_y = "{y_low}", "{y_size}", "{y_out_low}"
        points = "{x_exit},{y_low} {x_out_low},{y_out_low} {x_out_low},{y_out_high} {x_exit},{y_high}"
        if self.layout.is_stacked:
            y, height, out_y, bottom = (f"{v:.5g}" for v in (source.y, source.cell, target.y, source.box.bottom))
            points = f"{{x_low}},{bottom} {{x_high}},{bottom} {{x_out_high}},{out_y} {{x_out_low}},{out_y}"
        thin = ' stroke-width="1" stroke-dasharray="4 3"' if self.is_dilated else ""
        frame = f'<rect x="{{x_low}}" y="{y}" width="{{x_size}}" height="{height}" rx="{source.radius + 2:.2g}"{thin}/>'
        frame += '<path d="{taps}"/>' if self.is_dilated else ""
        frames = "".join(svg.group(frame, transform=f"translate({g.x - source.x:.5g})") for g in self.layout.inputs)
        size = svg.attributes(width=f"{target.cell:.5g}", height=f"{target.cell:.5g}", rx=f"{target.radius + 2:.2g}")
        frames += f'<rect x="{{x_out_low}}" y="{out_y}"{size}/>'
        width = 3 if source.cell > 24 else 2
        beam = f'<polygon points="{points}" fill="{accent}" opacity=".13"/>'
        return beam, svg.group(frames, fill="none", stroke=accent, stroke_width=width, stroke_linejoin="round")
