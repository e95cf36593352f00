"""The current layer as code for another framework, with the same numbers."""

from dataclasses import replace

import streamlit as st

from poolviz.analysis.port.port import TARGETS, find_port
from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.ui.state.view import View
from poolviz.ui.widgets.caching import cached
from poolviz.ui.widgets.frame import caption, verdict
from poolviz.ui.widgets.inputs import menu


def show_port(view: View, pair: tuple[str, str]) -> None:
    """Draw the port between two frameworks, which are the compared `pair` until the user chooses others."""
    # A link with a target and no source means the layer's own framework.
    source = view.from_ or (view.options.framework if view.to else pair[0])
    target = view.to or next(name for name in (pair[1], *TARGETS) if name in TARGETS and name != source)
    titles = {name: framework.title for name, framework in FRAMEWORKS.items()}
    targets = {name: titles[name] for name in TARGETS}
    with st.container(horizontal=True):
        menu("From", titles, source, lambda v, name: replace(v, from_=name, to=v.to or target), width=280)
        menu("To", targets, target, lambda v, name: replace(v, from_=v.from_ or source, to=name), width=280)
    asked = view.source.shape, view.with_options(framework=source).layer_options, target
    try:
        port = cached("port", asked, lambda: find_port(*asked))
    except PoolingError as error:
        verdict(str(error), is_good=False)
        return
    verdict(f"From {titles[source]}: {port.summary} {port.proof}", is_good=True)
    st.code(port.code, wrap_lines=True)
    caption(
        f"The source's rules are {port.source.evidence}, and the target's are {port.evidence}. Indices are not ported."
    )
