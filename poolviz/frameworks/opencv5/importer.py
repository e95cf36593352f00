"""What OpenCV 5's ONNX importer does to a node, before its own rules apply."""

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.importer import Imported, OnnxNode
from poolviz.frameworks.opencv.importer import read_quantised, read_unpooling


def read(node: OnnxNode) -> Imported:
    """It keeps the attributes, but for one default."""
    node.refuse_function("OpenCV 5")
    if node.kind in ("GlobalLpPool", "MaxRoiPool"):
        raise PoolingError(f"OpenCV 5 has no {node.kind}.")
    if node.is_unpooling:
        return read_unpooling(node, "OpenCV 5")
    if node.is_quantised:
        return read_quantised(node, "OpenCV 5")
    if node.dtype == "double" and node.kind not in ("MaxPool", "RoiAlign"):
        raise PoolingError(f"OpenCV 5 has no {node.kind} for float64.")
    if node.has_indices and (node.dtype != "float" or not node.uses_indices):
        raise NotModelled("What OpenCV 5 does with indices that are not read, or not of float32, is not modelled.")
    node.require_known_type("OpenCV 5", "float16", "double")
    if node.is_windowed_average and "count_include_pad" not in node.attributes and node.producer == "pytorch":
        why = "counts padding when count_include_pad is absent and the model's producer is pytorch"
        return Imported(node.options).changed(why, count_include_pad=True)
    return Imported(node.options)
