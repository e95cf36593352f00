"""OpenCV on OpenCL: the CPU's windows and divisors, with a plainer max."""

from dataclasses import replace

from poolviz.frameworks import opencv
from poolviz.frameworks.lowering import decline_any, lowering, staged
from poolviz.frameworks.opencv.rules import refuse_volumes
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import LOWEST_FLOAT32, MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage
from poolviz.plan.steps import step


def lower(layer: Layer, host: Plan) -> Plan:
    refuse_volumes(layer)
    decline_any(layer, Feature.SUM)
    if layer.op == "stochastic":
        return _stochastic(layer, host)
    axes = (replace(axis, empty=None) for axis in host.axes)
    result = layer.plan(axes, maximum=MaxRule(LOWEST_FLOAT32, Nan.SKIP), notes=layer.notes + host.notes)
    text = "The kernel takes the CPU's shape and padding. Its max has no special case for an empty window or for 1-D."
    return staged(result, Stage("Run OpenCV's OpenCL kernel", step("kernel", text)))


def _stochastic(layer: Layer, host: Plan) -> Plan:
    if layer.options.seed is not None:
        raise layer.missing("training form of stochastic pooling")
    result = layer.plan((replace(axis, begin=0, end=0) for axis in host.axes), notes=layer.notes + host.notes)
    text = "The kernel takes the CPU's shape, but starts its windows as if there were no padding."
    return staged(replace(result, zero_unless_positive=False), Stage("Ignore the padding", step("kernel", text)))


FRAMEWORK = lowering(
    opencv.FRAMEWORK, "opencl", "OpenCL", Evidence("run", "OpenCV 4.14.0 on PoCL 3.1"), lower, has=(Feature.STOCHASTIC,)
)
