"""What `audit` says of a runtime, against that runtime reading the same one-node model."""

import random

import numpy as np
from onnx import TensorProto, helper

import poolviz
from conformance.cases import draw_case
from conformance.judging import fault
from conformance.running import real_answers
from poolviz.engines.forward import run
from poolviz.frameworks import layer_for
from poolviz.frameworks.script import AUTO_PADS
from poolviz.models.audit import audit_model
from poolviz.plan.options import read_options

_OPENCV = """import cv2
def pool(x):
    net = cv2.dnn.readNetFromONNX(np.frombuffer(MODEL, np.uint8))
    net.setInput(cv2.Mat(x, wrap_channels=False))
    return net.forward()"""
READERS = {
    "onnxruntime": "import onnxruntime\ndef pool(x): return onnxruntime.InferenceSession(MODEL).run(None, {'x': x})[0]",
    "opencv": _OPENCV,
    "opencv5": _OPENCV,
    "openvino": """import openvino
def pool(x):
    core = openvino.Core()
    return core.compile_model(core.read_model(MODEL), 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})(x)[0]""",
}
KINDS = {"max": "MaxPool", "avg": "AveragePool", "lp": "LpPool"}


def draw_model(rng):
    while True:
        x, case = draw_case(rng)
        case = {name: case.get(name) for name in ("op", "kernel", "stride", "dilation", "padding", "ceil_mode")}
        if case["op"] in KINDS and case["kernel"] and len(case["kernel"]) == x.ndim - 2:
            break
    x = np.random.default_rng(rng.getrandbits(32)).integers(-9, 10, x.shape).astype(np.float32)
    layer, opset = layer_for(x.shape, read_options(case | {"framework": "onnx"})), rng.choice([11, 13, 17, 19, 22])
    sizes = {
        name: [getattr(axis, name) for axis in layer.axes] for name in ("kernel", "stride", "dilation", "begin", "end")
    }
    attributes = {"kernel_shape": sizes["kernel"], "strides": sizes["stride"], "auto_pad": AUTO_PADS.get(layer.padding)}
    attributes["pads"] = sizes["begin"] + sizes["end"] if layer.is_padded else None
    attributes["dilations"] = sizes["dilation"] if case["dilation"] and (opset >= 19 or layer.op == "max") else None
    attributes["ceil_mode"] = 1 if layer.ceil_mode and (opset >= 19 or layer.op != "lp") else None
    attributes["count_include_pad"] = rng.choice([None, 0, 1]) if layer.op == "avg" else None
    node = helper.make_node(KINDS[layer.op], ["x"], ["y"], **attributes)
    if layer.is_global:
        node = helper.make_node(f"Global{KINDS[layer.op]}", ["x"], ["y"])
    values = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in (("x", x.shape), ("y", [None] * x.ndim))
    ]
    header = {"opset_imports": [helper.make_opsetid("", opset)], "producer_name": rng.choice(["pytorch", "other"])}
    return x, helper.make_model(helper.make_graph([node], "one", values[:1], values[1:]), ir_version=10, **header)


def jobs_for(target, count, seed):
    rng, jobs = random.Random(f"{seed} importers"), []
    while len(jobs) < count:
        x, model = draw_model(rng)
        (node,) = audit_model(model, {}, [target])
        if (finding := node.findings.get(target)) and finding.verdict != "unknown":
            try:
                refusal = poolviz.PoolingError(finding.sentence)
                expected = refusal if finding.verdict == "refuses" else run(finding.plan, x).output
            except poolviz.NotModelled:
                continue
            jobs.append((x, model, node, expected))
    return jobs


def check(pythons, arguments):
    faults = 0
    for target, reader in READERS.items():
        jobs = jobs_for(target, arguments.cases // 4, arguments.seed)
        codes = [f"import numpy as np\nMODEL = {model.SerializeToString()!r}\n{reader}" for _, model, _, _ in jobs]
        answers = real_answers(
            pythons[target], [{"code": c, "x": job[0].tolist()} for c, job in zip(codes, jobs, strict=True)]
        )
        lines = [
            f"  {x.shape} opset {model.opset_import[0].version} {model.producer_name} {node.description}: {why}"
            for (x, model, node, expected), real in zip(jobs, answers, strict=True)
            if (why := fault(x, expected, real))
        ]
        print(f"{target}'s importer: {len(lines)} wrong in {len(jobs)}", *lines[: arguments.show], sep="\n", flush=True)
        faults += len(lines)
    return faults
