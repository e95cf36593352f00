"""Turns the guesses for each axis into options for a whole layer."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolviz.analysis.diagnose.axis_guesses import BEGIN, PADDINGS, AxisGuesses, Pooling, guess_cost
from poolviz.plan.options import Options, read_options

MOST_MEMBERS = 3
MOST_CANDIDATES = 40
Guess = tuple[int, ...]


def guessed_layers(axes: Sequence[AxisGuesses], leaders: Sequence[int]) -> list[tuple[float, Options]]:
    """List options that may make these classes' windows, each with its cost. Which do depends on the framework."""
    members = [axis.members(leader) for axis, leader in zip(axes, leaders, strict=True)]
    choices: set[tuple[Guess, ...]] = set()
    for mode in set.intersection(*map(set, members)):
        each = [by_mode[mode] for by_mode in members]
        choices.update(itertools.product(*(guesses[:MOST_MEMBERS] for guesses in each)))
        shared = set.intersection(*map(set, each))
        choices.update((same,) * len(each) for same in [one for one in each[0] if one in shared][:MOST_MEMBERS])
    ordered = sorted(choices)
    if not ordered:
        return []
    costs = guess_cost(np.array(ordered).reshape(-1, len(ordered[0][0]))).reshape(len(ordered), -1).mean(axis=1)
    costs += [0.7 if len({each[:BEGIN] for each in choice}) > 1 else 0 for choice in ordered]
    found: dict[Options, float] = {}
    for at in np.argsort(costs, kind="stable")[: 4 * MOST_CANDIDATES]:
        found.setdefault(_options(ordered[at], axes[0].pooling), float(costs[at]))
    return [(cost, options) for options, cost in found.items()][:MOST_CANDIDATES]


def _options(choice: Sequence[Guess], pooling: Pooling) -> Options:
    kernel, stride, dilation, begin, end, (mode, *_), (ceil, *_), (divisor, *_) = zip(*choice, strict=True)
    keywords: dict[str, Any] = {"op": pooling.op, "kernel": kernel, "stride": stride, "ceil_mode": ceil}
    keywords |= {"padding": PADDINGS[mode] if mode else list(zip(begin, end, strict=True)), "pad_fill": pooling.fill}
    keywords |= {"dilation": dilation if max(dilation) > 1 else None, "p": pooling.power}
    return read_options(keywords | {"count_include_pad": divisor > 0 if pooling.op == "avg" else None})
