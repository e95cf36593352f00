"""Which axes of an array are batch, channels and space."""

import math
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from poolviz.errors import PoolingError
from poolviz.plan.steps import times

Array = NDArray[Any]


@dataclass(frozen=True)
class Layout:
    batch: int
    channels: int
    spatial: tuple[int, ...]
    outer_axes: int = 2  # 2: batch and channels; 1: channels alone; 0: one plane
    channels_last: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shape_with(self.spatial)

    def shape_with(self, spatial: tuple[int, ...]) -> tuple[int, ...]:
        batch = (self.batch,) if self.outer_axes == 2 else ()
        channels = (self.channels,) if self.outer_axes else ()
        return batch + spatial + channels if self.channels_last else batch + channels + spatial

    def planes(self, array: Array) -> Array:
        """A view of `array` as (batch, channels, *spatial)."""
        if self.outer_axes == 0:
            return array[None, None]
        if self.outer_axes == 1:
            array = array[None]
        return array.transpose(0, -1, *range(1, array.ndim - 1)) if self.channels_last else array


def read_layout(shape: tuple[int, ...], kernel_axes: int | None, channels_last: bool) -> Layout:
    """Read a shape as batch, channels and space. With 3 or 4 axes, the kernel's number of entries decides."""
    if not 1 <= len(shape) <= 5:
        raise PoolingError(
            f"The input has {len(shape)} axes. Pooling takes one plane, or batch, channels "
            "and one to three spatial axes."
        )
    if len(shape) == 3 and kernel_axes not in (1, 2, 3):
        length, planes = ("(N, L, C)", "(H, W, C)") if channels_last else ("(N, C, L)", "(C, H, W)")
        raise PoolingError(
            f"A 3-D input ({times(shape)}) is ambiguous: it may be 1-D signals {length}, or 2-D planes "
            f"{planes}. Give a kernel for each axis: kernel=(2,) for signals, kernel=(2, 2) for planes, "
            "or kernel=(2, 2, 2) for one volume."
        )
    outer = 2 if len(shape) > 3 else 0
    if kernel_axes and (len(shape) == 3 or (len(shape), kernel_axes) == (4, 3)):
        outer = len(shape) - kernel_axes
    if outer == 0:
        layout = Layout(1, 1, shape, 0)
    else:
        batch, *rest = (1, *shape) if outer == 1 else shape
        channels = rest.pop(-1 if channels_last else 0)
        layout = Layout(batch, channels, tuple(rest), outer, channels_last)
    if not math.prod(layout.spatial):
        raise PoolingError(f"The input ({times(shape)}) has no cells to pool.")
    return layout
