"""The sidebar's controls for a layer with windows."""

import streamlit as st

from poolviz.frameworks import FRAMEWORKS
from poolviz.io.cells import read_number
from poolviz.plan.checks import LARGEST_OPTION
from poolviz.plan.kinds import TRAITS, WINDOW_OPS
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.option_text import option_text
from poolviz.ui.state import edits
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import (
    AXIS_NAMES,
    axis_numbers,
    button,
    checkbox,
    choice,
    for_axis,
    input_size,
    number,
    set_option,
    text,
)

PADDINGS = {"explicit": "Explicit", "valid": "Valid", "same": "Same", "same_lower": "Same lower"}
ROUNDINGS = {False: "Floor", True: "Ceil"}
DIVISORS = {True: "Counted", False: "Not counted"}
FILLS = {None: "None", 0.0: "Number", "reflect": "Reflect", "replicate": "Replicate"}
LAYOUTS = {"channels_first": "Channels first", "channels_last": "Channels last"}


def window_controls(view: View) -> None:
    """Draw the controls that are always in the sidebar."""
    options, layer = view.layer_options, edits.shown_layer(view)
    choice("Operation", {op: TRAITS[op].title for op in WINDOW_OPS}, options.op, edits.with_op)
    if options.traits.has_power:
        text("Power, p", option_text(layer.power), set_option("p", read_number))
    if options.op == "stochastic":
        _stochastic_controls(view)
    input_size(view, "Input {}")
    if layer.is_adaptive:
        axis_numbers("Output {}", [axis.count for axis in layer.axes], edits.with_output_size)
        checkbox("Adaptive: choose the output size", True, edits.with_adaptive)
        return
    for name in ("kernel", "stride"):
        _axis_option(name, layer)
    choice("Padding", PADDINGS, layer.padding, edits.with_padding_mode)
    if layer.padding == "explicit":
        _padding_amounts(view, layer)
    choice("Rounding", ROUNDINGS, layer.ceil_mode, set_option("ceil_mode"))
    if options.op == "avg" and not options.divisor_override:
        choice("Padding in the divisor", DIVISORS, layer.count_include_pad, set_option("count_include_pad"))


def _stochastic_controls(view: View) -> None:
    seed, forms = view.options.seed, {True: "Training", False: "Test time"}
    choice("Form", forms, seed is not None, set_option("seed", lambda is_training: 0 if is_training else None))
    if seed is not None:
        number("Seed of the draws", seed, set_option("seed"), most=2**32 - 1)


def _axis_option(name: str, layer: Layer) -> None:
    axis_numbers(
        f"{name.title()} {{}}",
        [getattr(axis, name) for axis in layer.axes],
        lambda view, axis, value: edits.with_axis_option(view, name, axis, value),
        disabled=[axis.is_global and name == "kernel" for axis in layer.axes],
    )


def _padding_amounts(view: View, layer: Layer) -> None:
    begins, ends = [axis.begin for axis in layer.axes], [axis.end for axis in layer.axes]
    if view.uneven or layer.uses(Feature.UNEVEN_PADDING):
        axis_numbers("Before, {}", begins, lambda v, axis, n: edits.with_axis_padding(v, axis, begin=n), 0)
        axis_numbers("After, {}", ends, lambda v, axis, n: edits.with_axis_padding(v, axis, end=n), 0)
    else:
        axis_numbers(
            "Padding {}", begins, lambda v, i, n: edits.with_axis_padding(v, i, n, n), 0, label_visibility="collapsed"
        )


def rare_controls(view: View) -> None:
    """Draw the controls that are folded away under More options."""
    options, layer = view.options, edits.shown_layer(view)
    if not view.source.shown_own:
        choice("Axes", {1: "1-D", 2: "2-D", 3: "3-D"}, layer.rank, edits.with_rank)
    choice("Layout", LAYOUTS, options.layout or "channels_first", View.with_layout)
    if layer.is_adaptive:
        return
    if options.op in ("max", "avg"):
        checkbox("Adaptive: choose the output size", False, edits.with_adaptive)
    if options.op == "avg":
        change = set_option("divisor_override", lambda n: n or None)
        number("divisor_override, or 0 for none", options.divisor_override or 0, change, -LARGEST_OPTION)
    _axis_option("dilation", layer)
    with st.container(horizontal=True, gap="xsmall"):
        for axis, name in enumerate(AXIS_NAMES[layer.rank], -layer.rank):
            checkbox(f"Global {name}", layer.axes[axis].is_global, for_axis(edits.with_global, axis))
    checkbox("Uneven padding", view.uneven or layer.uses(Feature.UNEVEN_PADDING), edits.with_uneven)
    framework = FRAMEWORKS[options.framework]
    if framework.is_real and framework.offers(Feature.PADS_VECTOR):
        checkbox(
            "Padding as a pads vector", bool(options.pads_vector), set_option("pads_vector", lambda on: on or None)
        )
    fill = 0.0 if isinstance(options.pad_fill, float) else options.pad_fill
    choice("Fill the padding first, as its own layer", FILLS, fill, set_option("pad_fill"))
    if fill == 0.0:
        text("Fill value", option_text(options.pad_fill), set_option("pad_fill", read_number))
    button(
        f"Use {framework.title}'s defaults",
        edits.with_defaults,
        disabled=edits.with_defaults(view) == view,
        width="stretch",
        help="Leaves out the stride, the rounding and the divisor.",
    )
