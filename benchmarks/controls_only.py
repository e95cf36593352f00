"""The baseline for `page.py`: Explore's own controls on a page with nothing but one line of text."""

import streamlit as st

from poolviz.widgets.frame import frame
from poolviz.widgets.layer_controls import sidebar
from poolviz.widgets.session import open_view


def main():
    frame()
    view = open_view()
    sidebar(view)
    st.text(repr(view.options))


app = st.App(main)
