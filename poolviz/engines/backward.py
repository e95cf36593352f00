"""Pass a gradient back through a plan, or put pooled values back where they came from."""

import numpy as np

from poolviz.engines import dtypes, forward
from poolviz.engines.indices import refuse_stray, winners_from
from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layout import Array
from poolviz.plan.maximum import Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import times

Saved = tuple[AnyPlan, Array]  # indices, and the plan that numbered them


def run(backward: Backward, x: Array, grad_output: Array, saved: Saved | None = None) -> Array:
    plan = backward.plan
    _require_shape("grad_output", grad_output, plan.output_shape)
    if plan.unknown:
        raise NotModelled(plan.unknown)
    floats = [array.dtype.newbyteorder("=") for array in (x, grad_output) if array.dtype.kind == "f"]
    result_dtype = floats[0] if floats else np.dtype(np.float64)
    dtype = dtypes.kernel_dtype(result_dtype)
    with forward.fitting_in_memory(x.shape):
        dy = np.require(plan.output_layout.planes(grad_output), dtype, "A")
        winners = None
        if plan.has_winners and backward.ties is Ties.WINNER:
            winners = _saved_winners(*saved) if saved else find_winners(backward, x)
        elif saved:
            raise PoolingError(f"{plan.who} does not use indices: it compares each cell with the max again.")
        dx = np.zeros(x.shape, dtype)
        if isinstance(plan, RegionPlan):
            _through_bins(plan, dy, winners, plan.layout.planes(dx))
        else:
            _through_windows(backward, plan, x, dy, winners, plan.layout.planes(dx))
        return forward.narrowed(dx, result_dtype)


def find_winners(backward: Backward, x: Array) -> Array:
    plan = backward.forward if isinstance(backward.plan, RegionPlan) else backward.plan
    winners = forward.run(plan, x, keep_winners=True).winners
    assert winners is not None
    return plan.output_layout.planes(winners)


def _require_shape(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise PoolingError(f"{name} is {times(array.shape) or 'one number'}, but the layer's output is {times(shape)}.")


def _whole_numbers(indices: Array) -> Array:
    """OpenCV and Caffe store indices as floats."""
    if indices.dtype.kind == "f" and not ((np.abs(indices) < 2**62) & (np.floor(indices) == indices)).all():
        raise PoolingError("indices must be whole numbers.")
    return np.require(indices, np.int64, "A")


def _saved_winners(plan: AnyPlan, indices: Array) -> Array:
    _require_shape("indices", indices, plan.output_shape)
    planes = _whole_numbers(plan.output_layout.planes(indices))
    if isinstance(plan, RegionPlan):
        refuse_stray(planes, planes, int(np.prod(plan.layout.spatial)), Numbering.PLANE)
        return planes
    for number, axis in enumerate(plan.axes):  # an empty window's index may be any stand-in
        if axis.has_empty_window():
            planes = planes.copy()
            planes[(slice(None),) * (2 + number) + (axis.empty_windows(),)] = -1
    return winners_from(plan, planes)


def _through_bins(plan: RegionPlan, dy: Array, winners: Array | None, dx: Array) -> None:
    from poolviz.engines import regions

    if winners is not None:
        regions.scatter_bins(plan, dy, winners, dx)
    elif dx.size:
        regions.spread_bins(plan, dy, dx)


def _through_windows(backward: Backward, plan: Plan, x: Array, dy: Array, winners: Array | None, dx: Array) -> None:
    from poolviz.engines import cpu

    if plan.quantised:
        raise PoolingError("The int8 path has no gradient. Leave out the scales and zero points.")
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
        cpu.route_planes(plan, backward.ties, forward.with_fill(plan, plan.layout.planes(x)), y, dy, seen)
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
    from poolviz.engines import cpu

    _require_shape("indices", indices, y.shape)
    planes, dtype = numbering.layout.planes, y.dtype.newbyteorder("=")
    if numbering.maximum.numbering is Numbering.WINDOW:
        _require_shape("y", y, numbering.output_shape)
    winners = winners_from(numbering, _whole_numbers(planes(indices)))
    with forward.fitting_in_memory(numbering.layout.shape):
        output = forward.allocate(numbering.layout.shape, dtypes.kernel_dtype(dtype))
        output.fill(0)
        cpu.scatter_planes(np.require(planes(y), output.dtype, "A"), winners, planes(output), add=False)
        return forward.narrowed(output, dtype)
