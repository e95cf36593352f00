import streamlit as st

from poolviz.analysis.explain.explanation import op_title
from poolviz.errors import PoolingError
from poolviz.ui.widgets.frame import heading
from poolviz.ui.widgets.session import as_text, open_view, show_problems
from poolviz.ui.widgets.sidebar import sidebar
from poolviz.ui.widgets.speed import speed

view = open_view()
heading(f"Speed: {op_title(view.options.op)}")
sidebar(view)  # first, since a run takes seconds
with st.container():
    show_problems()
try:
    speed(view)
except PoolingError as error:
    st.warning(as_text(str(error)), icon=":material/block:")
