"""A layer from elsewhere as the current view: from a paste, a diagnosis, a trace or a model."""

import math
from dataclasses import replace

from poolviz.frameworks import layer_for
from poolviz.frameworks.pasted import Pasted, for_rank
from poolviz.io.size_limit import MOST_VALUES, check_size
from poolviz.models.trace.result import TracedLayer
from poolviz.plan.options import Options
from poolviz.ui.state.boxes import completed, fitted, with_family
from poolviz.ui.state.source import Source
from poolviz.ui.state.view import View

LARGEST_GROWTH = 4096


def with_layer(view: View, options: Options) -> View:
    """Return the view of another layer on the same data."""
    return with_family(view, options.is_regions).with_layer(options)


def on_a_plane(view: View, options: Options, spatial: tuple[int, ...]) -> View:
    """Return the view of a layer on one random plane. The user's own array stays on offer."""
    options = replace(options, layout=None) if options.is_regions else for_rank(options, len(spatial))
    return replace(with_layer(view, options), source=Source(spatial, own=view.source.own), show="values")


def with_traced_pool(view: View, layer: TracedLayer) -> View:
    """Return the view of a network's pool on random numbers of its real input's shape, in its framework and layout."""
    assert layer.pool
    shape = tuple(size if isinstance(size, int) else 1 for size in layer.input_shape)
    if math.prod(shape) > MOST_VALUES and layer.plan:
        return on_a_plane(view, layer.pool, layer.plan.layout.spatial)
    check_size("The pool's input", shape)
    source, show = Source(shape, own=view.source.own), "mask" if layer.returns_indices else "values"
    opened = with_family(view, layer.pool.is_regions).with_layer(layer.pool, source=source, show=show, tab="")
    return completed(opened) if layer.pool.is_regions else opened


def with_pasted(view: View, pasted: Pasted) -> View:
    """A pattern changes to suit the layer. The user's array stays, unless it has other axes than the layer."""
    options, view = pasted.options, with_family(view, pasted.options.is_regions)
    if options.is_regions:
        return fitted(completed(with_layer(view, replace(options, rois=view.options.rois))))
    own, spatial = view.source.shown_own, view.layout.spatial
    rank = pasted.rank or len(spatial)
    show = "mask" if pasted.return_indices else "values"
    if own and own.array.ndim in (rank, rank + 1, rank + 2) and (own.array.ndim > 2 or own.array.ndim == rank):
        sized = replace(for_rank(options, rank), layout=options.layout) if 3 in (own.array.ndim, rank) else options
        return replace(with_layer(view, sized), show=show)  # type: ignore[arg-type]
    spatial = ((4,) * rank + spatial)[-rank:]
    axes = layer_for((1, 1, *spatial), for_rank(options, rank)).axes
    roomy = (a.size if a.is_global else max(a.size, min(a.span + a.stride, LARGEST_GROWTH)) for a in axes)
    pattern = "random" if own else view.source.pattern
    source = replace(view.source, pattern=pattern, pattern_shape=tuple(roomy))
    sized = replace(for_rank(options, rank), layout=options.layout) if rank == 3 else options
    return replace(with_layer(view, sized), source=source, show=show)  # type: ignore[arg-type]
