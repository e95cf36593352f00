"""The stages by which a library hands a layer to a back end."""

from typing import Literal, NamedTuple

from poolviz.plan.steps import Step


class Piece(NamedTuple):
    label: str
    length: int
    look: Literal["input", "fill", "padding", "overhang", "output", "stray"]


class Stage(NamedTuple):
    title: str
    step: Step
    bars: tuple[tuple[Piece, ...], ...] = ()  # what each axis is made of by now
