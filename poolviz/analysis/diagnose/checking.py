"""Checks whether an array is a layer's output, and if not, looks for the cause."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poolviz.analysis.compare.comparison import framework_names
from poolviz.analysis.compare.difference import find_difference
from poolviz.analysis.diagnose.diagnosis import Fit, find_layers
from poolviz.analysis.diagnose.search import SEARCHED_OPS
from poolviz.analysis.diagnose.tolerance import tolerance_for
from poolviz.engines import forward
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import times


class Check(NamedTuple):
    """The verdict on a user's output, with the cells that are wrong."""

    y: Array  # in the layer's output shape, if only axes of size 1 differ
    wrong: Array | None  # None if the shapes differ
    sentence: str

    @property
    def passes(self) -> bool:
        return self.wrong is not None and not self.wrong.any()


def check_output(plan: AnyPlan, x: Array, expected: Array, y: Array) -> Check:
    """Hold the user's output `y` against the `expected` one, with a tolerance that suits its numbers."""
    if expected.squeeze().shape != y.squeeze().shape:
        return Check(y, None, f"Fail: your output is {times(y.shape)}, but this layer gives {times(expected.shape)}.")
    y, tolerance = y.reshape(expected.shape), tolerance_for(x, y)
    wrong = tolerance.wrong_cells(plan, x, expected, y)
    if count := np.count_nonzero(wrong):
        cells = f"{count:,} of {y.size:,} cells {'is' if count == 1 else 'are'}"
        return Check(y, wrong, f"Fail: {cells} wrong, compared {tolerance.reason}.")
    return Check(y, wrong, f"Pass: all {y.size:,} cells are right, compared {tolerance.reason}.")


def likely_cause(options: Options, plan: AnyPlan, x: Array, y: Array) -> Fit | None:
    """For an output that failed its check, find the layer that comes nearest to giving it."""
    if options.op in SEARCHED_OPS:
        known = {"op": options.op, "framework": options.framework} | ({"p": options.p} if options.p else {})
        return next(iter(find_layers(x, y, known, meant=options).hints), None)
    for name in framework_names():
        for aligned in (True, False) if options.op == "roi_align" else (None,):
            with suppress(PoolingError):
                other = any_plan(x.shape, changed := replace(options, framework=name, aligned=aligned))
                if check_output(other, x, forward.run(other, x).output, y).passes:
                    return Fit(changed, x.shape, (name,), str(find_difference((options, plan), (changed, other)) or ""))
    return None
