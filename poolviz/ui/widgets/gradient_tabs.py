"""The tabs of the Gradients page."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import streamlit as st

import poolviz
from poolviz.analysis.explain import finite_differences
from poolviz.analysis.explain.flow import GradientRun, run_gradient
from poolviz.analysis.explain.number_text import rounded
from poolviz.analysis.explain.pooled import Run, pooled_plane, subscript
from poolviz.analysis.explain.unpool_sizes import default_sizes, size_sentence
from poolviz.errors import PoolingError
from poolviz.frameworks import backward_plan, framework_named, has_two_gradients
from poolviz.io.size_limit import check_size
from poolviz.plan.backward import Ties
from poolviz.plan.options import GradientName
from poolviz.plan.steps import counted, times
from poolviz.render.arrangement import HALF_PAGE, PAGE, TALL_PAGE
from poolviz.render.choice import draw_backward
from poolviz.render.drawing import Panel
from poolviz.render.scene import make_scene
from poolviz.render.unpool_grids import UnpoolGrids
from poolviz.ui import limits
from poolviz.ui.state import edits
from poolviz.ui.state.boxes import with_family
from poolviz.ui.state.pairs import room_for
from poolviz.ui.state.source import Source
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption, table, verdict, warning
from poolviz.ui.widgets.inputs import COMPACT, button, checkbox, choice, expander, set_option
from poolviz.ui.widgets.picture import mount, on_this_screen, palette
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.running import run_view, working_on
from poolviz.ui.widgets.session import cached
from poolviz.ui.widgets.sharing import figures_only, sharing

CHECK_SECONDS = 2
MOST_ROWS = 6
TIE = "That is what a tie does: raising a tied cell raises the max, but lowering it leaves the other to win."


def gradient_choices(view: View) -> None:
    """Draw the choices of the upstream gradient, and of the backward pass where a framework has two."""
    if has_two_gradients(framework_named(view.options.framework)):
        titles = {"current": "Current", "legacy": "Legacy"}
        name = "legacy" if view.gradient == "legacy" else "current"
        choice("MNN's gradient", titles, name, set_option("gradient"), **COMPACT)
    patterns = {"ramp": "dy = 1, 2, 3…", "ones": "dy = 1", "random": "Random"}
    pattern = None if view.upstream.edits else view.upstream.pattern
    choice("Upstream gradient", patterns, pattern, lambda v, name: replace(v, upstream=Source(pattern=name)), **COMPACT)


def _gradient(view: View, run: Run, name: GradientName | None, slot: str) -> GradientRun:
    def make() -> GradientRun:
        limits.check_plan(run.plan)
        backward = backward_plan(view.source.shape, replace(view.layer_options, gradient=name))
        with working_on(run.plan):
            return run_gradient(backward, run, view.upstream.array(run.plan.output_layout), view.engine)

    return cached(slot, (view.layer_options, view.source, view.upstream, name, view.engine), make)


def backward_pass(view: View) -> None:
    run = run_view(view := replace(view, show="values"))
    own = _gradient(view, run, view.gradient, "gradient")
    is_plain = own.backward.plan == own.backward.forward and own.backward.ties is Ties.FIRST
    true = own if is_plain or own.backward.is_true_derivative else _gradient(view, run, "true", "true gradient")
    differs = ~np.isclose(own.dx, true.dx, 1e-5, 1e-7, equal_nan=True) if true is not own else np.zeros(1, bool)
    if not differs.any() and not has_two_gradients(framework_named(view.options.framework)):
        hint = "Hover an output to follow its gradient, or an input to see what it gets. Double-click to edit dy or x."
        caption(own.backward.note if own.backward.is_true_derivative else hint)
        room = on_this_screen(TALL_PAGE)
        place_controls(view, run.plan, room.is_narrow)
        mount(Panel(draw_backward(own, view.focus, palette(), room)))
    else:
        count, who = int(differs.sum()), own.backward.plan.who
        text = f"{who} differs from the true derivative in {counted(count, 'cell')}. {own.backward.note}"
        verdict(text if count else f"{who} equals the true derivative here.", not count)
        place_controls(view, run.plan, is_narrow=True)
        room, panels = room_for(view, own.run.plan, true.run.plan, room=on_this_screen(HALF_PAGE)), []
        for each, title in ((own, who), (true, "The true derivative")):
            cells = draw_backward(each, view.focus, palette(), room).shown_cells() if count else []
            flagged = {cell[2:] for cell in cells if run.plan.layout.planes(differs)[cell]}
            drawing = draw_backward(each, view.focus, palette(), room, flagged)
            panels.append(Panel(drawing, title, title == who))
        mount(*panels)
    sharing(view, run, own)


def check(view: View) -> None:
    run = run_view(view := replace(view, show="values"))
    own = _gradient(view, run, view.gradient, "gradient")
    seconds = 2 * (limits.seconds_for(run.plan) + run.x.size / limits.READS_A_SECOND) + 1e-4
    room = on_this_screen(PAGE)
    cells = draw_backward(own, view.focus, palette(), room).shown_cells()[: max(int(CHECK_SECONDS / seconds), 1)]
    with st.spinner("Nudging each cell"):
        key = view.layer_options, view.source, view.upstream, view.gradient, cells
        slopes = cached("slopes", key, lambda: finite_differences.measure(run.plan, run.x, own.dy, own.dx, cells))
    kinks, wrong = ([each for each in slopes if each.verdict == kind] for kind in ("kink", "wrong"))
    agreeing = len(slopes) - len(kinks) - len(wrong)
    sentences = [f"{agreeing} of {counted(len(slopes), 'cell')} agree with finite differences."]
    if kinks:
        sentences.append(
            f"For {counted(len(kinks), 'cell')}, the slopes on the two sides differ: there is no derivative."
        )
    if kinks and run.plan.op in ("max", "roi"):
        sentences.append(TIE)
    if wrong:
        sentences.append(
            f"For {counted(len(wrong), 'cell')}, the backward pass is not the derivative. {own.backward.note}"
        )
    verdict(" ".join(sentences), None if kinks and not wrong else not wrong)  # a tie is no failure
    place_controls(view, run.plan, room.is_narrow)
    mount(Panel(draw_backward(own, view.focus, palette(), room, {each.cell[2:] for each in kinks + wrong})))
    listed = wrong + kinks or [each for each in slopes if each.claimed]
    which = "marked cells" if wrong or kinks else "cells that get a gradient"
    _slope_table(listed[:MOST_ROWS])
    if len(listed) > MOST_ROWS:
        caption(f"These are the first {MOST_ROWS} of the {len(listed):,} {which}.")
        if (section := expander("The other cells")).open:
            with section:
                _slope_table(listed[MOST_ROWS:])
    caption("Each cell is nudged by a millionth, in float64. The loss is the sum of dy times the output.")
    figures_only(view)


def _slope_table(slopes: list[finite_differences.Slopes]) -> None:
    rows = [
        [subscript("x", cell[2:]), *(rounded(round(value, 5) + 0.0, 4) for value in values)] for cell, *values in slopes
    ]
    table(["Cell", "Backward pass", "Slope when lowered", "Slope when raised"], rows)


def unpooling(view: View) -> None:
    if view.options.op != "max":
        st.info("Unpooling follows the mask of a max pool.")
        button("Use a max", lambda v: edits.with_op(with_family(v, False), "max"))
        return
    run = run_view(view := replace(view, show="mask"))
    plan, options, indices = run.windows, view.layer_options, run.result.indices
    assert indices is not None
    seen, default = tuple(axis.size for axis in plan.axes), default_sizes(plan)
    if is_ambiguous := not options.is_adaptive and default != seen:
        label = f"Give it output_shape: {times(seen)}, not {times(default)}"
        checkbox(label, not view.default_size, lambda v, is_given: replace(v, default_size=not is_given))
    steps: dict[str, Any] = {} if options.is_adaptive else {"stride": options.stride, "padding": options.padding}
    shape = plan.layout.shape_with(default if is_ambiguous and view.default_size else seen)
    try:
        check_size("The unpooled array", shape)
        unpooled = poolviz.unpool(
            run.result.output,
            indices,
            output_shape=shape,
            framework=options.framework,
            layout=options.layout or "channels_first",
            engine=view.engine,
            kernel=tuple(axis.kernel for axis in plan.axes),
            ceil_mode=options.ceil_mode,
            **steps,
        )
    except PoolingError as error:
        warning(f"Unpooling fails at this size. {error}", "block")
        return
    place_controls(view, plan, is_narrow=True)
    place, scene = view.focus.plane_in(plan), make_scene(plan, view.window, view.corner, is_narrow=True)
    sizes = [size_sentence(plan, options, number) for number in range(len(plan.axes))]
    plane = pooled_plane(plan, run.x, run.result, *place)
    mount(Panel(UnpoolGrids(plane, scene, palette(), plan.layout.planes(unpooled)[place], sizes, on_this_screen(PAGE))))
    figures_only(view)


TABS: dict[str, tuple[str, Callable[[View], None]]] = {
    "": ("Backward pass", backward_pass),
    "check": ("Check with finite differences", check),
    "unpool": ("Unpool", unpooling),
}
