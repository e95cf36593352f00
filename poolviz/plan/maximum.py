"""How a max starts, treats NaN and numbers its indices. Of tied cells, the first always wins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

LOWEST_FLOAT32 = -(2 - 2**-23) * 2.0**127


class Nan(Enum):
    """The value completes "PyTorch …"."""

    KEEP = "lets a NaN win, the last if there are several"
    SKIP = "skips NaN"
    LEADING = "keeps a NaN that comes first in the window, and skips any other"
    UNKNOWN = "keeps or skips a NaN by its position and the code path taken"


class Numbering(Enum):
    """The value completes "Indices …"."""

    PLANE = "count through one channel's plane"
    TENSOR = "count through the whole tensor, batch and channels included"
    CHANNELS_LAST = "count through one batch item, channels fastest"
    WINDOW = "count from the window's first input cell"

    def steps(self, plane_size: int, channels: int) -> tuple[int, int, int]:
        """What one more batch item, one more channel and one more cell of the plane each add to an index."""
        if self is Numbering.TENSOR:
            return channels * plane_size, plane_size, 1
        return (0, 1, channels) if self is Numbering.CHANNELS_LAST else (0, 0, 1)


class NoArgmax(Enum):
    """The index of a window that is empty, or in which nothing beats the start value."""

    MINUS_ONE = "−1"
    FIRST_TAP = "the first position of the window that is not before the input"
    MINUS_ONE_EACH_AXIS = "what −1 on every axis flattens to"
    PLANE_START = "that of the plane's first cell"


class IndexFormula(NamedTuple):
    """A framework's index is the argmax within its plane × `cell_step`, plus an offset."""

    batch_step: int
    channel_step: int
    cell_step: int
    counts_from_window: bool
    no_argmax: NoArgmax
    stand_in: int  # for the argmax of a window with none, where that is one fixed number

    def offset(self, first_tap: Any, batch: Any, channel: Any) -> Any:
        """The index of the plane's first cell. `first_tap` is where in the plane the window's first cell lies."""
        origin = first_tap * self.cell_step if self.counts_from_window else 0
        return batch * self.batch_step + channel * self.channel_step - origin

    def renumber(self, argmax: NDArray[np.int64], first_tap: Any, batch: Any, channel: Any) -> None:
        """Turn each argmax, which is −1 for none, into the framework's index, in place."""
        is_numbered = argmax >= 0 if self.no_argmax is NoArgmax.MINUS_ONE and argmax.min(initial=0) < 0 else True
        if self.no_argmax is not NoArgmax.MINUS_ONE:
            np.copyto(argmax, first_tap if self.no_argmax is NoArgmax.FIRST_TAP else self.stand_in, where=argmax < 0)
        np.multiply(argmax, self.cell_step, out=argmax, where=is_numbered)
        np.add(argmax, self.offset(first_tap, batch, channel), out=argmax, where=is_numbered)


@dataclass(frozen=True)
class MaxRule:
    """All that tells one framework's max from another's."""

    # What a cell must beat. "first" takes the window's first cell; "lowest" is the dtype's lowest
    # finite value; "unknown" is one or the other, by code path.
    start: float | Literal["first", "lowest", "unknown"] = "first"
    nan: Nan = Nan.KEEP
    numbering: Numbering = Numbering.PLANE
    no_argmax: NoArgmax = NoArgmax.MINUS_ONE
    unbeaten: float | None = None  # what a window with no argmax gives, if not the start value

    def index_formula(self, sizes: Sequence[int], channels: int) -> IndexFormula:
        """How the cells of planes of these `sizes` are numbered."""
        steps, stand_in = self.numbering.steps(math.prod(sizes), channels), 0
        if self.no_argmax is NoArgmax.MINUS_ONE_EACH_AXIS:
            stand_in = -sum(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))
        return IndexFormula(*steps, self.numbering is Numbering.WINDOW, self.no_argmax, stand_in)
