"""Flax: `max_pool`, `avg_pool`, and `pool` with an addition, on the CPU."""

import math
from dataclasses import replace

from poolviz.errors import NotModelled
from poolviz.plan import rules
from poolviz.plan.axis import Axis, Divisor
from poolviz.plan.backward import Backward
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Plan


def plan(layer: Layer) -> Plan:
    """It takes any padding, and divides a sum by the kernel or by a pool of ones."""

    def windows(axis: Axis) -> Axis:
        if layer.is_same:
            axis = rules.pad_same(axis, layer.padding == "same_lower")
        axis = rules.divide_by(rules.count_windows(axis, ceil=False), layer.count_include_pad, Divisor.KERNEL)
        return replace(axis, empty=math.nan if layer.uses(Feature.UNCOUNTED_PADDING) else None)

    return layer.plan(map(windows, layer.axes), maximum=MaxRule("first", Nan.KEEP))


def backward(layer: Layer, forward: Plan) -> Backward:
    """The first of tied cells gets a max's gradient."""
    if layer.uses(Feature.UNCOUNTED_PADDING) and forward.has_empty_window:
        raise NotModelled("A window holds no input cell, so Flax divides its gradient by 0.")
    return Backward(forward, replace(forward, maximum=MaxRule("unknown", Nan.UNKNOWN)))
