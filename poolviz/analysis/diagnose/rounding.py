"""How an integer average is rounded, and whose way that is."""

from dataclasses import replace
from functools import cache

import numpy as np

from poolviz.analysis.diagnose.attempt import ROUNDINGS
from poolviz.frameworks import framework_named, frameworks_that_run, make_plan
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.plan import Halves, Quantised
from poolviz.plan.steps import listed

ROUNDING_WORDS = {
    "half_away": "rounds halves away from zero",
    "half_even": "rounds halves to even",
    "half_up": "rounds halves up",
    "truncation": "drops the fraction, toward zero",
    "floor": "always rounds down",
    "add_half_and_truncate": "adds half the divisor and then drops the fraction, which is wrong below zero",
}
NEAREST = ("half_away", "half_even", "half_up")


def own_rounding(rule: Quantised) -> tuple[str, bool]:
    """A rule's name among the roundings, and whether a zero point is added only after it."""
    name = "half_even" if rule.rounding in (Halves.EVEN, Halves.STORED_EVEN) else "half_away"
    return name, bool(rule.output_zero_point) and rule.rounding in (Halves.AWAY, Halves.EVEN)


@cache
def usual_roundings() -> dict[str, str]:
    """How each framework that has an 8-bit average rounds a plain one, by the framework's name."""
    shape, probe = (1, 1, 2, 2), Options("avg", kernel=2, stride=2, input_scale=1.0)
    names = [each.name for each in frameworks_that_run(shape, probe, False) if each.is_real]
    rules = {name: make_plan(shape, replace(probe, framework=name)).quantised for name in names}
    return {name: own_rounding(rule)[0] for name, rule in rules.items() if rule}


def whose_rounding(way: str) -> str:
    """A clause that names the frameworks whose 8-bit average rounds so, or nothing if none does."""
    titles = [framework_named(name).title for name, own in usual_roundings().items() if own == way]
    return f", as {listed(titles)} {'does' if len(titles) == 1 else 'do'} in 8 bits" if titles else ""


def roundings_used(exact: Array, y: Array) -> list[str]:
    """The ways to the nearest whole number that turn the `exact` averages into `y`."""
    halves = np.abs(exact % 1 - 0.5) < 1e-9
    twice = np.rint(2 * exact[halves])
    return [name for name in NEAREST if (ROUNDINGS[name](twice, np.array(2)) == y[halves]).all()]


def is_cut_off(exact: Array, y: Array) -> bool:
    """Whether some averages have a fraction, and dropping it, or rounding down, gives all of `y`."""
    exact = exact.round(9)
    return bool((exact % 1).any()) and any(np.array_equal(step(exact), y) for step in (np.trunc, np.floor))


def rounding_in_words(names: list[str]) -> str:
    """Say how a right output is rounded, given the ways that fit it."""
    if len(names) == len(NEAREST):
        return "It is rounded to the nearest. No average here tells the ways of rounding a half apart."
    if not names:
        return "It is rounded to the nearest, but its halves follow no one rule, as after a multiply by 1 ÷ n."
    ways = [ROUNDING_WORDS[name] + whose_rounding(name) for name in names]
    if len(ways) > 1:
        return f"It {ways[0]}, or it {ways[1]}: on this data, the two agree."
    return f"It {ways[0]}{'' if whose_rounding(names[0]) else ', as no framework that poolviz models does'}."
