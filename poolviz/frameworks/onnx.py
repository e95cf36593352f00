"""The ONNX specification: MaxPool and AveragePool of opset 22."""

from poolviz.errors import NotModelled
from poolviz.frameworks.framework import Framework
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Defaults, Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan, Numbering
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    if layer.padding != "explicit" and layer.ceil_mode:
        layer = layer.noting("{who} gives VALID and SAME one size, whatever ceil_mode is.")

    def windows(axis: Axis) -> Axis:
        if layer.is_same:
            axis = rules.same_windows(axis, layer.padding == "same_lower")
        else:
            axis = rules.count_and_drop(axis, layer.ceil_mode and layer.padding == "explicit")
        if axis.dropped and axis.start(axis.count - 1) >= axis.size:
            raise NotModelled(
                "Several windows start in the end padding. The specification ignores them all, "
                "but its shape inference drops only one."
            )
        return rules.divide_by(axis, layer.count_include_pad)

    result = layer.plan(map(windows, layer.axes), maximum=MaxRule("first", Nan.UNKNOWN, Numbering.TENSOR))
    is_clamped = layer.is_same and any(a.start(a.count - 1) + a.span < a.size for a in result.axes)
    result = result.inferred_if(is_clamped, "the ONNX specification, whose SAME formula goes negative here")
    return result if layer.uses(Feature.COUNTED_PADDING) else result.unknown_if_empty()


FRAMEWORK = Framework(
    name="onnx",
    title="ONNX",
    evidence=Evidence("read", "the ONNX specification, opset 22"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False),
    lacks=(Feature.SUM,),
    rules=plan,
)
