"""OpenCV on Vulkan: the CPU's shape, but only the begin padding."""

import math
from dataclasses import replace

from poolviz.frameworks import opencv
from poolviz.frameworks.lowering import decline_any, lowering, staged
from poolviz.frameworks.opencv.rules import refuse_volumes
from poolviz.plan import rules
from poolviz.plan.axis import Divisor
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage
from poolviz.plan.steps import step, times


def lower(layer: Layer, host: Plan) -> Plan:
    refuse_volumes(layer)
    decline_any(layer, Feature.SUM, Feature.ONE_AXIS)
    axes = (replace(rules.divide_by(axis, layer.count_include_pad, Divisor.MIRRORED), empty=None) for axis in host.axes)
    result = layer.plan(axes, maximum=MaxRule(-math.inf, Nan.UNKNOWN), notes=layer.notes + host.notes)
    text = "The shader gets the CPU's output shape and the begin padding, {pads}, which it takes for both ends."
    pads = times(axis.begin for axis in host.axes)
    return staged(result, Stage("Pass the begin padding alone", step("pads", text, pads=pads)))


FRAMEWORK = lowering(opencv.FRAMEWORK, "vulkan", "Vulkan", Evidence("run", "OpenCV 4.7.0 on Mesa's lavapipe"), lower)
