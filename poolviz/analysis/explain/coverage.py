"""Counts how often each input cell is read."""

import math

import numpy as np

from poolviz.plan.axis import Axis, Ints
from poolviz.plan.plan import Plan

_CHUNK = 1 << 20
_TIMES = {1: "once", 2: "twice"}


def times_read(axis: Axis, cells: range) -> Ints:
    """Count the windows that read each of `cells` along one axis. A cell's count is the product over axes."""
    windows = axis.windows_touching(cells)
    first, taps, _ = axis.table(windows.start, windows.stop)
    skipped = np.maximum(-((first - cells.start) // axis.dilation), 0)
    reads = taps > skipped
    # Mark where each window's run of cells starts and stops, then add up cells a dilation apart.
    step = min(axis.dilation, len(cells))
    length = -(-len(cells) // step) * step
    starts, stops = ((first + n * axis.dilation - cells.start)[reads] for n in (skipped, taps))
    marks = np.bincount(starts[starts < length], minlength=length)
    marks -= np.bincount(stops[stops < length], minlength=length)
    return marks.reshape(-1, step).cumsum(axis=0, dtype=np.int64).ravel()[: len(cells)]


def coverage_sentence(plan: Plan) -> str:
    """Say how many input cells are never read, and how often the others are."""
    cells = math.prod(axis.input_size for axis in plan.axes)
    read, least, most = (math.prod(column) for column in zip(*map(_axis_coverage, plan.axes), strict=True))
    if not read:
        return "No window reads any input cell."
    often = _TIMES.get(most, f"{most:,} times") if least == most else f"{least:,} to {most:,} times"
    if read == cells:
        return f"Every cell is read {often}."
    verb = "is" if cells - read == 1 else "are"
    return f"{cells - read:,} of {cells:,} cells {verb} never read. The rest are read {often}."


def cells_read(plan: Plan) -> int:
    return math.prod(_axis_coverage(axis)[0] for axis in plan.axes)


def _axis_coverage(axis: Axis) -> tuple[int, int, int]:
    """How many input cells are read, and the least and most often that one of those is."""
    stop = axis.size - axis.fill[1]
    parts = []
    for low in range(axis.fill[0], stop, _CHUNK):
        counts = times_read(axis, range(low, min(low + _CHUNK, stop)))
        if len(counts := counts[counts > 0]):
            parts.append((len(counts), int(counts.min()), int(counts.max())))
    read, least, most = zip(*parts or [(0, 0, 0)], strict=True)
    return sum(read), min(least), max(most)
