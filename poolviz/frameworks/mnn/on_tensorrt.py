"""MNN on TensorRT: CAFFE padding always rounds down, and only padX and padY are read."""

from dataclasses import replace

from poolviz.frameworks import mnn
from poolviz.frameworks.lowering import lowering, staged
from poolviz.frameworks.mnn.rules import has_pads_vector, is_global
from poolviz.frameworks.tensorrt import rules as tensorrt_rules
from poolviz.plan.layer import Layer
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Stage
from poolviz.plan.steps import listed, step


def lower(layer: Layer, host: Plan) -> Plan:
    if layer.return_indices:
        raise layer.missing("indices: it builds only the first output")
    axes, ignored = layer.axes, ["ceilModel", "countType"] if layer.op == "avg" else ["ceilModel"]
    if has_pads_vector(layer.options):
        axes = tuple(replace(axis, begin=0, end=0) for axis in axes)
        ignored.append("the pads vector")
    if is_global(layer):
        axes = tuple(replace(axis, stride=axis.size) for axis in axes)
    target, is_caffe = replace(layer, axes=axes, ceil_mode=False, count_include_pad=False), layer.padding == "explicit"
    text = "MNN's {own} becomes TensorRT's {mode}. It does not pass on {ignored}."
    names = {
        "own": "CAFFE" if is_caffe else layer.padding.upper(),
        "mode": tensorrt_rules.padding_mode(target, is_caffe),
    }
    stage = Stage("Choose the padding mode", step("mode", text, **names, ignored=listed(ignored, "or")))
    return staged(tensorrt_rules.plan(target, caffe_modes=is_caffe), stage)


FRAMEWORK = lowering(
    mnn.FRAMEWORK,
    "tensorrt",
    "TensorRT",
    Evidence("read", "MNN's TRTPooling.cpp and TensorRT 8.6.1's NvInfer.h"),
    lower,
)
