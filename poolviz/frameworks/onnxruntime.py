"""ONNX Runtime: MaxPool and AveragePool of opset 22 on the CPU provider."""

from dataclasses import replace

from poolviz.frameworks import onnx
from poolviz.frameworks.framework import Framework
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Defaults, Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan, NoWinner, Numbering
from poolviz.plan.plan import Evidence, Plan


def plan(layer: Layer) -> Plan:
    # Dilation and indices leave the vectorised library for plain loops, which behave differently.
    plain_loops = layer.return_indices or layer.uses(Feature.DILATION)
    # Or for its channel-blocked code, if the channels fill the processor's vectors.
    may_be_blocked = layer.rank == 2 and layer.layout.channels % 4 == 0 and not layer.return_indices
    skips_division = layer.op == "avg" and plain_loops and not layer.count_include_pad  # for an empty window

    def windows(axis: Axis) -> Axis:
        rules.require_padding_below_kernel(axis, layer.who)
        if layer.is_same:
            axis = rules.pad_same(axis, layer.padding == "same_lower", clamp=False, dilated=False)
        if min(axis.begin, axis.end) < 0 and layer.op == "max" and not plain_loops:
            raise layer.refusal(
                f"refuses a max whose SAME padding comes out negative ({axis.begin + axis.end}), "
                "unless indices are asked for"
            )
        axis = rules.count_windows_toward_zero(axis, layer.ceil_mode)
        if layer.ceil_mode:
            axis = rules.drop_last_window(axis)
        axis = rules.divide_by(axis, layer.count_include_pad)
        return replace(axis, empty="lowest" if layer.op == "max" else 0.0 if skips_division else None)

    if plain_loops and not may_be_blocked:
        maximum = MaxRule("first", Nan.LEADING, Numbering.TENSOR, NoWinner.MINUS_ONE_EACH_AXIS)
    else:
        maximum = MaxRule("unknown", Nan.UNKNOWN)
    onnx.require_whole_power(layer)
    result = layer.plan(map(windows, layer.axes), maximum=maximum, absolute=True)
    if layer.op == "avg" and any(axis.end < 0 and axis.has_overhang() for axis in result.axes):
        return replace(result, unknown="A window reaches past a negative SAME padding, where ONNX Runtime cuts it off.")
    if skips_division and may_be_blocked and result.has_empty_window:
        why = "A window is empty. ONNX Runtime gives 0, or NaN where the channels fill the processor's vectors."
        return replace(result, unknown=why)
    return result


_EVIDENCE = Evidence("run", "ONNX Runtime 1.32.0")
FRAMEWORK = Framework(
    name="onnxruntime",
    title="ONNX Runtime",
    evidence=_EVIDENCE,
    defaults=Defaults(stride=1, ceil_mode=False, count_include_pad=False),
    lacks=(Feature.SUM,),
    has=(Feature.LP,),
    unmodelled=(Feature.INT8,),
    rules=plan,
    regions=onnx.region_rules(_EVIDENCE, _EVIDENCE, refuses_points=lambda rows, columns: (rows < 0) | (columns < 0)),
)
