"""Finds how two layers differ: on every input, and on the one at hand."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from poolviz.analysis.compare.boxes import bin_cause, differing_bins, likely_maps
from poolviz.analysis.compare.causes import CauseName, cause_of, extreme_cause
from poolviz.analysis.compare.equivalence import differ_at, first_mismatch, indices, window_shares
from poolviz.analysis.explain.pooled import Index, pooled_plane
from poolviz.engines.forward import Result, run
from poolviz.errors import NotModelled
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan


@dataclass(frozen=True, repr=False)
class Difference:
    """Why two frameworks give different answers, and where that shows."""

    plans: tuple[AnyPlan, AnyPlan]
    cause: CauseName
    sentence: str
    window: Index | None  # an output that shows it; None if the shapes differ
    plane: tuple[int, int] = (0, 0)  # its batch item and channel
    hidden: bool = False  # the data that was given does not show it
    extreme: Array | None = field(default=None, compare=False)  # that data, if no ordinary numbers show it

    def __str__(self) -> str:
        return f"{self.sentence} This data hides it." if self.hidden else self.sentence

    __repr__ = __str__

    @cached_property
    def sample(self) -> Array:
        """An input on which the two give different answers."""
        if self.extreme is not None:
            return self.extreme
        a, b = self.plans
        is_windows = isinstance(a, Plan) and isinstance(b, Plan)
        for x in _likely_samples(a, b, self.window) if is_windows else likely_maps(a.layout):  # type: ignore[arg-type]
            with suppress(NotModelled):
                if self.is_shown_by(x):
                    return x
        raise AssertionError("The plans differ, so one of these inputs must show it.")

    def is_shown_by(self, x: Array) -> bool:
        return self.window is None or bool(differing_cells(*(run(plan, x) for plan in self.plans)).any())

    def cells_read(self) -> set[Index]:
        """The input cells that either framework reads for `window`."""
        windows = (window_shares(plan, self.window or ()) for plan in self.plans if isinstance(plan, Plan))
        return {cell for shares in windows for cell in itertools.product(*(share.cells for share in shares))}


def differing_cells(a: Result, b: Result) -> Array:
    """For results of one shape. Rounding is no difference."""
    first, second = a.output, b.output
    tolerance = 4 * np.finfo(first.dtype).eps if first.dtype.kind == "f" else 0
    differs = first != second
    if tolerance and differs.any():
        differs[differs] = ~np.isclose(first[differs], second[differs], tolerance, 0, equal_nan=True)
    if a.indices is not None and b.indices is not None:
        differs |= a.indices != b.indices
    return np.asarray(differs)


def unshared_cells(own: Result, other: Result) -> Array:
    """Mark the cells of `own` that differ from those of `other`, or that `other` is too small to have."""
    shared = tuple(map(slice, map(min, own.output.shape, other.output.shape)))
    parts = (Result(r.output[shared], None if r.indices is None else r.indices[shared]) for r in (own, other))
    marks = np.ones(own.output.shape, bool)
    marks[shared] = differing_cells(*parts)
    return marks


def first_extra_output(a: AnyPlan, b: AnyPlan) -> Index:
    """Return the first output that only one of two plans has, or the very first if their sizes agree."""
    pairs = list(zip(a.counts, b.counts, strict=True))
    longer = next((axis for axis, (m, n) in enumerate(pairs) if m != n), None)
    return tuple(min(pair) if axis == longer else 0 for axis, pair in enumerate(pairs))


Planned = tuple[Options, AnyPlan]


def find_difference(
    first: Planned, second: Planned, x: Array | None = None, results: tuple[Result, ...] = ()
) -> Difference | None:
    """Explain how two layers differ, or return None if they never do. `results` are those of the two on `x`."""
    a, b = first[1], second[1]
    if isinstance(a, Plan) and isinstance(b, Plan):
        return _between_windows(a, b, (first[0], second[0]), x, results)
    assert isinstance(a, RegionPlan) and isinstance(b, RegionPlan)
    differing = differing_bins(a, b)[:, None]
    shown = a.output_layout.planes(differing_cells(*results)) & differing if results else differing
    if not differing.any():
        return None
    box, channel, row, column = first_marked(shown if shown.any() else differing)
    name, sentence = bin_cause(a, b, box, (row, column))
    return Difference((a, b), name, sentence, (row, column), (box, channel), hidden=not shown.any())


def first_marked(mask: Array) -> list[int]:
    """Return the place of the first cell that a mask marks."""
    return [int(at) for at in np.unravel_index(mask.argmax(), mask.shape)]


def _between_windows(
    a: Plan, b: Plan, given: tuple[Options, Options], x: Array | None, results: tuple[Result, ...]
) -> Difference | None:
    if a.output_shape != b.output_shape:
        return Difference((a, b), *cause_of(a, b, given, None), None)
    if x is None or not (cells := a.layout.planes(differing_cells(*results))).any():
        at = first_mismatch(a, b)
        return None if at is None else Difference((a, b), *cause_of(a, b, given, at), at, hidden=x is not None)
    batch, channel, *rest = first_marked(cells)
    window, plane = tuple(rest), (batch, channel)
    ours, theirs = window_shares(a, window), window_shares(b, window)
    if differ_at(a, b, window) or (a.return_indices and indices(a, ours) != indices(b, theirs)):
        return Difference((a, b), *cause_of(a, b, given, window), window, plane)
    first, second = (pooled_plane(plan, x, result, *plane) for plan, result in zip((a, b), results, strict=True))
    reads = [np.array(share.reads) + axis.fill[0] for share, axis in zip(ours, a.axes, strict=True)]
    has_nan = bool(np.isnan(first.cells[np.ix_(*reads)]).any())
    cause = extreme_cause(a, b, window, has_nan, (first.output[window], second.output[window]))
    return Difference((a, b), *cause, window, plane, extreme=x)


def _likely_samples(a: Plan, b: Plan, window: Index | None) -> Iterator[Array]:
    """The plainest come first. The last single out each cell that only one plan reads, so one must show it."""
    layout = a.layout
    if rule := a.quantised or b.quantised:  # noise about 0 and about the zero point soon has a half of each sign
        rng, dtype = np.random.default_rng(0), np.uint8 if rule.input_zero_point > 127 else np.int8
        for centre, reach in itertools.islice(itertools.cycle([(0, 128), (0, 9), (rule.input_zero_point, 9)]), 3000):
            yield (centre + rng.integers(-reach, reach, layout.shape)).astype(dtype)
        return
    ramp = np.arange(math.prod(layout.shape), dtype=np.float32).reshape(layout.shape) % 999 + 1
    yield ramp
    yield -ramp
    fills = [plan.fill for plan in (a, b) if isinstance(plan.fill, float) and math.isfinite(plan.fill)]
    ground = min(fills, default=0.0) - 1
    yield np.full(layout.shape, ground, np.float32)
    assert window is not None
    if a.op == "stochastic":  # a sum below zero, whatever the fill adds
        yield -ramp - max(map(abs, fills), default=0.0) * math.prod(axis.kernel for axis in a.axes)
    ours, theirs = window_shares(a, window), window_shares(b, window)
    for number, (first, second) in enumerate(zip(ours, theirs, strict=True)):
        for cell in sorted(set(first.cells) ^ set(second.cells))[:1] or sorted(set(first.cells))[::-1]:
            x = np.full(layout.shape, ground, np.float32)
            layout.planes(x)[(slice(None),) * (2 + number) + (cell,)] = max(fills, default=0.0) + 9
            yield x
