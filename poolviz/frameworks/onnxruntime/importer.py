"""What ONNX Runtime's ONNX importer does to a node, before its own rules apply."""

from dataclasses import replace
from typing import Any

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.importer import Imported, OnnxNode
from poolviz.frameworks.onnxruntime import rules
from poolviz.plan.axis import Axis, Divisor
from poolviz.plan.layer import Layer
from poolviz.plan.plan import Plan
from poolviz.plan.rules import divide_by, pad_same

LAST_OPSET, LAST_IR_VERSION = 28, 14
# The opsets for which the CPU provider has a kernel, where that is not all.
_OPSETS = {
    "AveragePool": range(7, LAST_OPSET + 1),
    "LpPool": range(2, LAST_OPSET + 1),
    "GlobalLpPool": range(2, 22),
    "MaxRoiPool": range(22),
    "RoiAlign": range(22),
}


def read(node: OnnxNode) -> Imported:
    """It keeps the attributes, but loads only valid nodes for which it has a kernel."""
    _check_loading(node)
    options = node.options
    if not _has_negative_same(node):
        return Imported(options, rules=_whole_kernel if node.is_quantised and options.count_include_pad else None)
    is_plain = node.dtype == "float" and node.has_indices == node.uses_indices
    if not is_plain or (node.is_column_major and not node.has_indices):
        raise NotModelled("SAME's padding comes out negative. What ONNX Runtime then does depends on its code path.")
    if node.is_windowed_average and node.opset < 19 and not (options.ceil_mode and options.count_include_pad):
        why = "Before opset 19, ONNX Runtime refuses an average whose SAME padding comes out negative"
        if rules.suits_blocked_code(len(node.spatial), node.shape[1]):
            raise NotModelled(f"{why}, except where the channels fill the processor's vectors.")
        raise PoolingError(f"{why}.")
    return Imported(options)


def _whole_kernel(layer: Layer) -> Plan:
    """A quantised average that counts padding counts overhang too."""
    plan = rules.plan(layer)
    return replace(plan, axes=tuple(divide_by(axis, True, Divisor.KERNEL) for axis in plan.axes))


def _check_loading(node: OnnxNode) -> None:
    if node.opset > LAST_OPSET or node.ir_version > LAST_IR_VERSION:
        raise PoolingError(f"ONNX Runtime 1.32 loads models up to opset {LAST_OPSET} and IR version {LAST_IR_VERSION}.")
    if node.invalid:
        raise PoolingError(f"ONNX Runtime does not load it: {node.invalid}.")
    if node.opset not in _OPSETS.get(node.kind, [node.opset]):
        raise PoolingError(f"ONNX Runtime has no {node.kind} of opset {node.opset}.")
    takes_doubles = node.kind == "RoiAlign" or (node.kind == "MaxPool" and node.opset >= 8)
    if node.dtype == "double" and not takes_doubles:
        raise PoolingError(f"ONNX Runtime has no {node.kind} of opset {node.opset} for float64.")
    node.require_known_type("ONNX Runtime", "float16", "double")


def _has_negative_same(node: OnnxNode) -> bool:
    options = node.options
    if options.padding not in ("same", "same_lower"):
        return False
    sizes: Any = zip(node.spatial, options.kernel, options.stride, strict=False)  # type: ignore[arg-type]
    axes = (pad_same(Axis(*each), options.padding == "same_lower", clamp=False) for each in sizes)
    return any(min(axis.begin, axis.end) < 0 for axis in axes)
