"""Navigation. Run with `streamlit run app.py`, or `poolviz app`."""

import streamlit as st

from poolviz.ui.widgets.frame import frame
from poolviz.ui.widgets.serving import compile_ahead, stay_off_the_network
from poolviz.ui.widgets.session import page_run


def navigation() -> st.Page:
    frame()
    pages = [st.Page("pages/explore.py", title="Explore", default=True)]
    names = ("learn", "regions", "gradients", "compare", "check", "model", "speed")
    pages += [st.Page(f"pages/{name}.py", title=name.title()) for name in names]
    return st.navigation(pages, position="top")


def main() -> None:
    with page_run(navigation) as page:
        page.run()


stay_off_the_network()
compile_ahead()
# With a callable, a deep link on a fresh server goes through this navigation too.
app = st.App(main)
