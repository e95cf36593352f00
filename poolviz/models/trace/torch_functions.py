"""PyTorch's functions and tensor methods, as a table of shape rules."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from poolviz.frameworks.calls import Call
from poolviz.frameworks.pytorch import pasted
from poolviz.models.trace import shapes, windows
from poolviz.models.trace.mismatches import mismatch, moving, stray_axis, written_linear
from poolviz.models.trace.python import MOST_ITEMS, ignore, unchanged
from poolviz.models.trace.run import TraceRun, on_line
from poolviz.models.trace.shapes import axis_of, replaced, same
from poolviz.models.trace.strides import can_view, strides_of
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, known, resolved
from poolviz.models.trace.values import NO_VALUES, Tensor, as_size, integer, integers
from poolviz.plan.steps import times

_RANKS: dict[str, tuple[int, ...]] = dict.fromkeys(("nearest", "nearest-exact", "area"), (1, 2, 3))
_RANKS |= {"linear": (1,), "bilinear": (2,), "bicubic": (2,), "trilinear": (3,)}


def pool(name: str, run: TraceRun, /, *values: Any, **keywords: Any) -> Any:
    """A pooling function, or a pooling module's settings with its input."""
    x = run.tensor(values[0] if values else keywords["input"])

    def read(role: str, value: Any) -> Any:
        if role == "output_size" and isinstance(value, tuple | list):  # None keeps that axis's size
            value = [x.shape[at - len(value)] if size is None else size for at, size in enumerate(value)]
        value = known(role, value)
        if role in ("kernel_size", "stride") and (value == 0 or (isinstance(value, tuple | list) and 0 in value)):
            raise Failure(f"{run.step.name} is given {role}={value}, and needs at least 1.", kind="too small")
        if role == "padding" and isinstance(value, str) and value.lower() == "valid":
            raise Failure(
                f"{run.step.name} takes its padding only as numbers.", "Write padding=0.", run.step.built_line
            )
        if role == "kernel_size" and name.lower().replace("_", "") == "lppool1d":
            integer("The kernel of a 1-D Lp pool", value)
        return value

    layer = windows.read_pool(pasted.read, Call(name, values, keywords, read), run.step.built_line, knows_all=True)
    if layer.options.is_regions:
        return windows.pool_regions(run, x, values[1] if values[1:] else keywords.get("boxes"), layer)
    if layer.options.is_adaptive and x.rank - (layer.rank or 0) not in (1, 2):
        raise Stop(f"{run.step.name} is given {x}, which PyTorch takes only for some output sizes.")
    made = windows.pool(run, x, layer)
    return (made, replace(made)) if layer.return_indices else made


def unpool(
    rank: int,
    run: TraceRun,
    x: Any,
    indices: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    output_size: Any = None,
) -> Tensor:
    seen, indices = windows.as_map(run, x, rank), run.tensor(indices)
    if indices.rank != seen.x.rank:
        raise Failure(f"{seen.x} cannot be unpooled with indices of {indices}.")
    for axis in range(-indices.rank, 0):
        if not run.agree(seen.x.shape[axis], indices.shape[axis]):
            raise shapes.unequal([seen.x, indices], axis, f"{seen.x} cannot be unpooled with indices of {indices}")
    kernel, strides = integers("The kernel", kernel_size, rank), integers("The stride", stride or kernel_size, rank)
    pads = [2 * each for each in integers("The padding", padding, rank)]
    axes = zip(seen.spatial, kernel, strides, pads, strict=True)
    sizes = usual = tuple((count - 1) * step + width - cut for count, width, step, cut in axes)
    if output_size is not None:
        sizes = integers("output_size", output_size[2:] if len(output_size) == rank + 2 else output_size, rank)
        if any(abs(size - other) >= step for size, other, step in zip(sizes, usual, strides, strict=True)):
            raise Failure(f"output_size is {times(sizes)}, which is a stride or more away from {times(usual)}.")
    if indices.source is not None and indices.source >= 0 and (plan := run.layers[indices.source].plan):
        before = times(plan.layout.spatial)
        reached = [min(axis.stop(axis.count - 1), axis.size) - 1 for axis in plan.axes]
        sentence = f"The indices count cells of {before}, but {run.step.name}{on_line(run.line)} makes {times(sizes)}"
        fix = f"Pass output_size=({before.replace(' ×', ',')}), the size that the pool was given."
        if sum(map(math.prod, zip(reached, plan.cell_steps, strict=True))) >= math.prod(sizes):
            sentence += ", so those of the last windows can fall outside it."
            raise Failure(sentence, fix, kind="unpool", sources=(indices.source,))
        if plan.layout.spatial[1:] != sizes[1:]:
            run.note(f"{sentence}, so values land in the wrong cells. {fix}")
    why = f"{times(usual)} is what the windows cover exactly." if sizes == usual else "output_size gives it."
    return run.record("unpool", [seen.x, indices], seen.shape(seen.channels, sizes), why)


def conv(
    rank: int,
    run: TraceRun,
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: Any = 1,
) -> Tensor:
    seen, (gives, takes, *kernel) = windows.as_map(run, input, rank), run.tensor(weight).shape
    windows.check_channels(run, seen.x, len(seen.batch), takes * as_size(groups))
    strides, dilations = integers("The stride", stride, rank), integers("The dilation", dilation, rank)
    if isinstance(padding := known("The padding", padding), str):
        if padding not in ("same", "valid") or (padding == "same" and max(strides) > 1):
            raise Failure(f"PyTorch refuses padding={padding!r} here.", "Give it as a number.", run.step.built_line)
    else:
        padding = integers("The padding", padding, rank)
    kernel_size = integers("The kernel", kernel, rank)
    return windows.convolve(run, seen, gives, kernel_size, stride=strides, padding=padding, dilation=dilations)


def conv_transpose(
    rank: int,
    run: TraceRun,
    input: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: Any = 1,
    dilation: Any = 1,
) -> Tensor:
    seen, (takes, gives, *kernel) = windows.as_map(run, input, rank), run.tensor(weight).shape
    windows.check_channels(run, seen.x, len(seen.batch), takes)
    settings = (integers("A setting", each, rank) for each in (kernel, stride, padding, output_padding, dilation))
    axes = []
    for width, step, cut, extra, spacing in zip(*settings, strict=True):
        if extra >= max(step, spacing) or min(cut, extra, step - 1) < 0:
            sentence = "output_padding must be less than the stride or the dilation, and no padding can be negative."
            raise Failure(sentence, line=run.step.built_line)
        axes.append((step, (width - 1) * spacing + 1, extra - 2 * cut))
    return windows.convolve_transposed(run, seen, gives * as_size(groups), axes)


def linear(run: TraceRun, input: Any, weight: Any, bias: Any = None) -> Tensor:
    x, (gives, takes) = run.tensor(input, may_be_empty=True), run.tensor(weight, may_be_empty=True).shape
    features = math.prod(x.shape[1:])
    if isinstance(takes, Opaque) and x.rank > 3:
        run.note(f"The Linear{on_line(run.line)} is given {x}, and works on its last axis. Is a Flatten missing?")
    if run.agree(takes, x.shape[-1]):
        return run.record("linear", [x], (*x.shape[:-1], gives))
    sentence = f"Linear takes {takes} features, but is given {x.shape[-1]}, the last axis of {x}."
    flatten = "Put nn.Flatten(), or x = x.flatten(1), before it"
    if x.rank > 2 and str(features) == str(takes):
        raise Failure(sentence, f"{flatten}: {times(x.shape[1:])} = {features}.")
    if x.rank == 3 and str(math.prod(x.shape)) == str(takes):  # a single sample
        raise Failure(sentence, f"{flatten}, and give the input a batch axis: {x} = {takes}.")
    if x.rank == 1 and run.inputs and str(run.inputs[-1].shape[0] * takes) == str(x):
        raise Failure(sentence, "The batch is flattened too. Write x.flatten(1), which keeps it.")
    stray, cells = stray_axis(run, x, x.rank - 1, takes), tuple(range(2, x.rank))
    if stray == 1 and str(x.shape[1]) == str(takes):
        pool = f"put a global pool, such as x = x.mean({cells if cells[1:] else 2}), before it"
        fix = f"For one answer per sample, {pool}. For one per position, put {moving([0, *cells, 1])}."
        raise Failure(sentence, f"The {takes} channels are on axis 1. {fix}")
    if x.rank > 3 or stray is not None:
        raise Failure(sentence, f"{flatten}, and write {written_linear(run, features, gives)}.", run.step.built_line)
    raise mismatch(run, x, x.rank - 1, takes, sentence, written_linear(run, x.shape[-1], gives))


def pad(run: TraceRun, input: Any, pad: Any, mode: Any = "constant", value: Any = None) -> Tensor:
    x, pad = run.tensor(input), known("The padding", pad)
    pairs = [pad[at - 2 : at] for at in range(len(pad), 0, -2)]  # the last axis comes first
    if len(pad) % 2 or len(pairs) > x.rank or (mode != "constant" and x.rank - len(pairs) not in (1, 2)):
        raise Failure(f"PyTorch cannot pad {x} by {len(pad)} numbers in {mode} mode.")
    if mode != "constant" and (min(pad) < 0 or len(pairs) > 3):
        raise Stop(f"This padding is not followed in {mode} mode.")
    if mode == "circular" and any(max(pair) > size for pair, size in zip(pairs[::-1], x.shape[::-1], strict=False)):
        raise Failure(f"Circular padding would wrap around {x} more than once.", kind="too small")
    number = None if isinstance(value, Opaque | Tensor) else float(value or 0)
    fill: Any = {"constant": number, "circular": None, "reflect": mode, "replicate": mode}[mode]
    return windows.pad(run, x, [(0, 0)] * (x.rank - len(pairs)) + pairs, fill)


def interpolate(
    run: TraceRun,
    input: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    align_corners: Any = None,
    recompute_scale_factor: Any = None,
    antialias: Any = False,
) -> Tensor:
    x, line = run.tensor(input), run.step.built_line
    rank, wanted = x.rank - 2, known("The size", scale_factor if size is None else size)
    if rank not in _RANKS[mode] or (isinstance(wanted, tuple | list) and len(wanted) != rank):
        raise Failure(f"{run.step.name} cannot resize {x} by {wanted} in {mode} mode.")
    if (size is None) == (scale_factor is None):
        raise Failure(f"{run.step.name} takes either size or scale_factor.", line=line)
    if known("align_corners", align_corners) is not None and len(_RANKS[mode]) > 1:
        raise Failure(f"align_corners is not for {mode} mode.", "Leave it out.", line)
    seen = windows.as_map(run, x, rank)
    if size is not None:
        return windows.resize(run, seen, integers("The size", size, rank))
    scales = wanted if isinstance(wanted, tuple | list) else [wanted] * rank
    sizes = [math.floor(old * float(scale)) for old, scale in zip(seen.spatial, scales, strict=True)]
    if mode == "area" and 0 in sizes:
        raise Stop(f"{run.step.name} gives an empty map here, which is not followed.")
    sums = (f"⌊{old} × {scale:g}⌋ = {new}" for old, scale, new in zip(seen.spatial, scales, sizes, strict=True))
    return windows.resize(run, seen, sizes, *dict.fromkeys(sums))


def _image(run: TraceRun, input: Any) -> windows.FeatureMap:
    """A map with any number of axes before its channels."""
    x = run.tensor(input)
    return windows.as_map(run, Tensor(x.shape[-3:], x.source), 2)._replace(x=x, batch=x.shape[:-3])


def pixel_shuffle(run: TraceRun, input: Any, upscale_factor: Any) -> Tensor:
    seen, factor = _image(run, input), integer("The factor", upscale_factor)
    channels, rest = divmod(known("The number of channels", seen.channels), factor**2)
    if rest:
        raise Failure(f"The channels of {seen.x} do not divide by {factor}².")
    return windows.resize(run, seen, [size * factor for size in seen.spatial], channels=channels)


def pixel_unshuffle(run: TraceRun, input: Any, downscale_factor: Any) -> Tensor:
    seen, factor = _image(run, input), integer("The factor", downscale_factor)
    if any(size % factor for size in seen.spatial):
        raise Failure(f"The rows and columns of {seen.x} do not divide by {factor}.")
    return windows.resize(run, seen, [size // factor for size in seen.spatial], channels=seen.channels * factor**2)


def softmax(run: TraceRun, input: Any, dim: Any = None, _stacklevel: Any = 3, dtype: Any = None) -> Tensor:
    return shapes.along(run, input, dim)


def _listed(sizes: Sequence[Any], named: Any = None) -> Sequence[Any]:
    """Sizes that may be given one by one, in a tuple, or by a keyword."""
    sizes = sizes or ([] if named is None else [named])
    if len(sizes) == 1 and isinstance(sizes[0], Opaque) and not sizes[0].is_number:
        raise sizes[0].stop()  # it may be a whole shape
    return sizes[0] if len(sizes) == 1 and isinstance(sizes[0], tuple | list) else sizes


def _reshape(run: TraceRun, x: Any, *sizes: Any, shape: Any = None) -> Tensor:
    return shapes.reshape(run, run.tensor(x), _listed(sizes, shape))


def _view(run: TraceRun, x: Any, *sizes: Any, size: Any = None) -> Tensor:
    made = _reshape(run, x, *sizes, shape=size)
    if not can_view(x, made.shape):
        run.forget(made)
        raise Stop("view is likely to refuse this tensor, whose axes were moved or cut. Write reshape in its place.")
    return made


def unflatten(run: TraceRun, x: Any, dim: Any, unflattened_size: Any) -> Tensor:
    return shapes.reshape(run, run.tensor(x), replaced(x.shape, axis_of(x, dim), *unflattened_size))


def _transpose(run: TraceRun, x: Any, dim0: Any, dim1: Any) -> Tensor:
    swapped = {axis_of(run.tensor(x), dim0): dim1, axis_of(x, dim1): dim0}
    return shapes.permute(run, x, [swapped.get(axis, axis) for axis in range(x.rank)])


def _move(run: TraceRun, x: Tensor, source: Any, destination: Any) -> Tensor:
    order = list(range(x.rank))
    order.insert(axis_of(x, destination), order.pop(axis_of(x, source)))
    return shapes.permute(run, x, order)


def _repeat_each(run: TraceRun, x: Tensor, repeats: Any, dim: Any) -> Tensor:
    axis = axis_of(x, dim)
    return run.record("reshape", [x], replaced(x.shape, axis, x.shape[axis] * integer("repeats", repeats)))


def _expand(run: TraceRun, x: Tensor, *sizes: Any) -> Tensor:
    wanted = [resolved(size) for size in _listed(sizes)]
    if len(wanted) < x.rank:
        raise Failure(f"{x} cannot be expanded to fewer axes.")
    for axis in range(-x.rank, 0):
        if str(wanted[axis]) == "-1":
            wanted[axis] = x.shape[axis]
        elif not shapes.is_one(x.shape[axis]) and not run.agree(x.shape[axis], wanted[axis]):
            raise Failure(f"{x} cannot be expanded to {times(wanted)}: only an axis of 1 stretches.")
    made = run.record("reshape", [x], wanted)
    kept = (0 if shapes.is_one(size) else stride for size, stride in zip(x.shape, strides_of(x), strict=True))
    made.strides = (*[0] * (made.rank - x.rank), *kept)
    return made


def _repeat(run: TraceRun, x: Tensor, *counts: Any) -> Tensor:
    if len(counts := tuple(_listed(counts))) < x.rank:
        raise Failure(f"repeat needs a count for each axis of {x}.")
    sizes = (1,) * (len(counts) - x.rank) + x.shape
    return run.record("reshape", [x], [size * as_size(count) for size, count in zip(sizes, counts, strict=True)])


def _split(run: TraceRun, x: Tensor, split_size_or_sections: Any = None, dim: Any = 0, split_size: Any = None) -> Any:
    axis, parts = axis_of(x, dim), known("The split", split_size or split_size_or_sections)
    size = integer("The size", x.shape[axis])
    if isinstance(parts, int):
        if size // parts > MOST_ITEMS:
            raise Stop(f"A split into more than {MOST_ITEMS:,} parts is not followed.")
        parts = [min(parts, size - start) for start in range(0, size, parts)]
    if sum(parts) != size:
        raise Failure(f"The parts {parts[:9]} do not add up to axis {axis} of {x}.")
    return tuple(_narrow(run, x, axis, 0, part) for part in parts)


def _chunk(run: TraceRun, x: Tensor, chunks: Any, dim: Any = 0) -> Any:
    return _split(run, x, -(-integer("The size", x.shape[axis_of(x, dim)]) // integer("chunks", chunks)), dim)


def _narrow(run: TraceRun, x: Tensor, dim: Any, start: Any, length: Any) -> Tensor:
    axis, length = axis_of(x, dim), integer("The length", length)
    if length < 0 or range(x.shape[axis] + 1)[start if start >= 0 else start - 1] + length > x.shape[axis]:
        raise Failure(f"{length} cells from {start} on do not lie within axis {axis} of {x}.")
    return shapes.index(run, x, (*[slice(None)] * axis, slice(length)))


def _reduce(run: TraceRun, x: Any, dim: Any = None, keepdim: Any = False, *, axis: Any = None, **named: Any) -> Tensor:
    return shapes.reduce(run, x, axis if dim is None else dim, keepdim or named.get("keepdims"))


def _spread(run: TraceRun, x: Any, dim: Any = None, unbiased: Any = True, keepdim: Any = False, **named: Any) -> Tensor:
    return _reduce(run, x, None if isinstance(dim, bool) else dim, keepdim, **named)


def _extreme(run: TraceRun, x: Any, dim: Any = None, keepdim: Any = False, **named: Any) -> Any:
    """max and min, which compare two tensors, or give values and indices along an axis."""
    if isinstance(other := named.get("other", dim), Tensor):
        return shapes.broadcast(run, x, other)
    made = _reduce(run, x, dim, keepdim, **named)
    return made if dim is None and "axis" not in named else (made, replace(made))


def _topk(run: TraceRun, x: Tensor, k: Any, dim: Any = -1, largest: Any = True, sorted: Any = True) -> Any:
    made = _narrow(run, x, dim, 0, k)
    return replace(made, strides=None), replace(made, strides=None)


def _einsum(run: TraceRun, equation: str, *operands: Any) -> Tensor:
    tensors, (inputs, output) = [run.tensor(x) for x in _listed(operands)], equation.replace(" ", "").split("->")
    sizes: dict[str, Any] = {}
    for letters, x in zip(inputs.split(","), tensors, strict=True):
        for letter, size in zip(letters, x.shape, strict=True):
            if letter == "." or not run.agree(sizes.setdefault(letter, size), size):
                raise Stop(f"The operands of einsum do not agree on {letter}, or they broadcast.")
    return run.record("linear", tensors, [sizes[letter] for letter in output])


def _matrices(rank: int, run: TraceRun, left: Tensor, right: Tensor) -> Tensor:
    if (left.rank, right.rank) != (rank, rank) or (rank == 3 and not run.agree(left.shape[0], right.shape[0])):
        raise Failure(f"{run.step.name} cannot multiply {left} and {right}.")
    return shapes.matmul(run, left, right)


def _new(run: TraceRun, *sizes: Any, size: Any = None, **named: Any) -> Tensor:
    return Tensor(tuple(_listed(sizes, size)))


def _arange(run: TraceRun, *bounds: Any, step: Any = 1, **named: Any) -> Tensor:
    start, end, step = (*((0, *bounds) if len(bounds) == 1 else bounds), step)[:3]
    return Tensor((math.ceil((known("The end", end) - start) / step),))


def _set_item(run: TraceRun, x: Tensor, key: Any, value: Any) -> None:
    if any(isinstance(each, Tensor) for each in (key if isinstance(key, tuple) else [key])):
        if isinstance(value, int | float):
            return
    elif isinstance(value, Tensor):
        run.step = run.step._replace(name="assignment")
        part, value = shapes.index(run, replace(x, source=None), key), replace(value)
        while value.rank > part.rank and shapes.is_one(value.shape[0]):
            value.shape = value.shape[1:]
        _expand(run, replace(value, source=None), part.shape)
        x.source = run.record("merge", [x, value], x.shape).source
        return
    shapes.index(run, replace(x, source=None), key)
    shapes.broadcast(run, Tensor(()), value)


def in_place(rule: Callable[..., Tensor], run: TraceRun, x: Tensor, /, *values: Any, **keywords: Any) -> Tensor:
    """A method that ends in an underscore, or an operator such as +=."""
    made = rule(run, x, *values, **keywords)
    if rule is cellwise and not (made.rank == x.rank and all(map(run.agree, made.shape, x.shape))):
        run.forget(made)
        raise Failure(f"The result is {made}, which cannot be written into {x}.", "Do not work in place here.")
    vars(x).update(vars(made))
    return x


def cellwise(run: TraceRun, /, *values: Any, **keywords: Any) -> Tensor:
    return shapes.broadcast(run, *values, *(each for each in keywords.values() if isinstance(each, Tensor)))


def _copy(run: TraceRun, x: Any, /, *values: Any, **keywords: Any) -> Any:
    return replace(x) if isinstance(x, Tensor) else x


ACTIVATIONS = (
    "relu relu6 leaky_relu elu selu celu gelu silu mish rrelu sigmoid logsigmoid tanh hardtanh hardsigmoid hardswish "
    "softplus softsign softshrink hardshrink tanhshrink threshold dropout dropout1d dropout2d dropout3d alpha_dropout"
)
_EACH_CELL = (
    "abs neg sign exp expm1 log log2 log10 log1p sqrt rsqrt square reciprocal sin cos tan acos asin atan erf floor "
    "ceil round trunc isnan nan_to_num logical_not roll tril triu local_response_norm stochastic_depth"
)
_RULES: dict[str, Callable[..., Any]] = {
    f"{ACTIVATIONS} {_EACH_CELL}": lambda run, /, input, *values, **named: same(run, input),
    "add sub mul div multiply subtract divide true_divide floor_divide pow fmod remainder atan2 maximum minimum eq ne "
    "lt le gt ge logical_and logical_or masked_fill lerp addcmul clamp clip clamp_min clamp_max": cellwise,
    "to cpu cuda float double half long int bool byte type type_as detach clone Variable Parameter": _copy,
    "contiguous": lambda run, x, **named: replace(x, strides=None),
    "normal_ uniform_ zero_ fill_ copy_ bernoulli_ random_ requires_grad_ retain_grad": unchanged,
    "manual_seed _log_api_usage_once _assert": ignore,
    "is_available is_scripting is_tracing is_in_onnx_export": lambda run: False,
    "is_tensor": lambda run, value: value if isinstance(value, Opaque) else isinstance(value, Tensor),
    "size": lambda run, x, dim=None: x.shape if dim is None else x.shape[axis_of(x, dim)],
    "dim ndimension": lambda run, x: x.rank,
    "numel nelement": lambda run, x: math.prod(x.shape),
    "item": lambda run, x: Opaque("a tensor's value", run.line, Stop(NO_VALUES, run.line), is_number=True),
    "Size": lambda run, sizes: tuple(sizes),
    "softmax log_softmax softmin": softmax,
    "flip cumsum cumprod": shapes.along,
    "normalize": lambda run, input, p=2, dim=1, eps=0: shapes.along(run, input, dim),
    "sum mean prod amax amin argmax argmin logsumexp any all": _reduce,
    "std var": _spread,
    "norm": lambda run, x, p=2, dim=None, keepdim=False: _reduce(run, x, dim, keepdim),
    "max min median": _extreme,
    "where": lambda run, condition, x, y: cellwise(run, condition, x, y),
    "topk": _topk,
    "cat concat concatenate": lambda run, tensors, dim=0, axis=0: shapes.concatenate(run, tensors, dim or axis),
    "stack": lambda run, tensors, dim=0, axis=0: shapes.stack(run, tensors, dim or axis),
    "split": _split,
    "chunk": _chunk,
    "narrow": _narrow,
    "view": _view,
    "reshape": _reshape,
    "view_as reshape_as": lambda run, x, other: _reshape(run, x, other.shape),
    "flatten": shapes.flatten,
    "unflatten": unflatten,
    "squeeze": lambda run, x, dim=None: shapes.squeeze(run, x, dim),
    "unsqueeze": lambda run, x, dim: shapes.unsqueeze(run, x, dim),
    "permute": lambda run, x, *order, dims=None: shapes.permute(run, run.tensor(x), _listed(order, dims)),
    "transpose swapaxes": _transpose,
    "t": lambda run, x: shapes.permute(run, x, range(min(x.rank, 2))[::-1]),
    "movedim moveaxis": _move,
    "unbind": lambda run, x, dim=0: tuple(shapes.squeeze(run, part, dim) for part in _split(run, x, 1, dim)),
    "repeat_interleave": _repeat_each,
    "expand": _expand,
    "expand_as": lambda run, x, other: _expand(run, x, other.shape),
    "repeat": _repeat,
    "__getitem__": shapes.index,
    "__setitem__": _set_item,
    "matmul": shapes.matmul,
    "dot": partial(_matrices, 1),
    "mm": partial(_matrices, 2),
    "bmm": partial(_matrices, 3),
    "einsum": _einsum,
    "zeros ones empty rand randn": _new,
    "new_zeros new_ones new_empty": lambda run, x, *sizes, **named: _new(run, *sizes, **named),
    "zeros_like ones_like empty_like rand_like randn_like full_like": lambda run, x, *fill, **named: Tensor(x.shape),
    "full": lambda run, size, fill_value, **named: Tensor(tuple(size)),
    "randint": lambda run, *bounds, size=None, **named: Tensor(tuple(size or bounds[-1])),
    "eye": lambda run, n, m=None, **named: Tensor((n, n if m is None else m)),
    "linspace": lambda run, start, end, steps, **named: Tensor((steps,)),
    "arange": _arange,
    "tensor as_tensor from_numpy": shapes.from_data,
    "Tensor FloatTensor": lambda run, *a: (
        shapes.from_data(run, *a) if a and isinstance(a[0], list) else _new(run, *a or [0])
    ),
    "linear": linear,
    "pad": pad,
    "interpolate upsample": interpolate,
    "upsample_nearest": interpolate,
    "upsample_bilinear": partial(interpolate, mode="bilinear"),
    "pixel_shuffle": pixel_shuffle,
    "pixel_unshuffle": pixel_unshuffle,
    **{f"conv{rank}d": partial(conv, rank) for rank in (1, 2, 3)},
    **{f"conv_transpose{rank}d": partial(conv_transpose, rank) for rank in (1, 2, 3)},
    **{f"max_unpool{rank}d": partial(unpool, rank) for rank in (1, 2, 3)},
    **{name: partial(pool, name) for name in pasted.SIGNATURES if name.islower()},
}
FUNCTIONS = {name: rule for names, rule in _RULES.items() for name in names.split()}
