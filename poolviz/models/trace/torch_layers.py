"""PyTorch's built-in layers. A rule's parameters, after the run and the input, are its layer's own."""

from collections.abc import Callable
from functools import partial
from typing import Any

from poolviz.models.trace import shapes, windows
from poolviz.models.trace import torch_functions as functions
from poolviz.models.trace.mismatches import mismatch
from poolviz.models.trace.run import TraceRun, on_line
from poolviz.models.trace.shapes import same
from poolviz.models.trace.unknowns import Failure, known
from poolviz.models.trace.values import Tensor, as_size, integers
from poolviz.plan.steps import times

# The settings that give a layer's weight its shape, in order.
_WEIGHT_SIZES = (
    "out_features",
    "in_features",
    "num_embeddings",
    "embedding_dim",
    "num_features",
    "num_channels",
    "num_parameters",
    "normalized_shape",
)


def conv(
    rank: int,
    run: TraceRun,
    x: Any,
    in_channels: Any,
    out_channels: Any,
    kernel_size: Any,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
    bias: Any = True,
    padding_mode: Any = "zeros",
    *,
    weight: Any = None,
) -> Tensor:
    if padding_mode != "zeros" and padding != "valid":  # a padding layer comes first, with its own limits
        spans = zip(integers("The kernel", kernel_size, rank), integers("The dilation", dilation, rank), strict=True)
        sides = [-(-(k - 1) * d // 2) for k, d in spans] if padding == "same" else integers("padding", padding, rank)
        widths = [side for side in sides[::-1] for _ in range(2)]
        run.forget(functions.pad(run, windows.as_map(run, x, rank).x, widths, padding_mode))
    return functions.conv(rank, run, x, weight, None, stride, padding, dilation, groups)


def conv_transpose(
    rank: int,
    run: TraceRun,
    x: Any,
    in_channels: Any,
    out_channels: Any,
    kernel_size: Any,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    bias: Any = True,
    dilation: Any = 1,
    padding_mode: Any = "zeros",
    *,
    weight: Any = None,
) -> Tensor:
    return functions.conv_transpose(rank, run, x, weight, None, stride, padding, output_padding, groups, dilation)


def linear(
    run: TraceRun, x: Any, in_features: Any, out_features: Any, bias: Any = True, *, weight: Any = None
) -> Tensor:
    return functions.linear(run, x, weight)


def make_weights(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    """The attributes that a layer makes of its settings, and that code around it may read or replace."""
    if "in_channels" in settings:
        return _conv_weights(name, settings)
    sizes = [settings[each] for each in _WEIGHT_SIZES if each in settings]
    if not sizes:
        return {}
    shape = tuple(sizes[0] if isinstance(sizes[0], tuple | list) else sizes)
    statistics = ("running_mean", "running_var") if settings.get("track_running_stats") else ()
    made: dict[str, Any] = {"weight": None, "bias": None} | {each: Tensor(shape) for each in statistics}
    if settings.get("affine") is not False and settings.get("elementwise_affine") is not False:
        made |= {"weight": Tensor(shape), "bias": _bias(settings, shape[:1] if name == "Linear" else shape)}
    return made


def _bias(settings: dict[str, Any], shape: tuple[Any, ...]) -> Tensor | None:
    return None if settings.get("bias") is False else Tensor(shape)


def _conv_weights(name: str, settings: dict[str, Any]) -> dict[str, Any]:
    rank, groups = int(name[-2]), as_size(settings["groups"])
    takes, gives = settings["in_channels"], settings["out_channels"]
    if isinstance(groups, int) and any(isinstance(size, int) and size % groups for size in (takes, gives)):
        raise Failure(f"{name}'s channels, {takes} and {gives}, must divide by its {groups} groups.")
    names = ("kernel_size", "stride", "padding", "dilation")
    made: dict[str, Any] = {each: (settings[each],) * rank for each in names if isinstance(settings[each], int)}
    kernel = (
        settings["kernel_size"]
        if isinstance(settings["kernel_size"], tuple | list)
        else [settings["kernel_size"]] * rank
    )
    whole, grouped = (takes, gives) if "Transpose" in name else (gives, takes)
    if not shapes.is_one(groups):
        grouped = 1 if grouped is groups else known("The number of channels", grouped) // groups
    return made | {"weight": Tensor((whole, grouped, *kernel)), "bias": _bias(settings, (gives,))}


def batch_norm(
    ranks: range,
    run: TraceRun,
    x: Any,
    num_features: Any,
    eps: Any = 1e-5,
    momentum: Any = 0.1,
    affine: Any = True,
    track_running_stats: Any = True,
    bias: Any = True,
) -> Tensor:
    shapes.check_rank(run, x := run.tensor(x), ranks)
    if affine or track_running_stats:
        windows.check_channels(run, x, 1, num_features)
    if not track_running_stats:
        _check_several(run, x, (x.shape[0], *x.shape[2:]))
    elif all(map(shapes.is_one, (x.shape[0], *x.shape[2:]))):
        run.note(
            f"The {run.step.name}{on_line(run.line)} has one value for each channel. That runs in eval mode, "
            "but fails in training, which needs a batch of at least 2."
        )
    return same(run, x)


def instance_norm(
    rank: int,
    run: TraceRun,
    x: Any,
    num_features: Any,
    eps: Any = 1e-5,
    momentum: Any = 0.1,
    affine: Any = False,
    track_running_stats: Any = False,
    bias: Any = True,
) -> Tensor:
    seen = windows.as_map(run, x, rank)
    if affine or track_running_stats:
        windows.check_channels(run, seen.x, len(seen.batch), num_features)
    if not track_running_stats:
        _check_several(run, seen.x, seen.spatial)
    return same(run, x)


def group_norm(
    run: TraceRun, x: Any, num_groups: Any, num_channels: Any, eps: Any = 1e-5, affine: Any = True, bias: Any = True
) -> Tensor:
    shapes.check_rank(run, x := run.tensor(x), range(2, 99))
    if affine:
        windows.check_channels(run, x, 1, num_channels)
    each, rest = divmod(known("The number of channels", x.shape[1]), known("num_groups", num_groups))
    if rest:
        raise Failure(f"The channels of {x} do not divide into {num_groups} groups.", line=run.step.built_line)
    _check_several(run, x, (x.shape[0], each, *x.shape[2:]))
    return same(run, x)


def _check_several(run: TraceRun, x: Tensor, sizes: tuple[Any, ...]) -> None:
    if all(map(shapes.is_one, sizes)):
        raise Failure(f"{run.step.name} needs more than one value to normalise, and is given {x}.", kind="too small")


def layer_norm(
    run: TraceRun, x: Any, normalized_shape: Any, eps: Any = 1e-5, elementwise_affine: Any = True, bias: Any = True
) -> Tensor:
    x, wanted = run.tensor(x), normalized_shape if isinstance(normalized_shape, tuple | list) else [normalized_shape]
    if not 0 < len(wanted) <= x.rank or not all(map(run.agree, wanted, x.shape[-len(wanted) :])):
        sentence = f"LayerNorm takes a shape that ends in {times(wanted)}, but is given {x}."
        if len(wanted) == 1 and x.rank:
            raise mismatch(run, x, x.rank - 1, wanted[0], sentence)
        raise Failure(sentence, f"Write {list(x.shape[-len(wanted) :])} in its place.", run.step.built_line)
    return same(run, x)


def dropout(ranks: range, run: TraceRun, x: Any, p: Any = 0.5, inplace: Any = False) -> Tensor:
    return shapes.with_rank(ranks, run, x)


def prelu(run: TraceRun, x: Any, num_parameters: Any = 1, init: Any = 0.25) -> Tensor:
    if not shapes.is_one(num_parameters):
        windows.check_channels(run, run.tensor(x), 1, num_parameters)
    return same(run, x)


def padding_layer(rank: int, mode: str, run: TraceRun, x: Any, padding: Any, value: Any = 0) -> Tensor:
    return functions.pad(run, x, [padding] * 2 * rank if isinstance(padding, int) else padding, mode, value)


def unpool(
    rank: int,
    run: TraceRun,
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    *,
    indices: Any = None,
    output_size: Any = None,
) -> Tensor:
    return functions.unpool(rank, run, x, indices, kernel_size, stride, padding, output_size)


def embedding(run: TraceRun, x: Any, num_embeddings: Any, embedding_dim: Any, *settings: Any, **named: Any) -> Tensor:
    return run.record("linear", [x := run.tensor(x)], (*x.shape, embedding_dim))


def recurrent(
    states: int,
    run: TraceRun,
    x: Any,
    input_size: Any,
    hidden_size: Any,
    num_layers: Any = 1,
    bias: Any = True,
    batch_first: Any = False,
    dropout: Any = 0,
    bidirectional: Any = False,
) -> Any:
    shapes.check_rank(run, x := run.tensor(x), range(2, 4))
    windows.check_channels(run, x, -1, input_size, "feature", steps_first=not batch_first)
    directions, batch = 2 if bidirectional else 1, x.shape[:-2] if batch_first else x.shape[1:-1]
    made = run.record("linear", [x], (*x.shape[:-1], as_size(hidden_size) * directions))
    last = tuple(Tensor((as_size(num_layers) * directions, *batch, hidden_size), made.source) for _ in range(states))
    return made, last if states > 1 else last[0]


_PADDING = {"Zero": "constant", "Constant": "constant", "Reflection": "reflect", "Replication": "replicate"}
_RULES: dict[str, Callable[..., Any]] = {
    "ReLU ReLU6 LeakyReLU RReLU ELU SELU CELU GELU SiLU Mish Sigmoid LogSigmoid Tanh Hardtanh Hardsigmoid Hardswish "
    "Softplus Softsign Softshrink Hardshrink Tanhshrink Threshold Identity "
    "StochasticDepth": same,
    "Dropout Dropout3d AlphaDropout": partial(dropout, range(99)),
    "Dropout1d": partial(dropout, range(2, 4)),
    "Dropout2d": partial(dropout, range(2, 99)),
    "Softmax2d": partial(shapes.with_rank, range(3, 5)),
    "LocalResponseNorm CrossMapLRN2d": partial(shapes.with_rank, range(3, 99)),
    "Softmax LogSoftmax Softmin": functions.softmax,
    "Linear": linear,
    "Flatten": lambda run, x, start_dim=1, end_dim=-1: shapes.flatten(run, x, start_dim, end_dim),
    "Unflatten": functions.unflatten,
    "Upsample UpsamplingNearest2d": functions.interpolate,
    "UpsamplingBilinear2d": partial(functions.interpolate, mode="bilinear"),
    "PixelShuffle": functions.pixel_shuffle,
    "PixelUnshuffle": functions.pixel_unshuffle,
    "BatchNorm1d": partial(batch_norm, range(2, 4)),
    "BatchNorm2d": partial(batch_norm, range(4, 5)),
    "BatchNorm3d": partial(batch_norm, range(5, 6)),
    "SyncBatchNorm": partial(batch_norm, range(2, 99)),
    "GroupNorm": group_norm,
    "LayerNorm": layer_norm,
    "PReLU": prelu,
    "Embedding": embedding,
    "LSTM": partial(recurrent, 2),
    "GRU": partial(recurrent, 1),
}
for _rank in (1, 2, 3):
    _RULES[f"Conv{_rank}d"] = partial(conv, _rank)
    _RULES[f"ConvTranspose{_rank}d"] = partial(conv_transpose, _rank)
    _RULES[f"InstanceNorm{_rank}d"] = partial(instance_norm, _rank)
    _RULES[f"MaxUnpool{_rank}d"] = partial(unpool, _rank)
    _RULES |= {f"{kind}Pad{_rank}d": partial(padding_layer, _rank, mode) for kind, mode in _PADDING.items()}
LAYERS = {name: rule for names, rule in _RULES.items() for name in names.split()}
