"""Work out the small constants that exporters compute in the graph, such as a Pad's widths."""

import math
from collections.abc import Mapping, MutableMapping

import numpy as np
import onnx
from onnx import helper, numpy_helper

from poolviz.models.onnx_file import LARGEST_KEPT, OWN_DOMAINS, Dims
from poolviz.plan.layout import Array

_GROWING = {"ConstantOfShape": 0, "Expand": 1}  # and the input that says how far
_MOVING = ("Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Concat", "Slice", "Gather", "Cast", "Where")
_ARITHMETIC = ("Add", "Sub", "Mul", "Div", "Mod", "Neg", "Floor", "Ceil", "Clip", "Equal", "Less", "Greater", "Not")
_FOLDED = {*_GROWING, *_MOVING, *_ARITHMETIC, "Max", "Min"}
_OPEN = -1  # stands for a size that is not known, while a part of a shape is picked


def constant_of(node: onnx.NodeProto) -> onnx.TensorProto | None:
    """The tensor that a Constant node holds."""
    if node.op_type != "Constant" or not node.output or len(node.attribute) != 1:
        return None
    value = node.attribute[0]
    numbers = {"value_int": value.i, "value_ints": value.ints, "value_float": value.f, "value_floats": value.floats}
    if value.name in numbers:
        return numpy_helper.from_array(np.array(numbers[value.name], np.int64 if "int" in value.name else np.float32))
    return value.t if value.HasField("t") else None


def array_of(tensor: onnx.TensorProto | None) -> Array | None:
    """A small tensor's numbers. None for one that was dropped, lies in another file, or is damaged."""
    if tensor is None or tensor.data_location == tensor.EXTERNAL:
        return None
    try:
        return numpy_helper.to_array(tensor)
    except (ValueError, TypeError, KeyError):
        return None


def fold(
    node: onnx.NodeProto,
    opset: int,
    constants: MutableMapping[str, onnx.TensorProto],
    shapes: Mapping[str, Dims],
    makers: Mapping[str, onnx.NodeProto],
) -> bool:
    """Turn a node into a Constant if its small result is known, and say whether it was."""
    if node.domain not in OWN_DOMAINS or len(node.output) != 1 or not node.input:
        return False
    if node.op_type == "Shape":
        result = _shape_given_by(node, shapes)
    elif node.op_type in _FOLDED:
        inputs = {name: array_of(constants.get(name)) for name in node.input if name}
        maker = makers.get(node.input[0])
        if maker and maker.op_type == "Shape" and node.op_type in ("Gather", "Slice"):
            inputs[node.input[0]] = _shape_given_by(maker, shapes)
        result = _evaluated(node, opset, {name: array for name, array in inputs.items() if array is not None})
    else:
        return False
    is_from_shape = node.op_type == "Shape" or node.input[0] not in constants
    if result is None or result.size > LARGEST_KEPT or (is_from_shape and (result == _OPEN).any()):
        return False
    constants[node.output[0]] = tensor = numpy_helper.from_array(result)
    node.CopyFrom(helper.make_node("Constant", [], node.output, value=tensor))
    return True


def _shape_given_by(node: onnx.NodeProto, shapes: Mapping[str, Dims]) -> Array | None:
    dims, ends = shapes.get(node.input[0]) if node.input else None, {each.name: each.i for each in node.attribute}
    if dims is None:
        return None
    return np.array(
        [dim if isinstance(dim, int) else _OPEN for dim in dims[ends.get("start") : ends.get("end")]], np.int64
    )


def _evaluated(node: onnx.NodeProto, opset: int, inputs: dict[str, Array]) -> Array | None:
    if any(name not in inputs for name in node.input if name) or any(
        a.dtype.kind not in "biuf" for a in inputs.values()
    ):
        return None
    if any(each.t.data_location == each.t.EXTERNAL for each in node.attribute):
        return None
    from onnx.reference import ReferenceEvaluator  # slow to load, and few models need it

    try:
        reach = inputs[node.input[_GROWING[node.op_type]]].tolist() if node.op_type in _GROWING else []
        is_broadcast = node.op_type in ("Max", "Min", "Where", "Clip")
        sizes = np.broadcast_shapes(*(array.shape for array in inputs.values())) if is_broadcast else reach
        if math.prod(sizes) > LARGEST_KEPT or len(node.input) > LARGEST_KEPT:
            return None
        graph = helper.make_graph([node], "", [], [helper.make_empty_tensor_value_info(node.output[0])])
        with np.errstate(all="raise"):
            return np.asarray(ReferenceEvaluator(graph, opsets={node.domain: opset}).run(None, inputs)[0])  # type: ignore[index]
    except Exception:  # the evaluator raises whatever NumPy does; the value then stays unknown
        return None
