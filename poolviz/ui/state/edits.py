"""What the layer's controls show, and how each changes the view."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from poolviz.analysis.compare.causes import settings
from poolviz.analysis.compare.difference import Difference
from poolviz.frameworks import framework_named, layer_for
from poolviz.plan.kinds import Op
from poolviz.plan.layer import Feature, Layer
from poolviz.ui.state.view import View

PLAIN_KERNEL = 2


def shown_layer(view: View) -> Layer:
    """Return the layer with the framework's defaults filled in, even if the framework would refuse it."""
    options = view.layer_options
    if not options.is_adaptive:
        options = replace(options, kernel=options.kernel or PLAIN_KERNEL, pad_fill=None)
    return layer_for(view.source.shape, options)


def replaced[T](values: Sequence[T], axis: int, value: T) -> tuple[T, ...]:
    changed = list(values)
    changed[axis] = value
    return tuple(changed)


def with_axis_option(view: View, name: str, axis: int, value: Any) -> View:
    axes = shown_layer(view).axes
    values = ["global" if name == "kernel" and a.is_global else getattr(a, name) for a in axes]
    return view.with_options(**{name: replaced(values, axis, value)})


def with_axis_padding(view: View, axis: int, begin: int | None = None, end: int | None = None) -> View:
    pairs = [(a.begin, a.end) for a in shown_layer(view).axes]
    pair = (pairs[axis][0] if begin is None else begin, pairs[axis][1] if end is None else end)
    return view.with_options(padding=replaced(pairs, axis, pair))


def with_global(view: View, axes: Sequence[int], is_global: bool) -> View:
    """Return the view with those axes global or not. Unless the window was edited meanwhile, it comes back whole."""
    shown = shown_layer(view).axes
    now = {at for at, axis in enumerate(shown) if axis.is_global}
    chosen = {axis % len(shown) for axis in axes}
    wanted = now | chosen if is_global else now - chosen
    if not now:
        view = replace(view, before_global=view.geometry)
    if (before := view.before_global) and len(before.spatial) == len(shown):
        earlier = view.with_options(**before.options)
        if _with_global_axes(earlier, now).geometry == view.geometry:
            return _with_global_axes(earlier, wanted)
    for axis in now - wanted:
        view = with_axis_option(view, "kernel", axis, min(PLAIN_KERNEL, shown[axis].size))
    return _with_global_axes(view, wanted - now)


def _with_global_axes(view: View, axes: Iterable[int]) -> View:
    """A global axis drops the stride, dilation and padding that would make it anything else."""
    for axis in axes:
        shown = shown_layer(view).axes[axis]
        view = with_axis_option(view, "kernel", axis, "global")
        for name in ("stride", "dilation"):
            if getattr(view.options, name) is not None:
                view = with_axis_option(view, name, axis, 1)
        if view.options.padding in ("same", "same_lower"):
            view = view.with_options(padding=None)
        elif shown.begin or shown.end:
            view = with_axis_padding(view, axis, 0, 0)
    return view


def with_output_size(view: View, axis: int, size: int) -> View:
    return view.with_options(output_size=replaced([each.count for each in shown_layer(view).axes], axis, size))


def with_padding_mode(view: View, mode: str | None) -> View:
    """Return the view with that mode, or none. Explicit amounts come back after a look at VALID or SAME."""
    if view.options.padding is not None and not isinstance(view.options.padding, str):
        view = replace(view, explicit_padding=view.options.padding)
    return view.with_options(padding=view.explicit_padding if mode == "explicit" else mode).with_source(view.source)


def with_uneven(view: View, uneven: bool) -> View:
    view, amounts = replace(view, uneven=uneven), [axis.begin for axis in shown_layer(view).axes]
    return view if uneven and not isinstance(view.options.padding, str) else view.with_options(padding=amounts)


def without_cell_edits(view: View) -> View:
    return replace(view, source=replace(view.source, edits=()))


def with_op(view: View, op: Op) -> View:
    has_default = op in framework_named(view.options.framework).defaults.kernel
    view = view.with_options(op=op, kernel=view.options.kernel or (None if has_default else PLAIN_KERNEL))
    return view.with_source(view.source)


def with_adaptive(view: View, is_adaptive: bool) -> View:
    sizes = tuple(size // 2 + 1 for size in view.layout.spatial) if is_adaptive else None
    changed = view.with_options(output_size=sizes, kernel=view.options.kernel or PLAIN_KERNEL)
    return changed.with_source(view.source, len(view.layout.spatial))


def with_rank(view: View, rank: int) -> View:
    """Return the view with the data read, or the pattern remade, as having `rank` spatial axes."""
    if view.source.shown_own:
        return view.with_source(view.source, rank)
    spatial = view.layout.spatial
    return view.resized(spatial=((4,) * rank + spatial)[-rank:])


def with_defaults(view: View) -> View:
    """Padding is left out only if it is 0, since any other amount is what the user is studying."""
    padding = view.options.padding
    is_kept = isinstance(padding, str) or shown_layer(view).is_padded
    return view.with_options(stride=None, ceil_mode=None, count_include_pad=None, padding=padding if is_kept else None)


def with_defaults_given(view: View, framework: str) -> View:
    """Return the view with every option that has a default given, as `framework` has it."""
    if view.options.is_regions:
        options, rules = view.options, framework_named(framework).regions[view.options.op]
        return view.with_options(
            aligned=rules.aligned if options.aligned is None else options.aligned,
            sampling_ratio=rules.sampling_ratio if options.sampling_ratio is None else options.sampling_ratio,
        )
    return view.with_options(**settings(shown_layer(view.with_options(framework=framework))))


def with_framework(view: View, name: str) -> View:
    keeps_vector = view.options.pads_vector if framework_named(name).offers(Feature.PADS_VECTOR) else None
    return replace(view, between=(), from_="", code="").with_options(framework=name, pads_vector=keeps_vector)


def with_revealing_data(view: View, difference: Difference) -> View:
    """Return the view with a pattern that shows the difference. The user's own array stays on offer."""
    plain = replace(view.source, pattern_shape=view.source.shape, edits=())
    for name in ("random", "negative", "ramp"):
        if difference.is_shown_by((source := replace(plain, pattern=name)).array(view.layout)):
            break
    else:
        if view.options.is_regions:
            return replace(view, source=replace(plain, pattern="rings"))
        planes, cells = view.layout.planes(difference.sample), difference.cells_read()
        source = source.edited(view.layout, {(0, 0, *cell): float(planes[0, 0][cell]) for cell in cells})
    return replace(view, source=source, window=(), corner=(), batch=0, channel=0)
