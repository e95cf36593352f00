"""Part of a row of cells that is held in registers, and the shuffles that pick any of them out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from poolviz.engines.simd.values import Value, shuffle

PADDING = -(2**62)  # the position that stands for all those outside the row
MOST_LOADS = 2  # for one vector
Positions = Sequence[int | None]  # one for each lane; None for a lane that does not matter


class Memory(NamedTuple):
    """Where a vector may start, and how to load one."""

    starts: range
    load: Callable[[int], Value]


class Cells:
    """Knows which lanes of which vectors hold each position. A vector that is picked can serve later picks."""

    def __init__(self, identity: Value, memory: Memory | None = None) -> None:
        self._memory, self._loaded = memory, dict[int, Value]()
        self._vectors: list[Value] = []
        self._lanes: dict[int, dict[int, int]] = defaultdict(dict)  # by position, and then by vector
        self.add(identity, [PADDING])

    def add(self, vector: Value, positions: Positions) -> None:
        for lane, position in enumerate(positions):
            if position is not None:
                self._lanes[position].setdefault(len(self._vectors), lane)
        self._vectors.append(vector)

    def pick(self, positions: Positions) -> Value:
        """The vector with these positions, from as few others as a greedy choice finds."""
        positions = [*positions, *[None] * (self._vectors[0].lanes - len(positions))]
        if self._memory and (loaded := self._load(self._memory, positions)):
            return loaded[0]
        wanted = {lane: self._lanes[position] for lane, position in enumerate(positions) if position is not None}
        sources: dict[int, dict[int, int]] = {}
        while wanted:
            counts = Counter(number for homes in wanted.values() for number in homes)
            best = max(sorted(counts), key=counts.__getitem__)  # of equals, the one that is ready first
            sources[best] = {lane: wanted.pop(lane)[best] for lane in list(wanted) if best in wanted[lane]}
        vector = _merged([(self._vectors[number], taken) for number, taken in sorted(sources.items(), key=_first_lane)])
        self.add(vector, positions)
        return vector

    def _load(self, memory: Memory, positions: Positions) -> list[Value]:
        """The vector, if a few loads hold each cell in the half that wants it. A load is cheaper than crossing over."""
        count, sources = len(positions), []
        wanted = {lane: position for lane, position in enumerate(positions) if position is not None}

        def served(start: int) -> dict[int, int]:
            return {lane: at - start for lane, at in wanted.items() if 2 * (at - start) // count == 2 * lane // count}

        for _ in range(MOST_LOADS if PADDING not in positions else 0):
            least = min(wanted.values())
            starts = [start for start in range(least, least - count, -1) if start in memory.starts]
            start = max(starts, key=lambda start: (len(served(start)), start in self._loaded), default=None)
            if start is None or not (taken := served(start)):
                break
            if start not in self._loaded:
                self._loaded[start] = memory.load(start)
            sources.append((self._loaded[start], taken))
            if not (wanted := {lane: at for lane, at in wanted.items() if lane not in taken}):
                return [_merged(sources)]
        return []


def _first_lane(source: tuple[int, dict[int, int]]) -> int:
    return min(source[1])


def _merged(sources: Sequence[tuple[Value, dict[int, int]]]) -> Value:
    """Each source is a vector, and which of its lanes goes to each lane that it fills."""
    (vector, taken), *others = sources
    lanes = range(count := vector.lanes)
    for other, more in others:
        vector = shuffle(vector, other, [count + more[lane] if lane in more else taken.get(lane) for lane in lanes])
        taken = {lane: lane for lane in taken | more}
    return vector if others else shuffle(vector, None, [taken.get(lane) for lane in lanes])
