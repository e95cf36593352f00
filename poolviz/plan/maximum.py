"""How a max starts, treats NaN and numbers its winners. Of tied cells, the first always wins."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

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


class NoWinner(Enum):
    """The index of a window that is empty, or in which nothing beats the start value."""

    MINUS_ONE = "−1"
    FIRST_TAP = "the first position of the window that is not before the input"
    MINUS_ONE_EACH_AXIS = "what −1 on every axis flattens to"
    PLANE_START = "that of the plane's first cell"


@dataclass(frozen=True)
class MaxRule:
    # What a cell must beat. "first" takes the window's first cell; "lowest" is the dtype's lowest
    # finite value; "unknown" is one or the other, by code path.
    start: float | Literal["first", "lowest", "unknown"] = "first"
    nan: Nan = Nan.KEEP
    numbering: Numbering = Numbering.PLANE
    no_winner: NoWinner = NoWinner.MINUS_ONE
    unbeaten: float | None = None  # what a window with no winner gives, if not the start value
