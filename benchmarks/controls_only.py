"""The baseline for `page.py`: Explore's own controls on a page with nothing but one line of text."""

import streamlit as st

from poolviz.ui.widgets.frame import frame
from poolviz.ui.widgets.inputs import expander
from poolviz.ui.widgets.pair import pin_button
from poolviz.ui.widgets.place_controls import show_choice
from poolviz.ui.widgets.session import open_view, page_run
from poolviz.ui.widgets.sidebar import sidebar


def page():
    view = open_view()
    st.text(repr((view.options, view.show)))
    pin_button(view)
    show_choice(view)
    expander("Code for the real frameworks")
    expander("Download, link, Python")
    sidebar(view)


def main():
    frame()
    with page_run(lambda: st.navigation([page])) as chosen:
        chosen.run()


app = st.App(main)
