"""The padding layer that `pad_fill` puts before a pool."""

import math

import numpy as np

from poolviz.engines import dtypes
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan


def with_fill(plan: Plan, planes: Array) -> Array:
    """What the pool sees: `planes` after the padding layer, if there is one."""
    dtype = dtypes.pooled_dtype(plan, planes.dtype)
    planes = planes.astype(dtype, copy=False)
    if plan.fill is None:
        return planes
    if math.prod(planes.shape[:2]) * math.prod(axis.size for axis in plan.axes) >= 2**45:
        raise MemoryError
    widths = [(0, 0), (0, 0), *(axis.fill for axis in plan.axes)]
    if isinstance(plan.fill, str):
        return np.pad(planes, widths, "reflect" if plan.fill == "reflect" else "edge")
    with np.errstate(over="ignore"):
        return np.pad(planes, widths, constant_values=dtypes.nearest_value(plan.fill, dtype))
