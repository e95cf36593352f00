"""Writes the few SVG shapes that every picture is made of. Text and attributes are escaped."""

from html import escape
from typing import NamedTuple

from poolviz.plan.axis import Kind
from poolviz.render.palette import LIGHT, Palette

FONT = "'Source Sans', 'Source Sans 3', 'Source Sans Pro', 'Segoe UI', Arial, sans-serif"
FOCUSABLE = {"tabindex": 0, "role": "application"}  # for a group that takes the arrow keys
BOLD = ' font-weight="700"'
DIGIT_WIDTH = 0.52  # of the font size


class Box(NamedTuple):
    """A rectangle, in pixels."""

    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def path(self) -> str:
        return f"M{self.x:.5g} {self.y:.5g}H{self.right:.5g}V{self.bottom:.5g}H{self.x:.5g}z"

    def inset(self, by: float) -> "Box":
        return Box(self.x + by, self.y + by, self.width - 2 * by, self.height - 2 * by)


def text_width(content: str) -> float:
    """Estimate the width of a number, in font sizes."""
    return DIGIT_WIDTH * (len(content) - content.count(".") / 2)


def attributes(**values: object) -> str:
    """Keywords as attributes: `stroke_width` is stroke-width, and `class_` is class."""
    return "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for name, value in values.items()
        if value is not None
    )


def rect(box: Box, paint: str, radius: float = 0) -> str:
    """Write a rectangle. `paint` is its attributes, each after a space."""
    place = f'x="{box.x:.5g}" y="{box.y:.5g}" width="{box.width:.5g}" height="{box.height:.5g}"'
    return f'<rect {place} rx="{radius:.2g}"{paint}/>'


def text(x: float, y: float, content: str, size: float, colour: str, extra: str = "") -> str:
    """Write a text that is centred on `y`, by hand, since not every renderer has dominant-baseline."""
    place = f'x="{x:.5g}" y="{y + 0.33 * size:.5g}" font-size="{size:.3g}"'
    return f'<text {place} fill="{colour}"{extra}>{escape(content)}</text>'


def caption(x: float, y: float, content: str, palette: Palette) -> str:
    """Write a small, muted text that starts at `x`."""
    return text(x, y, content, 13, palette.muted, ' text-anchor="start"')


def stroke(colour: str, width: float, dashes: str | None = None) -> str:
    return attributes(fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dashes)


def outline(box: Box, colour: str, width: float, radius: float, dashes: str | None = None) -> str:
    return rect(box, stroke(colour, width, dashes), radius)


def group(content: str, **values: object) -> str:
    """Wrap shapes in a group, with keywords as its attributes."""
    return f"<g{attributes(**values)}>{content}</g>"


def document(width: float, height: float, content: str, **values: object) -> str:
    """Wrap shapes in an SVG element of this size."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height:.0f}" width="{width:.0f}" '
        f'height="{height:.0f}" font-family="{FONT}" text-anchor="middle"{attributes(**values)}>{content}</svg>'
    )


def patterns(palette: Palette) -> str:
    """Cells differ by pattern as well as colour. Equal ids always mean equal patterns, so pictures can share a page."""

    def pattern(name: str, ground: str, marks: str, turn: int) -> str:
        return (
            f'<pattern id="pv-{name}-{palette.name}" width="6" height="6" patternUnits="userSpaceOnUse" '
            f'patternTransform="rotate({turn})"><rect width="6" height="6" fill="{ground}"/>{marks}</pattern>'
        )

    def stripe(colour: str) -> str:
        return f'<rect width="1.2" height="6" fill="{colour}" opacity=".8"/>'

    dot = f'<circle cx="3" cy="3" r=".7" fill="{palette.mark}" opacity=".6"/>'
    return "<defs>{}{}{}{}{}{}</defs>".format(
        pattern("padding", palette.panel, stripe(palette.line), 45),
        pattern("fill", palette.values[0], stripe(palette.values[1]), -45),
        pattern("unread", palette.panel, f'<circle cx="3" cy="3" r="1" fill="{palette.line}"/>', 45),
        pattern("error", "none", f'<rect width="1" height="6" fill="{palette.warning}" opacity=".6"/>', 45),
        pattern("last", "none", f'<rect width="1.6" height="6" fill="{LIGHT.reads[1]}" opacity=".6"/>', -45),
        pattern("overlap", "none", f'<rect width="6" height="6" fill="{palette.mark}" opacity=".2"/>' + dot, 0),
    )


def pattern_paint(name: str, palette: Palette) -> str:
    return f' fill="url(#pv-{name}-{palette.name})"'


def kind_paint(kind: Kind, palette: Palette) -> str:
    if kind is Kind.OVERHANG:
        return f' fill="{palette.background}" stroke="{palette.line}" stroke-width="1.3" stroke-dasharray="3 2.5"'
    if kind is Kind.INPUT:
        return f' fill="{palette.values[1]}" fill-opacity=".55"'
    return pattern_paint("fill" if kind is Kind.FILL else "padding", palette)


def unread_paint(palette: Palette) -> str:
    return f'{pattern_paint("unread", palette)} stroke="{palette.line}"'
