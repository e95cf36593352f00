"""Nodes that ONNX's shape inference gets right, in place of those that it gets wrong or does not know."""

from collections.abc import Mapping

import onnx
from onnx import helper

from poolviz.models.onnx_file import OWN_DOMAINS

MICROSOFT = "com.microsoft"
WINDOWED = ("MaxPool", "AveragePool", "LpPool")
# ONNX Runtime's quantised operators: an operator with the same shape, and the inputs that hold data.
_QUANTISED = {
    "QLinearAveragePool": ("AveragePool", slice(1)),
    "QLinearGlobalAveragePool": ("GlobalAveragePool", slice(1)),
    "QLinearAdd": ("Add", slice(0, 4, 3)),
    "QLinearMul": ("Mul", slice(0, 4, 3)),
    "QLinearConcat": ("Concat", slice(2, None, 3)),
    **dict.fromkeys(("QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax"), ("Identity", slice(1))),
    **{name: (name, slice(3)) for name in ("QuantizeLinear", "DequantizeLinear")},
}


def put_stand_in(node: onnx.NodeProto) -> None:
    """Change a node, if need be, into one whose inferred shape is what the node really gives."""
    is_channels_last = any(each.name == "channels_last" and each.i for each in node.attribute)
    if node.domain == MICROSOFT and node.op_type in _QUANTISED and not is_channels_last:
        node.op_type, data = _QUANTISED[node.op_type]
        node.domain, node.input[:] = "", node.input[data]
    if node.domain in OWN_DOMAINS and node.op_type in WINDOWED:
        _round_down(node)


def _round_down(node: onnx.NodeProto) -> None:
    """Inference keeps a window past the input before opset 22, and rounds VALID and SAME up against the formula."""
    given = {each.name: each for each in node.attribute}

    def numbers(name: str, default: list[int]) -> list[int]:
        return (list(given[name].ints) if name in given else []) or default

    rank = len(kernel := numbers("kernel_shape", []))
    strides, dilations = (numbers(name, [1] * rank) for name in ("strides", "dilations"))
    pads, mode = numbers("pads", [0] * 2 * rank), given["auto_pad"].s if "auto_pad" in given else b""
    if not rank or not len(strides) == len(dilations) == rank == len(pads) / 2:
        return
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(kernel, dilations, strict=True)]
    is_explicit = mode in (b"", b"NOTSET")
    if is_explicit and "ceil_mode" in given and given["ceil_mode"].i:
        if any(end >= span for end, span in zip(pads[rank:], spans, strict=True)):
            return
        pads[rank:] = (
            min(e + stride - 1, span - 1) for e, stride, span in zip(pads[rank:], strides, spans, strict=True)
        )
    values = {"kernel_shape": spans, "strides": strides} | ({"pads": pads} if is_explicit else {"auto_pad": mode})
    del node.attribute[:]
    node.attribute.extend(helper.make_attribute(name, value) for name, value in values.items())


def put_unpooled_shape(node: onnx.NodeProto, types: Mapping[str, int]) -> bool:
    """Inference ignores a MaxUnpool's output_shape. Put in a node that reads it, and say whether this was one."""
    if node.op_type != "MaxUnpool" or len(node.input) < 3 or not node.input[2] or node.input[0] not in types:
        return False
    zero = onnx.TensorProto(dims=[1], data_type=types[node.input[0]])
    node.CopyFrom(helper.make_node("ConstantOfShape", node.input[2:3], node.output, value=zero))
    return True
