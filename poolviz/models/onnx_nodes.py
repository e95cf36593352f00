"""An ONNX node as an importer sees it: its attributes as options, by the model's opset."""

from typing import Any

import numpy as np
import onnx
from onnx import defs, helper

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks import layer_for
from poolviz.frameworks.importer import OnnxNode
from poolviz.frameworks.onnx.code import OPERATORS
from poolviz.models import onnx_file
from poolviz.models.onnx_file import OWN_DOMAINS, Dims, text_of
from poolviz.models.onnx_folding import array_of
from poolviz.models.onnx_shapes import Site
from poolviz.models.onnx_stand_ins import MICROSOFT
from poolviz.models.report import PadNode
from poolviz.plan.checks import is_sequence, one_of
from poolviz.plan.options import Options, read_options
from poolviz.plan.rules import unpooled_size
from poolviz.plan.steps import times

_OPS = {name: op for op, name in OPERATORS.items()}
_AUTO_PADS = {"notset": None, "valid": "valid", "same_upper": "same", "same_lower": "same_lower"}
_OWN = {*_OPS, *(f"Global{name}" for name in _OPS), "MaxRoiPool", "RoiAlign", "MaxUnpool"}
_QUANTISED = ("QLinearAveragePool", "QLinearGlobalAveragePool")
_TYPES = {number: name.lower() for name, number in onnx.TensorProto.DataType.items()}


class NodeReader:
    """Reads the pooling nodes of one model."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.opset, self.ir_version = onnx_file.opset_of(model), model.ir_version
        self.producer = text_of(model.producer_name)
        self.used = {name for node in onnx_file.nodes_in(model.graph) for name in node.input if name}
        self.used |= {value.name for graph in onnx_file.graphs_in(model.graph) for value in graph.output}

    def read(self, site: Site) -> OnnxNode:
        """Read a node, with 1 for each size that is not known."""
        node, dims = site.node, channels_first(site)
        kind, given, own_opset = text_of(node.op_type), attributes_of(node), onnx_file.function_opset(node)
        if not (kind in _OWN if node.domain in OWN_DOMAINS else node.domain == MICROSOFT and kind in _QUANTISED):
            raise NotModelled(f"{given.get('operator', kind)} is not a pooling operator that poolviz knows.")
        if not node.input or not node.output:
            raise PoolingError("It has no input or no output.")
        if dims is not None and len(dims) < 3:
            raise PoolingError(f"Its input has {len(dims)} axes, and ONNX pools at least three.")
        rank = len(kernel) if is_sequence(kernel := given.get("kernel_shape")) else 2
        if dims is not None and (len(dims) != rank + 2 and "Global" not in kind):
            raise PoolingError(f"Its input has {len(dims)} axes, and its window {rank}.")
        shape = tuple(size if isinstance(size, int) else 1 for size in dims or (1,) * (rank + 2))
        dtype = _TYPES.get(site.scope.types.get(node.input[0], onnx.TensorProto.FLOAT), "unknown")
        return OnnxNode(
            options_of(kind, given, own_opset or self.opset, shape[2:]),
            kind,
            frozenset(given),
            self.producer,
            self.opset,
            self.ir_version,
            shape,
            "uint8" if kind in _QUANTISED and dtype == "float" else dtype,
            has_indices=len(node.output) > 1,
            uses_indices=any(name in self.used for name in node.output[1:]),
            is_column_major=bool(given.get("storage_order")),
            is_channels_last=_is_channels_last(node),
            is_in_function=own_opset is not None,
            is_in_branch=site.scope.depth > 0,
            invalid="" if kind in _QUANTISED else why_invalid(node, self.opset, dtype),
        )


def why_invalid(node: onnx.NodeProto, opset: int, dtype: str) -> str:
    """Say how a node breaks its opset's schema, or nothing."""
    kind, known = text_of(node.op_type), min(max(opset, 0), defs.onnx_opset_version())
    if not defs.has(kind, known):
        return f"opset {opset} has no {kind}"
    schema = defs.get_schema(kind, known)
    lacking = [text_of(each.name) for each in node.attribute if each.name not in schema.attributes]
    lacking += ["further output"] if len(node.output) > schema.max_output else []
    lacking += [] if f"tensor({dtype})" in schema.inputs[0].types else [f"input of type {dtype}"]
    types: dict[str, Any] = {name: each.type for name, each in schema.attributes.items()}
    mistyped = [each.name for each in node.attribute if each.name in types and each.type != int(types[each.name])]
    lacking += [f"{name} of that type" for name in mistyped]
    return f"{kind} of opset {opset} has no {lacking[0]}" if lacking else ""


def check_pairing(site: Site, node: OnnxNode) -> None:
    """Stop at a MaxUnpool that does not write the shape that was pooled, through which its indices count."""
    pool = site.scope.makers.get(site.node.input[1]) if site.node.input[1:] else None
    if pool is None or pool.op_type != "MaxPool" or not pool.input or attributes_of(pool).get("storage_order"):
        raise NotModelled("Its indices are not a MaxPool's own, row by row, so their numbering is not known.")
    pooled, unpooled = (
        times((shape or "??")[1:]) for shape in (site.scope.shapes.get(pool.input[0]), site.output_shape)
    )
    if pooled != unpooled or "?" in pooled:
        raise NotModelled(
            f"Its indices count through {pooled}, but it writes {unpooled}, so they may miss their cells."
        )
    axes = layer_for(node.shape, node.options).axes
    least = [unpooled_size(axis.size, axis.kernel, axis.stride, axis.begin + axis.end) for axis in axes]
    if any(isinstance(size, int) and size < n for size, n in zip((site.output_shape or ())[2:], least, strict=False)):
        raise NotModelled(f"Its output_shape is below the default, {times(least)}, which some runtimes refuse.")


def name_of(node: onnx.NodeProto) -> str:
    """What to call a node, which need not have a name of its own."""
    return text_of(node.name or next(iter(node.output), node.op_type))


def _is_channels_last(node: onnx.NodeProto) -> bool:
    return node.op_type in _QUANTISED and any(each.name == "channels_last" and each.i for each in node.attribute)


def channels_first(site: Site) -> Dims | None:
    """The shape of a node's input, as batch, channels and space."""
    dims = site.input_shape
    return (dims[0], dims[-1], *dims[1:-1]) if dims and dims[2:] and _is_channels_last(site.node) else dims


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    """A node's attributes as Python values, by name."""
    try:
        values = {text_of(each.name): helper.get_attribute_value(each) for each in node.attribute}
    except ValueError:
        raise PoolingError("One of its attributes is damaged.") from None
    return {name: text_of(value) if isinstance(value, bytes) else value for name, value in values.items()}


def options_of(kind: str, given: dict[str, Any], opset: int, spatial: tuple[int, ...]) -> Options:
    """Read attributes with ONNX's defaults spelt out, so that the options mean the same in any framework."""
    kind = kind.removeprefix("QLinear").replace("Unpool", "Pool")
    if "Roi" in kind:
        return _for_boxes(kind, given, opset, spatial)
    op = _OPS[kind.removeprefix("Global")]
    keywords = {"op": op, "framework": "onnx", "p": given.get("p", 2) if kind.endswith("LpPool") else None}
    if kind.startswith("Global"):
        return read_options(keywords | {"kernel": ["global"] * len(spatial)})
    if not is_sequence(kernel := given.get("kernel_shape")):
        raise PoolingError("It has no kernel_shape.")
    pads = given.get("pads") or [0] * 2 * len(kernel)
    if not is_sequence(pads) or len(pads) != 2 * len(kernel):
        raise PoolingError(f"pads needs {2 * len(kernel)} numbers.")
    mode = _AUTO_PADS[one_of("auto_pad", given.get("auto_pad") or "notset", list(_AUTO_PADS))]
    if mode and any(pads):
        raise NotModelled("It has both auto_pad and pads, which ONNX forbids. Runtimes differ on which wins.")
    dilation = given.get("dilations")
    keywords |= {"kernel": kernel, "stride": given.get("strides") or [1] * len(kernel)}
    keywords |= {"padding": mode or list(zip(pads[: len(kernel)], pads[len(kernel) :], strict=True))}
    keywords |= {
        "dilation": None if dilation == [1] * len(kernel) else dilation,
        "ceil_mode": given.get("ceil_mode", 0),
    }
    return read_options(keywords | {"count_include_pad": given.get("count_include_pad", 0) if op == "avg" else None})


def _for_boxes(kind: str, given: dict[str, Any], opset: int, spatial: tuple[int, ...]) -> Options:
    """Boxes come with the data, so two samples stand in."""
    keywords = {"op": "roi", "framework": "onnx", "spatial_scale": given.get("spatial_scale", 1.0)}
    if kind == "MaxRoiPool":
        keywords["output_size"] = given.get("pooled_shape")
    else:
        mode = given.get("coordinate_transformation_mode", "half_pixel" if opset >= 16 else "output_half_pixel")
        keywords |= {
            "op": "roi_align",
            "mode": None if given.get("mode", "avg") == "avg" else given["mode"],
            "aligned": mode == "half_pixel",
            "sampling_ratio": given.get("sampling_ratio", 0),
        }
        keywords["output_size"] = [given.get("output_height", 1), given.get("output_width", 1)]
    height, width = (size / (read_options(keywords).spatial_scale or 1) for size in (1, 1, *spatial)[-2:])
    shares = (0.13, 0.21, 0.68, 0.77), (0.4, 0.05, 0.97, 0.5)
    rois = [[0, *np.round(np.multiply(box, [width, height] * 2), 1)] for box in shares]
    return read_options(keywords | {"rois": rois})


def pad_before(site: Site) -> PadNode | None:
    """The Pad node that feeds a pool, if one does."""
    node, rank = site.node, len(site.input_shape or ())
    maker = site.scope.makers.get(node.input[0]) if node.input else None
    if maker is None or maker.op_type != "Pad":
        return None

    def constant(place: int, absent: Any) -> Any:
        if not (name := [*maker.input, "", "", "", ""][place]):
            return absent
        array = array_of(site.scope.constants.get(name))
        return None if array is None else array.ravel().tolist()

    name = name_of(maker)
    try:
        given = attributes_of(maker)
        pads, axes = constant(1, given.get("pads", given.get("paddings"))), constant(3, range(rank))
        value = constant(2, [given.get("value", 0.0)])
        fill = {"constant": float(value[0]) if value else None, "reflect": "reflect", "edge": "replicate"}
        widths = None
        if pads is not None and axes is not None and rank:
            by_axis = {axis % rank: (int(pads[i]), int(pads[i + len(axes)])) for i, axis in enumerate(axes)}
            widths = tuple(by_axis.get(axis, (0, 0)) for axis in range(rank))
        return PadNode(name, widths, fill.get(given.get("mode", "constant")))  # type: ignore[arg-type]
    except (ValueError, TypeError, IndexError, KeyError, OverflowError):
        return PadNode(name, None, None)
