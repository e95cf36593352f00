"""Small ONNX models, written in ONNX's own text syntax."""

import os

import onnx
import onnx.parser


def model_of(body, inputs="float[1,1,5,5] x", outputs="float[?,?,?,?] y", opset=17, producer="other", functions=""):
    header = f'ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1], producer_name: "{producer}"'
    return onnx.parser.parse_model(f"<{header}> graph ({inputs}) => ({outputs}) {{ {body} }} {functions}")


def written(folder, *arguments, **keywords):
    onnx.save(model_of(*arguments, **keywords), path := folder / "model.onnx")
    return path


def in_onnxruntime(model, x):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    session = onnxruntime.InferenceSession(model if isinstance(model, bytes) else str(model))
    return session.run(None, {session.get_inputs()[0].name: x})[0]
