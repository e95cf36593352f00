"""Chooses the cells and windows to show: all of a small layer, a detail of a large one, one slice of a volume."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from poolviz.analysis.explain.pooled import Index
from poolviz.plan.axis import Axis
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan

Show = Literal["values", "mask", "coverage", "picture"]
MOST_CELLS = 32  # of input along one axis
MOST_DRAWN = 40  # with padding and overhang
MOST_SLICES = 4


class Focus(NamedTuple):
    """What the reader wants to see of a run. The places may be out of range: they outlive changes to the layer."""

    show: Show = "values"
    batch: int = 0
    channel: int = 0
    box: int = 0
    window: Index = ()
    corner: Index = ()  # the first input cell of a large input's detail

    def plane_in(self, plan: AnyPlan) -> tuple[int, int]:
        """Return the batch item or box, and the output channel, held within the plan's output."""
        item, layout = self.batch if isinstance(plan, Plan) else self.box, plan.output_layout
        return min(item, layout.batch - 1), min(self.channel, layout.channels - 1)


class Band(NamedTuple):
    """What is drawn of one axis."""

    cells: range  # positions, as the pool sees them
    windows: range


@dataclass(frozen=True)
class Scene:
    """The cells and windows that are drawn along each axis, and the window that is lit."""

    bands: tuple[Band, ...]
    current: Index
    is_detail: bool

    def windows(self) -> Iterator[Index]:
        return itertools.product(*(band.windows for band in self.bands))


def extent(axis: Axis) -> range:
    """Every position that is input, padding, or under a window."""
    low, high = axis.bounds[-1]
    return range(low, max(high, axis.stop(axis.count - 1)))


def clamp(value: int, allowed: range) -> int:
    return min(max(value, allowed.start), allowed.stop - 1)


def make_scene(plan: Plan, window: Index = (), corner: Index = (), is_narrow: bool = False) -> Scene:
    """Choose what to draw. `window` and `corner` may be missing or out of range: they outlive changes to the layer."""
    axes, rank = plan.axes, len(plan.axes)
    window = window if len(window) == rank else (0,) * rank
    wanted = [clamp(at, range(a.count)) for at, a in zip(window, axes, strict=True)]
    most = MOST_CELLS // 2 if is_narrow else MOST_CELLS
    is_detail = not all(_fits_whole(axis, most) for axis in axes[-2:])
    least = (12 if rank == 1 else 7) if is_narrow else 24 if rank == 1 else 10
    bands = []
    for number, (axis, at) in enumerate(zip(axes, wanted, strict=True)):
        first = corner[number] + axis.fill[0] if len(corner) == rank else None
        if number < rank - 2:
            bands.append(_slices(axis, at, first))
        elif is_detail:
            bands.append(_detail(axis, axis.start(at) if first is None else first, least))
        else:
            bands.append(Band(extent(axis), range(axis.count)))
    current = tuple(
        at if at in band.windows else _first_whole_window(axis, band)
        for at, axis, band in zip(wanted, axes, bands, strict=True)
    )
    return Scene(tuple(bands), current, is_detail)


def _fits_whole(axis: Axis, most: int) -> bool:
    return axis.input_size <= most and max(len(extent(axis)), axis.count) <= most * MOST_DRAWN // MOST_CELLS


def _slices(axis: Axis, window: int, first: int | None) -> Band:
    positions = axis.positions(window)
    skipped = 0 if first is None else (first - positions.start) // positions.step
    skipped = clamp(skipped, range(max(len(positions) - MOST_SLICES, 0) + 1))
    return Band(positions[skipped : skipped + MOST_SLICES], range(window, window + 1))


def _detail(axis: Axis, first: int, least: int) -> Band:
    whole = extent(axis)
    length = max(least, min(axis.span + 1, MOST_CELLS)) if axis.span <= MOST_CELLS else least
    first = clamp(first, range(whole.start, max(whole.stop - length, whole.start) + 1))
    cells = range(first, min(first + length, whole.stop))
    windows = axis.windows_touching(cells)
    if not windows:
        nearest = clamp(windows.start, range(axis.count))
        windows = range(nearest, nearest + 1)
    surplus = max(len(windows) - MOST_CELLS, 0)
    return Band(cells, windows[surplus // 2 :][:MOST_CELLS])


def _first_whole_window(axis: Axis, band: Band) -> int:
    return next((at for at in band.windows if axis.start(at) >= band.cells.start), band.windows[0])
