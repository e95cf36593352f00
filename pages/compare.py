import streamlit as st

from poolviz.errors import PoolingError
from poolviz.ui.widgets.agreement import comparison_heading
from poolviz.ui.widgets.comparison_tabs import TABS
from poolviz.ui.widgets.frame import heading
from poolviz.ui.widgets.inputs import checkbox, open_tab, set_field, tabs
from poolviz.ui.widgets.place_controls import show_choice
from poolviz.ui.widgets.refusal import show_refusal
from poolviz.ui.widgets.running import compare_view
from poolviz.ui.widgets.session import open_view, show_problems
from poolviz.ui.widgets.sidebar import sidebar

view = open_view()
top = st.container()
show_problems()
comparison, tab_bar = None, st.container()
try:
    comparison = compare_view(view, view.lowerings)
    TABS[open_tab(view, TABS)][1](view, comparison)
except PoolingError as error:
    show_refusal(view, error, top)
else:
    with top, st.container(horizontal=True, vertical_alignment="center"):
        heading(comparison_heading(comparison))
        checkbox("Other back ends", view.lowerings, set_field("lowerings"))
        show_choice(view, has_photographs=False)
if comparison:
    with tab_bar:
        tabs(view, {name: title for name, (title, _) in TABS.items()})
sidebar(view)
