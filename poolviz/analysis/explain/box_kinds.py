"""Says why ROI pooling and RoIAlign differ, by changing one thing at a time."""

import numpy as np

from poolviz.analysis.explain.box_steps import bin_cells
from poolviz.analysis.explain.number_text import rounded
from poolviz.analysis.explain.pooled import Index, Run, subscript
from poolviz.plan.regions import RegionPlan


def why_kinds_differ(roi: Run, align: Run, box: int, channel: int, at: Index) -> list[str]:
    """Split the difference at one bin into max against average, and rounding. Each part is a sentence."""
    plan = roi.plan
    assert isinstance(plan, RegionPlan)
    name = subscript("out", at)
    first, last = (float(run.result_at((box, channel)).output[at]) for run in (roi, align))
    rows, columns = bin_cells(plan, box, at)
    if not rows or not columns:
        return [f"Rounding: it leaves {name} with no cell, so ROI pooling gives 0. RoIAlign gives {_text(last)}."]
    blending = "RoIAlign blends points in the unrounded bin, not whole cells"
    if isinstance(align.plan, RegionPlan) and (way := align.plan.point_max):
        points = f"in the unrounded bin, {align.plan.whom} {way.value}"
        return ["Both take a max here.", f"The points: {points}, so {name} goes {_change(first, last)}."]
    if isinstance(align.plan, RegionPlan) and not align.plan.sides[0].aligned:
        blending = "RoIAlign blends points in the unrounded bin, half a cell off as it is not aligned"
    plane = plan.layout.planes(roi.x)[int(plan.boxes.array[box, 0]), channel]
    with np.errstate(all="ignore"):
        mean = float(plane[rows.start : rows.stop, columns.start : columns.stop].mean(dtype=np.float64))
    return [
        f"Max against average: averaging the same rounded bin would take {name} {_change(first, mean)}.",
        f"Rounding: {blending}, which takes it on {_change(mean, last)}.",
    ]


def _text(value: float) -> str:
    return rounded(value, 3)


def _change(old: float, new: float) -> str:
    return f"from {_text(old)} to {_text(new)}"
