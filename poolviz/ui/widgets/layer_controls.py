"""The controls for a layer with windows."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from poolviz.frameworks import FRAMEWORKS
from poolviz.io.cells import read_number
from poolviz.plan.checks import LARGEST_OPTION
from poolviz.plan.kinds import TRAITS, WINDOW_OPS
from poolviz.plan.layer import Feature, Layer
from poolviz.plan.option_text import option_text
from poolviz.ui.state import edits
from poolviz.ui.state.fields import is_split, layer_fields, with_split
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import (
    AXIS_NAMES,
    button,
    checkbox,
    choice,
    docked,
    for_axis,
    mark_defaults,
    number,
    numbers,
    optional_choice,
    set_option,
    switch,
    text,
)
from poolviz.ui.widgets.session import current

PADDINGS = {"explicit": "Explicit", "valid": "Valid", "same": "Same", "same_lower": "Same lower"}
ROUNDINGS = {False: "Floor", True: "Ceil"}
DIVISORS = {True: "Counted", False: "Not counted"}
FILLS = {None: "None", 0.0: "Number", "reflect": "Reflect", "replicate": "Replicate"}
LAYOUTS = {"channels_first": "Channels first", "channels_last": "Channels last"}
POWER, DIVISOR, SPLIT = "Power, p", "Padding in the divisor", "Split the axes"
_PARTS = {"size": "Size", "output_size": "Output", "kernel": "Kernel", "stride": "Stride", "padding": "Padding"}
_DEFAULTED_CHOICES: dict[str, tuple[str, Mapping[Any, str]]] = {
    "padding": ("Padding mode", PADDINGS),
    "ceil_mode": ("Rounding", ROUNDINGS),
    "count_include_pad": (DIVISOR, DIVISORS),
}


def window_controls(view: View) -> None:
    """Draw the main controls: in the sidebar, or on a phone in the dock, one part at a time."""
    options, layer = view.layer_options, edits.shown_layer(view)
    fields = [field for field in layer_fields(view, layer) if field.option != "dilation"]
    last_parts = [] if layer.is_adaptive else ["Padding", "Rounding"]
    if last_parts and options.op == "avg" and not options.divisor_override:
        last_parts.append("Divisor")
    if layer.rank > 1 and current().is_phone:
        switch(SPLIT, is_split(view), with_split)
    with docked(view, ["Operation", *(_PARTS[field.option] for field in fields), *last_parts]) as shown:
        if "Operation" in shown:
            _operation_controls(view, layer)
        if layer.rank > 1 and not current().is_phone:
            switch(SPLIT, is_split(view), with_split)
        with st.container(key="numbers"):  # so that what follows keeps its place
            numbers([field for field in fields if _PARTS[field.option] in shown], is_split(view))
        if "Padding" in shown:
            mode = None if options.padding is None else layer.padding
            optional_choice("Padding mode", PADDINGS, mode, edits.with_padding_mode)
        if "Rounding" in shown:
            optional_choice("Rounding", ROUNDINGS, options.ceil_mode, set_option("ceil_mode"))
        if "Divisor" in shown:
            optional_choice(DIVISOR, DIVISORS, options.count_include_pad, set_option("count_include_pad"))
    if layer.is_adaptive:
        checkbox("Adaptive: choose the output size", True, edits.with_adaptive)
    _mark_defaults(view, layer)


def _operation_controls(view: View, layer: Layer) -> None:
    choice("Operation", {op: TRAITS[op].title for op in WINDOW_OPS}, layer.op, edits.with_op)
    if layer.traits.has_power:
        text(POWER, option_text(layer.power), set_option("p", read_number))
    if layer.op == "stochastic":
        _stochastic_controls(view)


def _mark_defaults(view: View, layer: Layer) -> None:
    given = view.options.keywords().keys() | {"size", "output_size", "dilation"}
    if not FRAMEWORKS[view.options.framework].defaults.kernel.get(layer.op):
        given.add("kernel")
    labels = [] if "p" in given else [POWER]
    for field in layer_fields(view, layer):
        if field.option not in given:
            labels += [field.label, *map(field.axis_label.format, AXIS_NAMES[layer.rank])]
    left_out = {name: each for name, each in _DEFAULTED_CHOICES.items() if name not in given}
    mark_defaults(
        labels, {label: list(titles).index(getattr(layer, name)) for name, (label, titles) in left_out.items()}
    )


def _stochastic_controls(view: View) -> None:
    seed, forms = view.options.seed, {True: "Training", False: "Test time"}
    choice("Form", forms, seed is not None, set_option("seed", lambda is_training: 0 if is_training else None))
    if seed is not None:
        number("Seed of the draws", seed, set_option("seed"), most=2**32 - 1)


def _global_controls(view: View, layer: Layer) -> None:
    with st.container(horizontal=True, gap="xsmall"):
        if not is_split(view):
            every_axis = lambda v, on: edits.with_global(v, range(len(v.layout.spatial)), on)  # noqa: E731
            checkbox("Global: one window over all", layer.axes[0].is_global, every_axis)
            return
        for axis, name in enumerate(AXIS_NAMES[layer.rank], -layer.rank):
            change = for_axis(lambda v, at, on: edits.with_global(v, [at], on), axis)
            checkbox(f"Global {name}", layer.axes[axis].is_global, change)


def rare_controls(view: View) -> None:
    """Draw the controls that are folded away under More options."""
    options, layer = view.options, edits.shown_layer(view)
    if not layer.is_adaptive:
        _global_controls(view, layer)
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
    numbers([field for field in layer_fields(view, layer) if field.option == "dilation"], is_split(view))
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
        help="Leaves out the stride, the rounding, the divisor, and a padding of 0.",
    )
