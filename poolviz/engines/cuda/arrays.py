"""How arrays lie in the GPU's memory."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from poolviz.engines.cuda.device import WIDEST_LOAD, DeviceArray
from poolviz.engines.dtypes import DType
from poolviz.plan.layout import Layout


def three_sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    """Depth, rows and columns, with 1 for each that a layer lacks."""
    return (1,) * (3 - len(sizes)) + tuple(sizes)


def strides_of(array: DeviceArray, layout: Layout) -> list[int]:
    """An array's strides in cells, for batch, channels and three spatial axes."""
    strides = [stride // array.dtype.itemsize for stride in array.strides]
    if layout.channels_last and layout.outer_axes:
        strides.insert(layout.outer_axes - 1, strides.pop())
    outer = [0] * (2 - layout.outer_axes) + strides[: layout.outer_axes]
    return outer + [0] * (3 - len(layout.spatial)) + strides[layout.outer_axes :]


def dense_strides(channels: int, sizes: Sequence[int], channels_last: bool) -> list[int]:
    """As `strides_of`, for an array with no gaps."""
    sizes, cells = three_sizes(sizes), math.prod(sizes)
    spatial = [math.prod(sizes[axis + 1 :]) * (channels if channels_last else 1) for axis in range(3)]
    return [channels * cells, 1 if channels_last else cells, *spatial]


def memory_order(array: DeviceArray, layout: Layout) -> tuple[bool, bool]:
    """Whether channels come last in memory, and whether there are no gaps. PyTorch's channels_last is a transpose."""
    sizes, own = (layout.batch, layout.channels, *three_sizes(layout.spatial)), layout.channels_last
    for is_last in (own, not own):
        pairs = zip(strides_of(array, layout), dense_strides(layout.channels, layout.spatial, is_last), strict=True)
        if all(actual == dense or size == 1 for (actual, dense), size in zip(pairs, sizes, strict=True)):
            return is_last and layout.channels > 1, True
    return own and layout.channels > 1, False


def allocator(make: Any, layout: Layout, channels_last: bool, dtype: DType) -> Callable[[], DeviceArray]:
    """Calls `make`, such as `cupy.empty`, for an array of the layout's shape with that order in memory."""
    if layout.channels <= 1 or layout.channels_last == channels_last:
        return partial(make, layout.shape, dtype)
    shape, order = replace(layout, channels_last=channels_last).shape, list(range(len(layout.shape)))
    if channels_last:
        order.insert(layout.outer_axes - 1, order.pop())
    else:
        order.append(order.pop(layout.outer_axes - 1))
    return lambda: make(shape, dtype).transpose(order)


def longest_pack(array: DeviceArray, *lengths: int) -> int:
    """The most cells, up to 4, that can be loaded at once from any sum of multiples of `lengths`."""
    size = array.dtype.itemsize
    return math.gcd(4, max(math.gcd(WIDEST_LOAD, array.data.ptr) // size, 1), *lengths)


def computed_as(dtype: DType) -> DType:
    """The type whose rules an array follows: a bfloat16 pool is the float32 one, rounded."""
    return np.dtype(np.float32) if dtype.name == "bfloat16" else dtype


def for_the_cpu(array: DeviceArray) -> Any:
    """A copy that the CPU engine takes."""
    return array.get().astype(computed_as(array.dtype), copy=False)
