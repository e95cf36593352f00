"""The cells that one output of a network depends on, in each earlier map."""

from collections.abc import Sequence

import numpy as np

from poolviz.models.trace.result import INPUT, Shape, Trace
from poolviz.plan.axis import Axis
from poolviz.plan.options import LayoutName

MOST_EXACT_READS = 2**14  # past this, a receptive field is taken to have no holes
Cells = tuple[list[range], ...]  # for each axis, runs of cells


def map_sizes(trace: Trace) -> dict[int, tuple[int, ...]]:
    """Return the spatial sizes of the input and of each layer's output, by place. A vector has ()."""
    first = next((each.plan for each in trace.layers if each.plan and each.input_shape == trace.input_shape), None)
    sizes = {INPUT: first.layout.spatial if first else _spatial(trace.input_shape or (), trace.layout)}
    for place, layer in enumerate(trace.layers):
        if layer.plan and len(layer.output_shape) > 2:
            sizes[place] = layer.plan.counts
        elif layer.feeds and layer.input_shapes == (layer.output_shape,) * len(layer.feeds):
            sizes[place] = sizes[layer.feeds[0]]
        else:
            sizes[place] = _spatial(layer.output_shape, layer.layout)
    return sizes


def _spatial(shape: Shape, layout: LayoutName) -> tuple[int, ...]:
    sizes = shape[1:-1] if layout == "channels_last" else shape[2:]
    numbers = tuple(size for size in sizes if isinstance(size, int) and size > 0)
    return numbers if numbers == sizes else ()


def field_size(axes: Sequence[Axis]) -> int:
    """Return how many input cells one output of the last of these sliding windows spans, away from the edges."""
    size = 1
    for axis in reversed(axes):
        size = (size - 1) * axis.stride + axis.span
    return size


def field_cells(trace: Trace, place: int, cell: Sequence[int] | None = None) -> dict[int, Cells]:
    """Return what `cell` of a layer's output, by default the middle one, depends on in each map before it.

    The maps before a layer that moves its cells, such as a padding or a reshape, are left out.
    """
    sizes = map_sizes(trace)
    if not sizes[place]:
        return {}
    found = {place: tuple([range(at, at + 1)] for at in cell or [size // 2 for size in sizes[place]])}
    for at in range(place, INPUT, -1):
        if at not in found:
            continue
        layer = trace.layers[at]
        given = layer.plan.layout.spatial if layer.plan else sizes[at]
        keeps_cells = layer.plan.counts == sizes[at] if layer.plan else layer.kind in ("elementwise", "merge")
        if not keeps_cells or any(sizes[feed] != given for feed in layer.feeds):
            return {later: cells for later, cells in found.items() if later >= at}
        read = tuple(map(_read_by, layer.plan.axes, found[at])) if layer.plan else found[at]
        for feed in layer.feeds:
            found[feed] = tuple(map(_joined, read, found.get(feed, read)))
    return found


def _joined(first: list[range], second: list[range]) -> list[range]:
    runs: list[range] = []
    for run in sorted(first + second, key=lambda each: each.start):
        if runs and run.start <= runs[-1].stop:
            runs[-1] = range(runs[-1].start, max(runs[-1].stop, run.stop))
        else:
            runs.append(run)
    return runs


def _read_by(axis: Axis, runs: list[range]) -> list[range]:
    if not runs:
        return []
    if sum(map(len, runs)) * min(axis.kernel, axis.size) > MOST_EXACT_READS:
        low, high = axis.start(runs[0].start) - axis.fill[0], axis.stop(runs[-1].stop - 1) - axis.fill[0]
        return [range(max(low, 0), min(high, axis.input_size))]
    first, taps, _ = axis.rows(np.concatenate([np.arange(run.start, run.stop) for run in runs]))
    tap = np.arange(taps.max())
    cells = np.unique((first[:, None] + tap * axis.dilation)[tap < taps[:, None]]) - axis.fill[0]
    cells = cells[(cells >= 0) & (cells < axis.input_size)]
    parts = np.split(cells, np.flatnonzero(np.diff(cells) > 1) + 1)
    return [range(int(part[0]), int(part[-1]) + 1) for part in parts if len(part)]
