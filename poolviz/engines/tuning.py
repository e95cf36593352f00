"""What a caller can ask of the CPU engine, besides the answer."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """How precise sums are, and when a fast kernel is worth its compile."""

    is_precise: bool = True  # sums are kept in float64, so equal formulas give equal numbers
    least_reads: float = 3e7  # for a fast kernel
    compile_threshold: float = 0  # with fewer reads, the general kernel answers while a fast one compiles


PRECISE = Tuning()
FASTEST = Tuning(is_precise=False, least_reads=4096)
AT_ONCE = Tuning(least_reads=2e6, compile_threshold=3e8)  # for the app
GENERAL = Tuning(least_reads=float("inf"))
