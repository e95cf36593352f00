"""The kernel for a global pool: each plane gives one output. A task is a group of planes.

Cells go to 64 strands in turn, which are then folded in half, again and again. A group's planes share the shuffles.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from poolviz.engines.simd.building import Call, Kernel
from poolviz.engines.simd.control import accumulate, cases, loop, when
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.simd.pointers import Pointer, keep_order
from poolviz.engines.simd.reductions import Reduction, reducing
from poolviz.engines.simd.values import LANES, Value, first_lanes, lesser, shuffle, where
from poolviz.engines.simd.zeros import put_first_zero

STRANDS = 4 * LANES


class Job(NamedTuple):
    planes: int = 0
    length: int = 0
    divisor: int = 0


def _plane(reduction: Reduction, x: Pointer, length: Any) -> Value:
    """One plane's strands, folded into one vector."""

    def read(start: Any, count: Any = STRANDS) -> list[Value]:
        """A cell for each of the first `count` strands."""
        totals = []
        for at in range(0, STRANDS if isinstance(count, Value) else min(count, STRANDS), LANES):
            total = reduction.lift(x.load_first(start + at, count - at), start + at)
            totals.append(where(first_lanes(count - at), total, reduction.identity))
            x.prefetch_after(start + at)
        reduction.watch(totals)
        return totals

    def add(more: list[Value]) -> None:
        totals[: len(more)] = map(reduction.combine, totals, more)

    if isinstance(length, Value):
        totals = accumulate([reduction.identity] * 4, length // STRANDS, reduction.combine, lambda n: read(n * STRANDS))
        add(read(length // STRANDS * STRANDS, length % STRANDS))
    else:
        totals = read(0, length)
        for start in range(STRANDS, length, STRANDS):
            add(read(start, length - start))
    keep_order()
    return reduction.fold(reduction.fold(totals[half::2]) for half in range(min(len(totals), 2)))


def _folded(reduction: Reduction, planes: Sequence[Value]) -> Value:
    """From a vector for each plane to a lane for each."""
    for half in (8, 4, 2, 1):
        low = [lane for lane in range(2 * LANES) if not lane & half]
        pairs = zip(planes[::2], planes[1::2] or planes, strict=True)
        planes = [reduction.combine(shuffle(a, b, low), shuffle(a, b, [n + half for n in low])) for a, b in pairs]
    return planes[0]


def build(known_length: int, group: int, formula: Formula) -> Kernel:
    """A short plane's length is compiled in, and 0 stands for any. A `group` is a power of two, up to the planes."""

    def pool(call: Call, reduction: Reduction) -> None:
        job = call.job
        length = known_length or job.length
        for task in loop(call.low, call.high):
            first = lesser(task * group, job.planes - group)  # the last group may overlap the one before
            x, skipped = call.x + first * length, task * group - first
            total = _folded(reduction, [_plane(reduction, x + number * length, length) for number in range(group)])
            for is_whole in cases(skipped == 0):
                if is_whole:
                    reduction.finish(first, total, job.divisor, group)
                else:
                    call.scratch.store(0, total)
                    reduction.finish(task * group, call.scratch.load(skipped), job.divisor, group - skipped)
            if reduction.needs_order:
                with when(((total == 0) & first_lanes(group)).any()):
                    for plane in loop(task * group, first + group):
                        put_first_zero(reduction, plane, call.x + plane * length, [(length, 1)])

    return reducing(pool, Job, formula)
