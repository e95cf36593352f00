"""Shape rules for layers that work on maps: pools, convolutions, padding and resizing. Pools go through the plan."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from poolviz.errors import MissingOption, NotModelled, PoolingError
from poolviz.frameworks import any_plan, make_plan, with_layout
from poolviz.frameworks.calls import Call, UnknownArgument
from poolviz.frameworks.pasted import Pasted, for_rank
from poolviz.models.trace.mismatches import mismatch, wrong_rank
from poolviz.models.trace.recorder import convolution_plan
from poolviz.models.trace.run import TraceRun
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, known
from poolviz.models.trace.values import Tensor, as_size, integer
from poolviz.plan.boxes import Boxes
from poolviz.plan.options import LayoutName, Options, PadFill, read_options
from poolviz.plan.plan import Plan
from poolviz.plan.steps import AXIS_CELLS, counted, times

LONGEST_AXIS = 2**31


class FeatureMap(NamedTuple):
    """A tensor, seen as batch, channels and space."""

    x: Tensor
    batch: tuple[Any, ...]  # () for a single sample
    channels: Any
    spatial: tuple[int, ...]
    layout: LayoutName

    def shape(self, channels: Any, spatial: Sequence[Any]) -> tuple[Any, ...]:
        return (
            (*self.batch, *spatial, channels) if self.layout == "channels_last" else (*self.batch, channels, *spatial)
        )


def as_map(
    run: TraceRun, value: Any, rank: int, layout: LayoutName = "channels_first", needs_batch: bool = False
) -> FeatureMap:
    x = run.tensor(value)
    if x.rank != rank + 2 and (needs_batch or x.rank != rank + 1):
        axes = ["batch", "channels", *(f"{cell}s" for cell in AXIS_CELLS[rank])]
        axes = [axes[0], *axes[2:], axes[1]] if layout == "channels_last" else axes
        raise wrong_rank(run, x, f"{run.step.name} takes {times(axes)}, but is given {x}.")
    if run.takes_input and x is value and x.source is None:  # loose lines go on to another tensor
        run.adopt(x)
    rest = list(x.shape[-rank - 1 :])
    channels = rest.pop(-1 if layout == "channels_last" else 0)
    spatial = tuple(integer("A size of the map", size) for size in rest)
    if max(spatial) > LONGEST_AXIS:
        raise Stop("The map is past the limit of 2³¹ cells an axis.")
    return FeatureMap(x, x.shape[: -rank - 1], channels, spatial, layout)


def _planned(run: TraceRun, seen: FeatureMap, make: Callable[[], Plan], fix: Callable[[], str] = str) -> Plan:
    try:
        return make()
    except NotModelled as error:
        raise Stop(str(error)) from None
    except MissingOption as error:  # which other frameworks have it is no help to a model in this one
        raise Failure(f"{run.step.name} cannot take {seen.x}. {error.reason}", fix(), run.step.built_line) from None
    except PoolingError as error:
        sentence = f"{run.step.name} cannot take {seen.x}. {error}"
        if any(words in sentence for words in ("No window fits", "no cells", "to fit the input")):
            raise Failure(sentence, kind="too small") from None
        raise Failure(sentence, line=run.step.built_line) from None


def read_pool(
    read: Callable[[Call], Pasted | None], call: Call, line: int | None = None, knows_all: bool = False
) -> Pasted:
    """What a framework's reader makes of a call. If it is not understood, the framework may still take it.

    `line` is where a layer is made, and `knows_all` says that the reader has every argument that the framework has.
    """
    try:
        pasted = read(call)
    except UnknownArgument as error:
        if error.meant or knows_all:
            raise Failure(error.sentence, error.fix or "Leave it out.", line, failing_line=line) from None
        raise Stop(str(error)) from None
    except PoolingError as error:
        raise Stop(str(error)) from None
    assert pasted
    return pasted


def pool(run: TraceRun, value: Any, pasted: Pasted, needs_batch: bool = False, keeps_axes: bool = True) -> Tensor:
    x, layout = run.tensor(value), pasted.options.layout or "channels_first"
    rank = pasted.rank or min(max(x.rank - 2, 1), 3)
    padded = _with_padding(run, x, pasted.options, rank)
    run.pools.append(pasted._replace(options=padded or pasted.options))
    seen = as_map(run, x, rank, layout, needs_batch)
    is_plain = x.rank == rank + 2 > 3  # otherwise only a size for each axis says which axes are pooled
    options = pasted.options if is_plain else replace(for_rank(pasted.options, rank), layout=pasted.options.layout)
    shape = tuple(size if isinstance(size, int) else 1 for size in (x.shape if seen.batch else (1, *x.shape)))
    plan = _planned(
        run, seen, lambda: make_plan(shape, options, pasted.return_indices), lambda: _for_same(shape, options)
    )
    traits = {"pool": with_layout(shape, options), "padded_pool": padded, "returns_indices": pasted.return_indices}
    shape = seen.shape(seen.channels, plan.counts if keeps_axes else ())
    return run.record("pool", [x], shape, plan=plan, layout=layout, **traits)


def _for_same(shape: tuple[int, ...], options: Options) -> str:
    """How a framework with no SAME padding can give the same size."""
    if not str(options.padding).startswith("same"):
        return ""
    with contextlib.suppress(PoolingError):
        wanted = make_plan(shape, replace(options, framework="textbook"))
        sides = tuple((axis.span - 1) // 2 for axis in wanted.axes)
        for ceil_mode, words in ((False, ""), (True, ", ceil_mode=True")):
            written = read_options(options.keywords() | {"padding": sides, "ceil_mode": ceil_mode})
            if make_plan(shape, written).counts == wanted.counts:
                padding = sides[0] if len(set(sides)) == 1 else sides
                return f"Write padding={padding}{words}, which gives the same size, {times(wanted.counts)}."
    return "Leave padding out, and pad the map before the pool, by one more at the end than at the start if need be."


def _with_padding(run: TraceRun, x: Tensor, options: Options, rank: int) -> Options | None:
    """The pool and the padding layer just before it as one layer, where options can say that."""
    if x.source not in run.paddings or options.padding not in (None, 0, "valid") or options.is_adaptive:
        return None
    widths, fill = run.paddings[x.source]
    spatial = tuple(widths[-rank - 1 : -1] if options.layout == "channels_last" else widths[-rank:])
    is_plain = sum(map(sum, spatial)) == sum(map(sum, widths)) and min(map(min, widths)) >= 0
    return replace(options, padding=spatial, pad_fill=fill) if is_plain and options.kernel != "global" else None


def pool_regions(run: TraceRun, value: Any, boxes: Any, pasted: Pasted) -> Tensor:
    run.pools.append(pasted)
    seen = as_map(run, value, 2, needs_batch=True)
    tables = boxes if isinstance(boxes, list | tuple) else [boxes]
    count = sum(each.shape[0] if isinstance(each, Tensor) else Opaque("boxes", run.line) for each in tables)
    options, shape = replace(pasted.options, rois=Boxes.of([[0, 0, 0, 1, 1]])), (1, known("", seen.channels))
    try:
        plan = any_plan((*shape, *seen.spatial), options)
    except PoolingError as error:
        raise Failure(f"{run.step.name} cannot take {seen.x}. {error}") from None
    why = f"Each box gives {times(plan.counts)} bins."
    return run.record("pool", [seen.x], (count, *plan.output_shape[1:]), why, pool=pasted.options)


def check_channels(
    run: TraceRun, x: Tensor, axis: int, wanted: Any, noun: str = "channel", steps_first: bool = False
) -> None:
    if not run.agree(wanted, given := x.shape[axis]):
        sentence = f"{run.step.name} takes {counted(as_size(wanted), noun)}, but is given {given}, in {x}."
        raise mismatch(run, x, axis % x.rank, as_size(wanted), sentence, steps_first=steps_first)


def convolve(run: TraceRun, seen: FeatureMap, channels: Any, kernel: tuple[int, ...], **window: Any) -> Tensor:
    plan = _planned(run, seen, lambda: convolution_plan(seen.spatial, kernel, **window))
    return run.record("conv", [seen.x], seen.shape(channels, plan.counts), plan=plan, layout=seen.layout)


def convolve_transposed(run: TraceRun, seen: FeatureMap, channels: Any, axes: Sequence[tuple[int, int, int]]) -> Tensor:
    """Each of `axes` has the stride, the kernel's span, and what padding adds at the end."""
    sizes, sums = [], []
    for size, (stride, span, extra) in zip(seen.spatial, axes, strict=True):
        sizes.append((size - 1) * stride + span + extra)
        sums.append(f"({size} − 1) × {stride} + {span} {'−' if extra < 0 else '+'} {abs(extra)} = {sizes[-1]}")
    if 0 in sizes:
        raise Stop(f"{run.step.name} would give an empty map, which only some of its kernels refuse.")
    return resize(run, seen, sizes, *dict.fromkeys(sums), channels=channels)


def resize(run: TraceRun, seen: FeatureMap, sizes: Sequence[int], *reasons: str, channels: Any = None) -> Tensor:
    if min(*sizes, *seen.spatial) < 1:
        raise Failure(f"{run.step.name} would turn {times(seen.spatial)} into {times(sizes)}.", kind="too small")
    shape = seen.shape(seen.channels if channels is None else channels, sizes)
    return run.record("resize", [seen.x], shape, *reasons, layout=seen.layout)


def pad(run: TraceRun, x: Tensor, widths: Sequence[Sequence[Any]], fill: PadFill | None) -> Tensor:
    """`widths` has a pair for every axis, and a negative one crops. `fill` is None if no pool's option says it."""
    pairs = [(integer("The padding", begin), integer("The padding", end)) for begin, end in widths]
    shape, sums = list(x.shape), []
    for axis, (size, (begin, end)) in enumerate(zip(x.shape, pairs, strict=True)):
        if begin or end:
            shape[axis] = begin + integer("The padded size", size) + end
            if min(shape[axis], size + begin, size + end) < 0 or (fill == "reflect" and max(begin, end) >= size):
                sentence = f"{run.step.name} cannot add {begin} and {end} to an axis of only {size}, in {x}."
                raise Failure(sentence, kind="too small")
            sums.append(f"{begin} + {size} + {end} = {shape[axis]}".replace("+ -", "− ").replace("-", "−"))
    filling = ["With zeros."] if fill == 0 else [f"With {fill}."] if isinstance(fill, float) else []
    made = run.record("pad", [x], shape, *(f"{each}." for each in dict.fromkeys(sums)), *filling)
    if fill is not None and made.source is not None:
        run.paddings[made.source] = pairs, fill
    return made
