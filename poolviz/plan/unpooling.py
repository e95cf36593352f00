"""The size that unpooling gives back, which the pooled size alone does not settle."""

from dataclasses import replace

from poolviz.errors import PoolingError
from poolviz.plan.layer import Defaults, layout_of, settle
from poolviz.plan.layout import read_layout
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence
from poolviz.plan.steps import times


def default_size(count: int, span: int, stride: int, padding: int) -> int:
    """The input that `count` windows cover exactly."""
    return (count - 1) * stride + span - padding


def unpooled_shape(
    pooled: tuple[int, ...], options: Options, defaults: Defaults, wanted: tuple[int, ...] | None
) -> tuple[tuple[int, ...], int]:
    """The whole shape, and how many of its axes are spatial."""
    is_last = options.layout == "channels_last"
    if wanted is not None:
        if len(wanted) < len(pooled):
            layout = read_layout(pooled, len(wanted), is_last)
            wanted = layout.shape_with(wanted) if len(wanted) == len(layout.spatial) else wanted
        else:
            layout = layout_of(pooled, options)
        target = read_layout(wanted, len(layout.spatial), is_last) if len(wanted) == len(pooled) else None
        if target is None or replace(target, spatial=layout.spatial) != layout:
            raise PoolingError(
                f"output_shape ({times(wanted)}) must have the axes, batch and channels of y ({times(pooled)})."
            )
        return wanted, len(layout.spatial)
    if options.kernel is None or "global" in str(options.kernel):
        raise PoolingError("Several sizes pool to this one. Give output_shape, or the pool's kernel and stride.")
    layer = settle(layout_of(pooled, options), options, False, defaults, "", Evidence("read", ""))
    sizes = tuple(
        axis.size * axis.stride
        if layer.is_same
        else default_size(axis.size, axis.span, axis.stride, axis.begin + axis.end)
        for axis in layer.axes
    )
    if min(sizes) < 1:
        raise PoolingError(f"This padding leaves an output of {times(sizes)}. Give output_shape.")
    return layer.layout.shape_with(sizes), layer.rank
