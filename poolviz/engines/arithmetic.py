"""The numbers by which the general and CUDA kernels are told what to compute."""

from enum import IntEnum

from poolviz.plan.backward import Ties
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

# A stochastic pool is a DRAW with a seed. Without, it is Σx² ÷ Σx: a MEAN, which is 0 unless Σx > 0, or a plain RATIO.
# RoIAlign's max mode is the `PointMax` of that name.
Arithmetic = IntEnum("Arithmetic", "MAX AVG SUM LP MEAN RATIO DRAW ROI PSROI ROI_ALIGN POINTS POINTS_OR_ZERO CORNERS")
# The `Halves` of that name, for a quantised plan.
Rounds = IntEnum("Rounds", "AWAY STORED_AWAY EVEN STORED_EVEN")
# Where a gradient goes: to every cell, or by the `Ties` of that name.
Route = IntEnum("Route", "SPREAD FIRST SHARED ALL_CLOSE ALL_AT_LEAST FIRST_AT_LEAST")


def arithmetic_of(plan: AnyPlan) -> int:
    """The number of a plan's `Arithmetic`."""
    if isinstance(plan, Plan) and plan.traits.is_random:
        return Arithmetic["DRAW" if plan.has_argmax else "MEAN" if plan.zero_unless_positive else "RATIO"].value
    if isinstance(plan, RegionPlan) and plan.point_max:
        return Arithmetic[plan.point_max.name].value
    return Arithmetic[plan.op.upper()].value


def route_of(plan: AnyPlan, ties: Ties) -> int:
    """The number of the `Route` that a plan's gradient takes."""
    return Route[ties.name if plan.has_argmax else "SPREAD"].value
