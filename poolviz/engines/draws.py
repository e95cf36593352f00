"""Random numbers that depend only on a seed and a place. Links rely on these streams, so they must never change."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from poolviz.plan.layout import Array


def _mixed(bits: Array) -> Array:
    """An integer hash. NumPy does not promise that its generators keep their streams."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits ^= bits >> shift
        bits *= np.uint32(factor)
    bits ^= bits >> 16
    return bits


def hashed(seed: int, coordinates: Iterable[Any]) -> Array:
    """32 random bits for each place. The coordinates are arrays that broadcast together."""
    bits = np.array([seed], np.uint32)
    for coordinate in coordinates:
        bits = _mixed(_mixed(bits + np.uint32(0x9E3779B9)) + np.asarray(coordinate, np.uint32))
    return bits


def uniform_draws(seed: int, coordinates: Iterable[Any]) -> Array:
    """A number in (0, 1] for each place, so that a cell that holds 0 is never drawn. It is exact in float32."""
    return np.asarray(((hashed(~seed & 0xFFFFFFFF, coordinates) >> 8) + 1).astype(np.float32) / np.float32(2**24))
