"""The kernel that sends each gradient to its winner. A task is one plane, cleared just before it is written."""

from typing import Any, NamedTuple

import numba
import numpy as np

from poolviz.engines.simd.building import inline, unpack
from poolviz.engines.simd.vectors import advanced, pointer


class Job(NamedTuple):
    outputs: int = 0  # in one plane
    cells: int = 0
    channels: int = 0  # interleaved


_JOB = Job()


def build(dtype: str, is_interleaved: bool) -> Any:
    kind = numba.from_dtype(np.dtype(dtype))

    @inline
    def kernel(address: int, dy_at: int, dx_at: int, winners_at: int, scratch_at: int, low: int, high: int) -> int:
        """Nonzero if a winner is outside its plane."""
        outputs, cells, channels = unpack(address, _JOB)
        flags = 0
        for plane in range(low, high):
            dx = advanced(pointer(dx_at, kind), plane * cells * channels)
            dy = advanced(pointer(dy_at, kind), plane * outputs * channels)
            winners = advanced(pointer(winners_at, np.int64), plane * outputs * channels)
            for at in range(cells * channels):
                dx[at] = 0
            channel = 0
            for at in range(outputs * channels):
                winner = winners[at]
                if np.uint64(winner) < np.uint64(cells):
                    dx[winner * channels + channel if is_interleaved else winner] += dy[at]
                else:
                    flags |= winner != -1
                if is_interleaved:
                    channel = channel + 1 if channel + 1 < channels else 0
        return flags

    return kernel
