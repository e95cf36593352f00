"""The fast kernels for windows: which takes a plan, and how its threads share the work."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.cuda import arrays, device, kernels
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.jobs import Job, Launch
from poolviz.engines.cuda.kernels import as_field
from poolviz.engines.dtypes import DType
from poolviz.engines.tables import is_global, three_axes
from poolviz.plan.axis import Axis
from poolviz.plan.plan import Plan

LONGEST_STRIP_WINDOW = 7
STRIP_OUTPUTS = 16  # for each thread, or half as many if each takes two registers
STRIP_ROWS = 4
BATCH = 8  # loads that a thread of `lines` has in flight
GROUP = 8
ROW_GROUP = 4
TEAM_BATCHES = 1
LONGEST_FLOAT32_SUM = 4096  # along one axis
PIECE = 64  # loads for each thread, in a global pool that is cut into pieces


def takes(plan: Plan, x: DeviceArray) -> bool:
    """Whether a fast kernel can run the plan on this array."""
    is_plain = plan.op == "max" or (
        plan.traits.is_linear and not plan.quantised and not dtypes.may_overflow(plan, x.dtype)
    )
    return is_plain and plan.fill is None and not plan.has_empty_window and arrays.memory_order(x, plan.layout)[1]


def sums_in(plan: Plan) -> DType:
    """The narrowest type in which the fast kernels' sums stay accurate."""
    is_long = max(axis.kernel for axis in plan.axes) > LONGEST_FLOAT32_SUM and not is_global(plan.axes)
    return np.dtype(np.float64 if is_long else np.float32)


def is_regular(axis: Axis) -> bool:
    """Whether the windows are a fixed stride apart, and cut only by the input's edges."""
    return type(axis) is Axis and not (axis.clamps or axis.stops_at_padding)


def launch(job: Job, plan: Plan, x: DeviceArray) -> Launch:
    """A function of the input, the output, the indices and the error flag, for a plan that is taken."""
    if is_global(plan.axes):
        return _global(job, plan, x)
    if all(
        is_regular(axis) and max(axis.span, axis.stride) <= LONGEST_STRIP_WINDOW * axis.dilation <= 32
        for axis in plan.axes[-2:]
    ):
        return _strips(job, plan, x)
    numbers = [
        n
        for n, a in enumerate(three_axes(plan.axes))
        if n == 2 or (a.kernel, a.stride, a.begin, a.count) != (1, 1, 0, a.size)
    ]
    return _lines(job, x, [(plan.axes, number) for number in reversed(numbers)], 1)


def _power_of_two(least: float) -> int:
    return 1 << max(math.ceil(least) - 1, 0).bit_length()


def _strips(job: Job, plan: Plan, x: DeviceArray) -> Launch:
    (slices, rows, columns), channels = three_axes(plan.axes), plan.layout.channels
    pack = arrays.longest_pack(x, channels if job.channels_last else columns.size)
    lanes, across = (pack, 1) if job.channels_last else (1, pack // math.gcd(pack, columns.stride))
    is_wide = job.constants["HAS_INDICES"] or job.types["Total"].itemsize == 8
    down = min(STRIP_ROWS, max(STRIP_OUTPUTS // (1 + is_wide) // (lanes * across), 1), _power_of_two(rows.count))
    if rows.stride >= rows.span and pack * x.dtype.itemsize >= 8:  # no row is shared, and more threads are quicker
        down = 1
    shape = {"DOWN": down, "ACROSS": across, "LANES": lanes, "PACK": pack, "STORES_PACKS": columns.count % across == 0}
    shape["PHASE"] = 0 if job.channels_last else columns.start(0) % pack
    for name, axis in (("ROW", rows), ("COLUMN", columns)):
        shape |= {f"{name}S": axis.kernel, f"{name}_STRIDE": axis.stride, f"{name}_STEP": axis.dilation}
    sizes = slices.count, -(-rows.count // down), -(-columns.count // across)
    return job.launch("strips", plan.layout.batch, channels // lanes, sizes, **shape)


def _global(job: Job, plan: Plan, x: DeviceArray) -> Launch:
    """A plane is one line. A long one is cut into pieces, to have enough threads and short sums."""
    cells, stages = math.prod(plan.layout.spatial), []
    pack = 1 if job.channels_last else arrays.longest_pack(x, cells)
    piece = PIECE * (1 if job.channels_last else pack * kernels.BLOCK)
    if plan.divides:
        divisor = math.prod(int(axis.table().divisor[0]) for axis in plan.axes)
        job.constants["DIVIDES"], job.fields["fixed_divisor"] = False, as_field(divisor, job.types["Total"])
    while cells > 2 * piece:
        stages.append(Axis(cells, piece, piece, count=(cells := -(-cells // piece))))
    return _lines(job, x, [((axis,), 2) for axis in (*stages, Axis(cells, cells, cells, count=1))], pack)


def _sharing(job: Job, axis: Axis, number: int, pack: int) -> dict[str, int]:
    """How many threads read one window, or how many windows one thread reads."""
    is_along_memory, team, group = number == 2 and not job.channels_last, 1, 1
    if is_regular(axis) and axis.stride == axis.dilation == 1 and axis.count > 1:
        group = min(ROW_GROUP if is_along_memory else GROUP, _power_of_two(axis.kernel + 1) // 2)
    elif is_along_memory and axis.dilation == 1:
        team = min(_power_of_two(min(axis.kernel, axis.size) / (pack * BATCH * TEAM_BATCHES)), kernels.BLOCK)
    batch = min(BATCH, _power_of_two((axis.kernel - group + 1) / (pack * team)))
    return {"AXIS": number, "TEAM": team, "GROUP": group, "BATCH": batch, "PACK": pack, "IS_DILATED": axis.dilation > 1}


def _lines(job: Job, x: DeviceArray, stages: Sequence[tuple[Sequence[Axis], int]], pack: int) -> Launch:
    """Each stage is the axes that it sees, and the number of the one that it pools."""
    batch, channels, empty = job.plan.layout.batch, job.plan.layout.channels, device.cupy().empty
    shares = [_sharing(job, three_axes(axes)[n], n, 1 if i else pack) for i, (axes, n) in enumerate(stages)]
    tracks = job.constants["IS_MAX"] and (job.constants["HAS_INDICES"] or any(each["TEAM"] > 1 for each in shares))
    sizes, steps = [axis.size for axis in three_axes(stages[0][0])], []
    job.reach = max(job.reach, batch * channels * math.prod(max(axis.size, axis.count) for axis in stages[0][0]))
    for i, ((axes, number), share) in enumerate(zip(stages, shares, strict=True)):
        job.set_axes(axes)
        job.set_dense("line_strides", channels, sizes)
        sizes[number] = three_axes(axes)[number].count
        job.set_dense("y_strides", channels, sizes)
        groups = [-(-size // share["GROUP"]) if n == number else size for n, size in enumerate(sizes)]
        ends = {"IS_FIRST": i == 0, "IS_LAST": i == len(stages) - 1, "TRACKS": tracks}
        step = job.launch("lines", batch, channels, groups, 4 * (len(stages) == 1), **share, **ends)
        steps.append((step, batch * channels * math.prod(sizes)))
    (last, _), total, index = steps.pop(), job.types["Total"], job.index_dtype

    def run(*given: Any) -> None:
        partials = None, None
        for step, size in steps:
            step(*given, *partials, *(made := (empty(size, total), empty(size, index) if tracks else None)))
            partials = made
        last(*given, *partials, None, None)

    return run if steps else last
