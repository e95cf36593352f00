"""What TensorRT's ONNX parser, onnx-tensorrt, builds from a node."""

import math
from dataclasses import replace
from fractions import Fraction

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.importer import Imported, OnnxNode
from poolviz.frameworks.tensorrt import rules
from poolviz.plan.layer import Layer
from poolviz.plan.plan import Plan


def read(node: OnnxNode) -> Imported:
    """A signal becomes a plane of one column, and a global pool a reduction, so both follow the pool's rules."""
    _check(node)
    options = node.options
    if options.padding in ("same", "same_lower"):  # SAME takes the place of the rounding mode
        options = replace(options, ceil_mode=False)
    imported = Imported(options, rules=rules.plan)
    if options.traits.has_power:
        return imported._replace(rules=_global_lp if node.is_global else _lp)
    if node.opset < 10 and not node.is_global:
        return imported.changed("ignores ceil_mode and dilations before opset 10", ceil_mode=False, dilation=None)
    return imported


def _check(node: OnnxNode) -> None:
    options = node.options
    if node.is_unpooling or node.is_quantised or options.op == "roi":
        raise PoolingError(f"TensorRT has no {node.kind}.")
    if options.is_regions:
        absent = "" if "sampling_ratio" in node.attributes else ", with a sampling_ratio of 1 where ONNX's default is 0"
        raise NotModelled(f"TensorRT hands RoiAlign to a plugin{absent}. The plugin is not modelled.")
    if node.has_indices:
        raise PoolingError("TensorRT has no indices for a max.")
    if options.dilation and node.opset >= 10:
        raise PoolingError("TensorRT has no dilation.")
    if options.padding in ("same", "same_lower") and "pads" in node.attributes:
        raise PoolingError("TensorRT refuses pads beside SAME, even if they are 0.")
    if node.kind == "LpPool" and options.p not in (1, 2):
        raise PoolingError("TensorRT has an LpPool only for p of 1 or 2.")
    if node.kind == "LpPool" and (len(node.spatial) == 1 or options.dilation):
        raise NotModelled("TensorRT's importer hands this LpPool to a pooling layer that has no rule for it.")
    if node.dtype in ("int8", "uint8"):
        raise NotModelled("What TensorRT does with a max of bytes is not modelled.")
    node.require_known_type("TensorRT", "float16", *(() if options.traits.has_power else ("bfloat16",)))


def _lp(layer: Layer) -> Plan:
    """An average of powers that counts padding, times the kernel's size. That scales up a window that overhangs."""
    average = replace(layer, options=replace(layer.options, op="avg", p=None), count_include_pad=True)
    kernel = math.prod(axis.kernel for axis in layer.axes)
    return replace(rules.plan(average), op=layer.op, power=layer.power, absolute=True, scale=Fraction(kernel))


def _global_lp(layer: Layer) -> Plan:
    """It takes no absolute value first."""
    return replace(_lp(layer), absolute=False)
