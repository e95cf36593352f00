"""Collects layers as a tracer meets them, and works out their receptive fields."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from poolviz.errors import PastLimit
from poolviz.frameworks import make_plan
from poolviz.models.trace.result import INPUT, Shape, Trace, TracedLayer
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.options import LayoutName, read_options
from poolviz.plan.plan import Plan

MOST_LAYERS = 5000


class _Reach(NamedTuple):
    """Along one axis, the input cells that one cell spans, and how far its neighbour's lie from them."""

    span: int | Fraction = 1
    jump: int | Fraction = 1  # 0 after a global pool, whose one cell has seen everything

    def through(self, axis: Axis) -> "_Reach":
        is_adaptive = isinstance(axis, AdaptiveAxis)
        stride = Fraction(axis.size, axis.count) if is_adaptive else axis.stride
        is_global = axis.count == 1 and (is_adaptive or axis.is_global)
        return _Reach(self.span + (axis.span - 1) * self.jump, 0 if is_global else self.jump * stride)


@lru_cache(maxsize=256)  # a network repeats a few, and a search for an input repeats the network
def convolution_plan(spatial: tuple[int, ...], kernel: tuple[int, ...], **window: Any) -> Plan:
    """A convolution has the windows of a sum. `window` has `stride`, `padding` and `dilation`, as for `pool`."""
    return make_plan((1, 1, *spatial), read_options({"op": "sum", "kernel": kernel, "stride": 1, **window}))


class Recorder:
    """A tracer calls `add` for each layer, in running order, and then `trace`."""

    def __init__(self, framework: str, input_shape: Shape | None, layout: LayoutName = "channels_first") -> None:
        self.framework, self.input_shape, self.layout = framework, input_shape, layout
        self.layers: list[TracedLayer] = []
        self.notes: list[str] = []
        self._reaches: dict[int, tuple[_Reach, ...] | None] = {INPUT: ()}  # () until a layer has windows

    def add(self, layer: TracedLayer) -> int:
        """Record `layer`, with its receptive field, and return the number by which later layers name it as a feed.

        A pool comes with `pool` and `plan`, and a convolution with `plan=convolution_plan(...)`.
        """
        if len(self.layers) >= MOST_LAYERS:
            raise PastLimit(f"The model is past the limit of {MOST_LAYERS:,} layers.")
        reach = self._reaches[len(self.layers)] = self._reach(layer)
        is_map = reach and len(layer.output_shape) > len(reach)
        field = tuple(math.ceil(axis.span) for axis in reach or ()) if is_map else None
        self.layers.append(replace(layer, receptive_field=field))
        return len(self.layers) - 1

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def trace(self, **ending: Any) -> Trace:
        """The layers so far. `ending` has `output_shapes` or `problem`, and any `unknowns`."""
        layers, notes = tuple(self.layers), tuple(self.notes)
        return Trace(self.framework, self.input_shape, layers, notes=notes, layout=self.layout, **ending)

    def _reach(self, layer: TracedLayer) -> tuple[_Reach, ...] | None:
        fed = [self._reaches[feed] for feed in layer.feeds]
        ranks = {len(reach) for reach in fed if reach}
        if not fed or None in fed or len(ranks) > 1:
            return None
        reach = tuple(
            _Reach(max(each.span for each in axis), min(each.jump for each in axis))
            for axis in zip(*filter(None, fed), strict=True)
        )
        if layer.plan:
            before = reach or (_Reach(),) * len(layer.plan.axes)
            return tuple(map(_Reach.through, before, layer.plan.axes)) if len(before) == len(layer.plan.axes) else None
        has_seen_all = reach and not any(axis.jump for axis in reach)
        return reach if has_seen_all or _keeps_cells_in_place(layer) else None


def _keeps_cells_in_place(layer: TracedLayer) -> bool:
    if layer.kind in ("merge", "reduce"):  # only along the channels
        cells = slice(2, None) if layer.layout == "channels_first" else slice(1, -1)
        return any(shape[cells] == layer.output_shape[cells] for shape in layer.input_shapes)
    return layer.kind in ("pad", "elementwise")
