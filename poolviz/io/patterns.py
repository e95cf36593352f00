"""Seeded inputs. Links depend on these exact numbers, so they must never change."""

import math
from collections.abc import Callable

import numpy as np

from poolviz.engines.draws import hashed
from poolviz.io.harbour import harbour
from poolviz.plan.layout import Array, Layout


def _coordinates(shape: tuple[int, ...]) -> tuple[Array, ...]:
    return np.ix_(*(np.arange(size, dtype=np.uint32) for size in shape))


def _digits(shape: tuple[int, ...], seed: int, choices: int) -> Array:
    """1 to `choices`, from each cell's coordinates, so that resizing keeps the cells that remain."""
    return np.asarray(hashed(seed, _coordinates(shape)) % choices + 1, np.float32)


def _ramp(shape: tuple[int, ...], seed: int) -> Array:
    return np.arange(1, math.prod(shape) + 1, dtype=np.int32).astype(np.float32).reshape(shape)


def _rings(shape: tuple[int, ...], seed: int) -> Array:
    batch, channel, *spatial = _coordinates(shape)
    squares = sum((at - size / 2) ** 2 for at, size in zip(spatial, shape[2:], strict=True))
    band = (np.sqrt(squares) * 64 / max(*shape[2:], 32)).astype(np.uint32) + batch + channel
    return np.asarray(np.abs((band % 16).astype(np.float32) - 8) * 9 + _digits(shape, seed, 27))


PATTERNS: dict[str, Callable[[tuple[int, ...], int], Array]] = {
    "random": lambda shape, seed: _digits(shape, seed, 9),
    "ramp": _ramp,
    "negative": lambda shape, seed: -_digits(shape, seed, 9),
    "ties": lambda shape, seed: _digits(shape, seed, 3),
    "rings": _rings,
    "ones": lambda shape, seed: np.ones(shape, np.float32),
    "harbour": harbour,
}


def make_pattern(name: str, layout: Layout, seed: int) -> Array:
    """Fill an array of this layout with the pattern `name`."""
    array = np.empty(layout.shape, np.float32)
    planes = layout.planes(array)
    planes[...] = PATTERNS[name](planes.shape, seed)
    return array
