import streamlit as st

from poolviz.analysis.explain.explanation import headline
from poolviz.errors import PoolingError
from poolviz.ui.state.photographs import with_mark
from poolviz.ui.state.source import LOST
from poolviz.ui.widgets.agreement import chips
from poolviz.ui.widgets.arrays import INPUT, file_box
from poolviz.ui.widgets.before_after import show_before_after
from poolviz.ui.widgets.frame import caption, heading
from poolviz.ui.widgets.pair import pin_button, show_pinned
from poolviz.ui.widgets.picture import show_picture
from poolviz.ui.widgets.place_controls import show_choice
from poolviz.ui.widgets.precision import precision_and_cost
from poolviz.ui.widgets.refusal import show_refusal
from poolviz.ui.widgets.running import run_view
from poolviz.ui.widgets.session import open_view, show_problems
from poolviz.ui.widgets.sharing import hidden_heading, plain_hint, sharing, view_caption
from poolviz.ui.widgets.sidebar import sidebar

view = open_view(is_regions=False)
# Fixed places keep the picture mounted while messages come and go above it.
top, messages = st.container(), st.container()
with messages:
    show_problems()
    if view.source.pattern == LOST and "controls" not in view.hide:
        with st.container(key="lost"):
            file_box(view, "Open the file again", INPUT)
try:
    with messages:
        run = run_view(view)
except PoolingError as error:
    show_refusal(view, error, top)
else:
    if view.hides_output:
        show_picture(view, run)
        with top:
            hidden_heading(view)
    else:
        # First, so that the new picture is on its way to the browser while the rest is made.
        show = show_pinned if view.pinned else show_before_after if view.shown == "picture" else show_picture
        figure = show(with_mark(view, run), run)
        with top:
            with st.container(horizontal=True, vertical_alignment="center"):
                heading(headline(run.plan))
                if "controls" not in view.hide:
                    pin_button(view)
                    show_choice(view)
            chips(view)
            caption(view_caption(view) or plain_hint(view))
        if "controls" not in view.hide:
            precision_and_cost(view, run)
        sharing(view, run, figure=figure)
sidebar(view)
