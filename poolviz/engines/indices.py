"""From a winner's index in its plane to the framework's own numbering."""

import math

import numpy as np

from poolviz.plan.layout import Array
from poolviz.plan.maximum import NoWinner, Numbering
from poolviz.plan.plan import Plan


def number_winners(plan: Plan, winners: Array) -> None:
    """Renumber `winners`, which is (batch, channels, *spatial) with −1 for no winner, in place."""
    rule, sizes = plan.maximum, [axis.size for axis in plan.axes]
    steps = [math.prod(sizes[i + 1 :]) for i in range(len(sizes))]
    has_winner: Array | bool = True
    if winners.size and winners.min() < 0:
        if rule.no_winner is NoWinner.MINUS_ONE:
            has_winner = winners >= 0
        else:
            stand_in = _first_taps(plan, steps) if rule.no_winner is NoWinner.FIRST_TAP else -sum(steps)
            np.copyto(winners, stand_in, where=winners < 0)
    if rule.numbering is Numbering.PLANE:
        return
    batch, channels = winners.shape[:2]
    plane = np.arange(batch * channels).reshape(batch, channels, *[1] * len(sizes))
    if rule.numbering is Numbering.CHANNELS_LAST:
        np.multiply(winners, channels, out=winners, where=has_winner)
        offset = plane % channels
    elif rule.numbering is Numbering.TENSOR:
        offset = plane * math.prod(sizes)
    else:
        offset = -_first_taps(plan, steps)
    np.add(winners, offset, out=winners, where=has_winner)


def _first_taps(plan: Plan, steps: list[int]) -> Array:
    firsts = np.ix_(*(axis.table().first for axis in plan.axes))
    return np.asarray(sum(first * step for first, step in zip(firsts, steps, strict=True)))
