"""Time one layer at growing sizes, on each engine."""

import math
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from poolviz.engines import forward
from poolviz.engines.cuda import device
from poolviz.engines.cuda import forward as gpu_forward
from poolviz.engines.simd.bandwidth import memory_floor
from poolviz.engines.staging import in_mode
from poolviz.engines.tuning import FASTEST
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.plan.layout import Array, Layout
from poolviz.plan.options import INT8_OPTIONS, Options
from poolviz.plan.regions import AnyPlan
from poolviz.ui import limits
from poolviz.ui.timing import plain

NUMPY, CPU, GPU, TRANSFER, FLOOR = "Plain NumPy", "CPU (Numba)", "GPU (CuPy)", "To the GPU and back", "Memory floor"
SIZES = tuple(4**power for power in range(5, 14))
LARGEST_PLANE = 2**16  # past this, an input grows by channels
LONGEST_CALL = 1.0  # seconds
_running = threading.Lock()


@dataclass
class Timing:
    """What was measured at one size, by the name of each engine."""

    shape: tuple[int, ...]
    seconds: dict[str, float] = field(default_factory=dict)  # the fastest call
    first: dict[str, float] = field(default_factory=dict)  # what the first call took beyond that
    differences: dict[str, float] = field(default_factory=dict)  # the largest, from the CPU engine's result
    notes: list[str] = field(default_factory=list)

    @property
    def values(self) -> int:
        return math.prod(self.shape)


def grown(layout: Layout, options: Options, values: int) -> tuple[int, ...]:
    """A shape of about that many values, and no smaller than the user's planes."""
    plane, step = math.prod(layout.spatial), layout.channels if options.op == "psroi" else 1
    batch = layout.batch if options.is_regions else 1
    # Boxes lie where they are, so their map grows by channels alone.
    growth = 1 if options.is_regions else max(min(values, LARGEST_PLANE) / plane, 1) ** (1 / len(layout.spatial))
    spatial = tuple(round(size * growth) for size in layout.spatial)
    channels = step * max(values // (math.prod(spatial) * step * batch), 1)
    return Layout(batch, channels, spatial, channels_last=options.layout == "channels_last").shape


def own_shape(layout: Layout, options: Options) -> tuple[int, ...]:
    """The user's own shape, with the batch and channels that the grown ones have."""
    return Layout(layout.batch, layout.channels, layout.spatial, channels_last=options.layout == "channels_last").shape


def shapes_up_to(layout: Layout, options: Options, values: int) -> list[tuple[int, ...]]:
    """The shapes to time, smallest first: the user's own, and others of up to about that many values."""
    own = own_shape(layout, options)
    others = dict.fromkeys(grown(layout, options, size) for size in SIZES if size <= values)
    return sorted([own, *(shape for shape in others if math.prod(shape) != math.prod(own))], key=math.prod)


def sweep(
    shapes: list[tuple[int, ...]],
    options: Options,
    seconds: float = limits.MOST_SECONDS,
    report: Callable[[str], object] = lambda step: None,
) -> Generator[Timing, None, None]:
    """Time the layer at each shape. Stop early at the app's limits, or if the next would not finish in time.

    Compiling does not count against `seconds`. `report` hears of each step before it is taken.
    """
    if not _running.acquire(blocking=False):
        raise PoolingError("Someone else is timing a layer, and two runs would slow each other. Try again in 10 s.")
    try:
        options = replace(options, output_dim=None, **dict.fromkeys(INT8_OPTIONS))  # type: ignore[arg-type]
        if len(shapes[0]) == 3 and not isinstance(sizes := options.output_size or options.kernel or 2, tuple):
            options = replace(options, **{"output_size" if options.is_adaptive else "kernel": (sizes,)})  # type: ignore[arg-type]
        deadline, last = time.perf_counter() + seconds, None
        for shape in shapes:
            growth = math.prod(shape) / last.values if last else 0
            expected: dict[str, float] = {name: took * growth for name, took in last.seconds.items()} if last else {}
            if last and time.perf_counter() + 3 * min(sum(expected.values()), expected[CPU] + LONGEST_CALL) > deadline:
                return
            try:
                limits.check_plan(plan := any_plan(shape, options))
            except PoolingError:
                if last:
                    return
                raise
            is_slow = expected.get(NUMPY, math.inf if last else 4 * limits.seconds_for(plan)) > LONGEST_CALL
            why_no_numpy = plain.why_not(plan) or ("Plain NumPy stops at about 1 s a call." if is_slow else "")
            with in_mode("wait"):
                last = _measure(plan, why_no_numpy, report)
            deadline += sum(took for name, took in last.first.items() if name != NUMPY)
            yield last
    finally:
        _running.release()


def _measure(plan: AnyPlan, why_no_numpy: str, report: Callable[[str], object]) -> Timing:
    x = np.random.default_rng(0).random(plan.layout.shape, np.float32)
    timing, runner = Timing(x.shape), forward.prepare(plan, x.dtype, tuning=FASTEST)

    def timed(name: str, call: Callable[[], Any]) -> Any:
        times: list[float] = []
        while len(times) < 2 or (sum(times[1:]) < 0.03 and len(times) < 200):
            if len(times) < 2:
                report(f"{name}: {'timing' if times or name == NUMPY else 'compiling or loading'}")
            start, result = time.perf_counter(), None
            result = call()
            times.append(time.perf_counter() - start)
        timing.seconds[name], timing.first[name] = min(times), times[0] - min(times)
        return result

    y = timed(CPU, lambda: runner(x).output)
    timed(FLOOR, memory_floor([x], [y]))
    if why_no_numpy:
        timing.notes.append(why_no_numpy)
    else:
        timing.differences[NUMPY] = largest_difference(timed(NUMPY, lambda: plain.pool(plan, x)), y)
    if not device.why_unavailable():
        resident = device.to_device(x)
        result = timed(GPU, lambda: device.finished(gpu_forward.run(plan, resident).output))
        _, copied = timed(TRANSFER, lambda: (device.to_device(x), device.to_host(result)))
        timing.differences[GPU] = largest_difference(copied, y)
    return timing


def largest_difference(a: Array, b: Array) -> float:
    differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
    return float(np.abs(a[differs] - b[differs]).max(initial=0))
