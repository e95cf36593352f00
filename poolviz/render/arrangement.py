"""Decides where a scene's grids go, and how large their cells are."""

from typing import NamedTuple

from poolviz.render.grid import CAPTION_HEIGHT, RULER_HEIGHT, Grid
from poolviz.render.scene import Scene
from poolviz.render.svg import Box

OVERVIEW = 170
TOP = CAPTION_HEIGHT + RULER_HEIGHT
MARGIN = 4


class Room(NamedTuple):
    """The space that a drawing may fill, in pixels."""

    width: float
    height: float
    largest_cell: float

    @property
    def is_narrow(self) -> bool:
        """Too narrow for an overview, so that numbers move the detail."""
        return self.width < PAGE.width


PAGE = Room(1000, 290, 50)  # what a 1366 × 768 screen leaves beside the sidebar
TALL_PAGE = Room(1000, 390, 60)  # with no cards below
HALF_PAGE = Room(484, 230, 40)
PHONE = Room(350, 290, 44)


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
    ruler = 10 + 6 * len(str(rows.cells.stop))
    has_overview = scene.is_detail and not space.is_narrow
    left = OVERVIEW + 24.0 if has_overview else 0.0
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
    out_cell = max(smallest_output, min(cell * 1.2, tall, wide))
    out_width, out_height = (len(band.windows) * out_cell for band in (columns, rows))
    gap = min(max(space.width - left - ruler - max(out_width, 130), space.width / 42), 190)
    top = TOP + max(inputs[0].box.height - out_height, 0) / 2
    out_slice = (depth[0].windows[0],) if depth else ()
    output = Grid(left + gap + ruler, top, out_cell, rows.windows, columns.windows, out_slice)
    overview = Box(2, TOP, OVERVIEW, OVERVIEW) if has_overview else None
    bottom = max(inputs[0].box.bottom, output.box.bottom, overview.bottom if overview else 0)
    width = max(output.box.right, output.x + 118) + MARGIN
    return Arrangement(tuple(inputs), output, overview, width, bottom + MARGIN)


def _stacked(scene: Scene, smallest_input: float, smallest_output: float, space: Room) -> Arrangement:
    (band,) = scene.bands
    room = space.width - 2 * MARGIN
    overview = Box(MARGIN, CAPTION_HEIGHT + 4, room, 28) if scene.is_detail else None
    cell = max(smallest_input, min(space.largest_cell + 6, room / len(band.cells)))
    out_cell = max(smallest_output, min(cell * 1.15, room / len(band.windows)))
    source = Grid(MARGIN, TOP + (overview.bottom + 12 if overview else 0), cell, None, band.cells)
    indent = max(source.box.width - len(band.windows) * out_cell, 0) / 2
    output = Grid(MARGIN + indent, source.box.bottom + 50 + TOP, out_cell, None, band.windows)
    width = max(source.box.right, output.box.right, output.x + 130, overview.right if overview else 0)
    return Arrangement((source,), output, overview, width + MARGIN, output.box.bottom + MARGIN)


def shared_room(*scenes: Scene) -> Room:
    """Return half a page of room, in which all these scenes get cells of one size."""
    return HALF_PAGE._replace(largest_cell=min(arrange(scene, 1, 1, HALF_PAGE).inputs[0].cell for scene in scenes))
