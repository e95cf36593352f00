"""Darknet: [maxpool], [local_avgpool] and the global [avgpool], on the CPU, built without AVX as it is by default."""

import math
from dataclasses import replace

from poolviz.errors import NotModelled
from poolviz.plan import rules
from poolviz.plan.axis import Divisor
from poolviz.plan.backward import Backward
from poolviz.plan.layer import Layer
from poolviz.plan.maximum import LOWEST_FLOAT32, MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    """One size and one total of padding serve both axes."""
    rows, columns = layer.axes
    if rows.kernel != columns.kernel and not (layer.is_global and layer.op == "avg"):
        raise layer.missing("kernel with unequal sides")
    if (rows.begin, rows.end) != (columns.begin, columns.end) or rows.end - rows.begin not in (0, 1):
        raise layer.missing("such padding: it has one total for both axes, and puts half of it first, rounded down")
    empty = math.nan if layer.op == "avg" else None
    axes = (replace(rules.count_windows_toward_zero(axis, False), empty=empty) for axis in layer.axes)
    # It is compiled with -Ofast, which leaves NaN to the compiler.
    return layer.plan(axes, maximum=MaxRule(LOWEST_FLOAT32, Nan.UNKNOWN))


def backward(layer: Layer, forward: Plan) -> Backward:
    """An average's gradient is divided by the whole kernel."""
    if layer.op == "max" and forward.has_empty_window:
        raise NotModelled("A window holds no input cell, and Darknet writes its gradient out of range.")
    axes = tuple(replace(axis, divisor=Divisor.KERNEL) for axis in forward.axes)
    own = replace(forward, axes=axes, evidence=Evidence("read", "Darknet's maxpool_layer.c"))
    is_short = layer.op == "avg" and any(len(axis.full_windows()) < axis.count for axis in forward.axes)
    note = "The backward pass divides by the whole kernel, though the forward pass leaves padding out."
    return Backward(forward, own, note=note if is_short else "")
