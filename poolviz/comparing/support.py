"""Which of a library's back ends take a layer, by the same rules that compute it."""

from dataclasses import replace
from typing import Literal, NamedTuple

from poolviz.comparing.causes import Side
from poolviz.comparing.difference import find_difference
from poolviz.errors import Declined, NotModelled, PoolingError
from poolviz.frameworks import FRAMEWORKS, layer_for
from poolviz.plan.options import Options

Verdict = Literal["runs", "differs", "declines", "refuses", "undefined"]


class Support(NamedTuple):
    verdict: Verdict
    why: str


def back_ends(host: str) -> list[str]:
    return [name for name in FRAMEWORKS if name.partition("/")[0] == host]


def support(shape: tuple[int, ...], options: Options, name: str, return_indices: bool) -> Support:
    def side(framework: str) -> Side:
        own = replace(options, framework=framework)
        return Side(own, FRAMEWORKS[framework].plan(layer_for(shape, own, return_indices)))

    try:
        lowered, host = side(name), side(name.partition("/")[0])
    except PoolingError as error:
        kinds: dict[type, Verdict] = {Declined: "declines", NotModelled: "undefined"}
        return Support(kinds.get(type(error), "refuses"), str(error))
    if lowered.plan.unknown:
        return Support("undefined", lowered.plan.unknown)
    difference = find_difference(host, lowered)
    return Support("differs", difference.sentence) if difference else Support("runs", "")
