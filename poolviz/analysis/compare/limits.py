"""Limits the work of a comparison. Inner windows cost nothing, but each window at an edge is looked at."""

import math

from poolviz.errors import PastLimit
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import times

MOST_EDGE_WINDOWS = 2**14
MOST_COPIED_CELLS = 2**20
MOST_BINS = 2**26


def evenly_spaced(axis: Axis) -> range:
    """The windows whose ends drift one way from any regular axis's, so that the first and last stand for all."""
    return range(axis.count) if isinstance(axis, AdaptiveAxis) else axis.inner_windows()


def check_limits(plan: AnyPlan, repeats: int = 1) -> None:
    """Raise PastLimit if comparing this plan, `repeats` times over, would take too long."""
    most_edges, most_cells = MOST_EDGE_WINDOWS // repeats, MOST_COPIED_CELLS // repeats
    if isinstance(plan, RegionPlan):
        if math.prod(bins := (len(plan.boxes), *plan.counts)) > MOST_BINS:
            raise _past(f"{times(bins)} bins are", MOST_BINS)
        return
    for axis in plan.axes:
        if (edges := axis.count - len(evenly_spaced(axis))) > most_edges:
            raise _past(f"{edges:,} windows along one axis reach outside the input,", most_edges)
        if isinstance(plan.fill, str) and (cells := edges * axis.kernel) > most_cells:
            raise _past(f"The windows on the padding layer read {cells:,} cells along one axis,", most_cells)


def _past(what: str, most: int) -> PastLimit:
    return PastLimit(f"{what} past the limit of {most:,} for comparing layers.")
