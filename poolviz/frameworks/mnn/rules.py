"""MNN: the Pooling operator on the CPU."""

from dataclasses import replace

from poolviz.errors import NotModelled
from poolviz.plan import rules
from poolviz.plan.axis import Axis, Divisor
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layer import Layer
from poolviz.plan.maximum import MaxRule, Nan, NoArgmax
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan

MAX_START = -(2.0**24)


def has_pads_vector(options: Options) -> bool:
    """Even padding is `padX` and `padY`, unless the vector is asked for. Uneven padding needs the vector."""
    is_uneven = isinstance(options.padding, tuple) and any(begin != end for begin, end in options.padding)
    return bool(options.pads_vector) or (is_uneven and options.pad_fill is None)


def is_global(layer: Layer) -> bool:
    return all(axis.is_global for axis in layer.axes) and layer.fill is None


def counts_padding(options: Options) -> bool:
    return not isinstance(options.padding, str) and not has_pads_vector(options)


def plan(layer: Layer) -> Plan:
    if is_global(layer) and not layer.is_global:
        axes = tuple(replace(axis, begin=0, end=0) for axis in layer.axes)
        layer = layer.noting("{who} ignores the padding of a global pool.", axes=axes, padding="explicit")
    if layer.padding != "explicit" and layer.options.ceil_mode:
        layer = layer.noting("{who} ignores ceil_mode with VALID and SAME.")

    def windows(axis: Axis) -> Axis:
        if layer.is_same:
            axis = rules.same_windows(axis)
        elif axis.kernel > axis.size + axis.begin + axis.end:
            axis = rules.set_count(axis, 1, "MNN shrinks a kernel that is too large to the padded input, which gives")
        else:  # its CAFFE mode has no drop rule, unlike Caffe
            axis = rules.count_windows(axis, layer.ceil_mode and layer.padding == "explicit")
        if layer.op == "avg":
            return replace(rules.divide_by(axis, layer.count_include_pad, Divisor.MIRRORED), empty=0.0)
        return replace(axis, clamps=not layer.return_indices, stops_at_padding=layer.return_indices)

    if is_beyond_python(layer):
        layer = replace(layer, evidence=Evidence("read", "MNN 3.6.1's ShapePool.cpp and CPUPool.hpp"))
    return layer.plan(map(windows, layer.axes), maximum=MaxRule(MAX_START, Nan.UNKNOWN, no_argmax=NoArgmax.PLANE_START))


def backward(layer: Layer, forward: Plan) -> Backward:
    """Both of MNN's gradients ignore `pads` and `countType`, and divide an average by the whole kernel."""
    is_legacy = layer.options.gradient == "legacy"

    def windows(axis: Axis) -> Axis:
        begin = 0 if has_pads_vector(layer.options) else axis.begin
        if is_legacy and layer.is_same and not is_global(layer):
            # It takes the input's length for the number of windows.
            begin = max((axis.size - 1) * axis.stride + min(axis.kernel, axis.size) - axis.size, 0) // 2
        return replace(axis, begin=begin, divisor=Divisor.KERNEL, clamps=False)

    axes = tuple(map(windows, forward.axes))
    source = "MNN 1.1.0's CPUPoolGrad.cpp" if is_legacy else "MNN's GeometryPoolGrad.cpp"
    evidence = Evidence("read", source) if is_legacy or is_beyond_python(layer) else forward.evidence
    who = f"MNN's {'legacy' if is_legacy else 'current'} gradient"
    own = replace(forward, axes=axes, who=who, evidence=evidence)
    if is_legacy:
        note = "For SAME, it works out the padding from the input's length, not the output's."
        return Backward(forward, own, Ties.FIRST_AT_LEAST, note=note if layer.is_same else "")
    if layer.op != "max":
        return Backward(forward, own)
    if any(axis.stop(axis.count - 1) + axis.begin > axis.size for axis in axes):
        raise NotModelled(f"{who} scatters a max's gradient with no padding offset, and here writes out of range.")
    shift = tuple(axis.begin for axis in axes)
    note = "It finds each max with the padding's offset, but scatters without it, so each gradient is shifted."
    return Backward(forward, own, Ties.ALL_AT_LEAST, shift, note=note if any(shift) else "")


def is_beyond_python(layer: Layer) -> bool:
    """`MNN.expr` cannot set ceilModel, countType or pads, or ask for indices, so those were not run."""
    is_caffe = layer.padding == "explicit"
    other_count = layer.op == "avg" and layer.count_include_pad != is_caffe
    return layer.return_indices or has_pads_vector(layer.options) or other_count or (is_caffe and not layer.ceil_mode)
