"""Paddle: the pools of `paddle.nn.functional` on the CPU."""

from poolviz.errors import NotModelled
from poolviz.plan import rules
from poolviz.plan.axis import Axis, Divisor
from poolviz.plan.backward import Backward
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import LOWEST_FLOAT32, MaxRule, Nan
from poolviz.plan.plan import Plan

WITH_INDICES = MaxRule(LOWEST_FLOAT32, Nan.SKIP)  # a kernel of its own, which every adaptive max takes too


def plan(layer: Layer) -> Plan:
    """It rounds up after SAME too, and never drops a window."""
    if layer.padding == "valid" and layer.ceil_mode:
        raise layer.refusal("refuses ceil mode with VALID padding")
    if layer.traits.has_power and layer.rank == 3:
        raise layer.missing("Lp pooling in 3-D")
    if layer.return_indices and (layer.is_same or layer.uses(Feature.UNEVEN_PADDING)):
        raise NotModelled("Paddle's max with indices misreads SAME and uneven padding, which poolviz does not model.")

    def windows(axis: Axis) -> Axis:
        axis = rules.count_windows_toward_zero(rules.pad_same(axis) if layer.is_same else axis, layer.ceil_mode)
        return rules.divide_by(axis, layer.count_include_pad, Divisor.MIRRORED)

    maximum = WITH_INDICES if layer.return_indices or layer.is_global else MaxRule(LOWEST_FLOAT32, Nan.UNKNOWN)
    return layer.plan(map(windows, layer.axes), maximum=maximum)


def backward(layer: Layer, forward: Plan) -> Backward:
    """The forward pass transposed, in which the first of tied cells wins."""
    if forward.has_empty_window:
        raise NotModelled("A window holds no input cell. What Paddle does with its gradient is not modelled.")
    return Backward(forward, forward)
