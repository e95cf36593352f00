"""Which of a library's back ends take a layer, by the same rules that compute it."""

from dataclasses import replace
from typing import Literal, NamedTuple

from poolviz.analysis.compare.difference import Planned, find_difference
from poolviz.errors import Declined, NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.layer import layout_of
from poolviz.plan.options import Options

Verdict = Literal["runs", "differs", "declines", "refuses", "undefined"]


class Support(NamedTuple):
    verdict: Verdict
    why: str


def back_ends(host: str) -> list[str]:
    return [name for name in FRAMEWORKS if name.partition("/")[0] == host]


def support(shape: tuple[int, ...], options: Options, name: str, return_indices: bool) -> Support:
    def side(framework: str) -> Planned:
        own = replace(options, framework=framework)
        return own, FRAMEWORKS[framework].any_plan(layout_of(shape, own), own, return_indices)

    try:
        lowered = side(name)
    except PoolingError as error:
        kinds: dict[type, Verdict] = {Declined: "declines", NotModelled: "undefined"}
        return Support(kinds.get(type(error), "refuses"), str(error))
    if unknown := lowered[1].unknown:
        return Support("undefined", unknown)
    try:
        difference = find_difference(side(name.partition("/")[0]), lowered)
    except PoolingError:
        return Support("runs", "The CPU code does not.")
    return Support("differs", difference.sentence) if difference else Support("runs", "")
