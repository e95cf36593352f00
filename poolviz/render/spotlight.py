"""Draws the marks that show one window: a frame on each grid, and a beam between them.

A frame's left and right depend only on the window's column, and its top and bottom only on its row.
So the marks are templates, and a thousand windows need only a few dozen sets of numbers.
"""

import itertools
from collections.abc import Callable

from poolviz.analysis.explain.pooled import Index
from poolviz.plan.axis import UNIT_AXIS, Axis
from poolviz.render import svg
from poolviz.render.arrangement import Arrangement
from poolviz.render.palette import Palette
from poolviz.render.scene import Band, Scene

_ONE_ROW = Band(range(1), range(1))  # of a signal


class Spotlight:
    def __init__(
        self,
        axes: tuple[Axis, ...],
        scene: Scene,
        layout: Arrangement,
        palette: Palette,
        more_edges: Callable[[int, int], dict[str, float]] = lambda number, window: {},
    ) -> None:
        """`more_edges` gives an axis's numbers for shapes that a drawing adds to the templates."""
        self.axes, self.scene, self.layout, self.more_edges = axes, scene, layout, more_edges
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
        more = {name: f"{value:.4g}" for name, value in self.more_edges(number, window).items()}
        if from_last > 1:
            return more
        source, target, band = self.layout.inputs[0], self.layout.output, self.scene.bands[number]
        positions = self.axes[number].positions(window)
        first, stop = (min(max(at - band.cells.start, 0), len(band.cells)) for at in (positions[0], positions[-1] + 1))
        name, origin, out_origin = ("y", source.y, target.y) if from_last else ("x", source.x, target.x)
        out = out_origin + (window - band.windows.start) * target.cell
        low, high = origin + first * source.cell, origin + stop * source.cell
        edges = {"low": low, "high": high, "size": high - low, "out_low": out, "out_high": out + target.cell}
        last = self.layout.inputs[-1]
        shift = last.y - source.y if from_last else last.x - source.x
        edges |= {"entry": low + shift, "exit": high + shift}  # on the last slice, where the beam starts
        return more | {f"{name}_{edge}": f"{value:.5g}" for edge, value in edges.items()}

    def frame(self) -> list[dict[str, object]]:
        """Where the rows and the columns lie, in cells and in pixels, for the marks that the script draws."""
        source, target, rank = self.layout.inputs[0], self.layout.output, len(self.axes)
        frames: list[dict[str, object]] = []
        for number, origin, out_origin in ((rank - 2, source.y, target.y), (rank - 1, source.x, target.x)):
            axis, band = (self.axes[number], self.scene.bands[number]) if number >= 0 else (UNIT_AXIS, _ONE_ROW)
            frames.append(
                {
                    "number": number if number >= 0 else None,
                    "input": {"origin": origin - band.cells.start * source.cell, "cell": source.cell},
                    "output": {"origin": out_origin - band.windows.start * target.cell, "cell": target.cell},
                    **dict(zip(("own", "seen", "padded"), axis.bounds, strict=True)),
                    "drawn": (band.cells.start, band.cells.stop),
                    "dilation": axis.dilation,
                }
            )
        return frames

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
        points = "{x_exit},{y_entry} {x_out_low},{y_out_low} {x_out_low},{y_out_high} {x_exit},{y_exit}"
        if self.layout.is_wrapped:
            points = "{x_entry},{y_exit} {x_exit},{y_exit} {x_out_high},{y_out_low} {x_out_low},{y_out_low}"
        if self.layout.is_stacked:
            y, height, out_y, bottom = (f"{v:.5g}" for v in (source.y, source.cell, target.y, source.box.bottom))
            points = f"{{x_low}},{bottom} {{x_high}},{bottom} {{x_out_high}},{out_y} {{x_out_low}},{out_y}"
        thin = ' stroke-width="1" stroke-dasharray="4 3"' if self.is_dilated else ""
        frame = f'<rect x="{{x_low}}" y="{y}" width="{{x_size}}" height="{height}" rx="{source.radius + 2:.2g}"{thin}/>'
        frame += '<path d="{taps}"/>' if self.is_dilated else ""
        shifts = (f"translate({grid.x - source.x:.5g} {grid.y - source.y:.5g})" for grid in self.layout.inputs)
        frames = "".join(svg.group(frame, transform=shift) for shift in shifts)
        size = svg.attributes(width=f"{target.cell:.5g}", height=f"{target.cell:.5g}", rx=f"{target.radius + 2:.2g}")
        frames += f'<rect x="{{x_out_low}}" y="{out_y}"{size}/>'
        width = 3 if source.cell > 24 else 2
        beam = f'<polygon points="{points}" fill="{accent}" opacity=".13"/>'
        return beam, svg.group(frames, fill="none", stroke=accent, stroke_width=width, stroke_linejoin="round")
