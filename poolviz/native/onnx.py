"""An ONNX model of one node, and the runtimes that take one."""

from poolviz.native.script import AUTO_PADS, Body, arguments, given, sizes
from poolviz.plan.layer import Feature, Layer

_IMPORT = "from onnx import TensorProto, helper"


def model_lines(layer: Layer) -> list[str]:
    kind, outputs = "MaxPool" if layer.op == "max" else "AveragePool", ["y", "indices"][: 1 + layer.return_indices]
    attributes = arguments(
        kernel_shape=sizes(layer, "kernel"),
        strides=sizes(layer, "stride") if given(layer, "stride") else None,
        dilations=sizes(layer, "dilation") if layer.uses(Feature.DILATION) else None,
        pads=sizes(layer, "begin") + sizes(layer, "end") if layer.is_padded else None,
        auto_pad=AUTO_PADS.get(layer.padding),
        ceil_mode=int(layer.ceil_mode) if given(layer, "ceil_mode") else None,
        count_include_pad=int(layer.count_include_pad)
        if given(layer, "count_include_pad") and layer.op == "avg"
        else None,
    )
    node = f"'{kind}', ['x'], {outputs}, {attributes}"
    if layer.is_global and not layer.return_indices:
        node = f"'Global{kind}', ['x'], ['y']"
    types = zip(outputs, ("FLOAT", "INT64"), strict=False)
    results = ", ".join(f"value('{name}', TensorProto.{dtype}, None)" for name, dtype in types)
    return [
        f"node = helper.make_node({node})",
        "value = helper.make_tensor_value_info",
        f"graph = helper.make_graph([node], 'pool', [value('x', TensorProto.FLOAT, x.shape)], [{results}])",
        "model = helper.make_model(graph, opset_imports=[helper.make_opsetid('', 22)], ir_version=10)",
    ]


def in_onnxruntime(layer: Layer) -> Body:
    lines = [
        "session = onnxruntime.InferenceSession(model.SerializeToString(), providers=['CPUExecutionProvider'])",
        f"{'y, indices' if layer.return_indices else '(y,)'} = session.run(None, {{'x': x}})",
    ]
    return Body(f"import onnxruntime\n{_IMPORT}", model_lines(layer) + lines)


def in_opencv5(layer: Layer) -> Body:
    lines = [
        "net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))",
        "net.setInput(cv2.Mat(x, wrap_channels=False))",
        "y, indices = net.forward(['y', 'indices'])" if layer.return_indices else "y = net.forward()",
    ]
    return Body(f"import cv2  # version 5\n{_IMPORT}", model_lines(layer) + lines)
