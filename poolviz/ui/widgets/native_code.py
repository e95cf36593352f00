"""The current layer as code for the real frameworks."""

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan
from poolviz.frameworks.native import GENERATORS, native_code
from poolviz.plan.steps import times
from poolviz.ui.state import edits
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import as_text
from poolviz.ui.widgets.inputs import choice, set_field


def show_native_code(view: View) -> None:
    own = next((name for name, (each, _) in GENERATORS.items() if each.name == view.options.framework), "pytorch")
    titles = {name: generator.title for name, (_, generator) in GENERATORS.items()}
    name = view.code if view.code in titles else own
    choice("Code for", titles, name, set_field("code"), width="content")
    options = edits.with_framework(view, GENERATORS[name][0].name).layer_options
    try:
        code = native_code(name, view.source.shape, options, view.shows_mask)
    except PoolingError as error:
        st.info(as_text(str(error)), icon=":material/block:")
        return
    try:
        plan = any_plan(view.source.shape, options, view.shows_mask)
        notes = " ".join(note.sentence() for note in plan.notes)
        st.caption(as_text(f"It gives an output of {times(plan.output_shape)}. {notes}"))
    except PoolingError as error:
        st.caption(as_text(f"Expect this to fail. {error}"))
    st.code(code, wrap_lines=True)
