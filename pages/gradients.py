from dataclasses import replace

import streamlit as st

from poolviz.analysis.explain.explanation import op_title
from poolviz.errors import PoolingError
from poolviz.ui.state.examples import FIRST_GRADIENTS
from poolviz.ui.widgets.frame import heading
from poolviz.ui.widgets.gradient_tabs import TABS, gradient_choices
from poolviz.ui.widgets.inputs import tabs
from poolviz.ui.widgets.refusal import show_refusal
from poolviz.ui.widgets.session import open_view, show_problems
from poolviz.ui.widgets.sidebar import sidebar

view = open_view(example=FIRST_GRADIENTS)
with st.container(horizontal=True, vertical_alignment="center"):
    heading(f"Gradients: {op_title(view.options.op)}")
    gradient_choices(view)
show_problems()
tab = tabs(view, {name: title for name, (title, _) in TABS.items()})
try:
    TABS[tab][1](view)
except PoolingError as error:
    show_refusal(replace(view, show="mask" if tab == "unpool" else "values"), error, is_backward=tab != "unpool")
sidebar(view)
