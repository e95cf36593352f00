"""A small ONNX model, and the runtimes that take one."""

from collections.abc import Sequence

from poolviz.frameworks.script import AUTO_PADS, Body, arguments, given, sizes
from poolviz.plan.layer import Feature, Layer

IMPORT = "from onnx import TensorProto, helper"
_KINDS = {"max": "MaxPool", "avg": "AveragePool", "lp": "LpPool"}


def operator(layer: Layer) -> tuple[str, str]:
    """Its name and its attributes."""
    if layer.is_global and not layer.return_indices and layer.op != "lp":
        return f"Global{_KINDS[layer.op]}", ""
    return _KINDS[layer.op], arguments(
        kernel_shape=sizes(layer, "kernel"),
        strides=sizes(layer, "stride") if given(layer, "stride") else None,
        dilations=sizes(layer, "dilation") if layer.uses(Feature.DILATION) else None,
        pads=sizes(layer, "begin") + sizes(layer, "end") if layer.is_padded else None,
        auto_pad=AUTO_PADS.get(layer.padding),
        ceil_mode=int(layer.ceil_mode) if given(layer, "ceil_mode") else None,
        count_include_pad=int(layer.count_include_pad)
        if given(layer, "count_include_pad") and layer.op == "avg"
        else None,
        p=int(layer.power) if given(layer, "p") else None,
    )


def model_lines(layer: Layer) -> list[str]:
    (kind, attributes), outputs = operator(layer), ["y", "indices"][: 1 + layer.return_indices]
    return model([f"'{kind}', ['x'], {outputs}" + f", {attributes}" * bool(attributes)], outputs)


def model(nodes: Sequence[str], outputs: list[str], constants: Sequence[str] = (), opset: int = 22) -> list[str]:
    """`nodes` are the arguments of each."""
    types = zip(outputs, ("FLOAT", "INT64"), strict=False)
    results = ", ".join(f"value('{name}', TensorProto.{dtype}, None)" for name, dtype in types)
    inputs = "[value('x', TensorProto.FLOAT, x.shape)]"
    return [
        "nodes = []",
        *(f"nodes.append(helper.make_node({node}))" for node in nodes),
        *["constants = [", *(f"    numpy_helper.{each}," for each in constants), "]"] * bool(constants),
        "value = helper.make_tensor_value_info",
        f"graph = helper.make_graph(nodes, 'pool', {inputs}, [{results}]{', constants' * bool(constants)})",
        f"model = helper.make_model(graph, opset_imports=[helper.make_opsetid('', {opset})], ir_version=10)",
    ]


def in_onnxruntime(layer: Layer) -> Body:
    return run_in_onnxruntime(model_lines(layer), layer.return_indices)


def run_in_onnxruntime(model: list[str], return_indices: bool = False) -> Body:
    lines = [
        "session = onnxruntime.InferenceSession(model.SerializeToString(), providers=['CPUExecutionProvider'])",
        f"{'y, indices' if return_indices else '(y,)'} = session.run(None, {{'x': x}})",
    ]
    return Body(f"import onnxruntime\n{IMPORT}" + ", numpy_helper" * ("constants = [" in model), model + lines)


def in_opencv5(layer: Layer) -> Body:
    lines = [
        "net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))",
        "net.setInput(cv2.Mat(x, wrap_channels=False))",
        "y, indices = net.forward(['y', 'indices'])" if layer.return_indices else "y = net.forward()",
    ]
    return Body(f"import cv2  # version 5\n{IMPORT}", model_lines(layer) + lines)
