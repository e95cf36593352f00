"""The current layer as code for another framework, with the same numbers."""

from dataclasses import replace

import streamlit as st

from poolviz.analysis.port.port import TARGETS, find_port
from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption, verdict
from poolviz.ui.widgets.inputs import choice
from poolviz.ui.widgets.remembering import remembered


def show_port(view: View) -> None:
    own = FRAMEWORKS[view.options.framework]
    target = view.to or next(name for name in TARGETS if name != own.name)
    titles = {name: FRAMEWORKS[name].title for name in TARGETS}
    choice("Port to", titles, target, lambda v, name: replace(v, to=name), width="content")
    asked = view.source.shape, view.layer_options, target
    try:
        port = remembered("port", asked, lambda: find_port(*asked))
    except PoolingError as error:
        verdict(str(error), is_good=False)
        return
    verdict(f"From {own.title}: {port.summary} {port.proof}", is_good=True)
    st.code(port.code, wrap_lines=True)
    caption(
        f"The source's rules are {port.source.evidence}, and the target's are {port.evidence}. Indices are not ported."
    )
