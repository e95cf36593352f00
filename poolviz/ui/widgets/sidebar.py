"""The sidebar: the layer and its data, the same on every page."""

from functools import partial

import streamlit as st

from poolviz.engines.cuda import device
from poolviz.frameworks import FRAMEWORKS
from poolviz.ui.state import edits
from poolviz.ui.state.boxes import with_family
from poolviz.ui.state.examples import example_shown, examples_for, open_example
from poolviz.ui.state.view import View
from poolviz.ui.widgets.box_controls import box_controls
from poolviz.ui.widgets.data_controls import data_controls
from poolviz.ui.widgets.frame import caption, verdict
from poolviz.ui.widgets.inputs import button, choice, expander, menu, set_field
from poolviz.ui.widgets.layer_controls import rare_controls, window_controls
from poolviz.ui.widgets.session import current

ENGINES = {"cpu": "CPU (Numba)", "gpu": "GPU (CuPy)"}


def sidebar(view: View, keeps_data: bool = False) -> None:
    """Draw the sidebar. With `keeps_data`, an example changes the layer alone."""
    if "controls" in view.hide:
        return
    is_regions = view.options.is_regions
    with st.sidebar:
        if is_regions and current().page != "regions":
            button("Back to pooling with windows", partial(with_family, is_regions=False), width="stretch")
        names = {name: name for name in examples_for(view)}
        example = partial(open_example, keeps_data=keeps_data)
        menu("Example", names, example_shown(view, keeps_data), example, placeholder="Your own layer")
        titles = {name: framework.title for name, framework in FRAMEWORKS.items()}
        menu("Framework", titles, view.options.framework, edits.with_framework)
        (box_controls if is_regions else window_controls)(view)
        if (section := expander("Data: paste, file, picture, channels")).open:
            with section:
                data_controls(view)
        if not is_regions and (section := expander("More options: global, adaptive, 3-D")).open:
            with section:
                rare_controls(view)
        if (section := expander(f"Engine: {ENGINES[view.engine]}")).open:
            with section:
                _engine_choice(view)
        # On a phone the sidebar covers the page, and its warnings.
        if (session := current()).is_phone and session.problems and session.problems is not session.problems_in_a_box:
            with st.container(key="covered"):
                verdict(" ".join(session.problems), is_good=False)


def _engine_choice(view: View) -> None:
    why = device.why_unavailable()
    is_fixed = bool(why) and view.engine == "cpu"
    choice("Engine", ENGINES, view.engine, set_field("engine"), disabled=is_fixed, label_visibility="collapsed")
    caption(why or "The engine that makes the numbers in the picture.")
