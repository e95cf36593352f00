"""What MNN's ONNX importer does to a node, before its own rules apply."""

from dataclasses import replace

from poolviz.errors import NotModelled
from poolviz.frameworks.importer import Imported, OnnxNode


def read(node: OnnxNode) -> Imported:
    """It writes the attributes into its Pooling operator, which knows only some of them."""
    if node.is_quantised or node.is_unpooling or node.has_indices or node.is_in_function:
        raise NotModelled(f"What MNN's converter makes of this {node.kind} is not modelled.")
    node.require_known_type("MNN's converter")
    if node.options.traits.has_power or (isinstance(kernel := node.options.kernel, tuple) and len(kernel) != 2):
        raise NotModelled("MNN's converter turns this into other operators, which are not modelled.")
    imported = Imported(node.options).with_one_same().changed("drops dilations", dilation=None)
    return imported._replace(options=replace(imported.options, pads_vector="pads" in node.attributes or None))
