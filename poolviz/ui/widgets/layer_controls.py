"""The sidebar's controls for a layer with windows."""

import streamlit as st

from poolviz.analysis.explain.explanation import OP_TITLES
from poolviz.frameworks import FRAMEWORKS
from poolviz.io.cells import read_number
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.option_text import option_text
from poolviz.plan.options import LARGEST_OPTION, WINDOW_OPS
from poolviz.ui.state import edits
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import (
    AXIS_NAMES,
    axis_numbers,
    choice,
    for_axis,
    input_size,
    layout_choice,
    number,
    text,
    tick,
)
from poolviz.ui.widgets.session import button

PADDINGS = {"explicit": "Explicit", "valid": "Valid", "same": "Same", "same_lower": "Same lower"}
FILLS = {"none": "None", "number": "Number", "reflect": "Reflect", "replicate": "Replicate"}


def window_controls(view: View) -> None:
    options, layer = view.layer_options, edits.shown_layer(view)
    choice("Operation", {op: OP_TITLES[op] for op in WINDOW_OPS}, options.op, edits.with_op)
    if options.op == "lp":
        text("Power, p", option_text(layer.power), lambda v, typed: v.with_options(p=read_number(typed)))
    if options.op == "stochastic":
        _stochastic_controls(view)
    input_size(view, "Input {}")
    if layer.is_adaptive:
        counts = [axis.count for axis in layer.axes]
        axis_numbers("Output {}", counts, lambda v, i, n: v.with_options(output_size=edits.replaced(counts, i, n)))
        tick("Adaptive: choose the output size", True, edits.with_adaptive)
        return
    for name in ("kernel", "stride"):
        _axis_option(name, layer)
    choice("Padding", PADDINGS, layer.padding, _with_padding_mode)
    if layer.padding == "explicit":
        _padding_amounts(layer)
    rounding = {False: "Floor", True: "Ceil"}
    choice("Rounding", rounding, layer.ceil_mode, lambda v, ceil: v.with_options(ceil_mode=ceil))
    if options.op == "avg" and not options.divisor_override:
        choice(
            "Padding in the divisor",
            {True: "Counted", False: "Not counted"},
            layer.count_include_pad,
            lambda v, counted: v.with_options(count_include_pad=counted),
        )


def _stochastic_controls(view: View) -> None:
    seed = view.options.seed
    choice(
        "Form",
        {True: "Training", False: "Test time"},
        seed is not None,
        lambda v, on: v.with_options(seed=0 if on else None),
    )
    if seed is not None:
        number("Seed of the draws", seed, lambda v, n: v.with_options(seed=n), most=2**32 - 1)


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


def rare_controls(view: View) -> None:
    source, options, layer = view.source, view.options, edits.shown_layer(view)
    if not source.shown_own:
        choice("Axes", {1: "1-D", 2: "2-D", 3: "3-D"}, layer.rank, edits.with_rank)
    if layer.is_adaptive:
        layout_choice(view)
        return
    if options.op in ("max", "avg"):
        tick("Adaptive: choose the output size", False, edits.with_adaptive)
    if options.op == "avg":
        override = options.divisor_override or 0
        number(
            "divisor_override, or 0 for none",
            override,
            lambda v, n: v.with_options(divisor_override=n or None),
            -LARGEST_OPTION,
        )
    _axis_option("dilation", layer)
    with st.container(horizontal=True, gap="xsmall"):
        for axis, name in enumerate(AXIS_NAMES[layer.rank]):
            tick(f"Global {name}", layer.axes[axis].is_global, for_axis(edits.with_global, axis))
    tick("Uneven padding", _wants_uneven(layer), _with_uneven)
    if options.framework != "textbook" and FRAMEWORKS[options.framework].offers(Feature.PADS_VECTOR):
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
    layout_choice(view)
    is_default = edits.with_defaults(view) == view
    title = FRAMEWORKS[options.framework].title
    button(
        f"Use {title}'s defaults",
        edits.with_defaults,
        disabled=is_default,
        width="stretch",
        help="Leaves out the stride, the rounding and the divisor.",
    )
