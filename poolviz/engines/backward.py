"""Pass a gradient back through a plan, or put pooled values back where they came from."""

import math
from functools import lru_cache

import numpy as np

from poolviz.engines import dtypes, forward
from poolviz.engines.filling import with_fill
from poolviz.engines.indices import refuse_stray, winners_from
from poolviz.engines.memory import fitting_in_memory, refuse_huge, too_large
from poolviz.engines.tuning import PRECISE, Tuning
from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import times

Saved = tuple[AnyPlan, Array]  # indices, and the plan that numbered them


def run(
    backward: Backward, x: Array, grad_output: Array, saved: Saved | None = None, tuning: Tuning = PRECISE
) -> Array:
    plan, (uses_winners, dtype) = backward.plan, check_arguments(backward, x, grad_output, saved)
    try:
        gradient = np.empty(x.shape, dtype)
        dx = dtypes.workspace(gradient)
        dy = (
            grad_output if grad_output.dtype == dx.dtype and grad_output.flags.aligned else grad_output.astype(dx.dtype)
        )
        winners = None if not uses_winners else _saved_winners(*saved) if saved else _find_winners(backward, x, tuning)
        if plan.reads < tuning.least_reads or not _ran_fast(backward, x, dy, winners, dx, tuning):
            if saved and winners is not None:
                _refuse_stray_winners(saved[0], winners)
            dx.fill(0)
            dy, winners = plan.output_layout.planes(dy), None if winners is None else plan.output_layout.planes(winners)
            if isinstance(plan, RegionPlan):
                _through_bins(plan, dy, winners, plan.layout.planes(dx))
            else:
                _through_windows(backward, plan, x, dy, winners, plan.layout.planes(dx))
        dtypes.narrow_into(gradient, dx)
        return gradient
    except MemoryError:
        raise too_large(x.shape) from None


def check_arguments(backward: Backward, x: Array, dy: Array, saved: Saved | None) -> tuple[bool, dtypes.DType]:
    """For either engine. Returns whether each gradient goes to one winner, and the result's type."""
    plan = backward.plan
    _require_shape("grad_output", dy, plan.output_shape)
    if plan.unknown:
        raise NotModelled(plan.unknown)
    if isinstance(plan, Plan) and plan.quantised:
        raise PoolingError("The int8 path has no gradient. Leave out the scales and zero points.")
    uses_winners = plan.has_winners and backward.ties is Ties.WINNER
    if saved:
        if not uses_winners:
            raise PoolingError(f"{plan.who} does not use indices: it compares each cell with the max again.")
        _require_shape("indices", saved[1], plan.output_shape)
    dtype = x.dtype if x.dtype.kind == "f" else dy.dtype if dy.dtype.kind == "f" else np.dtype(float)
    return uses_winners, dtype if dtype.isnative else dtype.newbyteorder("=")


def check_unpooling(numbering: Plan, y: Array, indices: Array) -> None:
    _require_shape("indices", indices, y.shape)
    if numbering.maximum.numbering is Numbering.WINDOW:
        _require_shape("y", y, numbering.output_shape)


def _ran_fast(backward: Backward, x: Array, dy: Array, winners: Array | None, dx: Array, tuning: Tuning) -> bool:
    from poolviz.engines.simd import backward as fast

    plan = backward.plan
    if isinstance(plan, RegionPlan):
        if plan.output_layout.channels_last or (winners is not None and plan is not backward.forward):
            return False
    elif plan.fill is not None:
        return False
    if winners is not None or isinstance(plan, RegionPlan):
        scatter, found = (
            fast.scatter(backward, dx.dtype, tuning),
            None if winners is None else np.ascontiguousarray(winners),
        )
        return scatter is not None and not scatter(np.ascontiguousarray(dy), dx, found)
    if plan.op not in ("avg", "sum", "lp") or (spread := fast.spread(backward, dx.dtype, tuning)) is None:
        return False
    y = _pooled(backward.forward, x.astype(dx.dtype, copy=False), tuning).output if plan.op == "lp" else None
    spread(x, y, dy, dx)
    return True


_prepared = lru_cache(maxsize=32)(forward.prepare)


def _pooled(plan: AnyPlan, x: Array, tuning: Tuning) -> forward.Result:
    """A caller that will not wait for a compile may get a faster kernel next time, so its choice is not kept."""
    return (forward.prepare if tuning.patience else _prepared)(plan, x.dtype, True, tuning)(x)


def _find_winners(backward: Backward, x: Array, tuning: Tuning) -> Array:
    plan = backward.forward if isinstance(backward.plan, RegionPlan) else backward.plan
    winners = _pooled(plan, x, tuning).winners
    assert winners is not None
    return winners


def _refuse_stray_winners(plan: AnyPlan, winners: Array) -> None:
    sizes = [axis.size for axis in plan.axes] if isinstance(plan, Plan) else plan.layout.spatial
    refuse_stray(winners, winners, math.prod(sizes), Numbering.PLANE)


def _require_shape(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise PoolingError(f"{name} is {times(array.shape) or 'one number'}, but the layer's output is {times(shape)}.")


def _whole_numbers(indices: Array) -> Array:
    """OpenCV and Caffe store indices as floats."""
    if indices.dtype.kind == "f" and not ((np.abs(indices) < 2**62) & (np.floor(indices) == indices)).all():
        raise PoolingError("indices must be whole numbers.")
    return indices if indices.dtype == np.int64 and indices.flags.aligned else indices.astype(np.int64)


def _saved_winners(plan: AnyPlan, indices: Array) -> Array:
    """Indices into each plane, whose range is still to be checked."""
    indices = _whole_numbers(indices)
    if isinstance(plan, RegionPlan) or (plan.maximum.numbering is Numbering.PLANE and not plan.has_empty_window):
        return indices
    planes = plan.layout.planes(winners := indices.copy())
    for number, axis in enumerate(plan.axes):  # an empty window's index may be any stand-in
        planes[(slice(None),) * (2 + number) + (axis.empty_windows(),)] = -1
    planes[...] = winners_from(plan, planes)
    return winners


def _through_bins(plan: RegionPlan, dy: Array, winners: Array | None, dx: Array) -> None:
    from poolviz.engines.general import regions

    if winners is not None:
        regions.scatter_bins(plan, dy, winners, dx)
    elif dx.size:
        regions.spread_bins(plan, dy, dx)


def _through_windows(backward: Backward, plan: Plan, x: Array, dy: Array, winners: Array | None, dx: Array) -> None:
    from poolviz.engines.general import cpu

    is_direct = plan.fill is None and not any(backward.shift)
    seen = dx if is_direct else np.zeros((*dx.shape[:2], *(axis.size for axis in plan.axes)), dx.dtype)
    if winners is not None:
        cpu.scatter_planes(dy, winners, seen, add=True)
    elif plan.op in ("avg", "sum"):  # these read neither the input nor the output
        cpu.route_planes(plan, backward.ties, seen, dy, dy, seen)
    else:
        x = np.require(x, dx.dtype, "A")
        y = plan.layout.planes(forward.run(backward.forward, x).output)
        _refuse_winning_padding(backward, plan, y)
        cpu.route_planes(plan, backward.ties, with_fill(plan, plan.layout.planes(x)), y, dy, seen)
    if not is_direct:
        dx[...] = _to_own_cells(plan, backward.shift, seen)


def _refuse_winning_padding(backward: Backward, plan: Plan, y: Array) -> None:
    for number, (shift, axis) in enumerate(zip(backward.shift, plan.axes, strict=False)):
        if shift and (y.take(range(min(-(-shift // axis.stride), axis.count)), 2 + number) <= 0).any():
            raise NotModelled(f"A window in the padding has a max of 0 or less. {plan.who} may let the padding tie.")


def _to_own_cells(plan: Plan, shift: tuple[int, ...], seen: Array) -> Array:
    """Back through the padding layer: a copy's gradient goes to its source, and a constant's is lost."""
    if any(shift):
        seen = np.roll(seen, shift, tuple(range(2, seen.ndim)))
    for number, axis in enumerate(plan.axes):
        lines = np.moveaxis(seen, 2 + number, 0)
        own = lines[axis.fill[0] : axis.size - axis.fill[1]]
        if isinstance(plan.fill, str):
            copies = np.r_[0 : axis.fill[0], axis.size - axis.fill[1] : axis.size].astype(np.int64)
            np.add.at(own, axis.copied_cell(copies - axis.fill[0], plan.fill), lines[copies])
        seen = np.moveaxis(own, 0, 2 + number)
    return seen


def unpool(numbering: Plan, y: Array, indices: Array) -> Array:
    """`numbering` is a plan for the shape that was pooled. Of values with one index, the last stays."""
    from poolviz.engines.general import cpu

    check_unpooling(numbering, y, indices)
    planes, dtype = numbering.layout.planes, y.dtype.newbyteorder("=")
    winners = winners_from(numbering, _whole_numbers(planes(indices)))
    refuse_huge(numbering.layout.shape)
    with fitting_in_memory(numbering.layout.shape):
        output = np.zeros(numbering.layout.shape, dtypes.kernel_dtype(dtype))
        cpu.scatter_planes(np.require(planes(y), output.dtype, "A"), winners, planes(output), add=False)
        return output.astype(dtype, copy=False)
