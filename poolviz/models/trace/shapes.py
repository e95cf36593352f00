"""Shape rules that all frameworks share: broadcasting, joining, reshaping, reducing and indexing."""

import math
from collections.abc import Sequence
from typing import Any

from poolviz.models.trace.mismatches import wrong_rank
from poolviz.models.trace.result import Problem
from poolviz.models.trace.run import TraceRun
from poolviz.models.trace.strides import strides_of
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, as_multiple, known, resolved
from poolviz.models.trace.values import Tensor, as_size, integer
from poolviz.plan.steps import counted, listed, times


def is_one(size: Any) -> bool:
    return isinstance(size, int) and size == 1


def axis_of(x: Tensor, axis: Any, extra: int = 0) -> int:
    """An axis counted from the first. `extra` is 1 where it names a place for a new one."""
    count = max(x.rank + extra, 1)
    if not -count <= (axis := integer("The axis", axis)) < count:
        raise Failure(f"There is no axis {axis} in {x}.")
    return int(axis % count)


def replaced(shape: Sequence[Any], axis: int, *sizes: Any) -> tuple[Any, ...]:
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def same(run: TraceRun, x: Any, /, *settings: Any, **named: Any) -> Tensor:
    """The rule of whatever works on each cell of one tensor."""
    x = run.tensor(x, may_be_empty=True)
    return run.record("elementwise", [x], x.shape)


def broadcast_shape(run: TraceRun, tensors: Sequence[Tensor], skipped: int = 0) -> list[Any]:
    """The shape that `tensors` stretch to, leaving out their last `skipped` axes."""
    shape: list[Any] = []
    for axis in range(-skipped - 1, -max(x.rank for x in tensors) - 1, -1):
        sizes = [x.shape[axis] for x in tensors if x.rank >= -axis and not is_one(x.shape[axis])] or [1]
        if not all(run.agree(size, sizes[0]) for size in sizes[1:]):
            raise unequal(tensors, axis, f"{listed(tensors)} do not broadcast")
        shape.insert(0, sizes[0])
    return shape


def unequal(tensors: Sequence[Tensor], axis: int, start: str) -> Failure:
    tensors = list({str(x): x for x in tensors}.values())[:6]
    sizes = listed(x.shape[axis] for x in tensors if x.rank >= -axis)
    sentence = f"{start}: along axis {max(x.rank for x in tensors) + axis} they have {sizes}."
    return Failure(sentence, kind="unequal", sources=tuple(x.source for x in tensors), axis=axis)


def broadcast(run: TraceRun, *values: Any) -> Tensor:
    """The rule of whatever works cell by cell on tensors and numbers."""
    values = tuple(value for value in map(resolved, values) if not isinstance(value, int | float | None))
    tensors = [run.tensor(value) for value in values if not (isinstance(value, Opaque) and value.is_number)]
    is_merge = sum(x.source is not None for x in tensors) > 1
    return run.record("merge" if is_merge else "elementwise", tensors, broadcast_shape(run, tensors))


def concatenate(run: TraceRun, values: Any, axis: Any) -> Tensor:
    tensors = [run.tensor(value, may_be_empty=True) for value in _sequence(values)]
    first, *rest = tensors = [x for x in tensors if x.rank != 1 or str(x) != "0"] or tensors  # empty ones are skipped
    axis, start = axis_of(first, axis), f"{listed(tensors[:6])} cannot be joined"
    if any(x.rank != first.rank for x in rest):
        raise Failure(f"{start}: they have different numbers of axes.")
    for other in range(first.rank):
        if other != axis and not all(run.agree(x.shape[other], first.shape[other]) for x in rest):
            raise unequal(tensors, other - first.rank, start)
    sizes = [x.shape[axis] for x in tensors]
    why = f"Axis {axis}: {' + '.join(map(str, sizes))} = {sum(sizes)}"
    return run.record("merge", tensors, replaced(first.shape, axis, sum(sizes)), why)


def stack(run: TraceRun, values: Any, axis: Any = 0) -> Tensor:
    first, *rest = tensors = [run.tensor(value) for value in _sequence(values)]
    if not all(x.rank == first.rank and all(map(run.agree, x.shape, first.shape)) for x in rest):
        raise Failure(f"{listed(tensors[:6])} cannot be stacked: their shapes differ.")
    axis = axis_of(first, axis, 1)
    return run.record("merge", tensors, (*first.shape[:axis], len(tensors), *first.shape[axis:]))


def _sequence(values: Any) -> Sequence[Any]:
    if not isinstance(values, tuple | list):
        raise values.stop() if isinstance(values, Opaque) else Stop("A list of tensors is needed here.")
    return values


def reshape(run: TraceRun, x: Tensor, wanted: Sequence[Any]) -> Tensor:
    sizes, total = [resolved(size) for size in wanted], math.prod(x.shape)
    free = [at for at, size in enumerate(sizes) if isinstance(size, int) and size == -1]
    if len(free) == 1 and len(sizes) == 2 and isinstance(other := sizes[1 - free[0]], Opaque) and x.rank:
        run.agree(other, math.prod(x.shape[1:]) if free == [0] else x.shape[0])  # it keeps the samples apart
    given = math.prod(as_size(size) for at, size in enumerate(sizes) if at not in free[:1])
    (unknown, count), (other, part) = as_multiple(resolved(total)), as_multiple(resolved(given))
    if free and unknown is not other and (other is not None or not part or count % part):
        raise (other if other is not None else unknown).stop()  # type: ignore[union-attr]
    if not (part and count % part == 0 if free else run.agree(given, total)):
        fault = f"cannot be cut into groups of {given}, as" if free else f"are not the {given} that"
        sentence = f"{x} has {total} values, which {fault} the shape ({', '.join(map(str, sizes))}) needs."
        raise Failure(sentence, _reshape_fix(x, sizes))
    if free:
        sizes[free[0]] = count // part if unknown is other else unknown * (count // part)  # type: ignore[operator]
    warning = None
    only_folds = times(sizes[1:]) == times(x.shape[x.rank - len(sizes) + 1 :])  # as for the steps of a sequence
    if free == [0] and x.rank and str(sizes[0]) != str(x.shape[0]) and not only_folds:
        sentence = f"This {run.step.name} turns a batch of {x.shape[0]} into {sizes[0]}, so its rows are not samples."
        warning = Problem(run.line, sentence, _reshape_fix(x, sizes) or "Write the batch size in place of -1.")
    return run.record("reshape", [x], sizes, warning=warning)


def _reshape_fix(x: Tensor, sizes: Sequence[Any]) -> str:
    if len(sizes) != 2 or x.rank < 3:
        return ""
    features = math.prod(x.shape[1:])
    return (
        f"Each sample has {times(x.shape[1:])} = {features} values: "
        f"write {features} in place of {sizes[1]}, here and in the layer that takes them."
    )


def flatten(run: TraceRun, x: Any, start_dim: Any = 0, end_dim: Any = -1) -> Tensor:
    x = run.tensor(x)
    start, stop = axis_of(x, start_dim), axis_of(x, end_dim) + 1
    if start >= stop:
        raise Failure(f"Flattening {x} cannot start after it ends.")
    size = math.prod(x.shape[start:stop])
    why = [f"{times(x.shape[start:stop])} = {size}"] if stop - start > 1 else []
    return run.record("reshape", [x], (*x.shape[:start], size, *x.shape[stop:]), *why)


def permute(run: TraceRun, x: Tensor, order: Sequence[Any]) -> Tensor:
    axes = [axis_of(x, axis) for axis in order]
    if sorted(axes) != list(range(x.rank)):
        raise Failure(f"The order {tuple(order)} does not name each axis of {x} once.")
    made = run.record("reshape", [x], [x.shape[axis] for axis in axes])
    made.strides = tuple(strides_of(x)[axis] for axis in axes)
    return made


def axes_of(x: Tensor, axes: Any) -> list[int]:
    """One axis, several, or all of them for None."""
    listed_axes = range(x.rank) if axes is None else axes if isinstance(axes, tuple | list) else [axes]
    found = [axis_of(x, axis) for axis in listed_axes or range(x.rank)]
    if len(set(found)) < len(found):
        raise Failure(f"An axis of {x} is named twice.")
    return found


def along(run: TraceRun, x: Any, axis: Any = None, /, *settings: Any, **named: Any) -> Tensor:
    """The rule of whatever keeps the shape, but works along some axes."""
    axes_of(run.tensor(x), named.get("dim", named.get("dims", named.get("axis", axis))))
    return same(run, x)


def with_rank(ranks: range, run: TraceRun, x: Any, /, *settings: Any, **named: Any) -> Tensor:
    """The rule of whatever keeps the shape, but takes only some numbers of axes."""
    check_rank(run, x, ranks)
    return same(run, x)


def check_rank(run: TraceRun, x: Any, ranks: range) -> None:
    if run.tensor(x).rank not in ranks:
        raise wrong_rank(run, x, f"{run.step.name} does not take {counted(x.rank, 'dimension')}, and is given {x}.")


def reduce(run: TraceRun, x: Any, axis: Any = None, keepdims: Any = False) -> Tensor:
    x = run.tensor(x)
    axes = axes_of(x, axis)
    shape = [1 if at in axes else size for at, size in enumerate(x.shape) if keepdims or at not in axes]
    return run.record("reduce", [x], shape)


def squeeze(run: TraceRun, x: Any, axis: Any = None) -> Tensor:
    x = run.tensor(x)
    axes = axes_of(x, axis)
    return index(run, x, tuple(0 if at in axes and is_one(size) else slice(None) for at, size in enumerate(x.shape)))


def unsqueeze(run: TraceRun, x: Any, axis: Any) -> Tensor:
    x = run.tensor(x)
    return index(run, x, (*[slice(None)] * axis_of(x, axis, 1), None))


def index(run: TraceRun, x: Tensor, key: Any) -> Tensor:
    """Indexing by numbers, slices, None and an ellipsis, or by one list among slices."""
    keys = [resolved(each) for each in (key if isinstance(key, tuple) else [key])]
    lists = sum(isinstance(each, list) for each in keys)
    if any(isinstance(each, Tensor | bool) for each in keys) or (
        lists and lists + sum(type(k) is int for k in keys) > 1
    ):
        raise Stop("Indexing by a tensor, or by several lists, is not followed.")
    if (spare := x.rank - sum(each is not None and each is not ... for each in keys)) < 0:
        raise Failure(f"There are too many indices for {x}.")
    at = next((at for at, each in enumerate(keys) if each is ...), len(keys))
    axes, kept = iter(zip(x.shape, strides_of(x), strict=True)), []
    for each in replaced(keys, at, *[slice(None)] * spare):
        size, stride = (1, 1) if each is None else next(axes)
        if each is None or (isinstance(each, slice) and all(p is None for p in (each.start, each.stop, each.step))):
            kept.append((size, stride))
        elif isinstance(each, slice):
            cells = range(integer("The size", size))[each]
            kept.append((len(cells), stride * cells.step))
        else:
            for place in each if isinstance(each, list) else [each]:
                if not -known("The size", size) <= integer("An index", place) < size:
                    raise Failure(f"Index {place} is out of range for an axis of {size} in {x}.")
            kept += [(len(each), stride)] if isinstance(each, list) else []
    made = run.record("reshape", [x], [size for size, _ in kept])
    made.strides = None if lists else tuple(stride for _, stride in kept)
    return made


def matmul(run: TraceRun, left: Any, right: Any) -> Tensor:
    a, b = run.tensor(left), run.tensor(right)
    if not run.agree(a.shape[-1], b.shape[-min(b.rank, 2)]):
        raise Failure(f"{a} and {b} cannot be multiplied as matrices.")
    columns = b.shape[-1:] if b.rank > 1 else ()
    return run.record("linear", [a, b], (*broadcast_shape(run, [a, b], 2), *a.shape[-2:-1], *columns))


def from_data(run: TraceRun, data: Any, **named: Any) -> Any:
    """The tensor that nested lists of numbers make."""
    if isinstance(data, Tensor) or (isinstance(data, Opaque) and not data.is_number):
        return data
    if not isinstance(data, list | tuple | range):
        return Tensor(())
    first = from_data(run, data[0]) if data else Tensor(())
    return Tensor((len(data), *first.shape)) if isinstance(first, Tensor) else first
