"""OpenCV on OpenVINO: the options pass through as they are, and a sum becomes ReduceSum."""

import math
from dataclasses import replace

from poolviz.errors import NotModelled
from poolviz.frameworks import opencv
from poolviz.frameworks.lowering import decline_any, lowering, staged
from poolviz.frameworks.openvino import rules as openvino
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage
from poolviz.plan.steps import step, times


def lower(layer: Layer, host: Plan) -> Plan:
    """OpenCV allocates its own shape, and checks only that OpenVINO's output has as many cells."""
    decline_any(layer, Feature.ONE_AXIS)
    if layer.rank == 3:
        layer = replace(layer, evidence=Evidence("read", "OpenCV 4.7.0's pooling_layer.cpp"))
    result = _in_openvino(layer)
    shapes = f"{times(result.counts)} from OpenVINO, but allocates {times(host.counts)}"
    if math.prod(result.counts) != math.prod(host.counts):
        raise layer.refusal(f"gets an output of {shapes}, and stops with an error")
    if result.counts != host.counts:
        raise NotModelled(f"{layer.who} gets an output of {shapes}, so rows are misplaced.")
    if layer.return_indices:
        raise NotModelled(f"{layer.who} returns indices that are not those of any cell.")
    return result


def _in_openvino(layer: Layer) -> Plan:
    if layer.op == "sum":
        text = "Only axes whose kernel is the whole input are summed. The others pass through unchanged."
        return staged(layer.plan(map(_reduced, layer.axes)), Stage("Use ReduceSum", step("reduce", text)))
    text = "OpenVINO gets the padding mode and rounding type {rounding}, which it applies after VALID and SAME too."
    stage = Stage("Pass the options on", step("pass", text, rounding="CEIL" if layer.ceil_mode else "FLOOR"))
    return staged(openvino.plan(layer), stage)


def _reduced(axis: Axis) -> Axis:
    kernel = axis.size if axis.kernel == axis.size else 1
    return rules.count_windows(replace(axis, kernel=kernel, stride=1, begin=0, end=0), ceil=False)


FRAMEWORK = lowering(
    opencv.FRAMEWORK, "openvino", "OpenVINO", Evidence("run", "OpenCV 4.13.0 on OpenVINO 2026.0.0"), lower
)
