"""Decides where a scene's grids go, and how large their cells are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from poolviz.render.grid import CAPTION_HEIGHT, RULER_HEIGHT, Grid, Legible
from poolviz.render.scene import Scene
from poolviz.render.svg import Box

OVERVIEW = 170
TOP = CAPTION_HEIGHT + RULER_HEIGHT
MARGIN = 4
CAPTION_WIDTH = 118
FINGER = 26  # a cell that is easy to tap
NARROW = 700
PAIR_GAP, NARROWEST_HALF = 24, 380  # as picture.css sets a pair side by side


class Room(NamedTuple):
    """The space that a drawing may fill, in pixels."""

    width: float
    height: float
    largest_cell: float
    is_phone: bool = False  # grids go below each other rather than shrink
    left: float = 0  # what another drawing has taken of the width
    has_overview: bool = True

    @property
    def is_narrow(self) -> bool:
        """Too narrow for an overview, so that numbers move the detail."""
        return self.is_phone or self.width < NARROW or not self.has_overview


PAGE = Room(990, 270, 50)  # what a 1366 × 768 screen leaves beside the sidebar
TALL_PAGE = Room(PAGE.width, 390, 60)  # with no cards below
HALF_PAGE = Room((PAGE.width - PAIR_GAP) // 2, 230, 40)
PHONE = Room(343, 290, 44, is_phone=True)


def fitted(room: Room, width: float, is_phone: bool) -> Room:
    """Return what is left of `room` on a page of this width. A drawing that had to shrink would have small digits."""
    is_half = room.width <= HALF_PAGE.width
    if is_half and width >= 2 * NARROWEST_HALF + PAIR_GAP:
        width = (width - PAIR_GAP) // 2
    if is_phone or (width < NARROW and not is_half):
        return PHONE._replace(width=min(width, room.width))
    return room._replace(width=min(width, room.width))


class Arrangement(NamedTuple):
    inputs: tuple[Grid, ...]  # one for each slice
    output: Grid
    overview: Box | None
    width: float
    height: float

    @property
    def is_stacked(self) -> bool:
        return self.output.rows is None

    @property
    def is_wrapped(self) -> bool:
        """The output lies below the input, and not beside it."""
        return self.output.y > self.inputs[-1].box.bottom


def arrange(scene: Scene, inputs: Legible, outputs: Legible, space: Room) -> Arrangement:
    """Set the output beside the input, with shorter numbers if it takes that, and failing that below it."""
    if len(scene.bands) == 1:
        return _stacked(scene, inputs.full, outputs.full, space)
    *depth, rows, columns = scene.bands
    slices = [(at,) for at in depth[0].cells] if depth else [()]
    out_slice = (depth[0].windows[0],) if depth else ()
    overview = Box(space.left + 2, TOP, OVERVIEW, OVERVIEW) if scene.is_detail and not space.is_narrow else None
    space = space._replace(left=overview.right + 22) if overview else space

    def grids(cell: float, out_cell: float) -> tuple[list[Grid], Grid]:
        sources = [Grid(0, 0, cell, rows.cells, columns.cells, at) for at in slices]
        return sources, Grid(0, 0, out_cell, rows.windows, columns.windows, out_slice)

    tries = (inputs.full, outputs.full), (inputs.full, outputs.short), (inputs.short, outputs.short)
    in_a_row = (_in_a_row(*grids(*cells), space) for cells in (() if space.is_phone else tries))
    placed = next((each for each in in_a_row if right_of(each) <= space.width), None)
    *sources, output = placed = placed or _in_rows(*grids(*tries[0]), space)
    height = max(bottom_of(placed), overview.bottom + MARGIN if overview else 0)
    return Arrangement(tuple(sources), output, overview, min(right_of(placed) + MARGIN, space.width), height)


def right_of(grids: Sequence[Grid]) -> float:
    """Return the width that these grids take, with their captions."""
    return max(max(grid.box.right, grid.x + CAPTION_WIDTH) for grid in grids) + MARGIN


def bottom_of(grids: Sequence[Grid]) -> float:
    """Return the height that these grids take."""
    return max(grid.box.bottom for grid in grids) + MARGIN


def _ruler(rows: range | None) -> float:
    return 10 + 6 * len(str(rows.stop)) if rows else MARGIN


def _in_a_row(inputs: list[Grid], output: Grid, space: Room) -> list[Grid]:
    """Each grid comes with its smallest cell, and grows into the room."""
    source, left, ruler = inputs[0], space.left, _ruler(inputs[0].rows)
    rows, columns, windows = len(source.rows or "1"), len(inputs) * len(source.columns), len(output.columns)
    room = space.width - left - ruler * (len(inputs) + 1) - 14 * len(inputs) - space.width / 20
    wide = min(room / (columns + 1.15 * windows), (room - max(windows * output.cell, CAPTION_WIDTH - 16)) / columns)
    tall = max(space.height / rows, min(1.2 * space.height / rows, FINGER))  # small cells may take a little more
    # Whole pixels are sharp, and change less often.
    cell, placed = int(max(source.cell, min(space.largest_cell, tall, wide))), []
    for grid in inputs:
        placed.append(replace(grid, x=left + ruler, y=TOP, cell=cell))
        left = max(placed[-1].box.right, placed[-1].x + 96) + 14  # a caption needs that much
    tall = max(rows * cell, space.height * 0.8) / len(output.rows or "1")
    spare = space.width - left - ruler
    wanted = max(cell * 1.2, min(cell * 1.8, 36, space.largest_cell * 1.2))
    output = replace(output, cell=max(output.cell, int(min(wanted, tall, (spare - space.width / 25) / windows))))
    gap = min(max(spare - max(output.box.width, CAPTION_WIDTH) - 2 * MARGIN, 0), 190)
    return [*placed, replace(output, x=left + gap + ruler, y=TOP + max(rows * cell - output.box.height, 0) / 2)]


def flowed(grids: Sequence[Grid], top: float, width: float, start: float = 0) -> list[Grid]:
    """Place grids from `start` to the right below `top`, and begin a new row where one would pass `width`."""
    placed: list[Grid] = []
    left = start
    for grid in grids:
        length = _ruler(grid.rows) + max(grid.box.width, CAPTION_WIDTH)
        if placed and left + length + MARGIN > width:
            left, top = start, max(each.box.bottom for each in placed) + 12
        placed.append(replace(grid, x=left + _ruler(grid.rows), y=top + TOP))
        left += length + 12
    return placed


def _in_rows(inputs: list[Grid], output: Grid, space: Room) -> list[Grid]:
    """Each grid comes with its smallest cell. They share a row if they can be read there, and else each fills one."""
    source, width = inputs[0], space.width - space.left - 2 * MARGIN
    shared = width - _ruler(source.rows) - _ruler(output.rows) - 12
    across = len(source.columns) + 1.15 * len(output.columns)
    beside = int(min(shared / across, (shared - CAPTION_WIDTH) / len(source.columns)))
    if len(inputs) > 1:
        beside = int((width / 2 - _ruler(source.rows) - 6) / len(source.columns))
    if beside < max(source.cell, output.cell / 1.15, FINGER):
        beside = int(width) if space.is_phone else 0

    def sized(grid: Grid, wanted: float) -> Grid:
        tall = space.height / len(grid.rows or "1")
        wide = (width - _ruler(grid.rows)) / len(grid.columns)
        return replace(grid, cell=max(math.floor(min(max(min(wanted, tall), grid.cell), wide)), 1))

    inputs = [sized(grid, min(beside, space.largest_cell)) for grid in inputs]
    *inputs, output = flowed([*inputs, sized(output, inputs[0].cell * 1.15)], 0, space.width, space.left)
    if len(inputs) == 1 and output.y == inputs[0].y:
        output = replace(output, y=output.y + max(inputs[0].box.height - output.box.height, 0) / 2)
    return [*inputs, output]


def _stacked(scene: Scene, smallest_input: float, smallest_output: float, space: Room) -> Arrangement:
    (band,) = scene.bands
    left, room = space.left + MARGIN, space.width - space.left - 2 * MARGIN
    overview = Box(left, CAPTION_HEIGHT + 4, room, 28) if scene.is_detail else None
    cell = min(max(smallest_input, space.largest_cell + 6), room / len(band.cells))
    out_cell = min(max(smallest_output, cell * 1.15), room / len(band.windows))
    source = Grid(left, TOP + (overview.bottom + 12 if overview else 0), cell, None, band.cells)
    indent = max(source.box.width - len(band.windows) * out_cell, 0) / 2
    output = Grid(left + indent, source.box.bottom + 50 + TOP, out_cell, None, band.windows)
    width = max(right_of([source, output]), overview.right + MARGIN if overview else 0)
    return Arrangement((source,), output, overview, width, output.box.bottom + MARGIN)


def shared_room(*scenes: Scene, room: Room = HALF_PAGE) -> Room:
    """Return half a page of room, or a phone's, in which all these scenes get cells of one size."""
    blank = Legible(1, 1)
    return room._replace(largest_cell=min(arrange(scene, blank, blank, room).inputs[0].cell for scene in scenes))
