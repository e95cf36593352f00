"""MNN on Core ML: CAFFE padding becomes a layer of zeros, and averages never count padding."""

from dataclasses import replace

from poolviz.frameworks import coreml, mnn
from poolviz.frameworks.lowering import lowering, staged
from poolviz.frameworks.mnn.rules import has_pads_vector, is_global
from poolviz.plan import rules
from poolviz.plan.layer import Layer
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.stages import Piece, Stage
from poolviz.plan.steps import step


def lower(layer: Layer, host: Plan) -> Plan:
    if layer.return_indices:
        raise layer.missing("indices: it builds only the first output")
    stages, mode = [], layer.padding
    # Upstream tests padX alone, so padding only the height is lost.
    pads_first = mode == "explicit" and (has_pads_vector(layer.options) or layer.axes[1].begin > 0)
    target = replace(layer, count_include_pad=False, ceil_mode=mode == "explicit" and not pads_first)
    if pads_first and layer.is_padded:
        stages.append(_padding_stage(layer))
        target = replace(target, fill=0.0, axes=tuple(rules.fill_padding(a, a.begin, a.end) for a in layer.axes))
    else:
        target = replace(target, axes=tuple(replace(axis, begin=0, end=0) for axis in layer.axes))
    if is_global(layer):  # Core ML takes the kernel from the padded input
        target = replace(target, padding="valid", axes=tuple(replace(a, kernel=a.size) for a in target.axes))
    kind = (
        "includeLastPixel, which rounds up"
        if target.ceil_mode
        else "same"
        if layer.is_same
        else "valid, which rounds down"
    )
    text = "Core ML's padding type is {kind}, with no padding of its own, whatever ceilModel and countType say."
    if layer.is_same:
        text = "Core ML's padding type is {kind}, and an average leaves padding out, whatever countType says."
    return staged(coreml.plan(target), *stages, Stage("Add the pooling layer", step("pool", text, kind=kind)))


def _padding_stage(layer: Layer) -> Stage:
    bars = tuple(
        (Piece("zeros", axis.begin, "fill"), Piece("input", axis.size, "input"), Piece("zeros", axis.end, "fill"))
        for axis in layer.axes
    )
    return Stage("Add a padding layer", step("pad", "The padding becomes zeros, which the pool takes for data."), bars)


FRAMEWORK = lowering(
    mnn.FRAMEWORK,
    "coreml",
    "Core ML",
    Evidence("read", "MNN's CoreMLPool.cpp and Core ML's NeuralNetwork.proto"),
    lower,
)
