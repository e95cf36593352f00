"""What OpenCV 5's ONNX importer does to a node, before its own rules apply."""

from poolviz.errors import PoolingError
from poolviz.frameworks.importer import Imported, OnnxNode


def read(node: OnnxNode) -> Imported:
    if node.is_global and node.options.traits.has_power:
        raise PoolingError("OpenCV 5 has no GlobalLpPool.")
    if node.is_windowed_average and "count_include_pad" not in node.attributes and node.producer == "pytorch":
        why = "counts padding when count_include_pad is absent and the model's producer is pytorch"
        return Imported(node.options).changed(why, count_include_pad=True)
    return Imported(node.options)
