"""Between an argmax, which counts through its own plane, and the indices that a framework gives."""

import math
from typing import Any

import numpy as np

from poolviz.errors import PoolingError
from poolviz.plan.layout import Array
from poolviz.plan.maximum import IndexFormula, NoArgmax, Numbering
from poolviz.plan.plan import Plan


def index_formula(plan: Plan) -> IndexFormula:
    """How a plan's framework numbers its cells."""
    return plan.maximum.index_formula([axis.size for axis in plan.axes], plan.layout.channels)


def to_indices(plan: Plan, argmax: Array) -> None:
    """Renumber `argmax`, which is (batch, channels, *spatial) with −1 for none, in place."""
    rule = plan.maximum
    may_lack = rule.no_argmax is not NoArgmax.MINUS_ONE and (rule.start != "first" or plan.has_empty_window)
    if rule.numbering is not Numbering.PLANE or (may_lack and argmax.min(initial=0) < 0):
        index_formula(plan).renumber(argmax, *_places(plan))


def to_argmax(plan: Plan, indices: Array) -> Array:
    """Undo `to_indices`, for indices that a caller saved."""
    if plan.maximum.numbering is Numbering.PLANE:
        argmax, is_stray = indices.astype(np.int64, copy=False), np.False_
    else:
        formula = index_formula(plan)
        argmax, rest = np.divmod(indices.astype(np.int64) - formula.offset(*_places(plan)), formula.cell_step)
        is_stray = ((rest != 0) | (argmax < 0)) & (indices >= 0)
        argmax[indices < 0] = -1
    refuse_stray(indices, argmax, math.prod(axis.size for axis in plan.axes), plan.maximum.numbering, is_stray)
    return argmax


def refuse_stray(indices: Array, argmax: Array, cells: int, numbering: Numbering, is_stray: Any = False) -> None:
    """Refuse indices whose argmax is outside its plane."""
    if argmax.size and (argmax.min() < -1 or argmax.max() >= cells or np.any(is_stray)):
        stray = indices[(argmax < -1) | (argmax >= cells) | is_stray][0]
        raise PoolingError(
            f"Index {stray} is not in its own plane of {cells:,} cells. Here, indices {numbering.value}: "
            "check the framework, and the shape that was pooled, which `unpool` takes as output_shape."
        )


def _places(plan: Plan) -> tuple[Any, Array, Array]:
    """Each output's first tap if the numbering needs that, its batch item, and its channel."""
    batch, channel = np.ix_(range(plan.layout.batch), range(plan.layout.channels), *[range(1)] * len(plan.axes))[:2]
    if plan.maximum.numbering is not Numbering.WINDOW and plan.maximum.no_argmax is not NoArgmax.FIRST_TAP:
        return 0, batch, channel
    firsts = np.ix_(*(axis.table().first for axis in plan.axes))
    return sum(first * step for first, step in zip(firsts, plan.cell_steps, strict=True)), batch, channel
