"""What a caller can ask of the CPU engine, besides the answer."""

from typing import NamedTuple

from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan


class Tuning(NamedTuple):
    """How precise sums are, and which layers are for the fast kernels. Neither depends on what is compiled."""

    is_precise: bool = True  # sums are kept in float64, so equal formulas give equal numbers
    least_reads: float = 1e5  # for a fast kernel
    takes_small: bool = False  # with fewer reads, a max or a sum of windows still gets one, which is precise

    def takes_if_small(self, plan: AnyPlan) -> bool:
        is_plain = isinstance(plan, Plan) and plan.fill is None and not plan.traits.has_power
        return self.takes_small and is_plain and plan.reads > 0


PRECISE = Tuning()
FASTEST = Tuning(is_precise=False, least_reads=4096, takes_small=True)
GENERAL = Tuning(least_reads=float("inf"))
