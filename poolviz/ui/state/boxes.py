"""Views of a layer that pools boxes, and how its controls change them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from poolviz.plan.kinds import Op
from poolviz.ui.state.edits import replaced
from poolviz.ui.state.examples import FIRST_REGIONS, FIRST_VIEW, example_shown
from poolviz.ui.state.view import View


def with_family(view: View, is_regions: bool) -> View:
    """Return the same data under a layer of boxes, or of windows. An untouched example becomes that kind's first."""
    if view.options.is_regions == is_regions:
        return view
    first = FIRST_REGIONS if is_regions else FIRST_VIEW
    source = replace(first.source, own=view.source.own) if example_shown(view) and not view.other_layer else view.source
    options = view.other_layer or (
        first.options if not is_regions or source != view.source else replace(first.options, rois=None)
    )
    options = replace(options, layout=view.options.layout)
    other = view.with_layer(options, source=source, show="values", other_layer=view.options)
    if is_regions and source != view.source:  # a first visit starts at the beginning
        other = replace(other, stage="image")
    return fitted(completed(other)) if is_regions else other.with_source(source)


def completed(view: View) -> View:
    """Return the view with bins and a box, if it has none."""
    view = view.with_options(output_size=view.options.output_size or 2)
    return view if view.options.rois is not None else with_new_box(view.with_options(rois=[]))


def fitted(view: View) -> View:
    """Return the view, with its pattern given the two axes, batch items and channels that the layer needs."""
    layout = view.layout
    batch = max([layout.batch, *(int(row[0]) + 1 for row in rows(view))])
    groups = math.prod(bins(view)) if view.options.op == "psroi" else 1
    channels = layout.channels if layout.channels % groups == 0 else groups
    return view.resized(batch=batch, channels=channels, spatial=(8, *layout.spatial)[-2:])


def bins(view: View) -> tuple[int, ...]:
    size = view.options.output_size or 2
    return size if isinstance(size, tuple) else (size, size)


def with_bins(view: View, axis: int, count: int) -> View:
    return fitted(view.with_options(output_size=replaced(bins(view), axis, count)))


def rows(view: View) -> list[list[float]]:
    return [] if view.options.rois is None else view.options.rois.tolist()


def with_op(view: View, op: Op) -> View:
    tab = "" if op == "psroi" and view.is_beside else view.tab
    return fitted(replace(view, tab=tab).with_options(op=op, output_dim=None))


def with_new_box(view: View) -> View:
    height, width = (size / (view.options.spatial_scale or 1) for size in (8, *view.layout.spatial)[-2:])
    shift = len(existing := rows(view)) % 4 / 12
    corners = [round(size * (share + shift), 1) for share in (0.14, 0.66) for size in (width, height)]
    return replace(view, box=len(existing)).with_options(rois=[*existing, [0, *corners]])


def without_current_box(view: View) -> View:
    rest = rows(view)
    if len(rest) > 1:
        del rest[min(view.box, len(rest) - 1)]
    return view.with_options(rois=rest)


def with_box_cell(view: View, number: int, column: int, value: float) -> View:
    changed = [replaced(row, column, value) if i == number else row for i, row in enumerate(rows(view))]
    return fitted(replace(view, box=number).with_options(rois=changed))


def with_box(view: View, number: int, corners: Sequence[float]) -> View:
    changed = [[row[0], *corners] if i == number else row for i, row in enumerate(rows(view))]
    return replace(view, box=number).with_options(rois=changed)
