"""ONNX Runtime: MaxPool and AveragePool of opset 22 on the CPU provider."""

from dataclasses import replace

from poolviz.errors import NotModelled
from poolviz.frameworks.onnx import rules as onnx
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.maximum import MaxRule, Nan, NoArgmax, Numbering
from poolviz.plan.plan import Plan


def suits_blocked_code(rank: int, channels: int) -> bool:
    """It has other code again for channels that fill the processor's vectors, whose width is not known here."""
    return rank == 2 and channels % 4 == 0


def plan(layer: Layer) -> Plan:
    # Dilation and indices leave the vectorised library for plain loops, which behave differently.
    plain_loops = layer.return_indices or layer.uses(Feature.DILATION)
    may_be_blocked = suits_blocked_code(layer.rank, layer.layout.channels) and not layer.return_indices
    skips_division = layer.op == "avg" and plain_loops and not layer.count_include_pad  # for an empty window

    def windows(axis: Axis) -> Axis:
        rules.require_padding_below_kernel(axis, layer.who)
        if layer.is_same:
            axis = rules.pad_same(axis, layer.padding == "same_lower", clamp=False, dilated=False)
        if min(axis.begin, axis.end) < 0 and layer.op == "max" and not plain_loops:
            if may_be_blocked:
                raise NotModelled(
                    f"SAME's padding comes out negative ({axis.begin + axis.end}). ONNX Runtime refuses such a max, "
                    "except where the channels fill the processor's vectors."
                )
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
        maximum = MaxRule("first", Nan.LEADING, Numbering.TENSOR, NoArgmax.MINUS_ONE_EACH_AXIS)
    else:
        maximum = MaxRule("unknown", Nan.UNKNOWN)
    onnx.require_whole_power(layer)
    result = layer.plan(map(windows, layer.axes), maximum=maximum, absolute=True)
    return replace(result, unknown=_why_unknown(layer, result, may_be_blocked)) if layer.op == "avg" else result


def _why_unknown(layer: Layer, result: Plan, may_be_blocked: bool) -> str:
    if any(axis.end < 0 and axis.has_overhang() for axis in result.axes):
        return "A window reaches past a negative SAME padding, where ONNX Runtime cuts it off."
    if may_be_blocked and not layer.count_include_pad and result.has_empty_window:
        return "A window is empty. ONNX Runtime gives 0, or NaN where the channels fill the processor's vectors."
    if may_be_blocked and layer.count_include_pad and not layer.ceil_mode and any(map(Axis.has_overhang, result.axes)):
        return (
            "The kernel is larger than the padded input. ONNX Runtime counts the overhang "
            "only where the channels fill the processor's vectors."
        )
    return ""
