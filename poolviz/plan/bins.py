"""The named rules that cut boxes into bins, one axis at a time.

All arithmetic is float32, in the order that the framework does it: that decides which cell an edge falls in.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poolviz.errors import PoolingError
from poolviz.plan.axis import Ints

Floats = NDArray[np.floating[Any]]  # always float32
MOST_TABLE_ROWS = 2**24
HALF, ONE = np.float32(0.5), np.float32(1)


class BoxAxis(NamedTuple):
    """One axis of every box, and what a rule needs to know of it."""

    edges: Floats  # (boxes, 2), in image coordinates
    scale: np.float32
    bins: int
    size: int
    sampling_ratio: int = 0  # 0: as many samples as a bin is long
    aligned: bool = False


class Samples(NamedTuple):
    """(boxes, bins, samples): where each lies, and the two cells that it blends."""

    at: Floats
    exists: NDArray[np.bool_]  # boxes differ in how many they have
    counts: NDArray[np.bool_]  # one far outside the map counts as 0
    low: Ints
    high_share: Floats


class Cuts(NamedTuple):
    """Bin j of box b reads `taps[b, j]` cells from `first[b, j]` on. Divisors multiply across the axes."""

    stages: tuple[tuple[str, Floats], ...]  # the box's two edges after each step
    start: Floats  # where the first bin starts, counting cell i as i to i + 1
    length: Floats
    length_rule: str  # from the last stage's {0} and {1}
    low: Ints  # before clipping
    high: Ints
    first: Ints
    taps: Ints
    divisor: Ints
    weights: NDArray[np.float64] | None = None  # (boxes, bins, taps)
    samples: Samples | None = None


Rule = Callable[[BoxAxis], Cuts]


def round_half_away(values: Floats) -> Floats:
    """Round as C's `round` does, with halves away from zero."""
    return np.asarray(np.copysign(np.floor(np.abs(values.astype(np.float64)) + 0.5), values) + 0.0, np.float32)


def _add_half_and_truncate(values: Floats) -> Floats:
    """OpenCV's rounding. The sum itself is rounded, so 0.49999997 becomes 1."""
    return np.asarray(np.trunc(values + np.copysign(HALF, values)) + np.float32(0))


def _offsets(length: Floats, bins: int) -> Floats:
    """The edges between bins, from the box's start."""
    return np.asarray(np.arange(bins + 1, dtype=np.float32) * (length / np.float32(bins))[:, None])


def _clipped(
    stages: list[tuple[str, Floats]], length: Floats, rule: str, low: Floats, high: Floats, limit: int
) -> Cuts:
    first, stop = (np.clip(edge, 0, limit).astype(np.int64) for edge in (low, high))
    taps = np.maximum(stop - first, 0)
    unclipped = low.astype(np.int64), high.astype(np.int64)
    return Cuts(tuple(stages), stages[-1][1][:, 0], length, rule, *unclipped, first, taps, np.maximum(taps, 1))


def _whole_cells(side: BoxAxis, extra: int, limit: int, rounding: Callable[[Floats], Floats] = round_half_away) -> Cuts:
    scaled = side.edges * side.scale
    rounded = rounding(scaled)
    length = np.maximum(rounded[:, 1] - rounded[:, 0] + np.float32(extra), ONE)
    start, offsets = rounded[:, :1], _offsets(length, side.bins)
    low, high = start + np.floor(offsets[:, :-1]), start + np.ceil(offsets[:, 1:])
    rule = "max({1} − {0} + 1, 1)" if extra else "max({1} − {0}, 1)"
    return _clipped([("Scaled", scaled), ("Rounded", rounded)], length, rule, low, high, limit)


def fast_rcnn(side: BoxAxis) -> Cuts:
    """Scale, round to whole cells, and count the last cell in."""
    return _whole_cells(side, extra=1, limit=side.size)


def fast_rcnn_backward(side: BoxAxis) -> Cuts:
    """Caffe passes a gradient only to cells between the rounded edges, which an inverted box has none of."""
    cuts = fast_rcnn(side)
    stop = np.minimum(cuts.first + cuts.taps, cuts.stages[-1][1][:, 1:].astype(np.int64) + 1)
    return cuts._replace(taps=np.maximum(stop - cuts.first, 0))


def opencv_roi(side: BoxAxis) -> Cuts:
    """Fast R-CNN's, but a bin's start is truncated after the box's start is added."""
    cuts = _whole_cells(side, extra=1, limit=side.size, rounding=_add_half_and_truncate)
    low = np.trunc(cuts.start[:, None] + _offsets(cuts.length, side.bins)[:, :-1])
    return _clipped(list(cuts.stages), cuts.length, cuts.length_rule, low, cuts.high.astype(np.float32), side.size)


def torchvision_psroi(side: BoxAxis) -> Cuts:
    """The last cell is left out, both of the box and of the map."""
    return _whole_cells(side, extra=0, limit=side.size - 1)


def torchvision_psroi_backward(side: BoxAxis) -> Cuts:
    """On the way back, torchvision's bins reach the map's last cell."""
    return _whole_cells(side, extra=0, limit=side.size)


def _round_then_scale(side: BoxAxis, rounded: Floats) -> Cuts:
    scaled = rounded * side.scale
    length = np.maximum(scaled[:, 1] - scaled[:, 0], np.float32(0.1))
    edges = scaled[:, :1] + _offsets(length, side.bins)
    stages = [("Rounded, end + 1", rounded), ("Scaled", scaled)]
    return _clipped(stages, length, "max({1} − {0}, 0.1)", np.floor(edges[:, :-1]), np.ceil(edges[:, 1:]), side.size)


def rfcn(side: BoxAxis) -> Cuts:
    """Round the box in the image, count its last pixel in, and then scale."""
    return _round_then_scale(side, round_half_away(side.edges) + np.array([0, 1], np.float32))


def opencv_psroi(side: BoxAxis) -> Cuts:
    """R-FCN's rule, with OpenCV's own rounding."""
    return _round_then_scale(side, _add_half_and_truncate(side.edges + np.array([0, 1], np.float32)))


def sample_points(side: BoxAxis, spaces_first: bool = False) -> Cuts:
    """RoIAlign: no rounding. Each bin averages a few points, and each point blends the two nearest cells."""
    edges = side.edges * side.scale
    stages, length_rule = [("Scaled", edges)], "max({1} − {0}, 1)"
    length = np.maximum(edges[:, 1] - edges[:, 0], ONE)
    if side.aligned:
        stages.append(("Aligned, − 0.5", edges := edges - HALF))
        length, length_rule = edges[:, 1] - edges[:, 0], "{1} − {0}"
    starts = edges[:, :1] + _offsets(length, side.bins)[:, :-1]
    bin_length = length / np.float32(side.bins)
    grid = np.full(len(edges), side.sampling_ratio) if side.sampling_ratio else np.ceil(bin_length).astype(np.int64)
    samples = _samples(side, starts, bin_length, grid, spaces_first)
    high = np.minimum(samples.low + 1, side.size - 1)
    first = np.min(samples.low, axis=2, where=samples.counts, initial=side.size - 1)
    taps = np.maximum(np.max(high, axis=2, where=samples.counts, initial=-1) + 1 - first, 0)
    _refuse_large_table(first.size * taps.max(initial=1))
    weights = np.zeros((*first.shape, taps.max(initial=1)))
    places = np.arange(first.size).reshape(first.shape)[..., None] * weights.shape[2] - first[..., None]
    for cells, shares in ((samples.low, ONE - samples.high_share), (high, samples.high_share)):
        weights += np.bincount((places + cells)[samples.counts], shares[samples.counts], weights.size).reshape(
            weights.shape
        )
    divisor = np.broadcast_to(np.maximum(grid, 1)[:, None], first.shape)
    # A point at i is the centre of cell i.
    geometry = edges[:, 0] + HALF, length, length_rule, first, first + taps, first, taps
    return Cuts(tuple(stages), *geometry, divisor, weights, samples)


def openvino_points(side: BoxAxis) -> Cuts:
    """RoIAlign's points, with their spacing worked out first. That can move one across the map's limit."""
    return sample_points(side, spaces_first=True)


def _refuse_large_table(rows: int) -> None:
    if rows > MOST_TABLE_ROWS:
        raise PoolingError(f"These boxes need {rows:,} sample points, past the limit of {MOST_TABLE_ROWS:,}.")


def _samples(side: BoxAxis, starts: Floats, bin_length: Floats, grid: Ints, spaces_first: bool) -> Samples:
    divisor = np.maximum(grid, 1).astype(np.float32)[:, None, None]
    numbers = np.arange(min(int(grid.max(initial=0)), side.sampling_ratio or 2 * side.size + 8))[None, None]
    _refuse_large_table(starts.size * numbers.size)
    if numbers.size < grid.max(initial=0):  # a huge box has most of its points outside: start near the map
        spacing = np.maximum(bin_length[:, None, None] / divisor, HALF)
        numbers = numbers + np.maximum((-2 - starts[..., None]) // spacing - 1, 0).astype(np.int64)
    halves, lengths = numbers.astype(np.float32) + HALF, bin_length[:, None, None]
    at = starts[..., None] + (halves * (lengths / divisor) if spaces_first else halves * lengths / divisor)
    exists = np.broadcast_to(numbers < grid[:, None, None], at.shape)
    inside = np.clip(at, 0, side.size - 1)
    low = inside.astype(np.int64)
    return Samples(at, exists, exists & (at >= -1) & (at <= side.size), low, inside - low.astype(np.float32))
