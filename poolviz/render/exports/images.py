"""Exports a drawing with its title, legend and arithmetic as one SVG, and that as PNG and GIF."""

import io
import textwrap
from collections.abc import Sequence
from html import escape
from itertools import groupby

import font_source_sans_pro
import resvg_py
from PIL import Image

from poolviz.analysis.explain.equation import Arithmetic
from poolviz.analysis.explain.pooled import Index
from poolviz.render import svg
from poolviz.render.before_after import Photograph
from poolviz.render.drawing import Drawing, Panel
from poolviz.render.palette import Palette
from poolviz.render.picture import legend_names

MARGIN = 16
LEAST_WIDTH = 460
PHOTOGRAPHS_WIDTH = 1000
MOST_FRAMES = 100
FRAME_MS = 900
LETTER_WIDTH = 0.47  # of the font size
_FONTS = [font_source_sans_pro.font_files_ttf[f"SourceSansPro{weight}"] for weight in ("", "Semibold", "Bold")]
_START = ' text-anchor="start"'


def still(
    panels: Sequence[Panel], photographs: Sequence[Photograph] = (), window: Index | None = None, lines: int = 0
) -> str:
    """`lines` leaves room for that much text, so that the frames of an animation are of one size."""
    leader, palette = _leader(panels), panels[0].drawing.palette
    left, bottom = float(MARGIN), 0.0
    window = window or leader.current
    shapes, least_width, above = photographs_in_a_row(photographs, panels, window)
    content = svg.group(shapes, transform=f"translate({MARGIN} {MARGIN})") if photographs else ""
    titles = [_title_lines(panel) for panel in panels]
    head = 30 + 22 * (max(map(len, titles)) - 1)
    tallest = max(panel.drawing.height for panel in panels)
    for (drawing, *_), title in zip(panels, titles, strict=True):
        is_drawn, width = window in drawing.windows(), _width(drawing)
        shapes = "".join(
            svg.text(0, 10 + 22 * i, line, 18, palette.ink, _START + svg.BOLD) for i, line in enumerate(title)
        )
        shapes += svg.group(drawing.draw(window if is_drawn else None), transform=f"translate(0 {head})")
        legend, top = _legend(drawing, head + tallest + 6, width)
        texts = _lines(drawing.describe(window), width, palette) if is_drawn else []
        height = 14 + 21 * max(len(texts), lines, 1)
        shapes += legend + svg.rect(svg.Box(0, top, width, height), f' fill="{palette.panel}"', 8)
        for i, line in enumerate(texts):
            shapes += f'<text x="14" y="{top + 23 + 21 * i:.5g}"{_START} {line}</text>'
        content += svg.group(shapes, transform=f"translate({left:.5g} {MARGIN + above})")
        left, bottom = left + width + MARGIN, max(bottom, above + top + height + 2 * MARGIN)
    ground = f'<title>{escape(leader.title)}</title><rect width="100%" height="100%" fill="{palette.background}"/>'
    return svg.document(max(left, least_width + 2 * MARGIN), bottom, ground + content)


def photographs_in_a_row(
    photographs: Sequence[Photograph], panels: Sequence[Panel], window: Index
) -> tuple[str, float, float]:
    """Return the photographs under their titles, marked at `window`, and the width and height that they take."""
    if not photographs:
        return "", 0, 0
    width, height = photographs[0].size_in(PHOTOGRAPHS_WIDTH / len(photographs) - MARGIN, 400)
    pitch, shapes = max(width, 300) + MARGIN, ""
    for number, each in enumerate(photographs):
        plan = each.plan if each.is_output else photographs[-1].plan
        shapes += svg.text(number * pitch, 10, each.title, 15, panels[0].drawing.palette.ink, _START + svg.BOLD)
        shapes += each.draw(width, height, plan, window, x=number * pitch, y=24)
    return shapes, len(photographs) * pitch - MARGIN, height + 24 + MARGIN


def _title_lines(panel: Panel) -> list[str]:
    return textwrap.wrap(panel.title or panel.drawing.title, int(_width(panel.drawing) / (18 * LETTER_WIDTH)))


def _leader(panels: Sequence[Panel]) -> Drawing:
    return next(panel.drawing for panel in panels if panel.leads)


def _width(drawing: Drawing) -> float:
    return max(drawing.width, LEAST_WIDTH)


def _legend(drawing: Drawing, top: float, width: float) -> tuple[str, float]:
    """Its shapes, and where it ends."""
    shapes, left = "", 2.0
    for name in legend_names(drawing.legend):
        length = 36 + 13.5 * LETTER_WIDTH * len(name)
        if left + length > width:
            left, top = 2, top + 20
        shapes += svg.rect(svg.Box(left, top, 14, 14), drawing.legend[name], 3)
        shapes += svg.caption(left + 19, top + 7, name, drawing.palette)
        left += length
    return shapes, top + 24


def _lines(arithmetic: Arithmetic, width: float, palette: Palette) -> list[str]:
    """Each is the rest of a text element's opening tag, and its content."""
    looks = {"plain": "", "key": f'{svg.BOLD} fill="{palette.accent_text}"', "result": svg.BOLD}
    letters = [(letter, role) for text, role in arithmetic.formula for letter in text]
    lines = []
    for line in textwrap.wrap(str(arithmetic), int((width - 28) / (17 * LETTER_WIDTH)), drop_whitespace=False):
        own, letters = letters[: len(line)], letters[len(line) :]
        runs = ((looks[role], "".join(letter for letter, _ in run)) for role, run in groupby(own, lambda pair: pair[1]))
        spans = "".join(f"<tspan{look}>{escape(text)}</tspan>" for look, text in runs)
        lines.append(f'font-size="17" fill="{palette.ink}" xml:space="preserve">{spans}')
    sentence = textwrap.wrap(arithmetic.sentence, int((width - 28) / (14 * LETTER_WIDTH)))
    return lines + [f'font-size="14" fill="{palette.muted}">{escape(line)}' for line in sentence]


def _rendered(drawing: str, zoom: float) -> bytes:
    return bytes(resvg_py.svg_to_bytes(drawing, zoom=zoom, font_files=_FONTS, skip_system_fonts=True))


def png(panels: Sequence[Panel], photographs: Sequence[Photograph] = ()) -> bytes:
    return _rendered(still(panels, photographs), zoom=2)


def gif(panels: Sequence[Panel], photographs: Sequence[Photograph] = ()) -> bytes:
    """One frame for each drawn window, up to `MOST_FRAMES`."""
    windows = _leader(panels).windows()[:MOST_FRAMES]
    drawings = [panel.drawing for panel in panels]
    shown = ((each, at) for each in drawings for at in set(windows) & set(each.windows()))
    lines = max(len(_lines(each.describe(at), _width(each), each.palette)) for each, at in shown)
    stills = (still(panels, photographs, at, lines) for at in windows)
    frames = [Image.open(io.BytesIO(_rendered(each, 1.25))).convert("RGB") for each in stills]
    # One palette for all, so that nothing flickers and only what changes is stored.
    samples = frames[:: max(len(frames) // 3, 1)]
    sheet = Image.new("RGB", (frames[0].width, frames[0].height * len(samples)))
    for i, frame in enumerate(samples):
        sheet.paste(frame, (0, i * frame.height))
    colours = sheet.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=colours, dither=Image.Dither.NONE) for frame in frames)
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=FRAME_MS, loop=0)
    return file.getvalue()
