"""What a caller can ask of the CPU engine, besides the answer."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """How precise sums are, and which layers are for the fast kernels. Neither depends on what is compiled."""

    is_precise: bool = True  # sums are kept in float64, so equal formulas give equal numbers
    least_reads: float = 3e7  # for a fast kernel
    takes_small: bool = False  # with fewer reads, a max or a sum of windows still gets one, which is precise


PRECISE = Tuning()
FASTEST = Tuning(is_precise=False, least_reads=4096, takes_small=True)
AT_ONCE = Tuning(least_reads=1e5)  # for the app
GENERAL = Tuning(least_reads=float("inf"))
