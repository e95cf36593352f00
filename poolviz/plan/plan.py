"""The plan: all that an engine or a picture needs to know of a layer."""

import math
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple, Self

from poolviz.plan.axis import Axis
from poolviz.plan.kinds import TRAITS, Op, Traits
from poolviz.plan.layout import Layout
from poolviz.plan.maximum import MaxRule
from poolviz.plan.options import PadFill
from poolviz.plan.stages import Stage
from poolviz.plan.steps import AXIS_CELLS, Step


class Evidence(NamedTuple):
    """How a rule is known: run against a version, read from a source, or inferred."""

    level: Literal["run", "read", "inferred"]
    source: str

    def __str__(self) -> str:
        verb = {"run": "run against", "read": "read from", "inferred": "inferred from"}[self.level]
        return f"{verb} {self.source}"


class Halves(Enum):
    """How a quantised average becomes a whole number. The value completes "PyTorch …"."""

    AWAY = "rounds halves away from zero, and then adds the zero point"
    STORED_AWAY = "averages the stored integers, and rounds halves away from zero"
    EVEN = "rounds halves to even, and then adds the zero point"
    STORED_EVEN = "adds the zero point, and then rounds halves to even"


class Quantised(NamedTuple):
    """A real number is scale × (int8 − zero point)."""

    input_scale: float
    input_zero_point: int
    output_scale: float
    output_zero_point: int
    ties_are_known: bool = True  # halves round away from zero, unless vector code may take them
    rounding: Halves = Halves.AWAY
    takes_uint8: bool = False  # as well as int8


@dataclass(frozen=True)
class Plan:
    """A sum, an average and an Lp pool are all (`scale` × Σ cell^`power` ÷ divisor)^(1 ÷ `power`)."""

    op: Op
    layout: Layout
    axes: tuple[Axis, ...]
    who: str  # the framework, as the subject of a sentence
    evidence: Evidence
    fill: PadFill | None = None  # what the axes' fill cells hold
    divides: bool = False  # by the axes' divisors
    scale: Fraction = Fraction(1)
    power: float = 1.0
    absolute: bool = False  # the power is taken of |cell|
    seed: int | None = None  # a stochastic pool draws a cell; with no seed it gives the expected value
    zero_unless_positive: bool = True  # what that is, for a window whose sum is negative
    quantised: Quantised | None = None
    maximum: MaxRule = field(default_factory=MaxRule)
    return_indices: bool = False
    notes: tuple[Step, ...] = ()
    stages: tuple[Stage, ...] = ()  # how a lowering got here
    unknown: str = ""  # why the values are not modelled, though the shape is
    unknown_if_not_finite: bool = False  # for an average that meets NaN or −inf
    saturates: bool = False  # an infinite output becomes the largest or the lowest float

    def unknown_if_empty(self) -> Self:
        """For a framework that does not say what a window with no input cell gives."""
        if not self.has_empty_window:
            return self
        return replace(self, unknown=f"A window holds no input cell. {self.who} does not define its result.")

    def inferred_if(self, condition: bool, source: str) -> Self:
        return replace(self, evidence=Evidence("inferred", source)) if condition else self

    @property
    def traits(self) -> Traits:
        return TRAITS[self.op]

    @cached_property
    def has_empty_window(self) -> bool:
        return any(axis.has_empty_window() for axis in self.axes)

    @property
    def has_argmax(self) -> bool:
        """Whether each output is one of its window's cells."""
        return self.op == "max" or self.seed is not None

    @cached_property
    def output_layout(self) -> Layout:
        return replace(self.layout, spatial=self.counts)

    @property
    def whom(self) -> str:
        """`who`, in the middle of a sentence."""
        return self.who.replace("The ", "the ", 1)

    @property
    def cell_steps(self) -> list[int]:
        """What one more along each axis adds to a cell's index in its plane."""
        return [math.prod(axis.size for axis in self.axes[i + 1 :]) for i in range(len(self.axes))]

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(axis.count for axis in self.axes)

    @cached_property
    def output_shape(self) -> tuple[int, ...]:
        return self.layout.shape_with(self.counts)

    @property
    def cell_names(self) -> tuple[str, ...]:
        return AXIS_CELLS[len(self.axes)]

    @cached_property
    def reads(self) -> int:
        """An upper bound on the cells that running the plan reads."""
        per_plane = math.prod(axis.count * min(axis.kernel, axis.size) for axis in self.axes)
        return self.layout.batch * self.layout.channels * per_plane
