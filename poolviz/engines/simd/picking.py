"""Part of a row of cells that is held in registers, and the shuffles that pick any of them out."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from poolviz.engines.simd.values import Value, shuffle

PADDING = -(2**62)  # the position that stands for all those outside the row
Positions = Sequence[int | None]  # one for each lane; None for a lane that does not matter


class Cells:
    """Knows which lanes of which vectors hold each position. A vector that is picked can serve later picks."""

    def __init__(self, identity: Value) -> None:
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
        wanted = {lane: self._lanes[position] for lane, position in enumerate(positions) if position is not None}
        sources: dict[int, dict[int, int]] = {}
        while wanted:
            counts = Counter(number for homes in wanted.values() for number in homes)
            best = max(sorted(counts), key=counts.__getitem__)  # of equals, the one that is ready first
            sources[best] = {lane: wanted.pop(lane)[best] for lane in list(wanted) if best in wanted[lane]}
        (first, taken), *others = sorted(sources.items(), key=lambda source: min(source[1]))
        vector, count = self._vectors[first], len(positions)
        if not others:
            vector = shuffle(vector, None, [taken.get(lane) for lane in range(count)])
        for number, more in others:
            order = [count + more[lane] if lane in more else taken.get(lane) for lane in range(count)]
            vector, taken = shuffle(vector, self._vectors[number], order), {lane: lane for lane in taken | more}
        self.add(vector, positions)
        return vector
