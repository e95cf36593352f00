"""Decides where a scene's grids go, and how large their cells are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from poolviz.render.grid import CAPTION_HEIGHT, RULER_HEIGHT, Grid
from poolviz.render.scene import Scene
from poolviz.render.svg import Box

OVERVIEW = 170
TOP = CAPTION_HEIGHT + RULER_HEIGHT
MARGIN = 4
CAPTION_WIDTH = 118
FINGER = 26  # a cell that is easy to tap


class Room(NamedTuple):
    """The space that a drawing may fill, in pixels."""

    width: float
    height: float
    largest_cell: float
    is_phone: bool = False  # grids go below each other rather than shrink
    left: float = 0  # what another drawing has taken of the width

    @property
    def least_font(self) -> float:
        return 11 if self.is_phone else 0

    @property
    def is_narrow(self) -> bool:
        """Too narrow for an overview, so that numbers move the detail."""
        return self.width < PAGE.width


PAGE = Room(1000, 270, 50)  # what a 1366 × 768 screen leaves beside the sidebar
TALL_PAGE = Room(1000, 390, 60)  # with no cards below
HALF_PAGE = Room(484, 230, 40)
PHONE = Room(343, 290, 44, is_phone=True)


class Arrangement(NamedTuple):
    inputs: tuple[Grid, ...]  # one for each slice
    output: Grid
    overview: Box | None
    width: float
    height: float

    @property
    def is_stacked(self) -> bool:
        return self.output.rows is None


def arrange(scene: Scene, smallest_input: float, smallest_output: float, space: Room) -> Arrangement:
    if len(scene.bands) == 1:
        return _stacked(scene, smallest_input, smallest_output, space)
    *depth, rows, columns = scene.bands
    slices = [(at,) for at in depth[0].cells] if depth else [()]
    out_slice = (depth[0].windows[0],) if depth else ()
    if space.is_phone:
        sources = [Grid(0, 0, smallest_input, rows.cells, columns.cells, at, space.least_font) for at in slices]
        target = Grid(0, 0, smallest_output, rows.windows, columns.windows, out_slice, space.least_font)
        return _on_phone(sources, target, space)
    ruler = _ruler(rows.cells)
    has_overview = scene.is_detail and not space.is_narrow
    left = space.left + (OVERVIEW + 24 if has_overview else 0)
    room = space.width - left - ruler * (len(slices) + 1) - 14 * len(slices) - space.width / 20
    across = len(slices) * len(columns.cells) + 1.15 * len(columns.windows)
    cell = max(smallest_input, min(space.largest_cell, space.height / len(rows.cells), room / across))
    cell = int(cell)  # whole pixels are sharp, and change less often
    inputs = []
    for at in slices:
        inputs.append(Grid(left + ruler, TOP, cell, rows.cells, columns.cells, at))
        left = max(inputs[-1].box.right, inputs[-1].x + 96) + 14  # a caption needs that much
    tall = max(inputs[0].box.height, space.height * 0.8) / len(rows.windows)
    wide = (space.width - left - ruler - space.width / 25) / len(columns.windows)
    out_cell = max(smallest_output, int(min(cell * 1.2, tall, wide)))
    out_width, out_height = (len(band.windows) * out_cell for band in (columns, rows))
    gap = min(max(space.width - left - ruler - max(out_width, 130), space.width / 42), 190)
    top = TOP + max(inputs[0].box.height - out_height, 0) / 2
    output = Grid(left + gap + ruler, top, out_cell, rows.windows, columns.windows, out_slice)
    overview = Box(space.left + 2, TOP, OVERVIEW, OVERVIEW) if has_overview else None
    bottom = max(inputs[0].box.bottom, output.box.bottom, overview.bottom if overview else 0)
    width = max(output.box.right, output.x + CAPTION_WIDTH) + MARGIN
    return Arrangement(tuple(inputs), output, overview, width, bottom + MARGIN)


def _ruler(rows: range | None) -> float:
    return 10 + 6 * len(str(rows.stop)) if rows else MARGIN


def flowed(grids: Sequence[Grid], top: float, width: float) -> list[Grid]:
    """Place grids from left to right below `top`, and start a new row where one would pass `width`."""
    placed: list[Grid] = []
    left = 0.0
    for grid in grids:
        length = _ruler(grid.rows) + max(grid.box.width, CAPTION_WIDTH)
        if placed and left + length + MARGIN > width:
            left, top = 0, max(each.box.bottom for each in placed) + 12
        placed.append(replace(grid, x=left + _ruler(grid.rows), y=top + TOP))
        left += length + 12
    return placed


def _on_phone(inputs: list[Grid], output: Grid, space: Room) -> Arrangement:
    """Each grid comes with its smallest cell. They share a row if they can be read there, and else each fills one."""
    source, width = inputs[0], space.width - 2 * MARGIN
    shared = width - _ruler(source.rows) - _ruler(output.rows) - 12
    across = len(source.columns) + 1.15 * len(output.columns)
    beside = int(min(shared / across, (shared - CAPTION_WIDTH) / len(source.columns)))
    if len(inputs) > 1:
        beside = int((width / 2 - _ruler(source.rows) - 6) / len(source.columns))
    if beside < max(source.cell, output.cell / 1.15, FINGER):
        beside = int(width)

    def sized(grid: Grid, wanted: float) -> Grid:
        tall = max(space.height / len(grid.rows or "1"), grid.cell)
        return replace(grid, cell=min(wanted, tall, (width - _ruler(grid.rows)) / len(grid.columns)))

    inputs = [sized(grid, min(beside, space.largest_cell)) for grid in inputs]
    *inputs, output = flowed([*inputs, sized(output, max(inputs[0].cell * 1.15, output.cell))], 0, space.width)
    if len(inputs) == 1 and output.y == inputs[0].y:
        output = replace(output, y=output.y + max(inputs[0].box.height - output.box.height, 0) / 2)
    boxes = [grid.box for grid in (*inputs, output)]
    right = max(max(box.right, box.x + CAPTION_WIDTH) for box in boxes)
    return Arrangement(
        tuple(inputs), output, None, min(right + 2 * MARGIN, space.width), max(box.bottom for box in boxes) + MARGIN
    )


def _stacked(scene: Scene, smallest_input: float, smallest_output: float, space: Room) -> Arrangement:
    (band,) = scene.bands
    left, room = space.left + MARGIN, space.width - space.left - 2 * MARGIN
    if space.is_phone:  # the numbers give way, and not the picture
        smallest_input, smallest_output = 0, min(smallest_output, room / len(band.windows))
    overview = Box(left, CAPTION_HEIGHT + 4, room, 28) if scene.is_detail else None
    cell = max(smallest_input, min(space.largest_cell + 6, room / len(band.cells)))
    out_cell = max(smallest_output, min(cell * 1.15, room / len(band.windows)))
    source = Grid(left, TOP + (overview.bottom + 12 if overview else 0), cell, None, band.cells, (), space.least_font)
    indent = max(source.box.width - len(band.windows) * out_cell, 0) / 2
    output = Grid(left + indent, source.box.bottom + 50 + TOP, out_cell, None, band.windows, (), space.least_font)
    width = max(source.box.right, output.box.right, output.x + 130, overview.right if overview else 0)
    return Arrangement((source,), output, overview, width + MARGIN, output.box.bottom + MARGIN)


def shared_room(*scenes: Scene, room: Room = HALF_PAGE) -> Room:
    """Return half a page of room, or a phone's, in which all these scenes get cells of one size."""
    return room._replace(largest_cell=min(arrange(scene, 1, 1, room).inputs[0].cell for scene in scenes))
