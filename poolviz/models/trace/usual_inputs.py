"""Input shapes to offer for a paste that names none."""

import contextlib
import re
from typing import Any

from poolviz.errors import PoolingError
from poolviz.models.trace.run import Budget, Request
from poolviz.models.trace.text import Paste
from poolviz.models.trace.unknowns import Opaque, resolved
from poolviz.models.trace.values import tensors_in

Shape = tuple[int, ...]
_MAPS: dict[int, list[Shape]] = {  # by the number of pooled axes
    1: [(1, 1, 1000), (1, 1, 16000), (1, 3, 128)],
    2: [(1, 1, 28, 28), (1, 3, 32, 32), (1, 3, 224, 224)],
    3: [(1, 1, 64, 64, 64), (1, 3, 16, 112, 112)],
}
_VECTORS: list[Shape] = [(1, 100)]
_TOKENS: list[Shape] = [(1, 50), (1, 128), (1, 512)]


def suited_inputs(text: str, framework: str | None) -> list[Shape]:
    """Common shapes, of the sort that gets furthest, with the first layer's channels. If some run, only those."""
    paste, budget = Paste(text, framework), Budget()
    if "Embedding" in text:
        with contextlib.suppress(PoolingError):
            made = (layer for layer in paste.follow(Request(_TOKENS[0]), budget)[0].layers if layer.kind == "linear")
            if [layer.name for layer in made][:1] == ["Embedding"]:
                return _TOKENS
    first, is_recurrent = re.search(r"(?i)(?:conv|pool)[a-z_]{0,12}([123])d", text), re.search("LSTM|GRU", text)
    maps = _MAPS[int(first[1]) if first else 1 if is_recurrent else 2]
    ends = [(maps, 1), ([(1, *each[2:], each[1]) for each in maps], -1)]  # each with the axis of its channels
    own, other = ends if paste.in_own_order(maps[0]) == maps[0] else ends[::-1]
    sorts = [own, other] if first or is_recurrent else [own, (_VECTORS, 1), other]
    best, furthest = own[0], -1
    with contextlib.suppress(PoolingError):  # the search has run out of time
        for shapes, axis in sorts:
            suited = dict.fromkeys(_with_wanted(paste, each, axis % len(each), budget) for each in shapes)
            followed = {each: paste.follow(Request(each), budget) for each in suited}
            if running := [each for each, (_, ending) in followed.items() if tensors_in(ending)]:
                return running
            if (depth := max(len(run.layers) for run, _ in followed.values())) > furthest:
                best, furthest = list(suited), depth
    return best


def _with_wanted(paste: Paste, shape: Shape, axis: int, budget: Budget) -> Shape:
    """`shape`, with the size that the model needs on `axis`, if it needs one."""
    probe: list[Any] = [*shape[:axis], Opaque("channels"), *shape[axis + 1 :]]
    paste.follow(Request(tuple(probe)), budget)
    return tuple(
        new if isinstance(new, int) and new else old for old, new in zip(shape, map(resolved, probe), strict=True)
    )
