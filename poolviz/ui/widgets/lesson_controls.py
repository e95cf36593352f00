"""Draws the few controls that a lesson's step asks for."""

from dataclasses import replace

import streamlit as st

from poolviz.ui.learn.controls import control
from poolviz.ui.learn.steps import LessonStep
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import button, choice, number


def lesson_controls(view: View, step: LessonStep, is_open: bool, is_changed: bool) -> None:
    """Draw the step's controls once its question is answered, and a way back from any change."""
    names = () if is_open else step.controls
    if not names and not is_changed:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-controls"):
        for label, choices, value, change in (control(name, view) for name in names):
            if isinstance(choices, range):
                number(label, value, change, choices[0], choices[-1], width=148 + 7 * len(label))
            else:
                choice(label, choices, value, change, width="content")
        if is_changed:
            button("Back to the lesson's numbers", lambda v: replace(step.view, window=v.window))
