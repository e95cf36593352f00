"""What `audit` says of a runtime, against that runtime reading the same one-node model."""

import random

import numpy as np
from onnx import TensorProto, helper, printer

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


def audited(target, model, x):
    """What `audit` says that the runtime gives: an array or a refusal, or None if it does not know."""
    finding = audit_model(model, {}, [target])[0].findings.get(target)
    if finding is None or finding.verdict == "unknown":
        return None
    try:
        return poolviz.PoolingError(finding.sentence) if finding.verdict == "refuses" else run(finding.plan, x).output
    except poolviz.NotModelled:
        return None


def code_for(target, model):
    return f"import numpy as np\nMODEL = {model.SerializeToString()!r}\n{READERS[target]}"


def jobs_for(target, count, seed):
    rng, jobs = random.Random(f"{seed} importers"), []
    while len(jobs) < count:
        x, model = draw_model(rng)
        if (expected := audited(target, model, x)) is not None:
            jobs.append((x, model, expected))
    return jobs


def check(pythons, arguments):
    faults = 0
    for target in READERS:
        jobs = jobs_for(target, arguments.cases // 4, arguments.seed)
        answers = real_answers(pythons[target], [{"code": code_for(target, m), "x": x.tolist()} for x, m, _ in jobs])
        lines = [
            f"  {' '.join(printer.to_text(model).split())}: {why}"
            for (x, model, expected), real in zip(jobs, answers, strict=True)
            if (why := fault(x, expected, real))
        ]
        print(f"{target}'s importer: {len(lines)} wrong in {len(jobs)}", *lines[: arguments.show], sep="\n", flush=True)
        faults += len(lines)
    return faults
