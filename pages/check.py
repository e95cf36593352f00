import streamlit as st

from poolviz.errors import PoolingError
from poolviz.widgets.check_tabs import TABS
from poolviz.widgets.frame import heading
from poolviz.widgets.inputs import tabs
from poolviz.widgets.refusal import show_refusal
from poolviz.widgets.session import open_view, show_problems
from poolviz.widgets.sidebar import sidebar

view = open_view()
heading("Check your own work")
tab = tabs(view, {name: title for name, (title, _) in TABS.items()})
with st.container():
    show_problems()
try:
    TABS[tab][1](view)
except PoolingError as error:
    show_refusal(view, error)
sidebar(view)
