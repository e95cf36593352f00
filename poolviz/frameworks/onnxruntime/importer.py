"""What ONNX Runtime's ONNX importer does to a node, before its own rules apply."""

from typing import Any

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.importer import Imported, OnnxNode
from poolviz.frameworks.onnxruntime.rules import suits_blocked_code
from poolviz.plan.axis import Axis
from poolviz.plan.rules import pad_same


def read(node: OnnxNode) -> Imported:
    options = node.options
    if node.is_global and options.traits.has_power and node.opset >= 22:
        raise PoolingError("ONNX Runtime has no GlobalLpPool of opset 22.")
    is_vectorised = node.opset < 19 and not (options.ceil_mode and options.count_include_pad)
    if node.is_windowed_average and is_vectorised and options.padding in ("same", "same_lower"):
        sizes: Any = zip(node.spatial, options.kernel, options.stride, strict=False)  # type: ignore[arg-type]
        axes = (pad_same(Axis(*each), options.padding == "same_lower", clamp=False) for each in sizes)
        if any(min(axis.begin, axis.end) < 0 for axis in axes):
            why = "Before opset 19, ONNX Runtime refuses an average whose SAME padding comes out negative"
            if suits_blocked_code(len(node.spatial), node.channels):
                raise NotModelled(f"{why}, except where the channels fill the processor's vectors.")
            raise PoolingError(f"{why}.")
    return Imported(options)
