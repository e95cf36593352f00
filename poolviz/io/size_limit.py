"""How many values an array from outside may hold, checked before it is allocated."""

import math

from poolviz.errors import PoolingError
from poolviz.plan.steps import times

MOST_VALUES = 64 * 2**20


def check_size(what: str, shape: tuple[int, ...], most: int | None = MOST_VALUES) -> None:
    """Refuse a shape of more than `most` values. None allows any size."""
    if most is not None and math.prod(shape) > most:
        raise PoolingError(f"{what} ({times(shape)}) is past the limit of {most / 2**20:g} M values.")
