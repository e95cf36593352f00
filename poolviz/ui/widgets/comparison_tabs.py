"""The tabs of the Compare page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from poolviz.analysis.compare.comparison import Comparison, framework_names
from poolviz.analysis.compare.limits import check_limits
from poolviz.analysis.compare.sizes import SIZES, answers_by_size
from poolviz.analysis.compare.support import back_ends, support
from poolviz.frameworks import FRAMEWORKS
from poolviz.render.arrangement import PAGE
from poolviz.render.size_map import size_maps
from poolviz.ui.state.edits import replaced
from poolviz.ui.state.pairs import Half, difference_between
from poolviz.ui.state.view import View
from poolviz.ui.widgets.agreement import group_cards, nearby_disagreements
from poolviz.ui.widgets.code import show_native_code, show_port
from poolviz.ui.widgets.frame import table
from poolviz.ui.widgets.inputs import menu
from poolviz.ui.widgets.pair import show_difference, show_pair
from poolviz.ui.widgets.picture import mount_pictures, on_this_screen, palette
from poolviz.ui.widgets.running import run_view
from poolviz.ui.widgets.sharing import figures_only

_VERDICTS = {
    "runs": ("same", "✓ runs"),
    "differs": ("other", "≠ differs"),
    "undefined": ("other", "? undefined"),
    "declines": ("none", "– declines"),
    "refuses": ("none", "– refuses"),
}


def side_by_side(view: View, comparison: Comparison) -> None:
    if not comparison.groups:
        group_cards(comparison)
        return
    pair, above = _pair(view, comparison), st.container()
    views = [replace(view, pinned=None).with_options(framework=name) for name in pair]
    a, b = (
        Half(comparison.group_of(name).plans[name].who, each, run_view(each, slot))
        for name, each, slot in zip(pair, views, ("run", "other run"), strict=True)
    )
    # First, so that the new pictures are on their way to the browser while the rest is made.
    show_pair(view, a, b, difference := difference_between(a, b))
    titles = {name: FRAMEWORKS[name].title for group in comparison.groups for name in group.plans}
    with above:
        group_cards(comparison)
        nearby = st.empty()
        with st.container(horizontal=True, key="pair"):
            for side, label in enumerate(("On the left", "On the right")):
                menu(label, titles, pair[side], partial(_with_pair, pair, side))
        same = f"{a.title} and {b.run.plan.whom} give the same answer on every finite input."
        show_difference(a, b, difference, same)
    figures_only(view)
    if comparison.agree:
        with nearby:
            nearby_disagreements(view)


def _with_pair(drawn: tuple[str, str], side: int, view: View, name: str) -> View:
    return replace(view, between=replaced(drawn, side, name), window=(), corner=(), from_="", to="")


def _pair(view: View, comparison: Comparison) -> tuple[str, str]:
    """The user's choice, as far as it gives an answer. Or else their framework, and the first that differs."""
    answering = [name for group in comparison.groups for name in group.plans]
    if not answering:
        return view.options.framework, view.options.framework
    first = next(name for name in (*view.between[:1], view.options.framework, *answering) if name in answering)
    own = comparison.group_of(first).plans
    ranked = sorted(answering, key=lambda name: (name in own, name == first))
    return first, next(name for name in (*view.between[1:], *ranked) if name in answering)


def input_sizes(view: View, comparison: Comparison) -> None:
    if view.options.is_regions:
        st.info("The output of a box has the same size whatever the input's, so there is nothing to map.")
        return
    for group in comparison.groups:
        check_limits(group.plan, repeats=SIZES)
    names = list(dict.fromkeys([view.options.framework, *framework_names(view.lowerings)]))
    answers = answers_by_size(view.source.shape, view.layer_options, names, view.shows_mask)
    st.caption(
        "Each cell is an output size, compared with the first row that answers. "
        "Green is the same on every input, ≠ is another shape, ∗ is the same shape with other values, "
        "and – is no answer. Hover a cell for the cause."
    )
    mount_pictures()  # with none, it only reports the screen's width and theme
    for figure in size_maps(answers, names, view.layout.spatial, palette(), on_this_screen(PAGE).width):
        st.plotly_chart(figure, height=figure["layout"]["height"], config={"displayModeBar": False})


def opencv_back_ends(view: View, comparison: Comparison) -> None:
    masks = {False: "Values alone", True: "With the mask"} if view.options.op == "max" else {False: "This layer"}
    rows = []
    for name in back_ends("opencv"):
        framework, cells = FRAMEWORKS[name], []
        for mask in masks:
            verdict, why = support(view.source.shape, view.layer_options, name, mask)
            tone, word = _VERDICTS[verdict]
            cells.append(f'<b class="pv-{tone}">{word}</b> {escape(why.partition(" OpenCV would fall back")[0])}')
        title = framework.title.partition(" on ")[2] or "CPU"
        rows.append([f"{title}<small>{escape(str(framework.evidence))}</small>", *cells])
    st.caption("Each back end is compared with OpenCV's CPU code. Where one declines, OpenCV falls back to that code.")
    table(["Back end", *masks.values()], rows)


TABS: dict[str, tuple[str, Callable[[View, Comparison], None]]] = {
    "pair": ("Side by side", side_by_side),
    "sizes": ("Input sizes", input_sizes),
    "opencv": ("OpenCV's back ends", opencv_back_ends),
    "port": ("Port", lambda view, comparison: show_port(view, _pair(view, comparison), comparison.refusals)),
    "code": ("Code", lambda view, _: show_native_code(view)),
}
