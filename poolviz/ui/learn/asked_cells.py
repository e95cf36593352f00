"""Gathers the cells behind one output, in the same form for a window and for a bin."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.box_steps import bin_cells
from poolviz.analysis.explain.pooled import Index
from poolviz.plan.layout import Array
from poolviz.render.drawing import Drawing
from poolviz.render.grids import Grids
from poolviz.render.region_grids import RegionGrids

MOST_CELLS = 1024


class AskedCells(NamedTuple):
    """The output that a question is about. Cells are named as the student counts them."""

    noun: str  # window or bin
    window: Index
    inside: dict[Index, float]  # a padding layer's cells included
    outside: dict[Index, float]  # the nearest first
    outputs: Array
    divisor: int  # 0 unless the layer is a plain average
    is_max: bool


def asked_cells(drawing: Drawing) -> AskedCells:
    """Return the cells behind a drawing's current output."""
    window, op = drawing.current, drawing.plan.op
    own: Callable[[Index], Index]
    if isinstance(drawing, Grids):
        plane, calculator = drawing.plane, Calculator(drawing.plane)
        reaches, outputs = calculator.reaches(window), plane.output
        reads, cells, own = [reach.reads for reach in reaches], plane.cells, plane.own_coordinates
        divisor = calculator.divisor(reaches) if op == "avg" else 0
    else:
        assert isinstance(drawing, RegionGrids)
        reads, outputs, own = bin_cells(drawing.plan, drawing.box, window), drawing.output, tuple
        cells, divisor = drawing.channels[drawing.shown_channel], len(reads[0]) * len(reads[1]) if op == "psroi" else 0
    inside = {own(at): float(cells[at]) for at in itertools.islice(itertools.product(*reads), MOST_CELLS)}
    others = [at for at in np.ndindex(cells.shape) if own(at) not in inside] if cells.size <= MOST_CELLS else []
    others.sort(key=lambda at: sum(abs(2 * i + 1 - r.start - r.stop) for i, r in zip(at, reads, strict=True)))
    outside = {own(at): float(cells[at]) for at in others}
    return AskedCells(drawing.noun, window, inside, outside, outputs, divisor, op in ("max", "roi"))
