"""Each fast kernel, with the NumPy code that stands in for it. Only a recipe imports LLVM, once it is called.

Both take C-contiguous (x, y, any argmax), and return a flag.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from poolviz.engines.dtypes import DType
from poolviz.engines.eager import bins, folding, maxima, sums
from poolviz.engines.eager.scatter import SECONDS_A_VALUE, scatter
from poolviz.engines.simd.formulas import Formula
from poolviz.engines.staging import Compilable, Staged
from poolviz.engines.tables import is_global
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array, Layout
from poolviz.plan.maximum import MaxRule
from poolviz.plan.regions import RegionPlan

COMPILE_SECONDS = 0.4  # with LLVM's import


def interleaving(layout: Layout) -> tuple[int, int]:
    """How many planes lie one after another in memory, and how many channels are interleaved in each."""
    return (layout.batch, layout.channels) if layout.channels_last else (layout.batch * layout.channels, 1)


class Windows(NamedTuple):
    """What to make of each window."""

    axes: Sequence[Axis]
    divides: bool = False  # by the axes' divisors
    divisor: int = 1  # and by this
    rule: MaxRule | None = None  # for a max

    def staged(self, formula: Formula, planes: int, channels: int) -> Staged:
        """A layer that keeps its size earns a kernel for that size. One that does not earns a kernel for any."""
        seconds = folding.seconds_for(self.axes, planes * channels)
        if "argmax" in formula.name:
            seconds += maxima.seconds_to_rank(planes * channels * math.prod(a.size for a in self.axes), formula.source)
        recipe = partial(self._launch, formula, planes, channels)
        key = formula, len(self.axes) == 3, channels == 1, is_global(self.axes)
        eagerly = partial(self._eagerly, formula, planes, channels)
        any_size = Staged(partial(recipe, True), key, eagerly, seconds > COMPILE_SECONDS)
        return Staged(partial(recipe, False), (key, *self.axes, channels), any_size.run)

    def _launch(self, formula: Formula, planes: int, channels: int, any_size: bool) -> Compilable:
        from poolviz.engines.simd.window_jobs import for_windows

        return for_windows(self.axes, self.divides, self.divisor, formula, planes, channels, any_size=any_size)

    def _eagerly(self, formula: Formula, planes: int, channels: int, x: Array, y: Array, argmax: Array | None) -> bool:
        def as_planes(array: Array, sizes: Sequence[int]) -> Array:
            return np.moveaxis(array.reshape(planes, *sizes, channels), -1, 1)

        counts, cells = [axis.count for axis in self.axes], as_planes(x, [axis.size for axis in self.axes])
        if self.rule:
            found = None if argmax is None else as_planes(argmax, counts)
            maxima.max_windows(self.axes, cells, as_planes(y, counts), found, self.rule)
            return False
        division = sums.Division(self.divides, self.divisor) if formula.name == "mean" else None
        if channels == 1 and is_global(self.axes):
            sums.sum_planes(self.axes, x, y, formula.total, division)
        else:
            sums.sum_windows(self.axes, cells, as_planes(y, counts), formula.total, division, cuts=True)
        return True  # it may have overflowed


def _bins_launch(plan: RegionPlan, formula: Formula | DType) -> Compilable:
    from poolviz.engines.simd import jobs

    return jobs.for_bins(plan, formula) if isinstance(formula, Formula) else jobs.for_bins_backward(plan, formula)


def for_bins(plan: RegionPlan, formula: Formula) -> Staged:
    """Arrays are (batch or box, channels, height, width)."""

    def eagerly(x: Array, y: Array, argmax: Array | None) -> bool:
        if plan.traits.is_max:
            bins.max_bins(plan, x, y, argmax)
        else:
            bins.sum_bins(plan, x, y, formula.total)
        return not plan.traits.is_max

    key = plan.op, formula, plan.output_layout.channels
    return Staged(partial(_bins_launch, plan, formula), key, eagerly, bins.seconds_for(plan) > COMPILE_SECONDS)


def for_bins_backward(plan: RegionPlan, dtype: DType) -> Staged:
    """From dy into dx. The flag says that an argmax is outside its plane."""

    def eagerly(dy: Array, dx: Array, argmax: Array | None) -> bool:
        return bins.route_bins(plan, dy, plan.layout.planes(dx), argmax)

    repays = not plan.has_argmax and bins.seconds_for(plan) > COMPILE_SECONDS
    return Staged(partial(_bins_launch, plan, dtype), (plan.op, dtype), eagerly, repays)


def _scatter_launch(planes: int, outputs: int, cells: int, channels: int, dtype: DType, adds: bool) -> Compilable:
    from poolviz.engines.simd import launch, scatter

    job, work = scatter.Job(outputs, cells, channels), planes * channels * (cells + 4 * outputs)
    return launch.Launch(scatter.build, (dtype.name, channels > 1, adds), job, planes, work)


def for_scatter(layout: Layout, cells: int, outputs: int, dtype: DType, adds: bool) -> Staged:
    """From values into planes of `cells`, which it clears. The flag says that an index is outside its plane."""
    planes, channels = interleaving(layout)

    def eagerly(values: Array, target: Array, argmax: Array) -> bool:
        values, argmax = (array.reshape(planes, outputs, channels) for array in (values, argmax))
        return scatter(values, argmax, target.reshape(planes, cells, channels), adds)

    recipe = partial(_scatter_launch, planes, outputs, cells, channels, dtype, adds)
    repays = planes * channels * outputs * SECONDS_A_VALUE > COMPILE_SECONDS
    return Staged(recipe, ("scatter", dtype, channels > 1, adds), eagerly, repays)
