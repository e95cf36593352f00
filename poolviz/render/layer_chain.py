"""Draws a network's layers in a row, with the sizes between them shown or kept back."""

from collections.abc import Container, Sequence

from poolviz.models.trace.result import Trace
from poolviz.plan.steps import counted, times
from poolviz.render import svg
from poolviz.render.palette import Palette, blend
from poolviz.render.svg import Box

MAP, ARROW, MIDDLE = 92, 118, 46


def draw_chain(
    trace: Trace, places: Sequence[int], known: Container[int], palette: Palette, lit: int | None, hint: str
) -> str:
    """Draw the layers at `places`, with a question mark for each output that is not `known`, and one step `lit`."""
    shape = trace.input_shape or ()
    first = 2 if len(shape) == 3 and all(trace.layers[at].output_shape[1] == 1 for at in places) else 1  # a lone signal
    content = _map(2, times(shape[first:]), palette, False) + svg.text(2 + MAP / 2, 12, "Input", 13, palette.muted)
    for number, place in enumerate(places):
        layer, left = trace.layers[place], 2 + MAP + number * (MAP + ARROW)
        assert layer.plan
        axis, colour = layer.plan.axes[-1], palette.mark if place == lit else palette.muted
        title = f"{layer.plan.traits.title} pool" if layer.pool else "Conv"
        lines = [f"kernel {axis.kernel}, stride {axis.stride}", f"padding {axis.begin}" if axis.begin else "no padding"]
        if not layer.pool and first == 1:
            lines.append(counted(int(layer.output_shape[-1 if layer.layout == "channels_last" else 1]), "channel"))
        content += f'<path d="M{left + 8} {MIDDLE}h{ARROW - 16}m-6-4l6 4l-6 4"{svg.stroke(colour, 1.6)}/>'
        content += svg.text(left + ARROW / 2, MIDDLE - 14, f"{number + 1}. {title}", 14, palette.ink, svg.BOLD)
        for row, line in enumerate(lines):
            content += svg.text(left + ARROW / 2, MIDDLE + 16 + 16 * row, line, 13, colour)
        content += _map(
            left + ARROW, times(layer.output_shape[first:]) if place in known else "?", palette, place == lit
        )
    content += svg.text(2, MIDDLE + 78, hint, 17, palette.mark, ' text-anchor="start"')
    width, label = max(4 + MAP + len(places) * (MAP + ARROW), 620), f"The layers in running order. {hint}".strip()
    return svg.document(width, MIDDLE + 94, content, role="img", aria_label=label, style="max-width:100%;height:auto")


def _map(left: float, text: str, palette: Palette, is_lit: bool) -> str:
    box = Box(left, MIDDLE - 22, MAP, 44)
    fill = palette.panel if text == "?" else blend(palette.values, 0.3)
    paint = svg.attributes(
        fill=fill, stroke=palette.mark if is_lit else palette.line, stroke_width=2.4 if is_lit else 1
    )
    return svg.rect(box, paint, 6) + svg.text(*box.centre, text, min(17, 172 / len(text)), palette.ink)
