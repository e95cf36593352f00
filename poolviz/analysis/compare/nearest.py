"""Finds the layers nearest to one on which the frameworks agree, where they do not."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from poolviz.analysis.compare.comparison import Comparison
from poolviz.errors import PoolingError
from poolviz.plan.layer import layout_of
from poolviz.plan.options import Options

MOST = 3
MOST_GROWTH = 2  # cells added to each axis of the input
# The changes that bring out each rule on which frameworks differ, and whether the input may have to grow as well.
_FOR_WINDOWS: list[tuple[dict[str, Any], bool]] = [
    ({}, True),
    ({"padding": 1, "ceil_mode": True}, True),
    ({"op": "avg", "padding": 1}, False),
    ({"stride": None}, False),
    ({"op": "avg", "ceil_mode": True}, True),
    ({"op": "avg", "padding": "same"}, True),
    ({"op": "avg", "kernel": 3, "stride": 2, "padding": 1, "ceil_mode": True}, True),
]
_FOR_ADAPTIVE = [({}, True), *(({"output_size": None, "kernel": 3, **each}, grows) for each, grows in _FOR_WINDOWS)]
_FOR_BOXES: list[tuple[dict[str, Any], bool]] = [
    ({"aligned": None}, False),
    ({"sampling_ratio": None}, False),
    ({"op": "roi"}, False),
    ({"op": "roi_align"}, False),
    ({"op": "roi_align", "mode": "max"}, False),
]


class Disagreement(NamedTuple):
    changes: dict[str, Any]  # to the options; None leaves one out
    spatial: tuple[int, ...]  # the input's size
    pair: tuple[str, str]  # two frameworks that differ there
    sentence: str


@lru_cache(maxsize=64)
def nearest_disagreements(
    shape: tuple[int, ...], options: Options, names: tuple[str, ...], return_indices: bool, may_grow: bool
) -> list[Disagreement]:
    """List a few layers on which `names` differ, those with the fewest changes first."""
    layout = layout_of(shape, options)
    found: list[Disagreement] = []
    for wanted, grows in _FOR_BOXES if options.is_regions else _FOR_ADAPTIVE if options.is_adaptive else _FOR_WINDOWS:
        changes = {name: value for name, value in wanted.items() if getattr(options, name) != value}
        # A change that adds to one already found would show the same difference again.
        if any(each.changes and each.changes.items() <= changes.items() for each in found):
            continue
        growths = range(0 if changes else 1, MOST_GROWTH + 1 if grows and may_grow else 1)
        sizes = [tuple(size + growth for size in layout.spatial) for growth in growths]
        if first := next(_differing(shape, options, changes, sizes, names, return_indices), None):
            found += [] if first in found else [first]
        if len(found) == MOST:
            break
    return sorted(found, key=lambda each: len(each.changes) + (each.spatial != layout.spatial))


def _differing(
    shape: tuple[int, ...],
    options: Options,
    changes: dict[str, Any],
    sizes: list[tuple[int, ...]],
    names: tuple[str, ...],
    return_indices: bool,
) -> Iterator[Disagreement]:
    layout, layer = layout_of(shape, options), replace(options, **changes)
    layer = replace(layer, **dict.fromkeys(layer.misfits()))  # type: ignore[arg-type]
    for spatial in sizes:
        with suppress(PoolingError):
            comparison = Comparison(layout.shape_with(spatial), layer, names, return_indices and layer.op == "max")
            answering = [name for group in comparison.groups for name in group.plans]
            for own in [name for name in (options.framework, *answering) if name in answering][:1]:
                for other in (group.frameworks[0] for group in comparison.groups):
                    if difference := comparison.difference(own, other, with_data=False):
                        yield Disagreement(changes, spatial, (own, other), difference.sentence)
