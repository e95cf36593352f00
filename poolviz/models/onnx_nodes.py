"""An ONNX node's attributes as options, by the model's opset."""

from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.words import sizes_in_words
from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.onnx.code import OPERATORS
from poolviz.models.onnx_file import OWN_DOMAINS, Graph, text_of
from poolviz.plan.checks import is_sequence, one_of, quoted
from poolviz.plan.options import Options, PadFill, read_options

_OPS = {name: op for op, name in OPERATORS.items()}
_AUTO_PADS = {"notset": None, "valid": "valid", "same_upper": "same", "same_lower": "same_lower"}
FIRST_OPSET_THAT_DROPS = 22


def is_pooling(node: onnx.NodeProto) -> bool:
    kind = text_of(node.op_type)
    return "Pool" in kind or "RoiAlign" in kind


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    try:
        values = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    except ValueError:
        raise PoolingError("One of its attributes is damaged.") from None
    return {name: text_of(value) if isinstance(value, bytes) else value for name, value in values.items()}


def options_of(node: onnx.NodeProto, opset: int, spatial: tuple[int, ...]) -> Options:
    """With ONNX's defaults spelt out, so that the options mean the same in any framework."""
    given, kind = attributes_of(node), text_of(node.op_type)
    if node.domain not in OWN_DOMAINS or kind.removeprefix("Global") not in (*_OPS, "MaxRoiPool", "RoiAlign"):
        raise NotModelled(f"{kind} is not one of ONNX's own pooling operators.")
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
    elif given.get("mode", "avg") != "avg":
        raise NotModelled("RoiAlign's max mode is not modelled.")
    else:
        mode = given.get("coordinate_transformation_mode", "half_pixel" if opset >= 16 else "output_half_pixel")
        keywords |= {
            "op": "roi_align",
            "aligned": mode == "half_pixel",
            "sampling_ratio": given.get("sampling_ratio", 0),
        }
        keywords["output_size"] = [given.get("output_height", 1), given.get("output_width", 1)]
    height, width = (size / (read_options(keywords).spatial_scale or 1) for size in (1, 1, *spatial)[-2:])
    shares = (0.13, 0.21, 0.68, 0.77), (0.4, 0.05, 0.97, 0.5)
    rois = [[0, *np.round(np.multiply(box, [width, height] * 2), 1)] for box in shares]
    return read_options(keywords | {"rois": rois})


class PadNode(NamedTuple):
    """A Pad node that feeds a pool. None stands for what is only known when the model runs."""

    name: str
    widths: tuple[tuple[int, int], ...] | None  # for every axis
    fill: PadFill | None

    def __str__(self) -> str:
        parts = [f"padding {sizes_in_words(self.widths[2:])}"] if self.widths and self.widths[2:] else []
        if self.fill is not None:
            parts.append(f"filled by {self.fill}" if isinstance(self.fill, str) else f"filled with {exact(self.fill)}")
        return f"The Pad node {quoted(self.name)} feeds it{': ' if parts else ''}{', '.join(parts)}."


def pad_before(node: onnx.NodeProto, graph: Graph, makers: dict[str, onnx.NodeProto], rank: int) -> PadNode | None:
    maker = makers.get(node.input[0]) if node.input else None
    if maker is None or maker.op_type != "Pad":
        return None

    def constant(place: int, absent: Any) -> Any:
        if not (name := [*maker.input, "", "", "", ""][place]):
            return absent
        tensor = graph.constants.get(name)
        if tensor is None and name in makers and makers[name].op_type == "Constant":
            tensor = next(iter(attributes_of(makers[name]).values()), None)
        if isinstance(tensor, onnx.TensorProto):
            return None if tensor.data_location == tensor.EXTERNAL else numpy_helper.to_array(tensor).ravel().tolist()
        return None if tensor is None else np.ravel(tensor).tolist()

    name = text_of(maker.name or node.input[0])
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
