"""WebNN: maxPool2d and averagePool2d of the specification."""

from poolviz.frameworks.framework import Framework
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.kinds import WINDOW_OPS
from poolviz.plan.layer import Defaults, Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    if layer.traits.has_power and layer.power != 2:
        raise layer.missing("Lp pooling other than L2")

    def windows(axis: Axis) -> Axis:
        # SAME is the former autoPad option, which only OpenCV's back end still reaches.
        return rules.same_windows(axis) if layer.is_same else rules.count_windows(axis, layer.ceil_mode)

    result = layer.plan(map(windows, layer.axes), maximum=MaxRule("first", Nan.UNKNOWN)).unknown_if_empty()
    has_edges = layer.op == "avg" and any(a.begin or a.end or a.has_overhang() for a in result.axes)
    return result.inferred_if(has_edges, "ONNX Runtime's WebNN provider, as the specification gives no divisor")


FRAMEWORK = Framework(
    name="webnn",
    title="WebNN",
    evidence=Evidence("read", "the WebNN specification of June 2026"),
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False, kernel=dict.fromkeys(WINDOW_OPS, "global")),
    lacks=(
        *(Feature.SUM, Feature.ONE_AXIS, Feature.THREE_AXES, Feature.SAME, Feature.SAME_LOWER),
        *(Feature.COUNTED_PADDING, Feature.INDICES),
    ),
    has=(Feature.LP,),
    unmodelled=(Feature.INT8,),
    rules=plan,
)
