"""From a winner's index in its plane to the framework's own numbering."""

import math
from typing import Any

import numpy as np

from poolviz.errors import PoolingError
from poolviz.plan.layout import Array
from poolviz.plan.maximum import NoWinner, Numbering
from poolviz.plan.plan import Plan


def number_winners(plan: Plan, winners: Array) -> None:
    """Renumber `winners`, which is (batch, channels, *spatial) with −1 for no winner, in place."""
    rule, steps = plan.maximum, plan.cell_steps
    has_winner: Array | bool = True
    can_lack_winner = rule.start != "first" or plan.has_empty_window
    if can_lack_winner and winners.size and winners.min() < 0:
        if rule.no_winner is NoWinner.MINUS_ONE:
            has_winner = winners >= 0
        stand_ins = {NoWinner.MINUS_ONE: -1, NoWinner.MINUS_ONE_EACH_AXIS: -sum(steps)}
        stand_in = _first_taps(plan) if rule.no_winner is NoWinner.FIRST_TAP else stand_ins.get(rule.no_winner, 0)
        np.copyto(winners, stand_in, where=winners < 0)
    if rule.numbering is Numbering.WINDOW:
        np.subtract(winners, _first_taps(plan), out=winners, where=has_winner)
    elif rule.numbering is not Numbering.PLANE:
        np.multiply(winners, plan.index_steps[2], out=winners, where=has_winner)
        np.add(winners, _plane_offsets(plan), out=winners, where=has_winner)


def winners_from(plan: Plan, indices: Array) -> Array:
    """The reverse of `number_winners`, for indices that a caller saved."""
    if plan.maximum.numbering is Numbering.PLANE:
        winners, is_astray = indices.astype(np.int64, copy=False), np.False_
    else:
        origins = _plane_offsets(plan) - (_first_taps(plan) if plan.maximum.numbering is Numbering.WINDOW else 0)
        winners, rest = np.divmod(indices.astype(np.int64) - origins, plan.index_steps[2])
        is_astray = ((rest != 0) | (winners < 0)) & (indices >= 0)
        winners[indices < 0] = -1
    refuse_stray(indices, winners, math.prod(axis.size for axis in plan.axes), plan.maximum.numbering, is_astray)
    return winners


def refuse_stray(indices: Array, winners: Array, cells: int, numbering: Numbering, is_astray: Any = False) -> None:
    if winners.size and (winners.min() < -1 or winners.max() >= cells or np.any(is_astray)):
        stray = indices[(winners < -1) | (winners >= cells) | is_astray][0]
        raise PoolingError(
            f"Index {stray} is not in its own plane of {cells:,} cells. Here, indices {numbering.value}: "
            "check the framework and the shape."
        )


def _plane_offsets(plan: Plan) -> Array:
    batch_step, channel_step, _ = plan.index_steps
    batch, channel = np.ix_(range(plan.layout.batch), range(plan.layout.channels), *[range(1)] * len(plan.axes))[:2]
    return np.asarray(batch * batch_step + channel * channel_step)


def _first_taps(plan: Plan) -> Array:
    firsts = np.ix_(*(axis.table().first for axis in plan.axes))
    return np.asarray(sum(first * step for first, step in zip(firsts, plan.cell_steps, strict=True)))
