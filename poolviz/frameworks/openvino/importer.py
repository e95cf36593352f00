"""What OpenVINO's ONNX importer does to a node, before its own rules apply."""

from dataclasses import replace

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.importer import Imported, OnnxNode
from poolviz.frameworks.openvino import rules
from poolviz.plan.layer import Layer
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.rules import drop_last_window


def read(node: OnnxNode) -> Imported:
    """It keeps the attributes. An average gets PyTorch's rounding, and a max does not."""
    options = node.options
    node.refuse_function("OpenVINO")
    if node.is_quantised and node.is_global:
        raise PoolingError(f"OpenVINO has no {node.kind}.")
    if options.traits.has_power or (options.op == "avg" and options.dilation):
        raise NotModelled("OpenVINO's importer turns this into operators that are not modelled.")
    node.require_known_type("OpenVINO", "float16", "double")
    imported = Imported(options, rules=_ceil_torch if options.op == "avg" and options.ceil_mode else None)
    if options.op == "roi_align" and "sampling_ratio" not in node.attributes:
        imported = imported.changed("takes 1 for a sampling_ratio that is absent, not 0", sampling_ratio=1)
    if node.opset < 8:
        imported = imported.changed("ignores dilations before opset 8", dilation=None)
    if node.is_channels_last:
        return imported._replace(departs="OpenVINO ignores channels_last, and so pools other axes.")
    if node.is_quantised:
        why = "OpenVINO may cut a quantised average's fraction off where ONNX Runtime rounds it. That is not modelled."
        return imported.with_unknown_values(imported.rules or rules.plan, why)
    if node.uses_indices and node.is_column_major and len(node.spatial) > 1:
        if not node.is_ordered_by_column:
            raise NotModelled("For storage_order 1, OpenVINO transposes the array of indices.")
        why = "For storage_order 1, OpenVINO transposes the array of indices, and still numbers them row by row."
        return imported._replace(departs=why)
    return imported


def read_tflite(options: Options) -> Imported:
    """It keeps the options of a max and an average."""
    if options.traits.has_power:
        raise NotModelled("What OpenVINO's importer makes of an L2 pool is not modelled.")
    return Imported(options)


def _ceil_torch(layer: Layer) -> Plan:
    plan = rules.plan(layer)
    return replace(plan, axes=tuple(map(drop_last_window, plan.axes)))
