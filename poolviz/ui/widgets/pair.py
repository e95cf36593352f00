"""Two layers on the same data, side by side, with the cells that differ marked."""

import streamlit as st

from poolviz.analysis.compare.difference import Difference
from poolviz.ui.state import edits
from poolviz.ui.state.pairs import Half, at_difference, difference_between, pair_panels
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import verdict
from poolviz.ui.widgets.inputs import button
from poolviz.ui.widgets.picture import mount, palette
from poolviz.ui.widgets.place_controls import place_controls


def show_difference(left: Half, right: Half, same: str) -> Difference | None:
    """The cause in a sentence, or `same`."""
    difference = difference_between(left, right)
    with st.container(horizontal=True, vertical_alignment="center"):
        verdict(str(difference or same), not difference)
        if difference and difference.hidden:
            button("Use data that shows it", lambda view: edits.with_revealing_data(view, difference))
        elif difference and difference.cause == "default" and not right.view.pinned:
            name = left.view.options.framework
            button("Give all the same settings", lambda view: edits.with_settings_spelt_out(view, name))
    return difference


def show_pair(view: View, left: Half, right: Half, difference: Difference | None) -> None:
    view = at_difference(view, left, right, difference)
    panels = pair_panels(view, left, right, palette())
    place_controls(view, next(panel.drawing.plan for panel in panels if panel.leads), is_narrow=True)
    mount(*panels)
