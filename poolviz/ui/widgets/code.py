"""The current layer as code: in a framework's own words, or ported to another with the same numbers."""

from collections.abc import Container
from dataclasses import replace
from functools import partial

import streamlit as st

from poolviz.analysis.port.avoiding import AVOIDABLE, read_avoided
from poolviz.analysis.port.port import TARGETS, Port, find_port
from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS, any_plan
from poolviz.frameworks.native import GENERATORS, native_code
from poolviz.plan.steps import times
from poolviz.ui.state import edits
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import as_text, caption, verdict
from poolviz.ui.widgets.inputs import checkbox, choice, menu, set_field
from poolviz.ui.widgets.session import cached


def show_native_code(view: View) -> None:
    """Draw a script that gives the layer's options to a real framework, and say what it will answer."""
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


def _with_avoided(name: str, view: View, is_avoided: bool) -> View:
    return replace(view, avoid=read_avoided({*view.avoid, name} if is_avoided else set(view.avoid) - {name}))


def show_port(view: View, pair: tuple[str, str], refused: Container[str]) -> None:
    """Draw the port between two frameworks, which are the compared `pair` until the user chooses others."""
    # A link with a target and no source means the layer's own framework.
    source = view.from_ or (view.options.framework if view.to else pair[0])
    target = view.to or next(name for name in (pair[1], *TARGETS) if name in TARGETS and name != source)
    titles = {name: framework.title for name, framework in FRAMEWORKS.items()}
    targets = {name: titles[name] for name in TARGETS}
    request = view.source.shape, view.with_options(framework=source).layer_options, target, view.avoid
    port: Port | PoolingError
    try:
        port = cached("port", request, lambda: find_port(*request))
    except PoolingError as error:
        port = error
    offered = {*view.avoid, *(port.avoidable if isinstance(port, Port) else ())}
    with st.container(horizontal=True):
        menu("From", titles, source, lambda v, name: replace(v, from_=name, to=v.to or target), width=280)
        menu("To", targets, target, lambda v, name: replace(v, from_=v.from_ or source, to=name), width=280)
    with st.container(horizontal=True, vertical_alignment="center", key="avoid"):
        if offered:
            st.html("<b>Does your converter reject an option?</b>", width="content")
        for name in filter(offered.__contains__, AVOIDABLE):
            checkbox(f"Do without {AVOIDABLE[name].title}", name in view.avoid, partial(_with_avoided, name))
    if isinstance(port, PoolingError):
        verdict(str(port), is_good=False)
        return
    summary = port.summary
    if target in refused and len(port.steps) == 1 and not port.avoided:
        summary = f"{titles[target]} refuses these options, but gives the same numbers with those in the code."
    verdict(f"From {titles[source]}, with its output of {times(port.source.counts)}: {summary} {port.proof}", True)
    st.code(port.code, wrap_lines=True)
    evidence = f"The source's rules are {port.source.evidence}, and the target's are {port.evidence}."
    caption(f"{evidence} Indices are not ported.")
