"""OpenCV on WebNN: it takes only ceil mode, and then rounds down."""

from dataclasses import replace

from poolviz.frameworks import opencv, webnn
from poolviz.frameworks.lowering import decline_any, declined, lowering, staged
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage
from poolviz.plan.steps import step


def lower(layer: Layer, host: Plan) -> Plan:
    decline_any(layer, Feature.SUM, Feature.ONE_AXIS, Feature.THREE_AXES, Feature.INDICES)
    if not layer.ceil_mode:  # upstream's test is the wrong way round
        raise declined(layer, "floor rounding")
    text = "Neither ceil_mode nor count_include_pad is passed on, so WebNN rounds down and uses its own divisor."
    result = webnn.plan(replace(layer, ceil_mode=False, count_include_pad=False))
    return staged(result, Stage("Drop the rounding and the divisor", step("drop_options", text)))


FRAMEWORK = lowering(opencv.FRAMEWORK, "webnn", "WebNN", Evidence("read", "OpenCV 4.7.0's pooling_layer.cpp"), lower)
