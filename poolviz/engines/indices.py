"""From a winner's index in its plane to the framework's own numbering."""

import numpy as np

from poolviz.plan.layout import Array
from poolviz.plan.maximum import NoWinner, Numbering
from poolviz.plan.plan import Plan


def number_winners(plan: Plan, winners: Array) -> None:
    """Renumber `winners`, which is (batch, channels, *spatial) with −1 for no winner, in place."""
    rule, steps = plan.maximum, plan.cell_steps
    has_winner: Array | bool = True
    if winners.size and winners.min() < 0:
        if rule.no_winner is NoWinner.MINUS_ONE:
            has_winner = winners >= 0
        stand_ins = {NoWinner.MINUS_ONE: -1, NoWinner.MINUS_ONE_EACH_AXIS: -sum(steps)}
        stand_in = _first_taps(plan) if rule.no_winner is NoWinner.FIRST_TAP else stand_ins.get(rule.no_winner, 0)
        np.copyto(winners, stand_in, where=winners < 0)
    if rule.numbering is Numbering.WINDOW:
        np.subtract(winners, _first_taps(plan), out=winners, where=has_winner)
    elif rule.numbering is not Numbering.PLANE:
        batch_step, channel_step, cell_step = plan.index_steps
        batch, channel, *_ = np.ix_(*map(np.arange, winners.shape[:2]), *[np.arange(1)] * len(steps))
        np.multiply(winners, cell_step, out=winners, where=has_winner)
        np.add(winners, batch * batch_step + channel * channel_step, out=winners, where=has_winner)


def _first_taps(plan: Plan) -> Array:
    firsts = np.ix_(*(axis.table().first for axis in plan.axes))
    return np.asarray(sum(first * step for first, step in zip(firsts, plan.cell_steps, strict=True)))
