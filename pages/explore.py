import streamlit as st

from poolviz.analysis.explanation import headline
from poolviz.errors import PoolingError
from poolviz.views.examples import EXAMPLES, example_shown
from poolviz.widgets.agreement import chips
from poolviz.widgets.data_controls import data_caption
from poolviz.widgets.frame import heading
from poolviz.widgets.layer_controls import sidebar
from poolviz.widgets.picture import show_choice, show_picture
from poolviz.widgets.pin import pin_button, show_pinned
from poolviz.widgets.refusal import show_refusal
from poolviz.widgets.running import run_view
from poolviz.widgets.session import open_view, show_problems
from poolviz.widgets.sharing import link_caption, sharing

view = open_view()
# Fixed places keep the picture mounted while messages come and go above it.
top, messages = st.container(), st.container()
with messages:
    show_problems()
try:
    with messages:
        run = run_view(view)
except PoolingError as error:
    show_refusal(view, error, top)
else:
    # First, so that the new picture is on its way to the browser while the rest is made.
    (show_pinned if view.pinned else show_picture)(view, run)
    with top:
        with st.container(horizontal=True, vertical_alignment="center"):
            heading(headline(run.plan))
            pin_button(view)
            show_choice(view)
        example = example_shown(view)
        caption = EXAMPLES[example].hint if example else f"{data_caption(view)} {link_caption(view)}"
        chips(view, caption.strip())
    sharing(view, run)
sidebar(view)
