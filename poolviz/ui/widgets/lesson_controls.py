"""The few controls that a lesson's step asks for. Each sets every axis at once."""

from dataclasses import replace

import streamlit as st

from poolviz.ui.learn.steps import LessonStep
from poolviz.ui.state import edits
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import button, choice, number, set_option
from poolviz.ui.widgets.layer_controls import DIVISORS, FILLS, ROUNDINGS

MOST = 24
RULES = {"valid": "VALID", "same": "SAME"}


def lesson_controls(view: View, step: LessonStep, is_changed: bool) -> None:
    if not step.controls and not is_changed:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-controls"):
        for name in step.controls:
            _control(name, view)
        if is_changed:
            button("Back to the lesson's numbers", lambda v: replace(step.view, window=v.window))


def _control(name: str, view: View) -> None:
    layer = edits.shown_layer(view)
    axis = layer.axes[-1]
    if name == "size":
        number("Size", axis.size, lambda v, n: v.resized(spatial=(n,) * layer.rank), 1, MOST, width=175)
    elif name in ("kernel", "stride", "padding"):
        value = axis.begin if name == "padding" else getattr(axis, name)
        number(name.title(), value, set_option(name), int(name != "padding"), MOST, width=195)
    else:
        label, titles, chosen, change = {
            "op": ("Pool", {"max": "Max", "avg": "Average"}, layer.op, edits.with_op),
            "same": ("Rule", RULES, "same" if layer.is_same else "valid", set_option("padding")),
            "ceil": ("Rounding", ROUNDINGS, layer.ceil_mode, set_option("ceil_mode")),
            "divisor": ("Padding is", DIVISORS, layer.count_include_pad, set_option("count_include_pad")),
            "fill": ("Fill", FILLS | {0.0: "Zeros"}, view.options.pad_fill, set_option("pad_fill")),
        }[name]
        choice(label, titles, chosen, change, width="content")  # type: ignore[arg-type]
