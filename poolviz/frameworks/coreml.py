"""Core ML: the pooling layer of the NeuralNetwork format. Ceil mode is its includeLastPixel."""

from poolviz.frameworks.framework import Framework
from poolviz.plan import rules
from poolviz.plan.axis import Axis, Divisor
from poolviz.plan.kinds import WINDOW_OPS
from poolviz.plan.layer import Defaults, Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    if layer.ceil_mode and (layer.is_same or layer.uses(Feature.UNEVEN_PADDING)):
        raise layer.missing("ceil mode with SAME or uneven padding")
    if layer.traits.has_power and layer.power != 2:
        raise layer.missing("Lp pooling other than L2")

    def windows(axis: Axis) -> Axis:
        if layer.is_same:
            axis = rules.same_windows(axis, layer.padding == "same_lower")
        else:
            axis = rules.count_and_drop_if_padded(axis, layer.ceil_mode, layer.ceil_mode and layer.is_padded)
        return rules.divide_by(axis, layer.count_include_pad, Divisor.KERNEL)

    result = layer.plan(map(windows, layer.axes), maximum=MaxRule("first", Nan.UNKNOWN))
    if layer.uses(Feature.UNCOUNTED_PADDING):
        return result.unknown_if_empty()
    is_special = Axis.has_overhang if layer.op == "avg" else Axis.has_empty_window
    return result.inferred_if(any(map(is_special, result.axes)), "reports of Core ML's runtime")


FRAMEWORK = Framework(
    name="coreml",
    title="Core ML",
    synonyms=("core ml", "coremltools"),
    evidence=Evidence("read", "coremltools' NeuralNetwork.proto"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=True, kernel=dict.fromkeys(WINDOW_OPS, 3)),
    lacks=(Feature.SUM, Feature.DILATION, Feature.INDICES),
    has=(Feature.LP,),
    # These are in other layers, or in its ML Program format.
    unmodelled=(Feature.ONE_AXIS, Feature.THREE_AXES, Feature.ROI_ALIGN, Feature.INT8),
    rules=plan,
)
