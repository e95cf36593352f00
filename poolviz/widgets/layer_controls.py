"""The sidebar's controls for the layer."""

import streamlit as st

from poolviz.analysis.explanation import OP_TITLES
from poolviz.data.cells import read_number
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.option_text import option_text
from poolviz.views import edits
from poolviz.views.examples import EXAMPLES, example_shown, open_example
from poolviz.views.view import View
from poolviz.widgets.data_controls import data_controls
from poolviz.widgets.inputs import AXIS_NAMES, axis_numbers, choice, folded, for_axis, menu, text, tick
from poolviz.widgets.session import button

PADDINGS = {"explicit": "Explicit", "valid": "Valid", "same": "Same", "same_lower": "Same lower"}
FILLS = {"none": "None", "number": "Number", "reflect": "Reflect", "replicate": "Replicate"}
LAYOUTS = {"channels_first": "Channels first", "channels_last": "Channels last"}


def sidebar(view: View) -> None:
    layer = edits.shown_layer(view)
    with st.sidebar:
        _main_controls(view, layer)
        if (section := folded("Data: patterns, paste, file")).open:
            with section:
                data_controls(view)
        if (section := folded("More options: dilation, global, 3-D")).open:
            with section:
                _rare_controls(view, layer)


def _main_controls(view: View, layer: Layer) -> None:
    options = view.options
    names = {name: name for name in EXAMPLES}
    menu(
        "Example", names, example_shown(view), lambda v, n: open_example(v, n) if n else v, placeholder="Your own layer"
    )
    titles = {name: framework.title for name, framework in FRAMEWORKS.items()}
    menu("Framework", titles, options.framework, edits.with_framework)
    choice("Operation", OP_TITLES, options.op, edits.with_op)
    axis_numbers(
        "Input {}",
        layer.layout.spatial,
        lambda v, axis, n: v.resized(spatial=edits.replaced(list(v.layout.spatial), axis, n)),
        disabled=[view.source.shown_own is not None] * 3,
    )
    for name in ("kernel", "stride"):
        _axis_option(name, layer)
    choice("Padding", PADDINGS, layer.padding, _with_padding_mode)
    if layer.padding == "explicit":
        _padding_amounts(layer)
    rounding = {False: "Floor", True: "Ceil"}
    choice("Rounding", rounding, layer.ceil_mode, lambda v, ceil: v.with_options(ceil_mode=ceil))
    if options.op == "avg":
        choice(
            "Padding in the divisor",
            {True: "Counted", False: "Not counted"},
            layer.count_include_pad,
            lambda v, counted: v.with_options(count_include_pad=counted),
        )


def _axis_option(name: str, layer: Layer) -> None:
    axis_numbers(
        f"{name.title()} {{}}",
        [getattr(axis, name) for axis in layer.axes],
        lambda view, axis, value: edits.with_axis_option(view, name, axis, value),
        disabled=[axis.is_global and name == "kernel" for axis in layer.axes],
    )


def _with_padding_mode(view: View, mode: str) -> View:
    """Explicit amounts come back after a look at VALID or SAME."""
    if not isinstance(view.options.padding, str):
        st.session_state["explicit_padding"] = view.options.padding
    padding = st.session_state.get("explicit_padding") if mode == "explicit" else mode
    return view.with_options(padding=padding).with_source(view.source)


def _padding_amounts(layer: Layer) -> None:
    begins, ends = [axis.begin for axis in layer.axes], [axis.end for axis in layer.axes]
    if _wants_uneven(layer):
        axis_numbers("Before, {}", begins, lambda v, axis, n: edits.with_axis_padding(v, axis, begin=n), 0)
        axis_numbers("After, {}", ends, lambda v, axis, n: edits.with_axis_padding(v, axis, end=n), 0)
    else:
        axis_numbers(
            "Padding {}",
            begins,
            lambda v, axis, n: edits.with_axis_padding(v, axis, n, n),
            0,
            label_visibility="collapsed",
        )


def _wants_uneven(layer: Layer) -> bool:
    return layer.uses(Feature.UNEVEN_PADDING) or bool(st.session_state.get("wants_uneven"))


def _with_uneven(view: View, uneven: bool) -> View:
    st.session_state["wants_uneven"] = uneven
    amounts = [axis.begin for axis in edits.shown_layer(view).axes]
    return view if uneven and not isinstance(view.options.padding, str) else view.with_options(padding=amounts)


def _rare_controls(view: View, layer: Layer) -> None:
    source, options = view.source, view.options
    if not source.shown_own:
        choice("Axes", {1: "1-D", 2: "2-D", 3: "3-D"}, layer.rank, edits.with_rank)
    _axis_option("dilation", layer)
    with st.container(horizontal=True, gap="xsmall"):
        for axis, name in enumerate(AXIS_NAMES[layer.rank]):
            tick(f"Global {name}", layer.axes[axis].is_global, for_axis(edits.with_global, axis))
    tick("Uneven padding", _wants_uneven(layer), _with_uneven)
    if options.framework != "textbook" and FRAMEWORKS[options.framework].has_pads_vector:
        tick(
            "Padding as a pads vector", bool(options.pads_vector), lambda v, on: v.with_options(pads_vector=on or None)
        )
    fill = "number" if isinstance(options.pad_fill, float) else options.pad_fill or "none"
    choice(
        "Fill the padding first, as its own layer",
        FILLS,
        fill,
        lambda v, name: v.with_options(pad_fill={"none": None, "number": 0}.get(name, name)),
    )
    if fill == "number":
        text("Fill value", option_text(options.pad_fill), lambda v, typed: v.with_options(pad_fill=read_number(typed)))
    choice("Layout", LAYOUTS, options.layout or "channels_first", lambda v, name: v.with_layout(name))
    is_default = edits.with_defaults(view) == view
    title = FRAMEWORKS[options.framework].title
    button(
        f"Use {title}'s defaults",
        edits.with_defaults,
        disabled=is_default,
        width="stretch",
        help="Leaves out the stride, the rounding and the divisor.",
    )
