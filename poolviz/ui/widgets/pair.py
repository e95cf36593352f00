"""Shows two layers on the same data, side by side: two frameworks, a pinned layer, or two kinds for boxes."""

from dataclasses import replace
from html import escape

import streamlit as st

from poolviz.analysis.compare.difference import Difference
from poolviz.analysis.explain.box_kinds import why_kinds_differ
from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.pooled import Run
from poolviz.analysis.explain.words import option_in_words, options_in_words
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.kinds import TRAITS, Op
from poolviz.plan.options import OPTION_READERS, Options
from poolviz.render.arrangement import HALF_PAGE
from poolviz.render.box_stages import StagedGrids
from poolviz.render.drawing import Panel
from poolviz.render.exports.figure import Figure
from poolviz.ui.state import edits
from poolviz.ui.state.pairs import Half, at_difference, difference_between, pair_panels, room_for
from poolviz.ui.state.view import View
from poolviz.ui.widgets.before_after import show_photographs
from poolviz.ui.widgets.frame import verdict, warning
from poolviz.ui.widgets.inputs import button
from poolviz.ui.widgets.picture import mount, on_this_screen, palette, show_picture
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.running import run_view
from poolviz.ui.widgets.stages import stage_controls

_ROLES = "Pinned", "Current"


def show_difference(left: Half, right: Half, difference: Difference | None, same: str) -> None:
    """Say why the two differ, or else `same`."""
    with st.container(horizontal=True, vertical_alignment="center"):
        verdict(str(difference or same), not difference)
        if difference and difference.hidden:
            button("Use data that shows it", lambda view: edits.with_revealing_data(view, difference))
        elif difference and difference.cause == "default" and not right.view.pinned:
            name = left.view.options.framework
            button("Give all the same settings", lambda view: edits.with_defaults_given(view, name))


def show_pair(view: View, left: Half, right: Half, difference: Difference | None) -> list[Panel]:
    """Draw both layers, with the cells that differ marked."""
    view = at_difference(view, left, right, difference)
    panels = pair_panels(view, left, right, palette(), on_this_screen(HALF_PAGE))
    place_controls(view, next(panel.drawing.plan for panel in panels if panel.leads), is_narrow=True)
    mount(*panels)
    return panels


def pin_button(view: View) -> None:
    """Draw the button that keeps the layer on show while the user changes it, or lets it go."""
    if view.pinned:
        button("Unpin", lambda v: replace(v, pinned=None), icon=":material/keep_off:")
    else:
        button("Pin", _with_pin, icon=":material/keep:")


def _with_pin(view: View) -> View:
    """A grid moves to where the two layers will differ, and a photograph keeps its mark."""
    return (
        replace(view, pinned=view.options)
        if view.shown == "picture"
        else replace(view, pinned=view.options, window=(), corner=())
    )


def show_pinned(view: View, run: Run) -> Figure | None:
    """Draw the pinned layer beside the current one, and return them as a figure whose titles name both in full."""
    assert view.pinned_view
    try:
        pinned = Half("The pinned layer", view.pinned_view, run_view(view.pinned_view, "other run"))
    except PoolingError as error:
        warning(f"The pinned layer does not run on this input. {error}", "block")
        show_picture(view, run)
        return None
    now, difference = Half("The current layer", view, run), None
    with st.container(key="difference"):
        if pinned.view.options == view.options:
            _offer_a_change(view)
        elif pinned.run.plan.op == run.plan.op:
            difference = difference_between(pinned, now)
            show_difference(pinned, now, difference, "Both give the same answer on every finite input.")
    above = st.container(key="above")
    names = _names_apart(pinned.view.layer_options, view.layer_options)
    halves = [half._replace(title=name) for half, name in zip((pinned, now), names, strict=True)]
    panels, photographs = show_pair(view, halves[0], halves[1], difference), []
    if view.shown == "picture":
        with above:
            photographs = show_photographs(view, halves, [panel.drawing.current for panel in panels])
    titled = []
    for role, (name, own, _), panel in zip(_ROLES, halves, panels, strict=True):
        titled.append(panel._replace(title=panel.title.replace(name, f"{role} {options_in_words(own.layer_options)}")))
    return Figure(titled, photographs)


def _offer_a_change(view: View) -> None:
    other: Op = "avg" if view.options.op == "max" else "max"
    with st.container(horizontal=True, vertical_alignment="center"):
        verdict("This layer is pinned. Change an option, and see the two side by side.", is_good=True)
        button(f"Put {TRAITS[other].title.lower()} beside it", lambda v: edits.with_op(v, other))


def _names_apart(*both: Options) -> list[str]:
    """Name two layers by their kind, and by the first option that they do not share."""
    given = [options.keywords() for options in both]
    words = [{name: option_in_words(name, value) for name, value in each.items() if name != "op"} for each in given]
    name = next((name for name in OPTION_READERS if words[0].get(name) != words[1].get(name)), "")
    return [
        f"{role} {op_title(options.op).lower()}" + (f", {own[name]}" if name in own else "")
        for role, options, own in zip(_ROLES, both, words, strict=True)
    ]


def show_beside(view: View, run: Run) -> None:
    """Draw ROI pooling beside RoIAlign, and say why they differ. The textbook stands in for one that is lacking."""
    kinds, panels, runs = framework_named(view.options.framework).regions, [], []
    for op, title in (("roi", "ROI pooling"), ("roi_align", "RoIAlign")):
        other = view.with_options(op=op, framework=view.options.framework if op in kinds else "textbook")
        runs.append(each := run_view(other, f"{op} run"))
        drawing = StagedGrids(each, other.focus, palette(), room_for(view, room=on_this_screen(HALF_PAGE)), view.stage)
        panels.append(Panel(drawing, f"{title} in {each.plan.whom}", op == "roi"))
    stage_controls(view, runs[0].plan)
    place_controls(view, run.plan)
    if view.stage == "pooled":
        reasons = why_kinds_differ(runs[0], runs[1], *view.focus.plane_in(run.plan), panels[0].drawing.current)
        st.html(f'<p class="pv-cause pv-none">{"<br>".join(map(escape, reasons))}</p>')
    mount(*panels)
