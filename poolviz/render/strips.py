"""Draws one axis as a strip of cells, with its windows as bars below."""

from poolviz.analysis.explain.coverage import times_read
from poolviz.analysis.explain.number_text import exact
from poolviz.plan.axis import Axis, Kind
from poolviz.render import svg
from poolviz.render.palette import Palette
from poolviz.render.scene import extent
from poolviz.render.svg import Box

MOST_CELLS = 40
END_CELLS = 8
MOST_LANES = 6
DROPPED_LABEL = 58


def draw_strip(axis: Axis, shown: range, width: float, palette: Palette) -> str:
    """A long axis keeps its two ends and the part under the windows `shown`."""
    count = axis.count + axis.dropped
    whole = extent(axis)
    whole = range(whole.start, max(whole.stop, axis.stop(count - 1)))
    parts = _parts(whole, range(axis.start(shown.start), axis.start(shown.start) + 12))
    slots = sum(map(len, parts)) + len(parts) - 1
    label = DROPPED_LABEL if axis.dropped else 0
    cell = min(26, (width - label - 2) / slots)
    height = min(max(cell, 14), 19)
    content, x = "", 1.0
    lefts: list[float] = []
    for part in parts:
        if lefts:
            content += svg.text(x + cell / 2, height / 2 - 2, "…", min(cell, 12), palette.muted)
            x += cell
        lefts.append(x)
        content += _cells(axis, part, Box(x, 1, cell, height), palette)
        x += len(part) * cell

    def left_of(position: int) -> float:
        """Positions that were cut out fall on the gap."""
        for part, left in zip(parts, lefts, strict=True):
            if position < part.stop:
                return left + max(position - part.start, -1) * cell
        return x

    def measure(term: str, *spans: tuple[int, int]) -> str:
        """What a term of the formula measures. It is hidden until that term is pointed at."""
        edges = [(left_of(start), left_of(stop - 1) + cell) for start, stop in spans if start < stop]
        paint = svg.attributes(fill=palette.mark, fill_opacity=0.2, stroke=palette.mark, stroke_width=1.6)
        shapes = "".join(svg.rect(Box(left, 1, right - left, height), paint, 3) for left, right in edges)
        return svg.group(
            shapes, data_measure=term, data_from=first if term in ("kernel", "stride") else None, visibility="hidden"
        )

    first = shown.start
    start, ends = axis.start(first), ((0, -axis.begin), (axis.size, axis.size + axis.end))
    content += measure("input", (0, axis.size)) + measure("padding", *((min(end), max(end)) for end in ends))
    content += measure("kernel", (start, axis.stop(first))) + measure("stride", (start, axis.start(first + 1)))
    lanes = _lanes(axis, count, parts, shown)
    pitch = 9 if max(lanes.values()) < 3 else 6
    for window, lane in lanes.items():
        left, right = left_of(axis.start(window)), left_of(axis.stop(window) - 1) + cell
        bar = Box(left + 1, height + 5 + lane * pitch, max(right - left - 2, 1), pitch - 2)
        if window == axis.count:
            content += svg.outline(bar, palette.warning, 1.2, 3, "3 2")
            content += svg.text(x + 6, bar.centre[1], "dropped", 12, palette.warning, ' text-anchor="start"')
        else:
            hidden = 0 if lane == MOST_LANES else None
            content += svg.rect(bar, svg.attributes(fill=palette.accent_soft, opacity=hidden, data_bar=window), 3)
    bottom = height + 9 + (max(lanes.values()) + 1) * pitch
    return svg.document(x + label + 1, bottom, svg.patterns(palette) + content, aria_hidden="true")


def _parts(whole: range, middle: range) -> list[range]:
    if len(whole) <= MOST_CELLS:
        return [whole]
    parts = [whole[:END_CELLS]]
    for part in (range(max(middle.start, whole.start), min(middle.stop, whole.stop)), whole[-END_CELLS:]):
        if part.start <= parts[-1].stop + 1:
            parts[-1] = range(parts[-1].start, max(part.stop, parts[-1].stop))
        else:
            parts.append(part)
    return parts


def _cells(axis: Axis, part: range, first: Box, palette: Palette) -> str:
    content = ""
    for i, (at, reads) in enumerate(zip(part, times_read(axis, part), strict=True)):
        box, kind = first._replace(x=first.x + i * first.width).inset(0.9), axis.kind(at)
        is_unread = kind is Kind.INPUT and not reads
        content += svg.rect(box, svg.unread_paint(palette) if is_unread else svg.kind_paint(kind, palette), 3)
        label = exact(at - axis.fill[0])
        if kind is Kind.INPUT and len(str(axis.input_size - 1)) * 11 * svg.DIGIT_WIDTH < box.width - 2:
            content += svg.text(*box.centre, label, 11, palette.ink)
    return content


def _lanes(axis: Axis, count: int, parts: list[range], shown: range) -> dict[int, int]:
    """A lane for each window to draw, so that no bars overlap."""
    needed = max(2, min(axis.overlap, count))
    if needed <= MOST_LANES:
        windows = {window for part in parts for window in axis.windows_touching(part)} | {*shown, count - 1}
        return {window: window % needed for window in sorted(windows)}
    # Too many overlap to draw them all: the ends, and a spare lane that shows only the current one.
    ends = [*range(MOST_LANES // 2), *range(count - MOST_LANES // 2, count)]
    return dict.fromkeys(shown, MOST_LANES) | {window: lane for lane, window in enumerate(ends)}
