"""Keras's built-in layers. A rule's parameters, after the run and the input, are its layer's own."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from poolviz.frameworks.tensorflow.pasted import LAYOUTS
from poolviz.models.trace import shapes, windows
from poolviz.models.trace.run import TraceRun, on_line
from poolviz.models.trace.shapes import same
from poolviz.models.trace.unknowns import Failure, Stop, known
from poolviz.models.trace.values import Tensor, as_size, integer, integers
from poolviz.models.trace.windows import FeatureMap


def _map(run: TraceRun, x: Any, rank: int, data_format: Any) -> FeatureMap:
    return windows.as_map(run, x, rank, LAYOUTS[(data_format or run.layout).lower()], needs_batch=True)


def _padding(padding: Any, *others: str) -> str:
    if not isinstance(padding := known("padding", padding), str) or padding.lower() not in ("same", "valid", *others):
        raise Stop(f"padding is {padding!r}, where Keras takes 'same' or 'valid'.")
    return padding.lower().replace("causal", "same")


def conv(
    rank: int,
    run: TraceRun,
    x: Any,
    filters: Any,
    kernel_size: Any,
    strides: Any = 1,
    padding: Any = "valid",
    data_format: Any = None,
    dilation_rate: Any = 1,
    groups: Any = 1,
    *,
    depth_multiplier: Any = 1,
) -> Tensor:
    seen, kernel = _map(run, x, rank, data_format), integers("kernel_size", kernel_size, rank)
    stride, dilation = integers("strides", strides, rank), integers("dilation_rate", dilation_rate, rank)
    if max(stride) > 1 and max(dilation) > 1:
        raise Stop(f"{run.step.name} has both a stride and a dilation, which most of Keras's layers refuse.")
    if groups != 1 and (known("The channels", seen.channels) % groups or known("filters", filters) % groups):
        raise Failure(f"The channels of {seen.x}, and the {filters} filters, must divide into {groups} groups.")
    padding = _padding(padding, "causal") if rank == 1 else _padding(padding)
    return windows.convolve(run, seen, filters, kernel, stride=stride, padding=padding, dilation=dilation)


def depthwise_conv(
    rank: int,
    run: TraceRun,
    x: Any,
    kernel_size: Any,
    strides: Any = 1,
    padding: Any = "valid",
    depth_multiplier: Any = 1,
    data_format: Any = None,
    dilation_rate: Any = 1,
) -> Tensor:
    filters = _map(run, x, rank, data_format).channels * as_size(depth_multiplier)
    return conv(rank, run, x, filters, kernel_size, strides, padding, data_format, dilation_rate)


def conv_transpose(
    rank: int,
    run: TraceRun,
    x: Any,
    filters: Any,
    kernel_size: Any,
    strides: Any = 1,
    padding: Any = "valid",
    output_padding: Any = None,
    data_format: Any = None,
    dilation_rate: Any = 1,
) -> Tensor:
    if output_padding is not None:
        raise Stop("Versions of Keras differ on what output_padding gives.")
    axes = []
    for kernel, stride, dilation in zip(
        *(integers("A setting", each, rank) for each in (kernel_size, strides, dilation_rate)), strict=True
    ):
        span = (kernel - 1) * dilation + 1
        axes.append((stride, span, stride - span if _padding(padding) == "same" else max(stride - span, 0)))
    return windows.convolve_transposed(run, _map(run, x, rank, data_format), filters, axes)


def dense(run: TraceRun, x: Any, units: Any, activation: Any = None) -> Tensor:
    if (x := run.tensor(x)).rank < 2:
        raise Failure(f"Dense takes a batch of features, but is given {x}.")
    if x.rank > 3:
        run.note(f"The Dense{on_line(run.line)} is given {x}, and works on its last axis. Is a Flatten missing?")
    return run.record("linear", [x], (*x.shape[:-1], units))


def flatten(run: TraceRun, x: Any, data_format: Any = None) -> Tensor:
    return shapes.flatten(run, x, 1) if run.tensor(x).rank > 1 else shapes.unsqueeze(run, x, 1)


def reshape(run: TraceRun, x: Any, target_shape: Any) -> Tensor:
    return shapes.reshape(run, x := run.tensor(x), (x.shape[0], *target_shape))


def permute(run: TraceRun, x: Any, dims: Any) -> Tensor:
    return shapes.permute(run, run.tensor(x), (0, *dims))


def repeat_vector(run: TraceRun, x: Any, n: Any) -> Tensor:
    shapes.check_rank(run, x, range(2, 3))
    return run.record("reshape", [x], (x.shape[0], n, x.shape[1]))


def concatenate(run: TraceRun, tensors: Any, axis: Any = -1) -> Tensor:
    return shapes.concatenate(run, tensors, axis)


def _pad(run: TraceRun, seen: FeatureMap, amounts: Any, sign: int) -> Tensor:
    rank = len(seen.spatial)
    each_axis = amounts if isinstance(amounts, tuple | list) and rank > 1 else [amounts] * rank
    if any(isinstance(pair, tuple | list) and len(pair) != 2 for pair in each_axis):
        raise Stop(f"{run.step.name} takes a number, or a pair, for each axis.")
    pairs = [[sign * as_size(integer("A side", side)) for side in integers("A side", pair, 2)] for pair in each_axis]
    if any(size + sum(pair) < 1 for size, pair in zip(seen.spatial, pairs, strict=True)):
        raise Failure(f"{run.step.name} would leave nothing of {seen.x}.", kind="too small")
    return windows.pad(run, seen.x, seen._replace(batch=((0, 0),)).shape((0, 0), pairs), 0.0)


def zero_padding(rank: int, run: TraceRun, x: Any, padding: Any = 1, data_format: Any = None) -> Tensor:
    return _pad(run, _map(run, x, rank, data_format), padding, 1)


def cropping(rank: int, run: TraceRun, x: Any, cropping: Any = None, data_format: Any = None) -> Tensor:
    return _pad(run, _map(run, x, rank, data_format), rank % 2 if cropping is None else cropping, -1)


def upsampling(
    rank: int, run: TraceRun, x: Any, size: Any = 2, data_format: Any = None, interpolation: Any = None
) -> Tensor:
    seen = _map(run, x, rank, data_format)
    pairs = list(zip(seen.spatial, integers("size", size, rank), strict=True))
    sums = dict.fromkeys(f"{old} × {factor} = {old * factor}" for old, factor in pairs)
    return windows.resize(run, seen, [math.prod(pair) for pair in pairs], *sums)


def resizing(run: TraceRun, x: Any, height: Any, width: Any, interpolation: Any = None, seed: Any = None) -> Tensor:
    run.forget(augmentation(run, x))
    return windows.resize(run, _map(run, x, 2, None), integers("The size", (height, width), 2))


def normalization(run: TraceRun, x: Any, axis: Any = -1, *settings: Any, **named: Any) -> Tensor:
    return shapes.along(run, x, axis)


def augmentation(run: TraceRun, x: Any, *settings: Any, **named: Any) -> Tensor:
    if run.tensor(x).rank != 4:
        raise Stop(f"{run.step.name} is followed only on a batch of images, and is given {x}.")
    return same(run, x)


def merge(run: TraceRun, tensors: Any) -> Tensor:
    if len({run.tensor(x).rank for x in tensors}) > 1:
        raise Stop("Keras lines up tensors with different numbers of axes in its own way, which is not followed.")
    return shapes.broadcast(run, *tensors)


def _keep_steps(run: TraceRun, x: Tensor) -> tuple[str, int | None]:
    """The fix, and its line, for a recurrent layer whose input is no sequence."""
    for layer in (run.layers[at] for at in sorted(run.ancestors([x.source]), reverse=True) if at >= 0):
        if len(layer.input_shape) == 3 > x.rank:
            fix = "Give it return_sequences=True" if layer.kind == "linear" else "Leave it out, or use MaxPooling1D(2)"
            return f"{layer.name}{on_line(layer.line)} removes the steps. {fix}.", layer.built_line
    return "Put a Reshape((steps, features)) before it.", None


def recurrent(
    run: TraceRun, x: Any, units: Any, *, return_sequences: Any = False, dropout: Any = 0, recurrent_dropout: Any = 0
) -> Tensor:
    if (x := run.tensor(x)).rank != 3:
        raise Failure(f"{run.step.name} takes batch × steps × features, but is given {x}.", *_keep_steps(run, x))
    return run.record("linear", [x], (*x.shape[: 2 if return_sequences else 1], units))


def embedding(run: TraceRun, x: Any, input_dim: Any, output_dim: Any, *, mask_zero: Any = False) -> Tensor:
    return run.record("linear", [x := run.tensor(x)], (*x.shape, output_dim))


_RULES: dict[str, Callable[..., Any]] = {
    "Activation ReLU LeakyReLU PReLU ELU ThresholdedReLU Dropout AlphaDropout GaussianNoise GaussianDropout "
    "Rescaling Normalization Identity Masking InputLayer": same,
    "RandomFlip RandomRotation RandomZoom RandomContrast RandomBrightness RandomTranslation": augmentation,
    "BatchNormalization LayerNormalization UnitNormalization Softmax": normalization,
    "Dense": dense,
    "Flatten": flatten,
    "Reshape": reshape,
    "Permute": permute,
    "Resizing CenterCrop RandomCrop": resizing,
    "Add Subtract Multiply Average Maximum Minimum": merge,
    "Concatenate": concatenate,
    "LSTM GRU SimpleRNN": recurrent,
    "RepeatVector": repeat_vector,
    "Embedding": embedding,
}
for _rank in (1, 2, 3):
    _RULES[f"Conv{_rank}D Convolution{_rank}D SeparableConv{_rank}D"] = partial(conv, _rank)
    _RULES[f"Conv{_rank}DTranspose Convolution{_rank}DTranspose"] = partial(conv_transpose, _rank)
    _RULES[f"DepthwiseConv{_rank}D"] = partial(depthwise_conv, _rank)
    _RULES[f"ZeroPadding{_rank}D"] = partial(zero_padding, _rank)
    _RULES[f"Cropping{_rank}D"] = partial(cropping, _rank)
    _RULES[f"SpatialDropout{_rank}D"] = partial(shapes.with_rank, range(_rank + 2, _rank + 3))
    _RULES[f"UpSampling{_rank}D"] = partial(upsampling, _rank)
LAYERS = {name: rule for names, rule in _RULES.items() for name in names.split()}
