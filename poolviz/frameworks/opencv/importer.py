"""What OpenCV 4's ONNX importer does to a node, before its own rules apply."""

from poolviz.errors import NotModelled
from poolviz.frameworks.importer import Imported, OnnxNode


def read(node: OnnxNode) -> Imported:
    if node.is_global and len(node.spatial) != 2:
        raise NotModelled("What OpenCV's importer does with a global pool that is not 2-D is not modelled.")
    if node.options.is_regions:
        raise NotModelled("What OpenCV's importer does with boxes is not modelled.")
    imported = Imported(node.options).with_one_same().changed("ignores dilations", dilation=None)
    if isinstance(padding := node.options.padding, tuple) and len(padding) == 1:
        imported = imported.changed("pads both ends of a signal by the first amount", padding=((padding[0][0],) * 2,))
    if node.is_windowed_average:
        why = "ignores count_include_pad, and counts padding only if the model's producer is pytorch"
        imported = imported.changed(why, count_include_pad=node.producer == "pytorch")
    return imported
