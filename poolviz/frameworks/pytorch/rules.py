"""PyTorch: `max_pool1d` to `avg_pool3d`, their Lp and adaptive kin, and torchvision's region operators, on the CPU."""

import math
from fractions import Fraction

from poolviz.errors import NotModelled
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan, NoArgmax
from poolviz.plan.plan import Halves, Plan

MAXIMUM = MaxRule(start="first", nan=Nan.KEEP, no_argmax=NoArgmax.FIRST_TAP)


def plan(layer: Layer) -> Plan:
    if layer.op != "max" and layer.uses(Feature.DILATION):
        raise layer.missing("dilation, except for a max")
    if layer.traits.has_power and layer.is_padded:
        raise layer.missing("padding for Lp pooling")
    if layer.rank == 1 and layer.uses(Feature.DIVISOR_OVERRIDE):
        raise layer.missing("divisor_override in 1-D")
    for axis in layer.axes:
        if axis.begin > axis.kernel // 2:
            raise layer.refusal(
                f"allows padding of at most half the kernel: {axis.begin} is more than half of {axis.kernel}"
            )
        if layer.op != "max" and layer.rank == 3 and axis.kernel > axis.size and not layer.quantised:
            raise layer.refusal(
                f"needs a 3-D average's kernel to fit the input without its padding: "
                f"{axis.kernel} is more than {axis.size}"
            )
    axes = [rules.count_and_drop(axis, layer.ceil_mode) for axis in layer.axes]
    if layer.traits.has_power:
        return lp_plan(layer, axes)
    axes = [rules.divide_by(axis, layer.count_include_pad) for axis in axes]
    return layer.plan(axes, maximum=MAXIMUM, quantised=layer.quantised_as_input(_rounding(layer)))


def is_channels_last_in_memory(layer: Layer) -> bool:
    """Whether a quantised tensor is taken to have that memory format, as a permuted image has."""
    return layer.rank == 2 and layer.layout.channels_last


def _rounding(layer: Layer) -> Halves:
    """It has one kernel for planes, and another for volumes and for channels that lie side by side in memory."""
    is_side_by_side = 1 in (layer.layout.channels, math.prod(layer.layout.spatial)) or is_channels_last_in_memory(layer)
    return Halves.EVEN if is_side_by_side or layer.rank == 3 else Halves.STORED_EVEN


def lp_plan(layer: Layer, axes: list[Axis]) -> Plan:
    """An average of powers, times the kernel's size. That scales up a window that overhangs."""
    kernel = math.prod(axis.kernel for axis in axes)
    return layer.plan((rules.divide_by(axis, True) for axis in axes), divides=True, scale=Fraction(kernel))


def backward(layer: Layer, forward: Plan) -> Backward:
    if layer.op == "max" and forward.has_empty_window:
        raise NotModelled("A window holds no input cell, and PyTorch sends its gradient to a cell outside it.")
    return Backward(forward, forward)


def check_unpooling(layer: Layer, sizes: tuple[int, ...]) -> None:
    """`max_unpool` allows less than a stride either way from its default size, and knows nothing of dilation."""
    layer.refuse_any([Feature.SAME, Feature.SAME_LOWER, Feature.UNEVEN_PADDING])
    for axis, size in zip(layer.axes, sizes, strict=True):
        default = rules.unpooled_size(axis.size, axis.kernel, axis.stride, axis.begin + axis.end)
        if abs(size - default) >= axis.stride:
            low, high = max(default - axis.stride + 1, 1), default + axis.stride - 1
            raise layer.refusal(
                f"refuses to unpool {axis.size} to {size}: with kernel {axis.kernel} and stride {axis.stride}, "
                f"the size must be {low if low == high else f'from {low} to {high}'}"
            )
