"""The kernel for stride 1 on small planes that keep their size. Each size of window gets its own.

Short rows would waste most of a vector, so the whole array is one line, and each lane's row and column say which taps
are inside its plane. A task is one vector.
"""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.simd.building import Kernel, inline
from poolviz.engines.simd.reductions import Target, load_before, reduction
from poolviz.engines.simd.signed_zero import is_negative_zero
from poolviz.engines.simd.vectors import LANES, bits, load, load_masked, picking, pointer, ramp, splat, where


class Job(NamedTuple):
    cells: int = 0  # in the whole array
    height: int = 0
    width: int = 0
    identity: int = 0  # this and the rest are addresses
    rows: int = 0  # for each cell of a plane, and on into the next
    columns: int = 0
    divisors: int = 0


def build(above: int, below: int, left: int, right: int, name: str, *types: str) -> Kernel:
    """The window reaches that far from its own cell."""
    source_kind, total_kind, result_kind, lift = reduction(name, *types)[:4]
    pick = picking(list(range(LANES - left, LANES + right + 1)), 1)

    def sweeping(name: str, is_careful: bool) -> Any:
        """The careful sweep never reads outside the array. A quick one that `watches` flags a NaN or a −0."""
        combine, finish, first_of = reduction(name, *types)[4:]

        @inline
        def cells_at(job: Job, x: Any, at: int) -> Any:
            is_inside = (ramp() > max(-1 - at, -1)) & (ramp() < min(job.cells - at, LANES))
            return lift(load_masked(x, at, is_inside) if is_careful else load(x, at), at)

        @inline
        def down(job: Job, x: Any, at: int, phase: int, identity: Any) -> Any:
            rows, total = load(pointer(job.rows, np.int32), phase), first_of(identity, cells_at(job, x, at))
            for tap in range(1, above + 1):
                total = combine(total, where(rows > tap - 1, cells_at(job, x, at - tap * job.width), identity))
            for tap in range(1, below + 1):
                total = combine(total, where(rows < job.height - tap, cells_at(job, x, at + tap * job.width), identity))
            return total

        @inline
        def sweep(job: Job, x: Any, target: Target, low: int, high: int, identity: Any) -> int:
            area, flags = job.height * job.width, 0
            phase, seen = low % area, splat(total_kind(0))
            before, here = down(job, x, low - LANES, (low - LANES) % area, identity), down(job, x, low, phase, identity)
            for at in range(low, high, LANES):
                following = phase + LANES - (area if phase + LANES >= area else 0)
                after = down(job, x, at + LANES, following, identity)
                columns, taps, total = load(pointer(job.columns, np.int32), phase), pick((before, here, after)), here
                for tap in range(1, left + 1):
                    total = combine(total, where(columns > tap - 1, taps[left - tap], identity))
                for tap in range(1, right + 1):
                    total = combine(total, where(columns < job.width - tap, taps[left + tap], identity))
                flags |= finish(target, at, total, load(pointer(job.divisors, total_kind), phase), LANES)
                if watches and not is_careful:
                    cells = cells_at(job, x, at)
                    seen = seen + where(is_negative_zero(cells), splat(total_kind(np.nan)), cells)
                before, here, phase = here, after, following
            return int(bits(seen != seen)) if watches and not is_careful else flags

        return sweep

    # A plain max is one instruction, so that goes first, and is done again if a NaN or a −0 is near.
    watches = name.startswith("max_")
    quickly, carefully = sweeping("max" if watches else name, False), sweeping(name, True)

    def kernel(jobs: Any, x: Any, y: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        job = jobs[0]
        identity = splat(pointer(job.identity, total_kind)[0])
        start, stop = low * LANES, min(high * LANES, job.cells)
        target = Target(y, argmax, stop, 1)
        margin = (max(above, below) * job.width // LANES + 3) * LANES
        # Near a task's ends, a window holds cells that the quick sweep would not have watched.
        inner_start = min(start + margin if watches else max(start, margin), stop)
        inner_stop = max((stop - margin if watches else min(stop, job.cells - margin)) // LANES * LANES, inner_start)
        flags = quickly(job, x, target, inner_start, inner_stop, identity) if inner_start < inner_stop else 0
        if watches:
            for first, last in ((start, inner_start), (inner_stop, stop)):
                for at in range(first, last, LANES):
                    cells = lift(load_before(x, at, job.cells), at)
                    flags |= bits((cells != cells) | is_negative_zero(cells))
            if flags:
                inner_start, inner_stop, flags = stop, stop, 0
        for first, last in ((start, inner_start), (inner_stop, stop)):
            if first < last:
                flags |= carefully(job, x, target, first, last, identity)
        return int(flags)

    return Kernel(kernel, Job, source_kind, result_kind, total_kind)
