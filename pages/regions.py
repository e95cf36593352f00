from dataclasses import replace

import streamlit as st

from poolviz.analysis.explain.explanation import headline
from poolviz.errors import PoolingError
from poolviz.ui.widgets.agreement import chips
from poolviz.ui.widgets.frame import caption, heading
from poolviz.ui.widgets.inputs import checkbox
from poolviz.ui.widgets.pair import show_beside
from poolviz.ui.widgets.picture import show_picture
from poolviz.ui.widgets.refusal import show_refusal
from poolviz.ui.widgets.running import run_view
from poolviz.ui.widgets.session import open_view, show_problems
from poolviz.ui.widgets.sharing import hidden_heading, sharing, view_caption
from poolviz.ui.widgets.sidebar import sidebar
from poolviz.ui.widgets.stages import show_stages

view = open_view(is_regions=True)
top, messages = st.container(), st.container()
with messages:
    show_problems()
try:
    with messages:
        run = run_view(view)
    if view.hides_output:
        show_picture(view, run)
    else:
        (show_beside if view.is_beside else show_stages)(view, run)
except PoolingError as error:
    show_refusal(view, error, top)
else:
    if view.hides_output:
        with top:
            hidden_heading(view)
    else:
        with top:
            with st.container(horizontal=True, vertical_alignment="center"):
                title, _, sizes = headline(run.plan).partition(":")
                heading(f"{'ROI pooling and RoIAlign' if view.is_beside else title}:{sizes}")
                if view.options.op != "psroi":
                    checkbox(
                        "ROI pooling beside RoIAlign",
                        view.is_beside,
                        lambda v, on: replace(v, tab="beside" if on else ""),
                    )
            if not view.is_beside:  # chips speak of one layer
                chips(view)
            caption(view_caption(view))
        sharing(view, run)
sidebar(view)
