"""Pass a gradient back through a plan, or put pooled values back where they came from."""

import math
from contextlib import suppress
from functools import lru_cache

import numpy as np

from poolviz.engines import dtypes, forward
from poolviz.engines.dtypes import DType
from poolviz.engines.eager.scatter import scatter
from poolviz.engines.filling import with_fill
from poolviz.engines.general import cpu, regions
from poolviz.engines.indices import refuse_stray, to_argmax
from poolviz.engines.memory import refuse_huge, too_large
from poolviz.engines.simd import scope, stages
from poolviz.engines.simd.backward import for_plan
from poolviz.engines.simd.forward import needs_no_copy
from poolviz.engines.staging import Staged
from poolviz.engines.tuning import PRECISE, Tuning
from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layout import Array, Layout
from poolviz.plan.maximum import Numbering
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import times

Saved = tuple[AnyPlan, Array]  # indices, and the plan that numbered them
_prepared = lru_cache(maxsize=32)(forward.prepare)


def run(backward: Backward, x: Array, dy: Array, saved: Saved | None = None, tuning: Tuning = PRECISE) -> Array:
    """The gradient with respect to `x` on the CPU, given the output's gradient `dy`."""
    argmax_plan, dtype = check_arguments(backward, x, dy, saved)
    try:
        gradient = np.empty(x.shape, dtype)
        dx = dtypes.workspace(gradient)
        dy = dy if dy.dtype == dx.dtype and dy.flags.aligned else dy.astype(dx.dtype)
        argmax = _saved_argmax(*saved) if saved else None
        if argmax_plan and not saved:
            argmax = _prepared(argmax_plan, x.dtype, True, tuning)(x).argmax
        if not _ran_fast(backward, x, dy, argmax, dx, tuning):
            _run_general(backward, x, dy, argmax, dx, saved is not None)
        dtypes.narrow_into(gradient, dx)
        return gradient
    except MemoryError:
        raise too_large(x.shape) from None


def check_arguments(backward: Backward, x: Array, dy: Array, saved: Saved | None) -> tuple[AnyPlan | None, DType]:
    """Check for either engine. Returns the plan whose argmax gets each gradient, if one does, and the result's type."""
    plan = backward.plan
    _require_shape("grad_output", dy, plan.output_shape)
    if plan.unknown:
        raise NotModelled(plan.unknown)
    if isinstance(plan, Plan) and plan.quantised:
        raise PoolingError("The int8 path has no gradient. Leave out the scales and zero points.")
    uses_argmax = plan.has_argmax and backward.ties is Ties.FIRST
    if saved:
        if not uses_argmax:
            raise PoolingError(f"{plan.who} does not use indices: it compares each cell with the max again.")
        _require_shape("indices", saved[1], plan.output_shape)
    dtype = x.dtype if x.dtype.kind == "f" else dy.dtype if dy.dtype.kind == "f" else np.dtype(float)
    argmax_plan = backward.forward if isinstance(plan, RegionPlan) else plan
    return argmax_plan if uses_argmax else None, dtype if dtype.isnative else dtype.newbyteorder("=")


def check_unpooling(numbering: Plan, y: Array, indices: Array) -> None:
    """Check the shapes of an unpooling, for either engine."""
    _require_shape("indices", indices, y.shape)
    if numbering.maximum.numbering is Numbering.WINDOW:
        _require_shape("y", y, numbering.output_shape)
    refuse_huge(numbering.layout.shape)


def _ran_fast(backward: Backward, x: Array, dy: Array, argmax: Array | None, dx: Array, tuning: Tuning) -> bool:
    plan = backward.plan
    is_small = plan.reads < tuning.least_reads
    if (is_small and not tuning.takes_if_small(plan)) or not scope.takes_gradient(backward):
        return False
    with suppress(scope.NotTaken):
        fast, y = for_plan(backward, dx.dtype, tuning.is_precise or is_small), dy
        if plan.traits.has_power:
            y = _prepared(backward.forward, dx.dtype, False, tuning)(x.astype(dx.dtype, copy=False)).output
        fast(x, y, dy, argmax, dx)
        return True
    return False


def _require_shape(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise PoolingError(f"{name} is {times(array.shape) or 'one number'}, but the layer's output is {times(shape)}.")


def _as_integers(indices: Array) -> Array:
    """OpenCV and Caffe store indices as floats."""
    if indices.dtype.kind == "f" and not ((np.abs(indices) < 2**62) & (np.floor(indices) == indices)).all():
        raise PoolingError("indices must be whole numbers.")
    return indices if indices.dtype == np.int64 and indices.flags.aligned else indices.astype(np.int64)


def _saved_argmax(plan: AnyPlan, indices: Array) -> Array:
    """Indices into each plane, whose range is still to be checked."""
    indices = _as_integers(indices)
    if isinstance(plan, RegionPlan) or (plan.maximum.numbering is Numbering.PLANE and not plan.has_empty_window):
        return indices
    planes = plan.layout.planes(argmax := indices.copy())
    for number, axis in enumerate(plan.axes):  # an empty window's index may be any stand-in
        planes[(slice(None),) * (2 + number) + (axis.empty_windows(),)] = -1
    planes[...] = to_argmax(plan, planes)
    return argmax


def _run_general(backward: Backward, x: Array, dy: Array, argmax: Array | None, dx: Array, is_saved: bool) -> None:
    plan = backward.plan
    sizes = [axis.size for axis in plan.axes] if isinstance(plan, Plan) else plan.layout.spatial
    if is_saved and argmax is not None:
        refuse_stray(argmax, argmax, math.prod(sizes), Numbering.PLANE)
    argmax = None if argmax is None else plan.output_layout.planes(argmax)
    dy, dx = plan.output_layout.planes(dy), plan.layout.planes(dx)
    dx.fill(0)
    if isinstance(plan, RegionPlan):
        regions.route_bins(plan, dy, argmax, dx)
        return
    is_direct = plan.fill is None and not any(backward.shift)
    seen = dx if is_direct else np.zeros((*dx.shape[:2], *sizes), dx.dtype)
    if argmax is not None:
        planes, outputs = math.prod(dx.shape[:2]), math.prod(plan.counts)
        totals = np.empty((planes, math.prod(sizes), 1), dx.dtype)
        scatter(dy.reshape(planes, outputs, 1), argmax.reshape(planes, outputs, 1), totals, adds=True)
        seen[...] = totals.reshape(seen.shape)
    elif plan.traits.is_linear:  # these read neither the input nor the output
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
    """Put values back at their indices, the last of any that share one. `numbering` is a plan for the pooled shape."""
    check_unpooling(numbering, y, indices)
    layout = numbering.layout
    try:
        staged, dtype = _unpooling(layout, y.size, y.dtype)
        argmax, output = _as_integers(indices), np.empty(layout.shape, dtype)
        if numbering.maximum.numbering is not Numbering.PLANE:
            planes = layout.planes(argmax := argmax.copy())
            planes[...] = to_argmax(numbering, planes)
        values = y if needs_no_copy(y) else np.require(y, dtype, ["C", "A"])
        bits = f"u{dtype.itemsize}"
        if output.size and staged.run(values.view(bits), output.view(bits), np.ascontiguousarray(argmax)):
            refuse_stray(argmax, argmax, math.prod(layout.spatial), Numbering.PLANE)
        return output
    except MemoryError:
        raise too_large(layout.shape) from None


@lru_cache(maxsize=32)
def _unpooling(layout: Layout, size: int, dtype: DType) -> tuple[Staged, DType]:
    """The kernel, which moves bits, and the result's type."""
    bits = np.dtype(f"u{dtype.itemsize}")
    outputs = size // max(layout.batch * layout.channels, 1)
    return stages.for_scatter(layout, math.prod(layout.spatial), outputs, bits, adds=False), dtype.newbyteorder("=")
