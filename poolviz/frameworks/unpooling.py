"""The plan that unpooling follows: the size that it gives back, and how the indices are numbered."""

from dataclasses import replace
from functools import lru_cache

from poolviz.errors import PoolingError
from poolviz.frameworks import check_layout, framework_named, layer_for, make_plan
from poolviz.plan.layer import Layer, layout_of
from poolviz.plan.maximum import Numbering
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.rules import unpooled_size
from poolviz.plan.steps import times

Shape = tuple[int, ...]


@lru_cache(maxsize=32)
def unpooling_plan(pooled: Shape, options: Options, wanted: Shape | None) -> Plan:
    """A plan whose input has the unpooled shape, and whose indices are numbered as the framework's are.

    `wanted` is that shape, whole or only its spatial sizes, if the caller gave it.
    """
    is_spatial = wanted is not None and len(wanted) < len(pooled)
    ranked = replace(options, kernel=(1,) * len(wanted)) if wanted and is_spatial else options
    check_layout(wanted if wanted and len(wanted) == len(pooled) else pooled, ranked)
    layout = layout_of(pooled, ranked)
    rank, layer = len(layout.spatial), None
    if options.kernel is not None and "global" not in str(options.kernel):
        kernel = options.kernel if isinstance(options.kernel, tuple) else (options.kernel,) * rank
        layer = layer_for(pooled, replace(options, kernel=kernel))
    if wanted is None:
        shape = layout.shape_with(_default_sizes(layer))
    else:
        shape = layout.shape_with(wanted) if len(wanted) == rank else wanted
        if len(shape) != len(pooled) or replace(layout_of(shape, ranked), spatial=layout.spatial) != layout:
            raise PoolingError(
                f"output_shape ({times(shape)}) must have the axes, batch and channels of y ({times(pooled)})."
            )
    plan = make_plan(shape, Options("max", options.framework, (1,) * rank, 1, layout=options.layout), True)
    if layer and (check_sizes := framework_named(options.framework).check_unpooling):
        check_sizes(layer, plan.layout.spatial)
    return make_plan(shape, options, True) if plan.maximum.numbering is Numbering.WINDOW else plan


def _default_sizes(layer: Layer | None) -> Shape:
    if layer is None:
        raise PoolingError("Several sizes pool to this one. Give output_shape, or the pool's kernel and stride.")
    sizes = tuple(
        axis.size * axis.stride
        if layer.is_same
        else unpooled_size(axis.size, axis.span, axis.stride, axis.begin + axis.end)
        for axis in layer.axes
    )
    if min(sizes) < 1:
        raise PoolingError(f"This padding leaves an output of {times(sizes)}. Give output_shape.")
    return sizes
