"""Inputs that bring mistakes out. Their numbers are short, so that every type holds them exactly."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from poolviz.analysis.diagnose.attempt import Attempt, read_windows
from poolviz.engines.dtypes import DType
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan

WIDEST = 30_000  # of a wide integer: sums pass 16 bits, but an ordinary int holds them
SMALL = 4096  # values. So few windows may miss a mistake by chance, so more inputs are tried


def candidates(plan: Plan, dtype: DType) -> Iterator[tuple[str, Array]]:
    """Inputs with their names, the most telling first."""
    is_whole = dtype.kind in "iu"
    low, high = (max(np.iinfo(dtype).min, -WIDEST), min(np.iinfo(dtype).max, WIDEST)) if is_whole else (-127, 127)
    if dtype.itemsize == 2 and is_whole:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    low = 0 if plan.traits.has_power else low  # frameworks differ on a power of a negative number
    for name, whole in _whole_inputs(plan, int(low), int(high), is_whole):
        yield name, (whole if is_whole else whole / 16).astype(dtype)


def _whole_inputs(plan: Plan, low: int, high: int, is_whole: bool) -> Iterator[tuple[str, Array]]:
    shape, random, span = plan.layout.shape, np.random.default_rng(0), high - low

    def between(least: int, most: int) -> Array:
        return random.integers(least, most, shape, np.int32, endpoint=True)

    mixed = between(low, high)
    if low and plan.op == "max":  # by chance, hardly any window would be wholly negative
        corner: Any = (..., *(slice(size * 2 // 3) for size in plan.layout.spatial))
        plan.layout.planes(mixed)[corner] = plan.layout.planes(between(low, -1))[corner]
    yield "mixed", mixed
    yield "negative" if low else "low", between(low, low + span // 2 - 1)
    yield "high", between(high - span // 8, high)
    # float16 holds a max down to −65,504, but not a sum of such numbers.
    far = 8192 if plan.op == "max" else 64
    yield "lowest", between(low, low + 1) if is_whole or not low else between(-127, -64) * far
    yield "highest", np.full(shape, high)
    yield "ties", between(1, 2)
    if is_whole and plan.op != "max":
        for base, fraction in itertools.product((-3, -2, 2, 3) if low else (2, 3), (0.5, 0.75)):
            yield "halves", _with_average(plan, base, fraction)
    for number in range(32 if math.prod(shape) <= SMALL else 4):
        yield "slopes", _slopes(plan, random, low, high, number)
        yield "spikes", np.where(random.random(shape, np.float32) * Attempt.right(plan).taps < 1, high, low + 1)


def _slopes(plan: Plan, random: np.random.Generator, low: int, high: int, number: int) -> Array:
    """Each plane rises toward one corner, so that a window which is moved or resized gives another number."""
    x = np.empty(plan.layout.shape, np.float32)
    planes = plan.layout.planes(x)
    planes[...] = random.random((*planes.shape[:2], *[1] * len(plan.axes)))
    for axis, ramp in enumerate(np.ix_(*(np.linspace(0, 1, size) for size in plan.layout.spatial))):
        planes += (1 - ramp if (number + (number >> 1) * axis) % 2 else ramp) * random.uniform(0.5, 2)
    return np.asarray(np.rint(low + (x - x.min()) / (np.ptp(x) or 1) * (high - low)))


def _with_average(plan: Plan, base: int, fraction: float) -> Array:
    """An input in which one window averages `base` + `fraction`: by chance, a large window hardly ever would."""
    x, right = np.full(plan.layout.shape, base, np.int32), Attempt.right(plan)
    outputs = math.prod(plan.output_shape)
    cells = np.unique(np.r_[0, outputs - 1, np.random.default_rng(0).integers(outputs, size=14)])
    windows = read_windows(right, x.ravel(), places := right.places(cells))
    inside = windows.is_read & (windows.offsets >= 0)
    chosen = int(np.argmax((windows.divisors % 2 == 0) + inside.mean(axis=0)))
    offsets = windows.offsets[inside[:, chosen], chosen]
    if len(offsets):
        total = math.floor((base + fraction) * windows.divisors[chosen])
        addresses = offsets + places[0][chosen] * right.steps[0] + places[1][chosen] * right.steps[1]
        x.flat[addresses] = (total + np.arange(len(offsets))) // len(offsets)
    return x
