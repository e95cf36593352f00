import streamlit as st

from poolviz.ui.widgets.frame import heading
from poolviz.ui.widgets.inputs import tabs
from poolviz.ui.widgets.network import pasted_network
from poolviz.ui.widgets.session import open_view, show_problems

view = open_view()
with st.container(horizontal=True, vertical_alignment="bottom", key="model-head"):
    heading("The shapes of a model")
    tab = tabs(view, {"": "Your code", "onnx": "An ONNX or LiteRT file"})
show_problems()
if tab == "onnx":
    from poolviz.ui.widgets.audit import onnx_model  # only this part needs ONNX, which is slow to load

    onnx_model(view)
else:
    pasted_network(view)
