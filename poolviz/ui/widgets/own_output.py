"""Check's tab for the user's own output, indices or gradient: the verdict, the mistake, and the wrong cells."""

from dataclasses import replace
from functools import partial
from html import escape

import numpy as np
import streamlit as st

from poolviz.analysis.diagnose.checking import Check, as_typed, check_gradient, check_indices, check_output
from poolviz.analysis.diagnose.diagnosis import passed, why_it_fails
from poolviz.analysis.diagnose.hints import ARRAY_NAMES, told_apart
from poolviz.analysis.diagnose.results import Diagnosis, Fit, with_code
from poolviz.analysis.diagnose.tolerance import read_allowance
from poolviz.analysis.explain.flow import run_gradient
from poolviz.analysis.explain.pooled import Run, subscript
from poolviz.analysis.explain.words import options_in_words
from poolviz.frameworks import backward_plan
from poolviz.plan.option_text import option_text
from poolviz.render.arrangement import PAGE
from poolviz.render.choice import draw_backward, draw_forward
from poolviz.render.drawing import Panel
from poolviz.ui.state import links
from poolviz.ui.state.opening import with_layer
from poolviz.ui.state.pairs import Half
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption, prose, table, verdict
from poolviz.ui.widgets.inputs import COMPACT, button, choice, text
from poolviz.ui.widgets.own_arrays import ROLES, array_boxes, as_meant, has_current_arrays, part_change, shape_field
from poolviz.ui.widgets.pair import show_pair
from poolviz.ui.widgets.picture import mount, on_this_screen, palette, show_picture
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.running import run_view
from poolviz.ui.widgets.session import cached

MOST_ROWS = 8


def _controls(view: View) -> str:
    """Draw the choice of what to check, and the tolerances, and return the choice."""
    parts = {"output": "Output", "indices": "Indices", "gradient": "Gradient"}
    if not view.options.traits.is_max or view.options.is_regions:
        del parts["indices"]
    part = view.checked if view.checked in parts else "output"
    with st.container(horizontal=True, vertical_alignment="center", key="checked"):
        choice("What to check", parts, part, part_change(), **COMPACT)
        for name in ("atol", "rtol") if part != "indices" else ():
            shown = "" if getattr(view, name) is None else option_text(getattr(view, name))
            text(name, shown, partial(_with_tolerance, name), placeholder="automatic", width=215)
        shape_field(view)
    return part


def _with_tolerance(name: str, view: View, typed: str) -> View:
    return replace(view, **{name: links.read_tolerance(name, typed) if typed.strip() else None})  # type: ignore[arg-type]


def _check(view: View, run: Run, part: str) -> Check:
    assert view.mine
    options, y, allowance = view.layer_options, view.mine.array, read_allowance(view.atol, view.rtol)
    if part == "gradient":
        upstream = view.dy.array if view.dy else np.ones(run.plan.output_shape, np.float32)
        return check_gradient(replace(options, gradient=view.gradient), run.x, upstream, y, allowance)
    if part == "indices":
        return check_indices(options, run.x, y)
    return check_output(options, *((run.x, y) if options.is_regions else as_typed(run.x, y)), allowance)


def my_output(view: View) -> None:
    array_boxes(view := as_meant(view), part := _controls(view))
    if not has_current_arrays(view, part):
        return
    if view.mine is None:
        current = f"The current layer: {options_in_words(view.layer_options)}."
        prose(f"{current} Give {ROLES[part][-1].name}, to see which cells are wrong, and the line of code to look for.")
        return
    run = run_view(view := replace(view, show="mask" if part == "indices" else "values"))
    key = view.layer_options, view.source, view.mine, view.dy, view.gradient, part, view.atol, view.rtol
    check = cached("check", key, lambda: _check(view, run, part))
    if check.passes:
        found = cached("passed", key, lambda: passed(check))
        _verdict(found, is_good=not found.hints)
        show_picture(view, run)
        return
    with st.spinner("Looking for the cause", show_time=True):
        found = cached("cause", key, lambda: why_it_fails(check, read_allowance(view.atol, view.rtol)))
    layer = found.hints[0].layer if found.hints[0].is_layer else None
    if layer and view.options.framework in found.hints[0].frameworks:
        layer = replace(layer, framework=view.options.framework)
    with st.container(horizontal=True, vertical_alignment="center", key="beside"):
        _verdict(found, is_good=False)
        if layer:
            button("Use that layer", partial(with_layer, options=layer))
    other = layer and with_layer(view, layer)
    if other and other.layout == view.layout:
        halves = Half("The layer", view, run), Half("Your output", other, run_view(other, "other run"))
        show_pair(view, *halves, None)
    else:
        _wrong_cells(view, run, check)
    caption(found.searched)


def _verdict(found: Diagnosis, is_good: bool) -> None:
    if is_good:
        verdict(found.headline, is_good)
    else:
        st.html(f'<p class="pv-cause pv-other">{escape(found.headline)}{"".join(map(_hint, found.hints))}</p>')


def _hint(hint: Fit) -> str:
    layer = f" Your output is exactly this: {options_in_words(hint.layer)}." if hint.is_layer else ""
    name = f"<b>{escape(hint.mistake)}</b>: " if hint.mistake else ""
    advice = f"<small>Look for: {with_code(hint.look_for)}</small>" if hint.look_for else ""
    return f'<span class="pv-hint">{name}{escape(hint.sentence + layer)}{advice}</span>'


def _wrong_cells(view: View, run: Run, check: Check) -> None:
    if check.wrong is None:
        show_picture(view, run)
        return
    planes = check.layout.planes
    wrong = planes(check.wrong)
    item, channel, *window = map(int, np.unravel_index(wrong.argmax(), wrong.shape))
    place, name = (item, channel), ARRAY_NAMES[check.part]
    if check.part != "gradient":
        if not (view.window or view.batch or view.box or view.channel):
            view = replace(view, batch=item, box=item, channel=channel, window=tuple(window))
        place_controls(view, run.plan)
        place = view.focus.plane_in(run.plan)
        drawing = draw_forward(run, view.focus, palette(), on_this_screen(PAGE._replace(height=250)), wrong[place])
        mount(Panel(drawing, has_cards=False, has_notes=False))
    else:
        assert check.upstream is not None
        way_back = backward_plan(run.x.shape, check.options)
        gradient = cached("gradient", check, partial(run_gradient, way_back, run, check.upstream))
        focus, room = view.focus._replace(batch=item, channel=channel), on_this_screen(PAGE._replace(height=250))
        shown = draw_backward(gradient, focus, palette(), room).shown_cells()
        flagged = {cell[2:] for cell in shown if wrong[cell]}
        if wrong.shape[:2] != (1, 1):
            caption(f"In batch item {item}, channel {channel}:")
        mount(Panel(draw_backward(gradient, focus, palette(), room, flagged), has_cards=False, has_notes=False))
    marks = wrong[place]
    cells = (tuple(map(int, np.unravel_index(at, marks.shape))) for at in np.flatnonzero(marks)[:MOST_ROWS])
    rows = [
        [subscript(name, at), *told_apart(*(planes(y)[place][at] for y in (check.expected, check.y)))] for at in cells
    ]
    table(["Wrong cell", "The layer gives", "You have"], rows)
