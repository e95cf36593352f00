"""How a framework passes gradients back: the forward plan transposed, unless it gives another."""

from dataclasses import dataclass, replace
from enum import Enum

from poolviz.plan.regions import AnyPlan, RegionPlan


class Ties(Enum):
    """Who gets a max's gradient. The value completes "PyTorch …"."""

    FIRST = "gives it all to the first"
    SHARED = "shares it equally among them"
    ALL_CLOSE = "gives the whole of it to each of them, and to any cell within 0.00001"
    ALL_AT_LEAST = "gives the whole of it to each of them"
    FIRST_AT_LEAST = "gives it all to the first cell that is at least the max"


@dataclass(frozen=True, eq=False)
class Backward:
    forward: AnyPlan
    plan: AnyPlan  # the windows and divisors that the gradient goes back through
    ties: Ties = Ties.FIRST
    shift: tuple[int, ...] = ()  # how far from its cell a gradient lands
    note: str = ""
    is_true_derivative: bool = False  # worked out from the forward pass, and not the framework's own

    @staticmethod
    def of_regions(plan: RegionPlan) -> "Backward":
        rule = plan.rules.backward
        if rule is None:
            return true_derivative(plan, f"{plan.who} has no backward pass.")
        if rule is plan.rules.cut:
            return Backward(plan, plan)
        own = plan.cut_by(rule)
        differs = any((a.taps != b.taps).any() for a, b in zip(plan.cuts, own.cuts, strict=True))
        note = f"{plan.who} clips these bins differently on the way back." if differs else ""
        return Backward(plan, own, note=note)


def true_derivative(plan: AnyPlan, why: str = "") -> Backward:
    """The backward pass that follows from the forward one. `why` says why the framework's own is not used."""
    note = f"{why} This is the true derivative of {plan.whom}'s forward pass.".strip()
    return Backward(plan, replace(plan, who="The true derivative"), note=note, is_true_derivative=True)
