"""A stack's maps in a row, with the cells that one output depends on."""

from collections.abc import Sequence
from typing import NamedTuple

from poolviz.plan.steps import times
from poolviz.render import svg
from poolviz.render.palette import Palette, blend
from poolviz.render.svg import Box

MOST_MAPS = 5
MOST_RUNS = 40
GAP, SIDE, SMALLEST, LABELS = 30, 210, 30, 40


class Map(NamedTuple):
    title: str
    sizes: tuple[int, ...]
    lit: Sequence[Sequence[range]]  # runs of cells, for each axis


def draw_field(maps: Sequence[Map], palette: Palette) -> str:
    """A deep stack keeps its input, its last map and a few between. A volume shows its last two axes."""
    steps = min(len(maps), MOST_MAPS) - 1
    shown = [maps[round(i * (len(maps) - 1) / max(steps, 1))] for i in range(steps + 1)]
    largest, is_signal = max(max(each.sizes[-2:]) for each in shown), len(maps[0].sizes) == 1
    content, last, place = "", None, 1.0
    for each in shown:
        rows, columns = (1, *each.sizes)[-2:]
        longest = max(rows, columns)
        if is_signal:
            width = max(560 * columns / largest, SMALLEST)
            box = Box(150 + (560 - width) / 2, place, width, 22)
            content += svg.caption(4, place + 11, f"{each.title}: {columns}", palette)
            place += 22 + GAP
        else:
            side = max(SIDE * (longest / largest) ** 0.6, SMALLEST)
            width, height = (max(side * size / longest, 6) for size in (columns, rows))
            slot = max(width, 6.5 * max(len(each.title), len(times(each.sizes))))
            box = Box(place + (slot - width) / 2, 1 + (SIDE - height) / 2, width, height)
            content += svg.text(box.centre[0], SIDE + 14, each.title, 13, palette.ink)
            content += svg.text(box.centre[0], SIDE + 31, times(each.sizes), 13, palette.muted)
            place += slot + GAP
        marks = _lit_boxes(each, box)
        content += _grid(box, rows, columns, palette)
        content += "".join(svg.rect(mark, f' fill="{palette.accent}" fill-opacity=".6"') for mark in marks)
        if marks:
            hull = Box(marks[0].x, marks[0].y, marks[-1].right - marks[0].x, marks[-1].bottom - marks[0].y)
            content += svg.outline(hull, palette.accent_text, 1.6, 1) + (
                _rays(last, hull, is_signal, palette) if last else ""
            )
            last = hull
    width, height = (720, place - GAP + 2) if is_signal else (place - GAP + 2, SIDE + LABELS)
    label = f"The cells that one output of {maps[-1].title} depends on, in each earlier map."
    return svg.document(width, height, content, role="img", aria_label=label, style="max-width:100%;height:auto")


def _grid(box: Box, rows: int, columns: int, palette: Palette) -> str:
    ground = svg.rect(box, f' fill="{blend(palette.values, 0.15)}" stroke="{palette.line}"', 2)
    if box.width / columns < 4 or box.height / rows < 4:
        return ground
    path = "".join(f"M{box.x + box.width * i / columns:.1f} {box.y:.1f}v{box.height:.1f}" for i in range(1, columns))
    path += "".join(f"M{box.x:.1f} {box.y + box.height * i / rows:.1f}h{box.width:.1f}" for i in range(1, rows))
    return f'{ground}<path d="{path}" stroke="{palette.background}"/>'


def _lit_boxes(each: Map, box: Box) -> list[Box]:
    (rows, columns), lit = (1, *each.sizes)[-2:], [[range(1)], *each.lit][-2:]
    down, across = (runs if len(runs) <= MOST_RUNS else [range(runs[0].start, runs[-1].stop)] for runs in lit)
    width, height = box.width / columns, box.height / rows
    return [
        Box(box.x + j.start * width, box.y + i.start * height, max(len(j) * width, 1.5), max(len(i) * height, 1.5))
        for i in down
        for j in across
    ]


def _rays(a: Box, b: Box, is_signal: bool, palette: Palette) -> str:
    ends = [(a.right, a.y, b.x, b.y), (a.right, a.bottom, b.x, b.bottom)]
    if is_signal:
        ends = [(a.x, a.bottom, b.x, b.y), (a.right, a.bottom, b.right, b.y)]
    path = "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*end) for end in ends)
    return f'<path d="{path}" stroke="{palette.accent}" stroke-dasharray="3 3"/>'
