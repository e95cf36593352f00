"""The Model page: a pasted network beside its maps, with the first failure and its fix."""

import math
from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.models.field import map_sizes
from poolviz.models.trace.recognise import CALL_STYLES
from poolviz.models.trace.result import INPUT, NeedsKeyword, NotFollowed, Shape, Trace
from poolviz.plan.option_text import option_text
from poolviz.plan.steps import listed, times
from poolviz.ui.state import links
from poolviz.ui.state.networks import (
    NETWORKS,
    Outcome,
    is_input_fixed,
    network_of,
    outcome_of,
    own_input,
    usual_inputs,
    with_file,
    with_input,
    with_network,
    with_text,
)
from poolviz.ui.state.view import Network, View
from poolviz.ui.widgets.frame import caption, prose
from poolviz.ui.widgets.inputs import COMPACT, button, choice, menu, text, text_box, upload
from poolviz.ui.widgets.network_picture import show_network
from poolviz.ui.widgets.session import cached, current

MOST_BYTES = 2**20  # past the limit on a paste, which then names it
OWN = "Your own network"
SHAPE = "Input shape"
_TAKES = "PyTorch or Keras code, a printed model, an error message, or rows such as: max 2"


def pasted_network(view: View) -> None:
    """Draw the box of code, and beside it what its trace comes to."""
    network = network_of(view)
    is_blank = not network.text.strip()
    outcome = Outcome(None) if is_blank else cached("trace", network, partial(outcome_of, network))
    own = outcome.trace.input_shape if outcome.trace else None
    if network.input_shape:
        own = cached("own input", network, partial(own_input, network))
    left, right = st.columns([42, 58], gap="small")
    with left:
        _sources(network)
        with st.container(key="network-code"):
            shown = "" if is_blank else network.text
            text_box("Your network", shown, with_text, placeholder=f"Paste {_TAKES}", label_visibility="collapsed")
        if links.holds_network(view):
            caption("Paste here, upload a .py file, or edit and press Ctrl+Enter. The code is never run.")
        else:
            caption("A link cannot hold a text this long. Back and the other pages keep it, but a reload drops it.")
    with right:
        with st.container(key="network-words"):
            if refusal := _input_shape(network, own):
                _verdict(network, outcome := Outcome(None, refusal))
            elif is_blank:
                prose("Paste your network as you have it, to get every layer's shape and the line to fix.")
            else:
                _verdict(network, outcome)
                _overridden(own, outcome.trace)
        show_network(view, outcome)


def _sources(network: Network) -> None:
    shown, extras = next((name for name, each in NETWORKS.items() if each.text == network.text), None), current().extras
    if shown is None and network.text.strip():  # it stays on offer after Back, Clear or an example
        shown, extras[OWN] = OWN, network
    offered = NETWORKS | ({OWN: extras[OWN]} if OWN in extras else {})
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="network-sources"):
        looks = {"placeholder": "Examples", "label_visibility": "collapsed"}
        menu("Example", {name: name for name in offered}, shown, lambda v, n: with_network(v, *offered[n]), **looks)
        upload("Open a .py file", with_file, MOST_BYTES, label_visibility="collapsed", width=130)
        button("Clear", partial(with_network, text=""))


def _input_shape(network: Network, own: Shape | None) -> PoolingError | None:
    """Draw the field. What it cannot read stays in it, and the reason is returned."""
    session = current()
    typed, refusal, refused_for = session.extras.get(SHAPE, ("", None, None))
    if refused_for != network:
        session.extras.pop(SHAPE, None)
        typed, refusal = option_text(network.input_shape) if network.input_shape else "", None

    def use(view: View, new: str) -> View:
        session.extras.pop(SHAPE, None)
        try:
            return with_input(view, new)
        except PoolingError as error:
            session.extras[SHAPE] = new, error, network_of(view)
            return view

    is_fixed = bool(own and not typed and cached("fixed input", network, partial(is_input_fixed, network, own)))
    source = "set by the code" if is_fixed else "from the code"
    with st.container(horizontal=True, vertical_alignment="center", key="network-input"):
        hint = f"{'x'.join(map(str, own))}, {source}" if own else "such as 1x3x32x32"
        text(SHAPE, typed, use, placeholder=hint, width=330, disabled=is_fixed)
        if network.framework:
            st.html(f'<p class="pv-caption">Read as {escape(_title(network.framework))}.</p>', width="content")
            button("Change", partial(_with_framework, name=""), type="tertiary")
    return refusal if isinstance(refusal, PoolingError) else None


def _overridden(own: Shape | None, trace: Trace | None) -> None:
    if own and trace and trace.input_shape and trace.input_shape != own:
        with st.container(horizontal=True, vertical_alignment="center", key="network-override"):
            sentence = f"This is for the Input shape above. The code's own input is {times(own)}."
            st.html(f'<b role="status">{escape(sentence)}</b>', width="content")
            button("Use the code's", partial(with_input, typed=""))


def _title(framework: str) -> str:
    return CALL_STYLES[framework].title if framework in CALL_STYLES else framework


def _with_framework(view: View, name: str) -> View:
    return replace(view, network=view.network._replace(framework=name))


def _verdict(network: Network, outcome: Outcome) -> None:
    trace, error = outcome
    if isinstance(error, NeedsKeyword):
        _ask(network, error)
    elif isinstance(error, NotFollowed):
        where = f"Stopped at line {error.line}." if error.line else "Stopped."
        reason = error.reason if error.reason.endswith((".", "?")) else f"{error.reason}."
        _banner("none", where, reason, "The model may or may not run.")
    elif error:
        _banner("none", "Not traced.", str(error))
    elif trace and (problem := trace.problem):
        _banner("other", f"Line {problem.line}:" if problem.line else "", problem.sentence, fix=problem.fix)
        if trace.input_shape is None and not trace.notes:
            prose("Paste the model's code above the message, to see every layer and the line to change.")
    elif trace and (warning := trace.warning):
        _banner("other", f"Line {warning.line}:" if warning.line else "Look again.", warning.sentence, fix=warning.fix)
        trace = replace(trace, notes=trace.notes[1:])  # the first is this warning
    elif trace:
        _success(trace)
    if trace and (notes := [*map(str, trace.unknowns), *trace.notes]):
        items = "".join(f"<li>{escape(note)}</li>" for note in notes)
        st.html(f'<ul class="pv-notes" tabindex="0" aria-label="Unknowns and assumptions">{items}</ul>')


def _success(trace: Trace) -> None:
    # Where something was assumed or is still to be written, the shapes fit only on those terms.
    is_certain = not trace.notes and all(unknown.must_be is None for unknown in trace.unknowns)
    title = "The shapes fit." if is_certain else "The shapes fit, given what is listed below."
    _banner(
        "same" if is_certain else "none",
        title,
        f"Output: {listed(map(times, trace.output_shapes))}. {_flattened(trace)}",
    )


def _flattened(trace: Trace) -> str:
    """Say how many features the last map has, unless a global pool or a mean takes it, or it is an image."""
    last = max((place for place, sizes in map_sizes(trace).items() if sizes), default=INPUT)
    if last == INPUT or any(last in layer.feeds and layer.kind in ("pool", "reduce") for layer in trace.layers):
        return ""
    if last == len(trace.layers) - 1 and any(layer.kind in ("resize", "merge", "unpool") for layer in trace.layers):
        return ""
    shape = trace.layers[last].output_shape[1:]
    numbers = tuple(size for size in shape if isinstance(size, int))
    is_whole = numbers == shape and len(shape) > len(map_sizes(trace)[last])  # with a batch axis and channels
    return f"Flattened, the last map has {times(shape)} = {math.prod(numbers):,} features." if is_whole else ""


def _ask(network: Network, question: NeedsKeyword) -> None:
    _banner("none", "", question.question)
    if question.choices:
        choice("Framework", {name: _title(name) for name in question.choices}, None, _with_framework, **COMPACT)
    else:
        shapes = cached("usual inputs", network, partial(usual_inputs, network))
        titles = {option_text(shape): times(shape) for shape in shapes}
        choice("Type it above, or take a usual one", titles, None, with_input, width="content")


def _banner(tone: str, title: str, sentence: str, after: str = "", fix: str = "") -> None:
    more = f'<span class="pv-fix"><b>Fix:</b> {escape(fix)}</span>' if fix else escape(after)
    st.html(f'<p class="pv-cause pv-{tone}" role="status"><b>{escape(title)}</b> {escape(sentence)} {more}</p>')
