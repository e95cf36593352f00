"""A view's data: a seeded pattern with edits, or the user's own array."""

import secrets
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Self

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.io.patterns import make_pattern
from poolviz.io.reading import narrowed_if_lossless
from poolviz.io.size_limit import check_size
from poolviz.plan.layout import Array, Layout

OWN = "own"
LOST = "lost"  # random numbers, in place of an array that a link could not hold
Cell = tuple[int, ...]  # batch, channel, then one coordinate for each axis


@dataclass(frozen=True)
class OwnData:
    """A user's array. It is compared by a random token, so that a view stays cheap to hash."""

    array: Array = field(compare=False)
    name: str
    notes: tuple[str, ...] = ()  # on how it was read
    text: str = field(default="", compare=False)  # as it was pasted
    is_image: bool = False
    token: int = field(default_factory=lambda: secrets.randbits(48), init=False)


@dataclass(frozen=True)
class Source:
    pattern_shape: tuple[int, ...] = (6, 6)
    pattern: str = "random"  # or OWN, or LOST
    seed: int = 0
    edits: tuple[tuple[Cell, float], ...] = ()  # to the pattern; those outside it wait for it to grow
    own: OwnData | None = None  # kept while a pattern is shown, so that it is never lost

    @property
    def shown_own(self) -> OwnData | None:
        return self.own if self.pattern == OWN else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shown_own.array.shape if self.shown_own else self.pattern_shape

    @property
    def dtype(self) -> DType:
        """An edit that float32 cannot hold widens a pattern."""
        if self.shown_own:
            return self.shown_own.array.dtype
        return _type_that_holds(np.array([value for _, value in self.edits]), np.dtype(np.float32))

    def array(self, layout: Layout) -> Array:
        if self.shown_own:
            return self.shown_own.array
        check_size("The input", layout.shape)
        return _with_edits(_pattern(self.pattern, layout, self.seed), layout, self.edits)

    def with_own(self, array: Array, name: str) -> Self:
        return replace(self, pattern=OWN, own=OwnData(array, name))

    def edited(self, layout: Layout, changes: dict[Cell, float]) -> Self:
        if own := self.shown_own:
            return self.with_own(_with_edits(own.array, layout, tuple(changes.items())), own.name)
        return replace(self, edits=tuple((dict(self.edits) | changes).items()))


@lru_cache(maxsize=2)
def _pattern(name: str, layout: Layout, seed: int) -> Array:
    array = make_pattern("random" if name == LOST else name, layout, seed)
    array.setflags(write=False)  # every user shares it
    return array


def _with_edits(array: Array, layout: Layout, edits: tuple[tuple[Cell, float], ...]) -> Array:
    shape = layout.planes(array).shape
    inside = {
        cell: value
        for cell, value in edits
        if len(cell) == len(shape) and all(0 <= at < size for at, size in zip(cell, shape, strict=True))
    }
    if not inside:
        return array
    edited = array.astype(_type_that_holds(np.array(list(inside.values())), array.dtype))
    for cell, value in inside.items():
        layout.planes(edited)[cell] = value
    return edited


def _type_that_holds(values: Array, dtype: DType) -> DType:
    with np.errstate(all="ignore"):
        if np.array_equal(values.astype(dtype), values, equal_nan=True):
            return dtype
    return np.result_type(dtype, narrowed_if_lossless(values).dtype)
