"""Arranges a trace as rows: large networks fold by block, and each branch has a lane."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from poolviz.models.field import map_sizes
from poolviz.models.trace.result import INPUT, Trace

MOST_UNFOLDED = 24  # layers in a network, or parts in a block
FEWEST_FOLDED = 4


class Block(NamedTuple):
    """Layers that run one after another inside one module or function, or a stretch of a long list of them."""

    number: int
    title: str
    places: range
    parts: list["Block | int"]


@dataclass
class NetworkRow:
    """The input, a layer, a folded block, or the heading of an open one."""

    places: range  # in `Trace.layers`; empty for a heading
    depth: int = 0
    block: Block | None = None
    lane: int = 0
    feeds: list[int] = field(default_factory=list)  # earlier rows

    @property
    def key(self) -> str:
        """The row's name in links and in the browser."""
        if self.block:
            return f"block{self.block.number}"
        return "input" if self.places[0] == INPUT else str(self.places[0])


def network_rows(trace: Trace, unfolded: Collection[int] = (), shown: int = INPUT) -> list[NetworkRow]:
    """Return the rows in running order. The `unfolded` blocks are open, and so are those around the layer `shown`."""

    def rows_of(parts: list[Block | int], depth: int) -> Iterator[NetworkRow]:
        for part in parts:
            if isinstance(part, int):
                yield NetworkRow(range(part, part + 1), depth)
            elif part.number in unfolded or shown in part.places:
                yield NetworkRow(range(0), depth, part)
                yield from rows_of(part.parts, depth + 1)
            else:
                yield NetworkRow(part.places, depth, part)

    places = range(len(trace.layers))
    parts = _Folding(trace).parts(places, 0) if len(places) > MOST_UNFOLDED else list[Block | int](places)
    rows = list(rows_of([INPUT, *parts], 0))
    row_of = {place: at for at, row in enumerate(rows) for place in row.places}
    for at, row in enumerate(rows[1:], 1):
        row.feeds = sorted({row_of[feed] for place in row.places for feed in trace.layers[place].feeds} - {at})
    _give_lanes(rows)
    return rows


def short_name(path: Sequence[str]) -> str:
    """Return the last name in a module's path. A number says little, so numbers come with the name before them."""
    return ".".join(path[max((at for at, name in enumerate(path) if not name.isdigit()), default=0) :])


def _give_lanes(rows: list[NetworkRow]) -> None:
    """A map keeps its lane until its last use, so no line passes through another map."""
    last_use = {feed: at for at, row in enumerate(rows) for feed in row.feeds}
    held_until: dict[int, int] = {}
    for at, row in enumerate(rows):
        if row.places:
            ending = [rows[feed].lane for feed in row.feeds if last_use[feed] == at]
            free = (lane for lane in itertools.count() if held_until.get(lane, -1) < at)
            row.lane = min(ending) if ending else next(free)
            held_until[row.lane] = last_use.get(at, at)


class _Folding:
    def __init__(self, trace: Trace) -> None:
        self.layers, self.sizes, self.numbers = trace.layers, map_sizes(trace), itertools.count()

    def parts(self, places: range, depth: int) -> list[Block | int]:
        parts: list[Block | int] = []
        for name, group in itertools.groupby(places, lambda place: self.layers[place].blocks[depth : depth + 1]):
            inside = list(group)
            if not name or len(inside) < FEWEST_FOLDED:
                parts += inside
            elif len(inside) == len(places):
                return self.parts(places, depth + 1)
            else:
                span = range(inside[0], inside[-1] + 1)
                title = short_name(self.layers[span[0]].blocks[: depth + 1])
                parts.append(Block(next(self.numbers), title, span, self.parts(span, depth + 1)))
        return list(self._stretches(parts)) if len(parts) > MOST_UNFOLDED else parts

    def _stretches(self, parts: list[Block | int]) -> Iterator[Block | int]:
        """Neighbours whose maps have one size fold together, so the layers that change it stay in sight."""
        for _, group in itertools.groupby(parts, lambda part: self.sizes[_places(part)[-1]]):
            first, *rest = group
            yield first
            for start in range(0, len(rest), MOST_UNFOLDED):
                if len(stretch := rest[start : start + MOST_UNFOLDED]) < FEWEST_FOLDED:
                    yield from stretch
                else:
                    span = range(_places(stretch[0])[0], _places(stretch[-1]).stop)
                    yield Block(next(self.numbers), f"{self._name(stretch[0])} and on", span, stretch)

    def _name(self, part: Block | int) -> str:
        return self.layers[part].name if isinstance(part, int) else part.title


def _places(part: Block | int) -> range:
    return range(part, part + 1) if isinstance(part, int) else part.places
