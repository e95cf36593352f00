"""The kernel for a global pool: each plane gives one output. A task is sixteen planes."""

from typing import Any, NamedTuple

from poolviz.engines.simd.building import Kernel
from poolviz.engines.simd.reductions import Target, load_before, reduction
from poolviz.engines.simd.vectors import LANES, load, pointer, ramp, splat, store, transpose, where


class Job(NamedTuple):
    planes: int = 0
    length: int = 0
    divisor: int = 0
    identity: int = 0  # its address


SCRATCH = 2 * LANES * LANES


def build(vectors: int, *description: str) -> Kernel:
    """`vectors` is how many a small plane takes, and 0 for a large one."""
    source_kind, total_kind, result_kind, lift, combine, finish, first_of = reduction(*description)

    def kernel(jobs: Any, x: Any, y: Any, argmax: Any, scratch: Any, low: int, high: int) -> int:
        planes, length, divisor, identity_at = jobs[0]
        identity, flags = splat(pointer(identity_at, total_kind)[0]), 0
        target = Target(y, argmax, planes, 1)
        for first in range(low * LANES, high * LANES, LANES):
            is_short = vectors > 0 and (first + LANES) * length + LANES <= planes * length
            for lane in range(LANES if is_short else 0):
                origin, at = (first + lane) * length, (vectors - 1) * LANES
                total = first_of(identity, where(ramp() < length - at, lift(load(x, origin + at), at), identity))
                for at in range(0, (vectors - 1) * LANES, LANES):
                    total = combine(total, lift(load(x, origin + at), at))
                store(scratch, lane * LANES, total)
            for lane in range(0 if is_short else min(LANES, planes - first)):
                origin, at = (first + lane) * length, 0
                even = odd = identity  # two chains, so that neither waits for the other
                while at + 2 * LANES <= length:
                    even = combine(even, lift(load(x, origin + at), at))
                    odd = combine(odd, lift(load(x, origin + at + LANES), at + LANES))
                    at += 2 * LANES
                while at < length:
                    cells = lift(load_before(x, origin + at, planes * length), at)
                    even, at = combine(even, where(ramp() < length - at, cells, identity)), at + LANES
                store(scratch, lane * LANES, combine(even, odd))
            transpose(scratch, 0, LANES, LANES * LANES, LANES)
            total = identity
            for lane in range(LANES, 2 * LANES):
                total = combine(total, load(scratch, lane * LANES))
            flags |= finish(target, first, total, divisor, planes - first)
        return flags

    return Kernel(kernel, Job, source_kind, result_kind, total_kind)
