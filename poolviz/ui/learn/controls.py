"""Defines the controls that a lesson's step can ask for. Each sets every axis at once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from poolviz.ui.state import edits
from poolviz.ui.state.view import View

CONTROLS = ("op", "size", "kernel", "stride", "padding", "same", "ceil", "divisor", "fill", "slide", "layout")
MOST = 24
Change = Callable[[View, Any], View]


class Control(NamedTuple):
    """A control as it stands for one view."""

    label: str
    choices: range | Mapping[Any, str]  # whole numbers, or values with their titles
    value: Any
    change: Change


def _option(name: str) -> Change:
    return lambda view, value: view.with_options(**{name: value})


def _with_size(view: View, size: int) -> View:
    return view.resized(spatial=(size,) * len(view.layout.spatial))


def slid(view: View, slide: int) -> View:
    """Return the view with its data that many columns to the right of where it began. What leaves comes round."""
    array = view.source.array(view.layout).copy()
    planes = view.layout.planes(array)
    planes[...] = np.roll(planes, slide - view.slide, axis=-1)
    return replace(view, slide=slide, source=view.source.with_own(array, "the lesson's numbers"))


def control(name: str, view: View) -> Control:
    """Return the control of that name, showing the view's value."""
    layer = edits.shown_layer(view)
    axis, fills = layer.axes[-1], {None: "None", 0.0: "Zeros", "reflect": "Reflect", "replicate": "Replicate"}
    divisors, layouts = {True: "Counted", False: "Not counted"}, {"channels_first": "First", "channels_last": "Last"}
    rule = "same" if layer.is_same else "valid"
    return {
        "op": Control("Pool", {"max": "Max", "avg": "Average"}, layer.op, edits.with_op),
        "size": Control("Size", range(1, MOST + 1), axis.size, _with_size),
        "kernel": Control("Kernel", range(1, MOST + 1), axis.kernel, _option("kernel")),
        "stride": Control("Stride", range(1, MOST + 1), axis.stride, _option("stride")),
        "padding": Control("Padding", range(MOST + 1), axis.begin, _option("padding")),
        "same": Control("Rule", {"valid": "VALID", "same": "SAME"}, rule, _option("padding")),
        "ceil": Control("Rounding", {False: "Floor", True: "Ceil"}, layer.ceil_mode, _option("ceil_mode")),
        "divisor": Control("Padding is", divisors, layer.count_include_pad, _option("count_include_pad")),
        "fill": Control("Fill", fills, view.options.pad_fill, _option("pad_fill")),
        "slide": Control("Slide right", range(MOST + 1), view.slide, slid),
        "layout": Control("Channels", layouts, view.options.layout or "channels_first", View.with_layout),
    }[name]
