"""What OpenCV 4's importers do to a node, before its own rules apply."""

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.importer import Imported, OnnxNode
from poolviz.frameworks.opencv import rules
from poolviz.plan.options import Options


def read(node: OnnxNode) -> Imported:
    """It hands the attributes to its Pooling layer, which knows only some of them."""
    node.refuse_function("OpenCV")
    if node.options.is_regions:
        raise PoolingError(f"OpenCV has no {node.kind}.")
    if node.is_in_branch:
        raise PoolingError("OpenCV does not read branches or loops, and this node lies in one.")
    if node.is_unpooling:
        return read_unpooling(node, "OpenCV")
    if node.is_quantised:
        return read_quantised(node, "OpenCV")
    if node.is_global and len(node.spatial) != 2:
        raise NotModelled("What OpenCV's importer does with a global pool that is not 2-D is not modelled.")
    node.require_known_type("OpenCV", "float16", "double")
    imported = Imported(node.options).with_one_same().changed("ignores dilations", dilation=None)
    if isinstance(padding := node.options.padding, tuple) and len(padding) == 1:
        imported = imported.changed("pads both ends of a signal by the first amount", padding=((padding[0][0],) * 2,))
    if node.is_windowed_average:
        why = "ignores count_include_pad, and counts padding only if the model's producer is pytorch"
        imported = imported.changed(why, count_include_pad=node.producer == "pytorch")
    if node.is_ordered_by_column:
        return imported._replace(departs="OpenCV ignores storage_order, and numbers its indices row by row.")
    return imported


def read_unpooling(node: OnnxNode, who: str) -> Imported:
    """OpenCV 4 and 5 share this layer."""
    if node.shape[0] > 1:
        raise PoolingError(f"{who} unpools only a batch of one.")
    raise NotModelled(f"{who} unpools by indices of its own numbering, which is not modelled.")


def read_quantised(node: OnnxNode, who: str) -> Imported:
    """OpenCV 4 and 5 send a quantised pool to their int8 layer, with that layer's defaults."""
    if node.is_channels_last:
        return Imported(node.options, departs=f"{who} ignores channels_last, and so pools other axes.")
    if len(node.spatial) != 2 or node.options.padding == "same_lower":
        raise NotModelled(f"What {who}'s int8 layer does with this {node.kind} is not modelled.")
    imported = Imported(node.options)
    if "ceil_mode" not in node.attributes and not node.is_global:
        imported = imported.changed("rounds a quantised pool's size up unless ceil_mode is given", ceil_mode=True)
    return imported.with_unknown_values(rules.plan, f"How {who}'s int8 layer divides and rounds is not modelled here.")


def read_tflite(options: Options) -> Imported:
    """OpenCV 4 and 5 both use this Pooling layer, and keep its default, which counts padding."""
    if options.traits.has_power:
        raise NotModelled("What OpenCV's importer makes of an L2 pool is not modelled.")
    imported = Imported(options, rules=rules.plan)
    return imported.changed("counts SAME's padding", count_include_pad=True) if options.op == "avg" else imported
