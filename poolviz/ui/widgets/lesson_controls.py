"""The few controls that a lesson's step asks for. Each sets every axis at once."""

from dataclasses import replace

import streamlit as st

from poolviz.ui.learn.steps import Step
from poolviz.ui.state import edits
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import choice, number
from poolviz.ui.widgets.session import button

MOST = 24


def lesson_controls(view: View, step: Step, is_changed: bool) -> None:
    if not step.controls and not is_changed:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-controls"):
        for name in step.controls:
            _control(name, view)
        if is_changed:
            button("Back to the lesson's numbers", lambda v: replace(step.view, window=v.window))


def _control(name: str, view: View) -> None:
    layer = edits.shown_layer(view)
    axis, narrow = layer.axes[-1], {"width": "content"}
    if name == "size":
        number("Size", axis.size, lambda v, n: v.resized(spatial=(n,) * layer.rank), 1, MOST, width=175)
    elif name in ("kernel", "stride", "padding"):
        value = axis.begin if name == "padding" else getattr(axis, name)
        number(name.title(), value, lambda v, n: v.with_options(**{name: n}), int(name != "padding"), MOST, width=195)
    elif name == "op":
        choice("Pool", {"max": "Max", "avg": "Average"}, layer.op, edits.with_op, **narrow)
    elif name == "same":
        mode = "same" if layer.is_same else "valid"
        choice("Rule", {"valid": "VALID", "same": "SAME"}, mode, lambda v, mode: v.with_options(padding=mode), **narrow)
    elif name == "ceil":
        choice(
            "Rounding",
            {False: "Floor", True: "Ceil"},
            layer.ceil_mode,
            lambda v, on: v.with_options(ceil_mode=on),
            **narrow,
        )
    elif name == "divisor":
        titles = {True: "Counted", False: "Left out"}
        choice(
            "Padding is", titles, layer.count_include_pad, lambda v, on: v.with_options(count_include_pad=on), **narrow
        )
    else:
        fills = {"None": None, "Zeros": 0.0, "Reflect": "reflect", "Replicate": "replicate"}
        shown = next((title for title, fill in fills.items() if fill == view.options.pad_fill), None)
        choice(
            "Fill",
            {title: title for title in fills},
            shown,
            lambda v, title: v.with_options(pad_fill=fills[title]),
            **narrow,
        )
