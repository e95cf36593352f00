"""A stack of layers: each one's size, and the input cells that an output depends on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from poolviz.errors import PoolingError
from poolviz.frameworks import make_plan
from poolviz.frameworks.pasted import for_rank as for_rank
from poolviz.models.trace.rows import Row as Row
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.layout import Layout
from poolviz.plan.plan import Plan
from poolviz.plan.steps import counted, times

MOST_EXACT_READS = 2**18  # past this, a receptive field is taken to have no holes


class Stage(NamedTuple):
    row: Row
    channels: int
    spatial: tuple[int, ...]  # () once flattened
    plan: Plan | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.channels, *self.spatial


class Stack(NamedTuple):
    channels: int
    spatial: tuple[int, ...]
    stages: list[Stage]
    problem: str  # why the next row does not run

    @property
    def flattened(self) -> tuple[int, ...]:
        """The shape of the last map."""
        return next((each.shape for each in reversed(self.stages) if each.spatial), (self.channels, *self.spatial))

    @property
    def plans(self) -> list[Plan]:
        return [stage.plan for stage in self.stages if stage.plan]


def run_stack(channels: int, spatial: tuple[int, ...], rows: Sequence[Row]) -> Stack:
    """Each row's output, up to the first that does not run."""
    stages, last = [], Stage(Row("", "pad"), channels, spatial)
    for number, row in enumerate(rows, 1):
        try:
            stages.append(last := _through(row, last))
        except PoolingError as error:
            return Stack(channels, spatial, stages, f"Layer {number}, {row.title}, does not run. {error}")
    return Stack(channels, spatial, stages, "")


def _through(row: Row, last: Stage) -> Stage:
    features = math.prod(last.shape)
    if row.kind == "flatten":
        return Stage(row, features, ())
    if row.kind == "linear":  # a model's own code often does the flattening
        if row.takes not in (None, features):
            source = f"{times(last.shape)} = " * bool(last.spatial)
            raise PoolingError(f"It takes {row.takes:,} features, but is given {source}{features:,}.")
        return Stage(row, row.gives or features, ())
    if row.rank not in (None, len(last.spatial)) or not last.spatial:
        raise PoolingError(f"It is {row.rank or 2}-D, but is given {times(last.shape)}, with channels first.")
    if row.takes not in (None, last.channels):
        raise PoolingError(f"It takes {counted(row.takes or 0, 'channel')}, but is given {last.channels}.")
    assert row.options
    plan = make_plan(Layout(1, 1, last.spatial).shape, for_rank(row.options, len(last.spatial)))
    if max(plan.counts) >= 2**40:
        raise PoolingError("Its output is past the limit of 2⁴⁰ cells an axis.")
    return Stage(row, row.gives or last.channels, plan.counts, plan)


def field_size(axes: Sequence[Axis]) -> int:
    """How many input cells one output of the last axis spans, away from the edges."""
    size = 1
    for axis in reversed(axes):
        if isinstance(axis, AdaptiveAxis):
            size = max(axis.stop(at + size - 1) - axis.start(at) for at in range(min(axis.count, 1024)))
        else:
            size = (size - 1) * axis.stride + axis.span
    return size


def fields(axes: Sequence[Axis], window: int) -> list[list[range]]:
    """For the input and each later map, the runs of cells that one output of the last depends on."""
    found = [[range(window, window + 1)]]
    for axis in reversed(axes):
        found.insert(0, _read_by(axis, found[0]))
    return found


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
