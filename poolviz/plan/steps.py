"""One line of a derivation, kept as data until it is shown."""

from collections.abc import Iterable
from typing import NamedTuple

AXIS_CELLS = {1: ("cell",), 2: ("row", "column"), 3: ("slice", "row", "column")}


class Step(NamedTuple):
    """A rule's name, its sentence, and the numbers that it worked with.

    In the template, `{cell}` and `{cells}` name the axis, `{n:cells}` counts along it,
    and `**` marks a result.
    """

    rule: str
    template: str
    values: tuple[tuple[str, object], ...] = ()

    def sentence(self, cell: str = "cell") -> str:
        values = {name: _Whole(v, cell) if type(v) is int else v for name, v in self.values}
        return self.template.format(cell=cell, cells=f"{cell}s", **values)


def step(rule: str, template: str, **values: object) -> Step:
    """A step of a derivation, from its rule's name, its sentence and its numbers."""
    return Step(rule, template, tuple(values.items()))


class _Whole(NamedTuple):
    value: int
    cell: str

    def __format__(self, spec: str) -> str:
        text = counted(self.value, self.cell if spec == "cells" else spec) if spec else str(self.value)
        return text.replace("-", "−")


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in 1 row or 2 rows."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def times(sizes: Iterable[object]) -> str:
    """Sizes as a reader sees them, as in 3 × 224 × 224."""
    return " × ".join(map(str, sizes))


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """Items as a sentence lists them: a, b and c."""
    *rest, last = [*map(str, items)] or [""]
    return f"{', '.join(rest)} {conjunction} {last}" if rest else last
