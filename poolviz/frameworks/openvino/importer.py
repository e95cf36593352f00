"""What OpenVINO's ONNX importer does to a node, before its own rules apply."""

from poolviz.errors import NotModelled
from poolviz.frameworks.importer import Imported, OnnxNode


def read(node: OnnxNode) -> Imported:
    if node.options.traits.has_power or (node.options.op == "avg" and node.options.dilation):
        raise NotModelled("OpenVINO's importer turns this into operators that are not modelled.")
    return Imported(node.options, drops=node.options.op == "avg" and bool(node.options.ceil_mode))  # CEIL_TORCH
