"""What `audit` says of a runtime, against that runtime reading the same one-node model."""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper, printer

import poolviz
from conformance.cases import draw_case
from conformance.judging import fault
from conformance.running import real_answers
from poolviz.engines.forward import run
from poolviz.engines.tuning import GENERAL
from poolviz.frameworks import layer_for
from poolviz.frameworks.script import AUTO_PADS
from poolviz.models.audit import audit_model
from poolviz.models.onnx_file import open_model
from poolviz.plan.options import read_options

_OPENCV = """import cv2
def outputs(x):
    net = cv2.dnn.readNetFromONNX(np.frombuffer(MODEL, np.uint8))
    net.setInput(cv2.Mat(x, wrap_channels=False))
    return net.forward(OUTPUTS)"""
READERS = {
    "onnxruntime": "import onnxruntime\ndef outputs(x): return onnxruntime.InferenceSession(MODEL).run(None, {'x': x})",
    "opencv": _OPENCV,
    "opencv5": _OPENCV,
    "openvino": """import openvino
def outputs(x):
    core = openvino.Core()
    return core.compile_model(core.read_model(MODEL), 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})(x).to_tuple()""",
}
STEP = 1 / 8  # of a quantised output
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


def _with_type(rng, model):
    types = [TensorProto.FLOAT16, TensorProto.DOUBLE, rng.choice([TensorProto.INT8, TensorProto.UINT8])]
    model.graph.input[0].type.tensor_type.elem_type = model.graph.output[0].type.tensor_type.elem_type = rng.choice(
        types
    )


def _with_indices(rng, model):
    if (node := model.graph.node[0]).op_type == "MaxPool":
        node.output.append("indices")
        node.attribute.append(helper.make_attribute("storage_order", int(rng.random() < 0.3)))
        if rng.random() < 0.8:
            model.graph.output.append(model.graph.output[0])
            model.graph.output[1].name, model.graph.output[1].type.tensor_type.elem_type = "indices", TensorProto.INT64


def _unpooled(rng, model):
    if (node := model.graph.node[0]).op_type == "MaxPool":
        window = {
            each.name: list(each.ints) for each in node.attribute if each.name in ("kernel_shape", "strides", "pads")
        }
        shape = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
        node.output[:] = ["pooled", "indices"]
        model.graph.initializer.append(numpy_helper.from_array(np.array(shape), "shape"))
        model.graph.node.append(
            helper.make_node("MaxUnpool", [*node.output, "shape"][: rng.choice([2, 3])], ["y"], **window)
        )


def _quantised(rng, model):
    node = model.graph.node[0]
    if "Average" in node.op_type and all(each.name != "dilations" for each in node.attribute):
        kind, zero = rng.choice([(TensorProto.INT8, 0), (TensorProto.UINT8, 128)])
        node.op_type, node.domain = f"QLinear{node.op_type}", "com.microsoft"
        node.input[:], node.output[:] = ["bytes", "one", "zero", "step", "zero"], ["pooled"]
        model.graph.node.insert(0, helper.make_node("QuantizeLinear", ["x", "one", "zero"], ["bytes"]))
        model.graph.node.append(helper.make_node("DequantizeLinear", ["pooled", "step", "zero"], ["y"]))
        constants = {"one": (TensorProto.FLOAT, 1), "step": (TensorProto.FLOAT, STEP), "zero": (kind, zero)}
        model.graph.initializer.extend(helper.make_tensor(name, t, [], [v]) for name, (t, v) in constants.items())
        model.opset_import.add(domain="com.microsoft", version=1)


def _of_boxes(rng, model):
    """The boxes are the two samples that `audit` uses."""
    if len(model.graph.input[0].type.tensor_type.shape.dim) != 4:
        return
    model.opset_import[0].version = opset = rng.choice([11, 16, 16, 22])
    bins, scale = [rng.randint(1, 3) for _ in "hw"], rng.choice([None, 0.5])
    node = helper.make_node("MaxRoiPool", ["x", "rois"], ["y"], pooled_shape=bins, spatial_scale=scale)
    if rng.random() < 0.8:
        given = {"output_height": bins[0], "output_width": bins[1], "spatial_scale": scale}
        given |= {"mode": rng.choice([None, "max"]), "sampling_ratio": rng.choice([None, 0, 2])}
        modes = [None, "half_pixel", "output_half_pixel"] if opset >= 16 else [None]
        node = helper.make_node(
            "RoiAlign", ["x", "boxes", "batch"], ["y"], coordinate_transformation_mode=rng.choice(modes), **given
        )
    model.graph.node[0].CopyFrom(node)
    rois = np.array(audit_model(model, {}, ["onnx"])[0].options["rois"].tolist(), np.float32)
    arrays = {"rois": rois, "boxes": rois[:, 1:], "batch": rois[:, 0].astype(np.int64)}
    model.graph.initializer.extend(numpy_helper.from_array(arrays[name], name) for name in node.input[1:])


def _is_quantised(model):
    return model.graph.node[0].op_type == "QuantizeLinear"


def in_function(rng, model):
    opsets = [helper.make_opsetid("", rng.choice([13, model.opset_import[0].version]))]
    model.functions.append(helper.make_function("local", "Block", ["x"], ["y"], model.graph.node, opsets))
    model.graph.node[0].CopyFrom(helper.make_node("Block", ["x"], ["y"], domain="local"))
    model.opset_import.add(domain="local", version=1)


def of_another_opset(rng, model):
    model.opset_import[0].version = rng.choice([7, 9, 10, 17, 24])


VARIATIONS = (
    _with_type,
    _with_type,
    _with_indices,
    _with_indices,
    _unpooled,
    _quantised,
    _of_boxes,
    in_function,
    of_another_opset,
)


def draw_varied_model(rng, variations=VARIATIONS):
    """Half of the models are plain."""
    x, model = draw_model(rng)
    if rng.random() < 0.5:
        rng.choice(variations)(rng, model)
    return (abs(x) if dtype_of(model) == "uint8" else x), model


def dtype_of(model):
    return helper.tensor_dtype_to_np_dtype(model.graph.input[0].type.tensor_type.elem_type).name


def audited(target, model, x):
    """What `audit` says that the runtime gives: its outputs or a refusal, or None if it does not say."""
    nodes = audit_model(open_model(model.SerializeToString()), {}, [target])
    findings = [node.findings.get(target) for node in nodes]
    if not all(findings):
        return None
    if refusal := next((each for each in findings if each.verdict == "refuses"), None):
        return (
            poolviz.PoolingError(refusal.sentence) if refusal is findings[0] or findings[0].verdict == "same" else None
        )
    if findings[0].plan is None or (findings[1:] and any(each.verdict != "same" for each in findings)):
        return None
    if findings[0].plan.unknown and _is_quantised(model):
        return np.full(findings[0].plan.output_shape, np.nan)  # only the shape is claimed
    try:
        result = run(findings[0].plan, x, tuning=GENERAL)
    except poolviz.NotModelled:
        return None
    if findings[1:]:
        np.put(unpooled := np.zeros_like(x), result.indices, result.output)
        return unpooled
    if _is_quantised(model):
        return result.output if np.isfinite(result.output).all() else None
    if len(model.graph.output) == 1:
        return result.output
    if any(each.name == "storage_order" and each.i for each in model.graph.node[0].attribute):
        if (result.indices < 0).any() or findings[0].plan.has_empty_window:
            return None
        planes, cells = np.divmod(result.indices, x[0, 0].size)
        by_column = np.ravel_multi_index(np.unravel_index(cells, x.shape[2:]), x.shape[2:], order="F")
        return result.output, planes * x[0, 0].size + by_column
    return result.output, result.indices


def fault_in(model, x, expected, real):
    """As `fault`, less what a type cannot hold: digits, and the lowest float32."""
    is_coarse = _is_quantised(model) or dtype_of(model) in ("float16", "int8", "uint8")
    theirs = np.array(next(iter(real.get("arrays", [])), []))
    if is_coarse and isinstance(expected, np.ndarray) and theirs.shape == expected.shape:
        is_near = np.isclose(expected, theirs, 3e-3, 0.51 * STEP if _is_quantised(model) else 0.01)
        is_lowest = (expected < -1e38) & (theirs <= (0 if dtype_of(model) == "uint8" else -128))
        is_unclaimed = _is_quantised(model) and np.isnan(expected).all()
        expected = np.where(is_near | is_lowest | is_unclaimed, theirs, expected)
    return fault(x, expected, real)


def code_for(target, model):
    constants = f"MODEL = {model.SerializeToString()!r}\nOUTPUTS = {[each.name for each in model.graph.output]}"
    pool = f"def pool(x): return tuple(outputs(x.astype({dtype_of(model)!r})))"
    return f"import numpy as np\n{constants}\n{READERS[target]}\n{pool}"


def jobs_for(target, count, seed):
    rng, jobs = random.Random(f"{seed} importers"), []
    while len(jobs) < count:
        x, model = draw_varied_model(rng)
        if (expected := audited(target, model, x)) is not None:
            jobs.append((x, model, expected))
    return jobs


def one_line(model):
    return " ".join(printer.to_text(model).split())


def check(pythons, arguments):
    faults = 0
    for target in READERS:
        jobs = jobs_for(target, arguments.cases // 4, arguments.seed)
        answers = real_answers(pythons[target], [{"code": code_for(target, m), "x": x.tolist()} for x, m, _ in jobs])
        lines = [
            f"  {one_line(model)}: {why}"
            for (x, model, expected), real in zip(jobs, answers, strict=True)
            if (why := fault_in(model, x, expected, real))
        ]
        print(f"{target}'s importer: {len(lines)} wrong in {len(jobs)}", *lines[: arguments.show], sep="\n", flush=True)
        faults += len(lines)
    return faults
