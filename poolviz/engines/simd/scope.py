"""Which layers the fast kernels take. This needs no Numba, so asking is cheap."""

import math
from collections.abc import Sequence
from dataclasses import replace

from poolviz.engines.dtypes import DType, pooled_dtype
from poolviz.engines.tables import is_global
from poolviz.plan.axis import UNIT_AXIS, Axis
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.maximum import Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

LONGEST_SPAN = 1 << 16
LONGEST_SEPARABLE_SPAN = 4096  # past this, a thread's buffer may hold too few rows for a window
MOST_RANKED_CELLS = 2**30 - 64  # an argmax's key has 30 bits for the place


class NotTaken(Exception):
    """A fast kernel has no answer after all: it leaves this layer or this data to the general one."""


def takes(plan: AnyPlan, dtype: DType, wants_argmax: bool) -> bool:
    """Whether a fast kernel takes this forward pass. `dtype` is that of what the pool sees."""
    layout = plan.layout
    if wants_argmax and dtype.itemsize > 2 and dtype != "float32":  # its key has 32 bits for the value, NaN included
        return False
    if isinstance(plan, RegionPlan):
        # Transposing the map pays only if the bins read a fair part of it, and the transposed block must stay small.
        is_worth_it = plan.reads * 4 > math.prod(layout.shape) and plan.output_layout.channels >= 4
        is_small = math.prod(layout.spatial) <= max(math.prod(layout.shape) // 256, 1 << 15)
        return is_worth_it and is_small and not plan.point_max and (plan.traits.is_max or dtype != "float16")
    channels = layout.channels if layout.channels_last and not plan.traits.has_power else 1
    if plan.traits.is_random or (wants_argmax and channels * math.prod(a.size for a in plan.axes) > MOST_RANKED_CELLS):
        return False
    return takes_axes(plan.axes) or (channels == 1 and is_global(plan.axes))


def takes_axes(axes: Sequence[Axis]) -> bool:
    """Whether the kernel for any table of windows takes these."""
    if any(a.stops_at_padding or (a.clamps and replace(a, clamps=False).has_empty_window()) for a in axes):
        return False
    rows, columns = (UNIT_AXIS, *axes)[-2:]
    return columns.span <= LONGEST_SPAN and (rows.span <= LONGEST_SPAN or rows.count <= 4)


def takes_gradient(backward: Backward) -> bool:
    """Whether there is a fast kernel for this kind of backward pass."""
    plan = backward.plan
    if isinstance(plan, RegionPlan):
        return not plan.output_layout.channels_last and (plan is backward.forward or not plan.has_argmax)
    return plan.fill is None and (backward.ties is Ties.FIRST if plan.has_argmax else plan.traits.adds)


def declines_nan(plan: Plan, dtype: DType) -> bool:
    """Whether a NaN's fate depends on the order of the cells, which the fast kernels do not keep."""
    return plan.traits.is_max and dtype.kind == "f" and plan.maximum.nan is Nan.LEADING


def is_separable(plan: Plan, dtype: DType) -> bool:
    """Whether a fast kernel takes any input of `dtype`, in a time that a window's height and width do not change."""
    dtype = pooled_dtype(plan, dtype)
    is_dense = all(axis.dilation == 1 and axis.span <= LONGEST_SEPARABLE_SPAN for axis in plan.axes)
    return is_dense and takes(plan, dtype, plan.return_indices) and not declines_nan(plan, dtype)
