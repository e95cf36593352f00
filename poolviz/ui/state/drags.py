"""What the picture's handles hold, and how dragging one changes the view. They act on the last two axes."""

from typing import Any

from poolviz.errors import PoolingError
from poolviz.ui.state import edits
from poolviz.ui.state.fields import is_split
from poolviz.ui.state.runs import checked_plan
from poolviz.ui.state.view import View

TITLES = {
    "kernel": "kernel",
    "stride": "stride",
    "padding": "padding",
    "size": "input's size",
    "output": "output's size",
}


def handles(view: View) -> dict[str, dict[str, Any]]:
    """Return each handle that this layer has, with its `values`. Those of a `linked` one change together."""
    layer = edits.shown_layer(view)
    axes, found = layer.axes[-2:], {}

    def add(name: str, values: list[int], is_alike: bool = False, **more: bool) -> None:
        is_linked = is_alike and len(set(values)) == 1 and not is_split(view)
        found[name] = {"title": TITLES[name], "values": values, "linked": is_linked, **more}

    if layer.is_adaptive:
        add("output", [axis.count for axis in axes])
    else:
        add("kernel", [axis.kernel for axis in axes])
        if not any(axis.is_global for axis in axes):
            add("stride", [axis.stride for axis in axes], is_alike=True)
            if not layer.is_same:  # which works its padding out
                add("padding", [axis.begin for axis in axes], is_alike=True, even=_is_even(view))
    if not view.source.shown_own:  # the user's numbers are never cut off or made up
        add("size", [axis.size for axis in axes])
    return found


def subject(view: View) -> str:
    """Name what is pooled, and how. Windows are marked as added or dropped only while this stays the same."""
    source, layout = view.source, view.layout
    data = source.shown_own.token if source.shown_own else (source.pattern, source.seed)
    return repr((view.options.op, data, layout.batch, layout.channels, len(layout.spatial)))


def _is_even(view: View) -> bool:
    return not view.uneven and all(axis.begin == axis.end for axis in edits.shown_layer(view).axes)


def dragged(view: View, name: str, values: list[int]) -> View:
    """Return the view with a handle at `values`. Raises PoolingError, with the reason, if that layer does not run."""
    handle = handles(view).get(name)
    if handle is None or len(values) != len(handle["values"]):  # the layer changed while it was held
        return view
    try:
        for axis, (old, new) in enumerate(zip(handle["values"], values, strict=True), -len(values)):
            if new != old:
                view = _with_value(view, name, axis, new, handle.get("even", False))
        checked_plan(view)
    except PoolingError as error:
        raise PoolingError(f"The {TITLES[name]} is unchanged. {error}") from None
    return view


def _with_value(view: View, name: str, axis: int, value: int, is_even: bool) -> View:
    match name:
        case "size":
            return view.resized(spatial=edits.replaced(view.layout.spatial, axis, value))
        case "output":
            return edits.with_output_size(view, axis, value)
        case "padding":
            return edits.with_axis_padding(view, axis, value, value if is_even else None)
    return edits.with_axis_option(view, name, axis, value)
