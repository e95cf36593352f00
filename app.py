"""Navigation. Run with `streamlit run app.py`, or `poolviz app`."""

import streamlit as st

from poolviz.ui.widgets.frame import frame
from poolviz.ui.widgets.remembering import forget_unused
from poolviz.ui.widgets.serving import compile_ahead, stay_off_the_network


def main() -> None:
    frame()
    pages = [st.Page("pages/explore.py", title="Explore", default=True)]
    pages += [st.Page(f"pages/{name}.py", title=name.title()) for name in ("learn", "regions", "gradients", "compare")]
    tools = [st.Page(f"pages/{name}.py", title=name.title()) for name in ("check", "model", "speed")]
    st.navigation({"": pages, "Tools": tools}, position="top").run()
    forget_unused()


stay_off_the_network()
compile_ahead()
# With a callable, a deep link on a fresh server goes through this navigation too.
app = st.App(main)
