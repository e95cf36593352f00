"""Caffe: the Pooling layer on the CPU."""

from dataclasses import replace

from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.backward import Backward, true_derivative
from poolviz.plan.layer import Layer
from poolviz.plan.maximum import LOWEST_FLOAT32, MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    if layer.op == "stochastic" and layer.is_padded:
        raise layer.missing("padding for stochastic pooling")

    def windows(axis: Axis) -> Axis:
        if all(each.is_global for each in layer.axes):  # on one axis, it is an ordinary kernel
            rules.require_plain_global(axis, layer.who)
        rules.require_padding_below_kernel(axis, layer.who)
        axis = rules.count_and_drop_if_padded(axis, layer.ceil_mode, layer.is_padded)
        return rules.divide_by(axis, include_padding=True)

    if not layer.ceil_mode:  # round_mode came after the release that was run
        layer = replace(layer, evidence=Evidence("read", "BVLC Caffe's pooling_layer.cpp"))
    if layer.op == "stochastic":  # only its GPU code has this
        layer = replace(layer, evidence=Evidence("read", "BVLC Caffe's pooling_layer.cu"))
    return layer.plan(map(windows, layer.axes), maximum=MaxRule(LOWEST_FLOAT32, Nan.SKIP))


def backward(layer: Layer, forward: Plan) -> Backward:
    if layer.op == "stochastic" and layer.options.seed is None:
        return true_derivative(forward, "Caffe has no backward pass for the test-time form.")
    return Backward(forward, forward)
