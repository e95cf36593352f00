"""How much a proof takes on. Inner windows cost nothing, however many there are, but each edge window is looked at."""

import math

from poolviz.errors import PastLimit
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import times

MOST_EDGE_WINDOWS = 2**14
MOST_COPIED_CELLS = 2**20
MOST_BINS = 2**26


def evenly_spaced(axis: Axis) -> range:
    """The windows whose ends drift one way from any regular axis's, so that the first and last settle the rest."""
    return range(axis.count) if isinstance(axis, AdaptiveAxis) else axis.inner_windows()


def check_limits(plan: AnyPlan, repeats: int = 1) -> None:
    most_edges, most_cells = MOST_EDGE_WINDOWS // repeats, MOST_COPIED_CELLS // repeats
    if isinstance(plan, RegionPlan):
        if math.prod(bins := (len(plan.boxes), *plan.counts)) > MOST_BINS:
            raise PastLimit(f"{times(bins)} bins are past the limit of {MOST_BINS:,} for comparing layers.")
        return
    for axis in plan.axes:
        if (edges := axis.count - len(evenly_spaced(axis))) > most_edges:
            raise PastLimit(
                f"{edges:,} windows along one axis reach outside the input, "
                f"past the limit of {most_edges:,} for comparing layers."
            )
        if isinstance(plan.fill, str) and (cells := edges * axis.kernel) > most_cells:
            raise PastLimit(
                f"The windows on the padding layer read {cells:,} cells along one axis, "
                f"past the limit of {most_cells:,} for comparing layers."
            )
