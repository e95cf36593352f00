"""Code that runs a layer in OpenCV 5, as an ONNX model."""

from poolviz.frameworks.onnx.code import IMPORT, model_lines
from poolviz.frameworks.script import Body
from poolviz.plan.layer import Layer


def in_opencv5(layer: Layer) -> Body:
    lines = [
        "net = cv2.dnn.readNetFromONNX(np.frombuffer(model.SerializeToString(), np.uint8))",
        "net.setInput(cv2.Mat(x, wrap_channels=False))",
        "y, indices = net.forward(['y', 'indices'])" if layer.return_indices else "y = net.forward()",
    ]
    return Body(f"import cv2  # version 5\n{IMPORT}", model_lines(layer) + lines)
