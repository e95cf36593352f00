"""A stack of layers, by its shapes."""

import math
from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.errors import PoolingError
from poolviz.models.stack import Stack, Stage, field_size, run_stack
from poolviz.models.stack_text import read_stack
from poolviz.plan.checks import read_shape
from poolviz.plan.option_text import option_text, read_sizes
from poolviz.plan.steps import counted, times
from poolviz.ui.state import links
from poolviz.ui.state.opening import on_a_plane
from poolviz.ui.state.stacks import FIRST_SHAPE, FIRST_STACK, field_picture
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption, table, verdict, warning
from poolviz.ui.widgets.inputs import go_button, set_field, text, text_box
from poolviz.ui.widgets.picture import mount_pictures, palette


def stack_of_layers(view: View) -> None:
    source, shape = view.stack or FIRST_STACK, view.stack_shape or FIRST_SHAPE
    left, right = st.columns([1, 2], gap="medium")
    with left:
        text("Input: channels, then its sizes", option_text(shape), _with_shape)
        label = "Rows, an nn.Sequential, or a printed model"
        text_box(label, source, set_field("stack"), height=225)
    try:
        stack = run_stack(shape[0], shape[1:], read_stack(source))
    except PoolingError as error:
        with right:
            warning(str(error))
        return
    with right:
        if stack.plans:
            _field(stack)
    features = f"{times(stack.flattened)} = {math.prod(stack.flattened):,}"
    verdict(stack.problem or f"Flattened, the last map has {features} features.", not stack.problem)
    rows, depth = [], 0
    for number, stage in enumerate(stack.stages, 1):
        depth += bool(stage.plan)
        field = times(_field_sizes(stack, depth)) if stage.plan else ""
        rows.append([escape(f"{number}. {stage.row.title}"), times(stage.shape), _derivation(stage), field])
    with st.container(key="stack-table"):
        table(["Layer", "Output", "Why", "Receptive field"], rows)
    if not links.holds_stack(view):
        caption("This stack is too long for a link, and a reload drops it.")


def _with_shape(view: View, typed: str) -> View:
    return replace(view, stack_shape=links.stack_shape(read_shape(read_sizes("The input", typed))))


def _field_sizes(stack: Stack, depth: int) -> list[int]:
    return [field_size([plan.axes[axis] for plan in stack.plans[:depth]]) for axis in range(len(stack.spatial))]


def _derivation(stage: Stage) -> str:
    if stage.plan is None:
        return ""
    pairs = zip(stage.plan.axes, stage.plan.cell_names, strict=True)
    lines = {axis: " ".join(axis_sentences(axis, cell)).replace("**", "") for axis, cell in reversed(list(pairs))}
    return "<br>".join(map(escape, reversed(lines.values())))


def _field(stack: Stack) -> None:
    stages = [(number, stage) for number, stage in enumerate(stack.stages, 1) if stage.plan]
    titles = [f"{number}. {stage.row.title}" for number, stage in stages]
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        depth = st.selectbox("One output of", range(len(stages)), len(stages) - 1, titles.__getitem__, width=200)
        plan, options = stack.plans[depth], stages[depth][1].row.options
        window = [
            st.number_input(cell.title(), 0, count - 1, count // 2, width=125)
            for cell, count in zip(plan.cell_names, plan.counts, strict=True)
        ]
        if options and stages[depth][1].row.kind == "pool":
            go_button("Explore", "explore", partial(on_a_plane, options=options, spatial=plan.layout.spatial))
    mount_pictures({"html": field_picture(stack, depth + 1, window, palette())})
    sizes = _field_sizes(stack, depth + 1)
    span = counted(sizes[0], "cell") if len(sizes) == 1 else f"{times(sizes)} cells"
    caption(f"Its receptive field spans {span} of the input, less what falls on padding.")
