"""A failure as a problem with a fix. Every input size that is offered has been traced, and runs."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from poolviz.errors import PoolingError
from poolviz.models.trace.result import Problem, TracedLayer
from poolviz.models.trace.run import TraceRun, on_line
from poolviz.models.trace.unknowns import Failure, Stop
from poolviz.plan.steps import listed, times

Attempt = Callable[[tuple[int, ...]], Any]  # follows the paste on another input, and gives its output or what ended it
LARGEST_SIDE = 2**14
_MIX_UPS = {
    "channels_last": "The input seems to have its channels first, but TensorFlow takes them last",
    "channels_first": "The input seems to have its channels last, but PyTorch takes them first",
}


def problem_of(failure: Failure, run: TraceRun, places: dict[int, int], follow: Attempt) -> Problem:
    """`places` gives each of the run's layers its place in the trace."""
    culprit, sentence, fixes = _culprit(failure, run), failure.sentence, [failure.fix]
    if culprit is not None:
        sentence += f" {_loss(run.layers[culprit])}"
    shape = run.inputs[-1].shape if run.inputs else ()
    tried: list[tuple[int, ...]] = []

    def attempt(other: tuple[int, ...]) -> Any:
        tried.append(other)
        return follow(other)

    if shape and all(isinstance(size, int) for size in shape):
        with contextlib.suppress(PoolingError):  # the search has run out of time
            if mix_up := _mix_up(failure, shape, run, attempt):
                fixes = [mix_up]
            elif isinstance(failure.wanted, int) and len(shape) >= -failure.axis:
                fixes = [_either_side(failure, shape, attempt)]
            elif failure.kind == "too small":
                fixes.append(_smallest(shape, run, attempt))
            elif culprit is not None:
                fixes.append(_even_sizes(shape, run, attempt))
    offered = [each for each in tried if re.search(rf"\b{times(each)}\b", fixes[-1])]
    if offered and run.input_place:
        line, spelling = run.input_place
        fixes.append(f"The model names its own input{on_line(line)}: write {spelling.format(offered[-1][1:])} there.")
    usual = {"too small": "Give a larger input, or pool less.", "unequal": "Resize, pad or crop one to fit the other."}
    fix = " ".join(filter(None, fixes)) or usual.get(failure.kind, "")
    culprit = None if culprit is None else places.get(culprit)
    return Problem(failure.line or failure.failing_line, sentence, fix, failure.failing_line, culprit)


def _runs(ending: Any) -> bool:
    return not isinstance(ending, Failure | Stop)


def _spatial_axis(layer: TracedLayer, axis: int) -> int | None:
    """Which of a layer's window axes is `axis` of its tensors, counting back from the last."""
    at = axis + 1 if layer.layout == "channels_last" else axis
    return at if layer.plan and -len(layer.plan.axes) <= at < 0 else None


def _culprit(failure: Failure, run: TraceRun) -> int | None:
    """The first layer, on one branch alone, whose stride does not divide its input, or a pool beside it."""
    if failure.kind != "unequal":
        return failure.sources[0] if failure.sources else None
    branches = [run.ancestors([source]) for source in failure.sources]
    sizes: dict[int, int] = {}
    for at in sorted(set.union(*branches) - set.intersection(*branches)):
        if at >= 0 and (plan := run.layers[at].plan) and (axis := _spatial_axis(run.layers[at], failure.axis)):
            windows = plan.axes[axis]
            if windows.count > 1 and windows.size % windows.stride:
                sizes[at] = windows.size
    firsts = [at for at, size in sizes.items() if size == sizes[min(sizes)]]
    return next((at for at in firsts if run.layers[at].pool), min(firsts, default=None))


def _loss(layer: TracedLayer) -> str:
    assert layer.plan
    subject = (
        f"{layer.title}{on_line(layer.line)} turns {times(layer.plan.layout.spatial)} into {times(layer.plan.counts)}"
    )
    return f"{subject}, and drops {layer.dropped_text}." if any(layer.dropped) else f"{subject}, which is not exact."


def _side_axes(shape: tuple[int, ...], run: TraceRun) -> range:
    rank = next((len(layer.plan.axes) for layer in run.layers if layer.plan), len(shape) - 2)
    last = len(shape) - 1 if run.layout == "channels_last" else len(shape)
    return range(max(last - rank, 0), last)


def _with_sides(shape: tuple[int, ...], run: TraceRun, side: Callable[[int], int]) -> tuple[int, ...]:
    """The input with each spatial size changed."""
    return tuple(side(size) if at in _side_axes(shape, run) else size for at, size in enumerate(shape))


def _square(shape: tuple[int, ...], run: TraceRun, side: int) -> tuple[int, ...]:
    return _with_sides(shape, run, lambda size: side)


def _mix_up(failure: Failure, shape: tuple[int, ...], run: TraceRun, attempt: Attempt) -> str:
    """The input may lack its batch axis, or have its channels at the wrong end."""
    lacks_channels = run.layout == "channels_last" and shape[-1] > 4
    batched = (1, 1, 1, *shape, 1)[-4:] if lacks_channels else (1, 1, 1, *shape)[-4:]
    if len(shape) < 4 and _runs(attempt(batched)):
        return f"The input needs its batch and channel axes: {times(batched)} runs."
    if len(shape) < 4:
        return ""
    moved = _with_channels_moved(shape, run)
    ending = attempt(moved) if moved else failure
    fails_alike = isinstance(ending, Failure) and ending.sentence == failure.sentence
    if _runs(ending) or not (run.layers or fails_alike):
        return f"{_MIX_UPS[run.layout]}: {times(moved)} {'runs' if _runs(ending) else 'may be what was meant'}."
    return ""


def _either_side(failure: Failure, shape: tuple[int, ...], attempt: Attempt) -> str:
    """Where the first layer does not take the input, either may be wrong."""
    at = len(shape) + failure.axis
    ending = attempt(other := (*shape[:at], failure.wanted, *shape[at + 1 :]))
    if isinstance(ending, Failure) and ending.wanted is not None:
        return failure.fix
    outcome = "runs" if _runs(ending) else "suits this layer"
    return f"Change the input: {times(other)} {outcome}. Or, if your data is {times(shape)}, w{failure.fix[1:]}"


def _with_channels_moved(shape: tuple[int, ...], run: TraceRun) -> tuple[int, ...]:
    """The input with its channels at the other end, if they seem to be at the wrong one."""
    batch, first, *middle, last = shape
    if run.layout == "channels_last":
        return (batch, *middle, last, first) if first <= 4 < last else ()
    return (batch, last, first, *middle) if last <= 4 < first else ()


def note_odd_layout(run: TraceRun) -> None:
    """A model may run on an image whose channels are at the wrong end, and pool them in silence."""
    shape = run.inputs[-1].shape if run.inputs else ()
    is_image = len(shape) == 4 and all(isinstance(size, int) for size in shape)
    is_square = is_image and shape[2] == max(shape[1], shape[3])
    starts_with_windows = any(layer.plan and layer.layout == run.layout for layer in run.layers[:1])
    if is_square and starts_with_windows and (moved := _with_channels_moved(shape, run)):
        run.note(f"{_MIX_UPS[run.layout]}: {times(moved)} may be what was meant.")


def _smallest(shape: tuple[int, ...], run: TraceRun, attempt: Attempt) -> str:
    def is_too_small(least: int) -> bool:
        ending = attempt(_square(shape, run, least))
        return isinstance(ending, Failure) and ending.kind == "too small"

    low = min((shape[axis] for axis in _side_axes(shape, run)), default=0)
    high = 2 * low + 2
    while is_too_small(high):
        low, high = high, high * 2
        if high > LARGEST_SIDE:
            return ""
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if is_too_small(middle) else (low, middle)
    noun = {1: "input", 2: "square input"}.get(len(_side_axes(shape, run)), "input with equal sides")
    fits = f"For its windows to fit, the {noun} must be at least {times(_square(shape, run, high))}."
    with contextlib.suppress(PoolingError):
        for side in range(high, 8 * high):  # a Linear may need one size, larger than the windows do
            if _runs(attempt(square := _square(shape, run, side))):
                return f"The smallest {noun} that runs is {times(square)}."
    return fits


def _strides(run: TraceRun) -> Iterator[int]:
    """For each layer, how far apart in the input its cells lie."""
    jumps: dict[int, int] = {}
    for at, layer in enumerate(run.layers):
        stride = max(1 if axis.count == 1 else axis.stride for axis in layer.plan.axes) if layer.plan else 1
        before = [jumps.get(feed, 1) for feed in layer.feeds]
        jumps[at] = 1 if layer.kind in ("resize", "unpool") else min(before, default=1) * stride
        yield jumps[at]


def _to_multiple(step: int, rounded: Callable[[float], int], size: int) -> int:
    return max(rounded(size / step), 1) * step


def _even_sizes(shape: tuple[int, ...], run: TraceRun, attempt: Attempt) -> str:
    """The nearest inputs that all the strides divide. Layers after the failure may stride further."""
    for step in (max(_strides(run)) * more for more in (1, 2, 4)):
        near = [_with_sides(shape, run, partial(_to_multiple, step, way)) for way in (math.floor, math.ceil)]
        if good := [each for each in dict.fromkeys(near) if _runs(attempt(each))]:
            verb = "runs" if len(good) == 1 else "run"
            return f"Use sizes that are multiples of {step}: {listed(map(times, good))} {verb}."
    return ""
