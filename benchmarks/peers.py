"""Pooling in other libraries, behind one calling convention, for benchmarks.

    args = inputs(workload)
    for name, fn in peers(workload).items():
        result = fn(*args)

Every callable takes C-contiguous NC(D)(H)W float32 arrays and returns a fresh
array (`max_indices`: values and int64 per-plane indices). Graphs are prebuilt.
A name such as "torch/nhwc" is another way to drive the same library; layout
conversions are inside the call. Averages count the padding.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any, Required, TypedDict

# Both send usage reports unless told otherwise.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None

import cv2
import numpy as np
import onnxruntime as ort
import openvino as ov
import openvino.opset13 as ops
import torch
import torch.nn.functional as F
import torchvision
from onnx import TensorProto, helper

from benchmarks.workloads import boxes
from poolviz.engines.threads import THREADS

Peer = Callable[..., Any]


class Workload(TypedDict, total=False):
    """`kernel`, `stride`, `pad` and `output_size` apply to every spatial axis."""

    op: Required[str]
    shape: Required[tuple[int, ...]]
    kernel: int
    stride: int
    pad: int
    ceil: bool
    output_size: int
    n_rois: int


def _window(w: Workload) -> tuple[list[int], list[int], list[int], bool]:
    rank = len(w["shape"]) - 2
    kernel, stride, pad = w["kernel"], w.get("stride", w["kernel"]), w.get("pad", 0)
    return [kernel] * rank, [stride] * rank, [pad] * rank, w.get("ceil", False)


def inputs(w: Workload, seed: int = 0) -> tuple[np.ndarray, ...]:
    """Arguments for every peer: (x,), (x, rois), (grad, indices) or (grad,)."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(w["shape"], dtype=np.float32)
    if w["op"] in ("roi", "psroi"):
        return x, boxes(w, rng)
    if w["op"].endswith("_backward"):
        y, indices = _torch({**w, "op": "max_indices"})["torch"](x)
        grad = rng.standard_normal(y.shape, dtype=np.float32)
        return (grad, indices) if w["op"] == "max_backward" else (grad,)
    return (x,)


def _torch(w: Workload) -> dict[str, Peer]:
    torch.set_num_threads(THREADS)
    op, rank, size, t = w["op"], len(w["shape"]) - 2, w.get("output_size", 1), torch.from_numpy
    if op == "roi":
        return {"torch": lambda x, r: torchvision.ops.roi_pool(t(x), t(r), size).numpy()}
    if op == "psroi":  # torchvision's far corner is exclusive, Caffe's inclusive
        grow = np.array([0, 0, 0, 1, 1], np.float32)
        return {"torch": lambda x, r: torchvision.ops.ps_roi_pool(t(x), t(r + grow), size).numpy()}
    if op in ("adaptive_avg", "global_avg"):
        pool, args = F.adaptive_avg_pool2d, (size,)
    else:
        k, s, p, ceil = _window(w)
        if op.endswith("_backward"):
            like, aten = torch.empty(w["shape"]), torch.ops.aten
            if op == "max_backward":
                back = aten.max_pool2d_with_indices_backward.default
                return {"torch": lambda g, i: back(t(g), like, k, s, p, [1, 1], ceil, t(i)).numpy()}
            back = aten.avg_pool2d_backward.default
            return {"torch": lambda g: back(t(g), like, k, s, p, ceil, True, None).numpy()}
        pool = getattr(F, f"{op[:3]}_pool{rank}d")
        args = (k, s, p, ceil) if op == "avg" else (k, s, p, 1, ceil, op == "max_indices")

    def out(y: Any) -> Any:
        return tuple(map(out, y)) if isinstance(y, tuple) else y.contiguous().numpy()

    found: dict[str, Peer] = {"torch": lambda x: out(pool(t(x), *args))}
    if rank > 1:
        last = torch.channels_last if rank == 2 else torch.channels_last_3d
        found["torch/nhwc"] = lambda x: out(pool(t(x).contiguous(memory_format=last), *args))
    return found


def _onnx_model(w: Workload) -> bytes | None:
    op, names, outputs = w["op"], ["x"], {"y": TensorProto.FLOAT}
    shapes: list[tuple[int, ...]] = [w["shape"]]
    if op == "global_avg":
        kind, attrs = "GlobalAveragePool", {}
    elif op == "roi":
        kind, attrs = "MaxRoiPool", {"pooled_shape": [w["output_size"]] * 2}
        names, shapes = ["x", "rois"], [w["shape"], (w["n_rois"], 5)]
    elif op in ("max", "avg", "max_indices"):
        k, s, p, ceil = _window(w)
        kind = "AveragePool" if op == "avg" else "MaxPool"
        attrs = {"kernel_shape": k, "strides": s, "pads": p + p, "ceil_mode": int(ceil)}
        if op == "avg":
            attrs["count_include_pad"] = 1
        if op == "max_indices":
            outputs["i"] = TensorProto.INT64
    else:
        return None
    graph = helper.make_graph(
        [helper.make_node(kind, names, list(outputs), **attrs)],
        "pool",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in zip(names, shapes, strict=True)],
        [helper.make_tensor_value_info(n, t, [None] * len(w["shape"])) for n, t in outputs.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    model.producer_name = "pytorch"  # OpenCV counts the padding only for this producer
    return model.SerializeToString()


def _onnxruntime(w: Workload) -> dict[str, Peer]:
    op, names, model = w["op"], ("x", "rois"), _onnx_model(w)
    if model is None:
        return {}
    ort.disable_telemetry_events()

    def build(level: ort.GraphOptimizationLevel) -> Peer:
        options = ort.SessionOptions()
        options.intra_op_num_threads, options.graph_optimization_level = THREADS, level
        options.log_severity_level = 3
        run = ort.InferenceSession(model, options, ["CPUExecutionProvider"]).run
        if op == "max_indices":  # indices are whole-tensor offsets: see `agree`
            return lambda x: tuple(run(None, {"x": x}))
        return lambda *args: run(None, dict(zip(names, args, strict=False)))[0]

    levels = ort.GraphOptimizationLevel
    return {"ort": build(levels.ORT_ENABLE_ALL), "ort/nchw": build(levels.ORT_ENABLE_BASIC)}


def _caffe_net(kind: str, settings: str, bottoms: list[str], tops: list[str]) -> cv2.dnn.Net:
    """A one-layer net, for the layers with two inputs or two outputs."""
    text = "".join(f'input: "{name}" ' for name in bottoms)
    wires = [f'bottom: "{name}"' for name in bottoms] + [f'top: "{name}"' for name in tops]
    text += f'layer {{ name: "pool" type: "{kind}" {" ".join(wires)} {settings} }}'
    return cv2.dnn.readNetFromCaffe(np.frombuffer(text.encode(), np.uint8))


def _opencv(w: Workload) -> dict[str, Peer]:
    cv2.setNumThreads(THREADS)
    op, size = w["op"], w.get("output_size", 1)
    names = ["x", "rois"] if op.endswith("roi") else ["x"]
    if op == "roi":
        settings = f"roi_pooling_param {{ pooled_h: {size} pooled_w: {size} spatial_scale: 1 }}"
        net = _caffe_net("ROIPooling", settings, names, ["pool"])
    elif op == "psroi":
        classes = w["shape"][1] // size**2
        settings = f"psroi_pooling_param {{ group_size: {size} output_dim: {classes} spatial_scale: 1 }}"
        net = _caffe_net("PSROIPooling", settings, names, ["pool"])
    elif op == "max_indices":
        k, s, p, ceil = _window(w)
        window = f"kernel_size: {k[0]} stride: {s[0]} pad: {p[0]} ceil_mode: {str(ceil).lower()}"
        net = _caffe_net("Pooling", f"pooling_param {{ pool: MAX {window} }}", names, ["pool", "mask"])
    elif (model := _onnx_model(w)) is not None:
        net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    else:
        return {}

    def run(*args: np.ndarray) -> Any:
        for name, array in zip(names, args, strict=False):
            net.setInput(array, name)
        if op == "max_indices":
            y, indices = net.forwardAndRetrieve(["pool"])[0]
            return y, indices.astype(np.int64)
        return net.forward()

    def box(x: np.ndarray) -> np.ndarray:
        y = np.empty_like(x)
        for i in np.ndindex(x.shape[:2]):
            cv2.boxFilter(x[i], -1, (w["kernel"],) * 2, y[i], borderType=cv2.BORDER_CONSTANT)
        return y

    if op == "avg" and _window(w)[1] == [1, 1] and w["kernel"] == 2 * w.get("pad", 0) + 1:
        return {"opencv": run, "opencv/box": box}
    return {"opencv": run}


def _openvino(w: Workload) -> dict[str, Peer]:
    op, size = w["op"], w.get("output_size", 1)
    x = ops.parameter(w["shape"], np.float32)
    parameters = [x]
    if op == "global_avg":
        node = ops.reduce_mean(x, np.arange(2, len(w["shape"])), True)
    elif op == "adaptive_avg":
        node = ops.adaptive_avg_pool(x, np.array([size, size]))
    elif op in ("roi", "psroi"):
        parameters.append(ops.parameter((w["n_rois"], 5), np.float32))
        if op == "roi":
            node = ops.roi_pooling(*parameters, [size, size], 1.0, "max")
        else:
            node = ops.psroi_pooling(*parameters, w["shape"][1] // size**2, size, 1.0, 1, 1, "average")
    elif op in ("max", "avg", "max_indices"):
        k, s, p, ceil = _window(w)
        rounding = "ceil" if ceil else "floor"
        if op == "avg":
            node = ops.avg_pool(x, s, p, p, k, False, rounding)
        else:
            node = ops.max_pool(x, s, [1] * len(k), p, p, k, rounding, axis=2)
    else:
        return {}
    outputs = node.outputs() if op == "max_indices" else [node.output(0)]
    config = {"INFERENCE_NUM_THREADS": THREADS, "INFERENCE_PRECISION_HINT": "f32"}
    request = ov.Core().compile_model(ov.Model(outputs, parameters), "CPU", config).create_infer_request()
    specs = [(tuple(o.shape), o.element_type.to_dtype()) for o in outputs]

    def run(*args: np.ndarray) -> Any:  # binding the arrays avoids `infer`'s copies
        ys = tuple(np.empty(*spec) for spec in specs)
        for i, y in enumerate(ys):
            request.set_output_tensor(i, ov.Tensor(y, shared_memory=True))
        request.infer(args, share_inputs=True, share_outputs=True)
        return ys if op == "max_indices" else ys[0]

    return {"openvino": run}


def peers(workload: Workload) -> dict[str, Peer]:
    """Every peer that implements `workload`, to be called as `fn(*inputs(workload))`."""
    builders = (_torch, _onnxruntime, _opencv, _openvino)
    return {name: fn for build in builders for name, fn in build(workload).items()}


def agree(workload: Workload, got: Any, want: Any, tolerance: float = 1e-5) -> float:
    """The fraction of output values on which two results agree (1.0: all of them)."""
    if workload["op"] == "max_indices":
        plane = int(np.prod(workload["shape"][2:]))
        return min(agree({**workload, "op": "max"}, got[0], want[0]), np.mean(got[1] % plane == want[1] % plane))
    if got.shape != want.shape:
        return 0.0
    return float(np.isclose(got, want, tolerance, tolerance, equal_nan=True).mean())
