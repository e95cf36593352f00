"""Running out of memory, as an error that names the cause."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from poolviz.errors import PoolingError
from poolviz.plan.steps import times


def too_large(shape: tuple[int, ...]) -> PoolingError:
    return PoolingError(f"An output of {times(shape)} does not fit in memory.")


def refuse_huge(shape: tuple[int, ...]) -> None:
    """Refuse a shape before any table is made for it. NumPy would call the largest of these a ValueError."""
    if math.prod(shape) >= 2**38 or max(shape, default=0) >= 2**38:
        raise too_large(shape)


@contextmanager
def fitting_in_memory(shape: tuple[int, ...]) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise too_large(shape) from None
