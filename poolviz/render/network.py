"""Draws a traced network as SVG: its shrinking maps in running order, each beside its layer and its shape."""

import itertools
import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.models.field import Cells, field_cells, map_sizes
from poolviz.models.trace.result import INPUT, Trace
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.steps import counted, times
from poolviz.render import svg
from poolviz.render.network_rows import NetworkRow, network_rows, short_name
from poolviz.render.palette import Palette, blend
from poolviz.render.svg import Box

WIDTH, HEAD, ROW, TALL_ROW = 740, 22, 24, 32
LARGEST_SIDE, SMALLEST_SIDE, LONGEST_SIGNAL, LANES_WIDTH = 58, 7, 170, 110
MOST_RUNS = 24
SMALLEST_TEXT = 11.5
END = "end"  # the key of the row for a failure or a stop
_START, _FINISH = ' text-anchor="start"', ' text-anchor="end"'


class Ending(NamedTuple):
    """Why a network has no output."""

    line: int | None
    title: str
    sentence: str
    is_failure: bool


def failure_of(trace: Trace) -> Ending | None:
    """Return the last row of a network that fails."""
    if (problem := trace.problem) is None:
        return None
    return Ending(problem.failing_line or problem.line, "Fails here", problem.sentence, True)


def draw_network(trace: Trace, palette: Palette, field_of: int | None = None) -> str:
    """Return a still picture. `field_of` is the place of a layer whose receptive field is marked on the maps."""
    picture = NetworkPicture(trace, palette, failure_of(trace), shown=INPUT if field_of is None else field_of)
    label = f"The maps of {counted(len(trace.layers), 'layer')}, in running order."
    marks = "" if field_of is None else picture.field_marks(field_of)
    return picture.draw(marks, role="img", aria_label=label, style="max-width:100%;height:auto")


class NetworkPicture:
    """The rows of a trace, and where their maps lie."""

    def __init__(
        self, trace: Trace, palette: Palette, ending: Ending | None, unfolded: Collection[int] = (), shown: int = INPUT
    ) -> None:
        self.trace, self.palette, self.ending, self.sizes = trace, palette, ending, map_sizes(trace)
        self.rows = network_rows(trace, unfolded, shown)
        self.longest = max(max(sizes[-2:], default=1) for sizes in self.sizes.values())
        self.is_signal = all(len(sizes) < 2 for sizes in self.sizes.values()) and any(self.sizes.values())
        extents = [self._extent(row) for row in self.rows]
        widest, lanes = max(LARGEST_SIDE, *(width for width, _ in extents)), max(row.lane for row in self.rows)
        pitch = min(46, LANES_WIDTH / max(lanes, 1))
        self.name_x = 62 + widest + lanes * pitch
        room = WIDTH - 62 - self.name_x
        self.shape_x, self.why_x = self.name_x + 0.32 * room, self.name_x + 0.59 * room
        self.whys = {row.key: self._why(row.places[0]) for row in self.rows if row.key.isdigit()}
        heights = (
            max(height + 12, TALL_ROW if "\n" in self.whys.get(row.key, "") else ROW)
            for row, (_, height) in zip(self.rows, extents, strict=True)
        )
        self.tops = list(itertools.accumulate(heights, initial=HEAD))
        self.maps = [
            Box(44 + (widest - width) / 2 + row.lane * pitch, (top + bottom - height) / 2, width, height)
            for row, (width, height), (top, bottom) in zip(
                self.rows, extents, itertools.pairwise(self.tops), strict=True
            )
        ]

    def draw(self, marks: str = "", **attributes: object) -> str:
        """Return the SVG, with `marks` on top of the maps."""
        bands = "".join(map(self._row, range(len(self.rows))))
        maps = self._edges() + "".join(map(self._map, range(len(self.rows)))) + "".join(self._dropped())
        shapes = maps + svg.group(marks, class_="pv-field")
        content = bands + svg.group(shapes, pointer_events="none", aria_hidden="true") + self._last_row() + self._head()
        return svg.document(WIDTH, self.tops[-1] + (ROW + 8 if self.ending else 2), content, **attributes)

    def field_marks(self, place: int) -> str:
        """Return marks on the cells that the middle cell of a layer's output depends on."""
        cells, marks = field_cells(self.trace, place), ""
        for row, box in zip(self.rows, self.maps, strict=True):
            if row.places and row.places[-1] in cells and not self._is_dot(row):
                lit = _cell_boxes(box, self.sizes[row.places[-1]], cells[row.places[-1]])
                marks += "".join(svg.rect(each, "") for each in lit)
        return svg.group(marks, fill=self.palette.accent, fill_opacity=0.7)

    def _is_dot(self, row: NetworkRow) -> bool:
        """Whether the row is a layer that keeps its shape, and so needs no map of its own."""
        return row.key.isdigit() and self.trace.layers[row.places[0]].kind == "elementwise"

    def _extent(self, row: NetworkRow) -> tuple[float, float]:
        if not row.places or self._is_dot(row):
            return 6, 6
        if not (sizes := self.sizes[row.places[-1]]):
            return 40, 5
        if len(sizes) == 1:
            return max((LONGEST_SIGNAL if self.is_signal else LARGEST_SIDE) * sizes[0] / self.longest, 4), 12
        rows, columns = sizes[-2:]
        side = max(LARGEST_SIDE * (max(rows, columns) / self.longest) ** 0.7, SMALLEST_SIDE)
        return max(side * columns / max(rows, columns), 4), max(side * rows / max(rows, columns), 4)

    def _head(self) -> str:
        titles = {4: "Line", self.name_x: "Layer", self.shape_x: "Output", self.why_x: "Why"}
        content = svg.rect(Box(0, 0, WIDTH, HEAD), f' fill="{self.palette.background}"')
        content += "".join(svg.caption(x, HEAD / 2, title, self.palette) for x, title in titles.items())
        content += svg.text(WIDTH - 6, HEAD / 2, "Receptive field", 13, self.palette.muted, _FINISH)
        return svg.group(content, class_="pv-head", aria_hidden="true")

    def _band(self, key: str, top: float, bottom: float, line: int | None, content: str) -> str:
        band = svg.rect(Box(1, top + 1, WIDTH - 2, bottom - top - 2), ' class="pv-band" fill="none"', 5)
        number = svg.text(28, (top + bottom) / 2, str(line or ""), 12, self.palette.muted, _FINISH)
        return svg.group(band + number + content, data_row=key)

    def _row(self, at: int) -> str:
        row, palette, y = self.rows[at], self.palette, self.maps[at].centre[1]
        x, line, shape, why, field = self.name_x + 14 * min(row.depth, 3), None, self.trace.input_shape, "", ""
        name, colour, why_colour = "Input", palette.muted if self._is_dot(row) else palette.ink, palette.muted
        weight = ""
        if row.key != "input":
            places = row.block.places if row.block else row.places
            first, last = self.trace.layers[places[0]], self.trace.layers[places[-1]]
            shape, field = (last.output_shape, times(last.receptive_field or ())) if row.places else (None, "")
            if row.block:
                name, why, weight = row.block.title, counted(len(places), "layer"), svg.BOLD
                if dropping := sum(any(self.trace.layers[place].dropped) for place in row.places):
                    why, why_colour = f"{why}; cells dropped by {dropping}", palette.mark
            else:
                own, line = short_name((*first.blocks, first.label)), first.line
                name = f"{own}: {first.name}" if own and not own.isdigit() else first.name
                why, weight = self.whys[row.key], svg.BOLD if first.pool else ""
                why_colour = palette.mark if any(first.dropped) else why_colour
        content = ""
        if row.block:
            turn = "l4 4l-4 4" if row.places else "m-2 2l4 4l4-4"
            content, x = f'<path d="M{x + 2:.1f} {y - 4:.1f}{turn}"{svg.stroke(palette.ink, 1.6)}/>', x + 14
        field = "" if self._is_dot(row) else field
        content += _fitted(x, self.shape_x, y, name, 14, colour, weight)
        content += _fitted(self.shape_x, self.why_x, y, times(shape or ()), 14, colour)
        whys = why.split("\n")
        for number, each in enumerate(whys):
            middle, size = y + 12 * (number - (len(whys) - 1) / 2), 12 if whys[1:] else 13
            content += _fitted(self.why_x, WIDTH - 6.2 * len(field) - 6, middle, each, size, why_colour)
        content += svg.text(WIDTH - 6, y, field, 13, palette.muted, _FINISH)
        return self._band(row.key, self.tops[at], self.tops[at + 1], line, content)

    def _why(self, place: int) -> str:
        """The part of a derivation that fits a row, on one line or two."""
        layer = self.trace.layers[place]
        if any(layer.dropped):
            return f"drops {layer.dropped_text}"
        if layer.plan is None:
            return layer.reasons[0].rstrip(".") if layer.reasons else ""
        counts = list(dict.fromkeys(map(_count_in_short, layer.plan.axes)))
        limit = WIDTH - 6.2 * len(times(layer.receptive_field or ())) - 6
        if len(counts) <= 2 and max(map(len, counts)) * 0.46 * SMALLEST_TEXT <= limit - self.why_x - 8:
            return "\n".join(counts)
        axes = layer.plan.axes
        return f"{times([axis.size for axis in axes])}\n→ {times([axis.count for axis in axes])}"

    def _last_row(self) -> str:
        if self.ending is None:
            return ""
        line, title, sentence, is_failure = self.ending
        colour, top = self.palette.warning if is_failure else self.palette.muted, self.tops[-1]
        x, y = self.maps[-1].centre[0], top + ROW / 2 + 3
        if is_failure:
            content = f'<path d="M{x - 5:.1f} {y - 5:.1f}l10 10m0-10l-10 10"{svg.stroke(colour, 2.4)}/>'
        else:
            content = svg.outline(Box(x - 9, y - 9, 18, 18), colour, 1.2, 3, "3 2") + svg.text(x, y, "?", 13, colour)
        content += _fitted(self.name_x, self.shape_x, y, title, 14, colour, svg.BOLD)
        content += _fitted(self.shape_x, WIDTH, y, sentence, 13, colour)
        cover = svg.rect(Box(0, top, WIDTH, ROW + 10), f' fill="{self.palette.background}"')  # rows scroll under it
        return svg.group(cover + self._band(END, top, top + ROW + 6, line, content), class_="pv-end")

    def _edges(self) -> str:
        path = ""
        for row, box, top in zip(self.rows, self.maps, self.tops, strict=False):
            for feed in row.feeds:
                (x, y), (to_x, to_y) = self.maps[feed].centre, box.centre
                turn = max(top - 8, y)
                path += f"M{x:.1f} {y:.1f}V{turn:.1f}Q{x:.1f} {to_y:.1f} {to_x:.1f} {to_y:.1f}"
        return f'<path d="{path}"{svg.stroke(self.palette.muted, 1.2)} opacity=".7"/>'

    def _map(self, at: int) -> str:
        row, box, palette = self.rows[at], self.maps[at], self.palette
        if not row.places:
            return ""
        if self._is_dot(row):
            return svg.rect(box, f' fill="{palette.muted}"', 3)
        sizes = self.sizes[row.places[-1]]
        paint = f' fill="{blend(palette.values, 0.45)}" stroke="{palette.values[1]}"'
        # A few sheets behind a map stand for its channels.
        shape = self.trace.input_shape if row.key == "input" else self.trace.layers[row.places[-1]].output_shape
        channels = math.prod(size for size in (shape or ())[1:] if isinstance(size, int)) // math.prod(sizes)
        behind = sum(channels > least for least in (1, 8, 64)) if sizes else 0
        sheets = (box._replace(x=box.x + 2 * back, y=box.y - 1.5 * back) for back in range(behind, -1, -1))
        content = "".join(svg.rect(sheet, paint, 1.5) for sheet in sheets)
        rows, columns = (1, 1, *sizes)[-2:]
        if min(box.width / columns, box.height / rows) >= 3:
            path = "".join(
                f"M{box.x + box.width * i / columns:.1f} {box.y:.1f}v{box.height:.1f}" for i in range(1, columns)
            )
            path += "".join(f"M{box.x:.1f} {box.y + box.height * i / rows:.1f}h{box.width:.1f}" for i in range(1, rows))
            content += f'<path d="{path}"{svg.stroke(palette.background, 0.6)}/>'
        return content

    def _dropped(self) -> Iterator[str]:
        """Marks on the cells that a pool never reads, on the nearest map above it."""
        for row in self.rows:
            layer = self.trace.layers[row.places[0]] if row.key.isdigit() else None
            if not (layer and layer.plan and any(layer.dropped) and row.feeds):
                continue
            at, sizes = row.feeds[0], layer.plan.layout.spatial
            while self._is_dot(self.rows[at]) and self.rows[at].feeds:
                at = self.rows[at].feeds[0]
            if self.sizes[self.rows[at].places[-1]] != sizes:
                continue
            box, (rows, columns), (down, across) = self.maps[at], (1, *sizes)[-2:], (0, *layer.dropped)[-2:]
            height, width = max(box.height * down / rows, 2), max(box.width * across / columns, 2)
            paint = f' class="pv-dropped" fill="{self.palette.mark}"'
            yield svg.rect(Box(box.x, box.bottom - height, box.width, height), paint) if down else ""
            yield svg.rect(Box(box.right - width, box.y, width, box.height), paint) if across else ""


def _count_in_short(axis: Axis) -> str:
    """An axis's formula and its result, without the steps between."""
    if isinstance(axis, AdaptiveAxis) or axis.is_global:
        return f"{axis.size} cells in {counted(axis.count, 'window')}"
    lines = [line for line in axis_sentences(axis, "cell") if " = " in line and line[0] in "⌊⌈"]
    is_whole = bool(lines) and lines[0].rstrip(".").endswith(f"**{axis.count}**")
    return f"{lines[0].partition(' = ')[0]} = {axis.count}" if is_whole else f"{axis.size} → {axis.count}"


def _fitted(x: float, limit: float, y: float, content: str, size: float, colour: str, extra: str = "") -> str:
    """A text that starts at `x`. To end before `limit` it shrinks a little, and is then cut."""
    room = (limit - x - 8) / (0.54 if extra else 0.46)
    size = max(min(size, room / max(len(content), 1)), SMALLEST_TEXT)
    most = max(int(room / size + 0.01), 2)
    shown = content if len(content) <= most else content[: most - 1].rstrip() + "…"
    return svg.text(x, y, shown, size, colour, _START + extra) if content else ""


def _cell_boxes(box: Box, sizes: tuple[int, ...], cells: Cells) -> list[Box]:
    (rows, columns), lit = (1, *sizes)[-2:], ([range(1)], *cells)[-2:]
    down, across = (runs if len(runs) <= MOST_RUNS else [range(runs[0].start, runs[-1].stop)] for runs in lit)
    width, height = box.width / columns, box.height / rows
    return [
        Box(box.x + j.start * width, box.y + i.start * height, max(len(j) * width, 2), max(len(i) * height, 2))
        for i in down
        for j in across
    ]
