"""Caffe: the Pooling layer on the CPU."""

from dataclasses import replace

from poolviz.frameworks.framework import Framework
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Defaults, Feature, Layer
from poolviz.plan.maximum import LOWEST_FLOAT32, MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    def windows(axis: Axis) -> Axis:
        if all(each.is_global for each in layer.axes):  # on one axis, it is an ordinary kernel
            rules.require_plain_global(axis, layer.who)
        rules.require_padding_below_kernel(axis, layer.who)
        axis = rules.count_and_drop_if_padded(axis, layer.ceil_mode, layer.is_padded)
        return rules.divide_by(axis, include_padding=True)

    if not layer.ceil_mode:  # round_mode came after the release that was run
        layer = replace(layer, evidence=Evidence("read", "BVLC Caffe's pooling_layer.cpp"))
    return layer.plan(map(windows, layer.axes), maximum=MaxRule(LOWEST_FLOAT32, Nan.SKIP))


FRAMEWORK = Framework(
    name="caffe",
    title="Caffe",
    evidence=Evidence("run", "Caffe 1.0"),
    defaults=Defaults(stride=1, ceil_mode=True, count_include_pad=True),
    lacks=(
        Feature.SUM,
        Feature.ONE_AXIS,
        Feature.THREE_AXES,
        Feature.DILATION,
        Feature.SAME,
        Feature.SAME_LOWER,
        Feature.UNEVEN_PADDING,
        Feature.UNCOUNTED_PADDING,
    ),
    rules=plan,
)
