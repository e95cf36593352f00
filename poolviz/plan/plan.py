"""The plan: all that an engine or a picture needs to know of a layer."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from poolviz.plan.axis import Axis
from poolviz.plan.layout import Layout
from poolviz.plan.maximum import MaxRule
from poolviz.plan.options import Op, PadFill
from poolviz.plan.steps import AXIS_CELLS, Step


class Evidence(NamedTuple):
    """How a rule is known: run against a version, read from a source, or inferred."""

    level: Literal["run", "read", "inferred"]
    source: str

    def __str__(self) -> str:
        verb = {"run": "run against", "read": "read from", "inferred": "inferred from"}[self.level]
        return f"{verb} {self.source}"


@dataclass(frozen=True)
class Plan:
    op: Op
    layout: Layout
    axes: tuple[Axis, ...]
    who: str  # the framework, as the subject of a sentence
    evidence: Evidence
    fill: PadFill | None = None  # what the axes' fill cells hold
    maximum: MaxRule = field(default_factory=MaxRule)
    return_indices: bool = False
    notes: tuple[Step, ...] = ()

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(axis.count for axis in self.axes)

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.layout.shape_with(self.counts)

    @property
    def cell_names(self) -> tuple[str, ...]:
        return AXIS_CELLS[len(self.axes)]

    @property
    def reads(self) -> int:
        """An upper bound on the cells that running the plan reads."""
        per_plane = math.prod(axis.count * min(axis.kernel, axis.size) for axis in self.axes)
        return self.layout.batch * self.layout.channels * per_plane
