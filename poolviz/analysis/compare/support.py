"""Finds which of a library's back ends take a layer, by the same rules that compute it."""

from dataclasses import replace
from typing import Literal, NamedTuple

from poolviz.analysis.compare.difference import Planned, find_difference
from poolviz.errors import Declined, NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.layer import layout_of
from poolviz.plan.options import Options

Outcome = Literal["runs", "differs", "declines", "refuses", "undefined"]


class Support(NamedTuple):
    verdict: Outcome
    why: str


def back_ends(host: str) -> list[str]:
    """List a library and its other back ends, by name."""
    return [name for name in FRAMEWORKS if name.partition("/")[0] == host]


def support(shape: tuple[int, ...], options: Options, name: str, return_indices: bool) -> Support:
    """Say whether a back end runs a layer, and whether it then agrees with its library's CPU code."""

    def planned(framework: str) -> Planned:
        own = replace(options, framework=framework)
        return own, FRAMEWORKS[framework].any_plan(layout_of(shape, own), own, return_indices)

    try:
        lowered = planned(name)
    except PoolingError as error:
        kinds: dict[type, Outcome] = {Declined: "declines", NotModelled: "undefined"}
        return Support(kinds.get(type(error), "refuses"), str(error))
    if unknown := lowered[1].unknown:
        return Support("undefined", unknown)
    try:
        difference = find_difference(planned(name.partition("/")[0]), lowered)
    except PoolingError:
        return Support("runs", "The CPU code does not.")
    return Support("differs", difference.sentence) if difference else Support("runs", "")
