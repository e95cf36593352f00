"""The kernel for stride 1 on small planes that keep their size, compiled for one size of plane.

Short rows would waste most of a vector, so the whole array is one line, and a table of masks says which taps are inside
each lane's plane. There are two passes, down and across, and each shuffles the latest vectors of the one before.
A task is one vector. It pays only where masks are cheap.
"""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import Variable, as_long_as, assign, cases, loop
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.reductions import Reduction, reducing
from poolviz.engines.simd.values import Value, first_lanes, greater, lesser, mask_from, shuffle, where
from poolviz.plan.layout import Array
from poolviz.plan.rules import ceil_div

UNROLLED = 4  # vectors


class Job(NamedTuple):
    cells: int = 0  # in the whole array
    masks: int = 0  # the address of `Layer.masks`
    divisors: int = 0  # the address of one for each of `Layer.places`


class Layer(NamedTuple):
    """What is compiled in."""

    height: int
    width: int
    rows: range  # of a window, from its own cell
    columns: range
    is_across_first: bool
    divisor: int | None  # if it never changes
    lanes: int

    @property
    def passes(self) -> list[list[int]]:
        """How far each tap is from its own cell."""
        both = [[row * self.width for row in self.rows], list(self.columns)]
        return both[::-1] if self.is_across_first else both

    @property
    def reaches(self) -> list[tuple[int, int]]:
        """How many vectors each pass looks back and ahead. With one more ahead, none waits for the pass before."""
        return [(ceil_div(-taps[0], self.lanes), ceil_div(taps[-1], self.lanes) + 1) for taps in self.passes]

    def places(self, lead: int = 0) -> tuple[Array, Array]:
        """The row and column of each cell of a plane, and on into the next."""
        area = self.height * self.width
        return np.divmod((np.arange(area + UNROLLED * self.lanes) + lead) % area, self.width)

    def masks(self) -> Array:
        """For a vector that starts at each place, and for each tap, the lanes where that is in the plane."""
        taps = []
        for is_across, lead in ((self.is_across_first, self.reaches[1][1]), (not self.is_across_first, 0)):
            offsets, size = (self.columns, self.width) if is_across else (self.rows, self.height)
            place = self.places(lead * self.lanes)[is_across]
            taps += [(place + offset) // size == 0 for offset in offsets if offset]
        vectors = np.lib.stride_tricks.sliding_window_view(np.reshape(taps, (-1, len(place))), self.lanes, axis=1)
        return np.asarray((vectors @ (1 << np.arange(self.lanes))).T, np.uint16)


def build(layer: Layer, formula: Formula) -> Kernel:
    lanes, area, masked = layer.lanes, layer.height * layer.width, len(layer.rows) + len(layer.columns) - 2
    back, ahead = (lanes * sum(each) for each in zip(*layer.reaches, strict=True))

    def between(place: Any, low: Any, high: Any) -> Any:
        return first_lanes(high - place, lanes) & ~first_lanes(low - place, lanes)

    def pool(call: Call, reduction: Reduction) -> None:
        job, identity = call.job, reduction.identity
        skew = call.y.address // call.y.dtype.itemsize % lanes  # so that no store straddles two cache lines
        start, stop = call.low * lanes - skew, lesser(call.high * lanes - skew, job.cells)
        at = Variable(start - back - ahead)
        phase = Variable((at.value + (back + ahead + lanes) * area) % area)
        held = [[Variable(identity) for _ in range(sum(reach))] for reach in layer.reaches]

        def step(here: Value, place: Value, is_inside: bool) -> None:
            cells = call.x.load(here + ahead, lanes, None if is_inside else between(here + ahead, 0, job.cells))
            reduction.watch([total := reduction.lift(cells, 0)])
            call.x.prefetch_after(here)
            masks = iter([mask_from(Pointer(job.masks, np.uint16)[place * masked + n], lanes) for n in range(masked)])
            for distances, (own, _), latest in zip(layer.passes, layer.reaches, held, strict=True):
                line, taps = [*(each.value for each in latest), total], []
                assign(latest, line[1:])
                for distance in distances:
                    first, lane = divmod(own * lanes + distance, lanes)
                    tap = shuffle(line[first], line[first + 1], range(lane, lane + lanes))
                    taps.append(where(next(masks), tap, identity) if distance else tap)
                total = reduction.fold(taps)
            divisors = layer.divisor or Pointer(job.divisors, formula.total).load(place, lanes)
            meant = None if is_inside else between(here, greater(start, 0), stop)
            call.y.store(here, reduction.outputs(total, divisors, meant)[0], meant)

        last_inside = lesser(stop, job.cells - ahead) - UNROLLED * lanes
        for _ in as_long_as(lambda: at.value < stop):
            for is_inside in cases((at.value >= greater(start, 0)) & (at.value <= last_inside)):
                length = UNROLLED * lanes if is_inside else lanes
                for here in loop(at.value, last_inside + 1, length) if is_inside else [at.value]:
                    for offset in range(0, length, lanes):
                        step(here + offset, phase.value + offset, is_inside)
                    following = phase.value + length % area
                    phase.value, at.value = where(following < area, following, following - area), here + length

    return reducing(pool, Job, formula, lanes)
