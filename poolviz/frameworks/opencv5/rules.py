"""OpenCV 5: the layers that its ONNX importer uses, on the CPU."""

import math
from dataclasses import replace

from poolviz.frameworks.onnx import rules as onnx
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan, NoArgmax, Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.steps import step

_WITH_INDICES = MaxRule("lowest", Nan.SKIP, Numbering.TENSOR, NoArgmax.PLANE_START, unbeaten=0.0)


def plan(layer: Layer) -> Plan:
    if layer.return_indices and layer.rank != 2:
        raise layer.missing(f"indices for a {layer.rank}-D max")

    def windows(axis: Axis) -> Axis:
        if not layer.is_same:
            axis = _count(axis, layer.ceil_mode)
        elif layer.return_indices:
            axis = rules.set_count(axis, rules.ceil_div(axis.size, axis.stride), "SAME gives ⌈{n} ÷ {s}⌉ =")
            axis = axis.after(step("same", "The loop that finds indices is not told of SAME, and pads nothing."))
        else:
            axis = rules.same_windows(axis, layer.padding == "same_lower")
        if layer.op == "max":
            return replace(axis, empty=0.0 if layer.return_indices else "lowest")
        empty = math.nan if layer.uses(Feature.UNCOUNTED_PADDING) else None  # it counts cells, so that is 0 ÷ 0
        return replace(rules.divide_by(axis, layer.count_include_pad), empty=empty)

    onnx.require_whole_power(layer)
    maximum = _WITH_INDICES if layer.return_indices else MaxRule("unknown", Nan.UNKNOWN)
    return layer.plan(map(windows, layer.axes), maximum=maximum, absolute=True)


def _count(axis: Axis, ceil: bool) -> Axis:
    if not ceil:
        return rules.count_windows_toward_zero(axis, ceil=False)
    # It rounds up by adding stride − 1, and then divides toward zero.
    if 1 - 2 * axis.stride < axis.size + axis.begin + axis.end - axis.span <= -axis.stride:
        return rules.set_count(axis, 1, "The kernel is too large, but the division rounds toward zero, which gives")
    return rules.count_and_drop(axis, ceil=True)
