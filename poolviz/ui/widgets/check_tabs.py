"""The tabs of the Check page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape

import streamlit as st

from poolviz.analysis.diagnose.diagnosis import diagnose_arrays, read_known
from poolviz.analysis.diagnose.results import Fit, with_code
from poolviz.analysis.diagnose.sizes import layers_between, reads_every_cell
from poolviz.analysis.diagnose.tolerance import Allowance
from poolviz.analysis.explain.explanation import axis_sentences, headline
from poolviz.analysis.explain.words import options_in_words
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.models.pasting import read_layer
from poolviz.models.trace.recognise import CALL_STYLES
from poolviz.models.trace.result import NeedsKeyword
from poolviz.ui.state import links
from poolviz.ui.state.edits import shown_layer
from poolviz.ui.state.networks import with_network
from poolviz.ui.state.opening import on_a_plane, with_layer, with_pasted
from poolviz.ui.state.view import PastedText, View
from poolviz.ui.widgets.agreement import chips, titles
from poolviz.ui.widgets.data_controls import data_caption
from poolviz.ui.widgets.frame import caption, marked_prose, prose, verdict
from poolviz.ui.widgets.inputs import button, choices, go_button, number, set_field, text_box
from poolviz.ui.widgets.own_arrays import array_boxes, has_current_arrays
from poolviz.ui.widgets.own_output import MOST_ROWS, my_output
from poolviz.ui.widgets.picture import show_picture
from poolviz.ui.widgets.running import run_view
from poolviz.ui.widgets.session import cached
from poolviz.ui.widgets.vector_tab import vector_tab

LARGEST_SIZE = 2**13
_EXAMPLE = """nn.MaxPool2d(3, 2, 1, ceil_mode=True)     MaxPooling2D((3, 3), 2, "same")
pooling_param { pool: AVE kernel_size: 3 stride: 2 }"""


def _with_pasted_layer(view: View, typed: str, framework: str | None = None) -> View:
    try:
        view = with_pasted(view, read_layer(typed, framework)) if typed.strip() else view
    except PoolingError as error:
        return replace(view, pasted=PastedText(typed, view.options, error))
    return replace(view, pasted=PastedText(typed, view.options))


def _not_one_layer(typed: str, error: PoolingError) -> None:
    """Say why a paste gave no layer, and offer what settles that: its framework, or the Model page."""
    with st.container(horizontal=True, vertical_alignment="center", key="beside"):
        verdict(f"The layer is unchanged. {error}", is_good=False)
        if isinstance(error, NeedsKeyword) and error.choices:
            for name in error.choices:
                button(CALL_STYLES[name].title, partial(_with_pasted_layer, typed=typed, framework=name))
        else:
            go_button("Trace it on Model", "model", partial(with_network, text=typed))


def pasted_layer(view: View) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "A PyTorch, Keras, TensorFlow, Flax or Paddle call, or a layer of Caffe, ncnn, Darknet or LiteRT"
        pasted = view.pasted if view.pasted and view.pasted.options == view.options else PastedText("", view.options)
        text_box(label, pasted.text, _with_pasted_layer, placeholder=_EXAMPLE, height=90)
        st.button("Use this layer", type="primary")  # leaving the box is what sends its text
    if pasted.error:
        _not_one_layer(pasted.text, pasted.error)
    run = run_view(view)
    marked_prose(f"<b>{escape(headline(run.plan))}.</b> {escape(_described(view))}")
    chips(view)
    caption(data_caption(view))
    show_picture(view, run)


def _described(view: View) -> str:
    return f"The current layer: {options_in_words(view.layer_options)}."


def find_the_layer(view: View) -> None:
    array_boxes(view)
    names = {name: name.title() for name in links.KNOWABLE} | {"op": "Operation"}
    choices("What do you know? These stay as they are in the sidebar", names, view.known, set_field("known"))
    if view.mine is None or not has_current_arrays(view):
        prose("Give an input and an output, to find the layers that turn the one into the other.")
        return
    values = view.layer_options.keywords()
    if not view.options.is_regions and not view.options.is_adaptive:
        values = {"stride": tuple(axis.stride for axis in shown_layer(view).axes), "padding": 0} | values
    known, y = read_known({name: values.get(name) for name in view.known}), view.mine.array
    with st.spinner("Searching", show_time=True):
        key = view.source, view.layout, view.mine, known
        found = cached("diagnosis", key, lambda: diagnose_arrays(view.source.array(view.layout), y, known, Allowance()))
    verdict(found.headline, bool(found))
    for row, fit in enumerate(found or found.hints):
        _fit_row(fit, row)
    caption(found.footnote)


def _fit_row(fit: Fit, row: int) -> None:
    who = f"So in {titles(fit.frameworks)}." if fit.frameworks else "No framework has these parameters."
    below = f"Look for: {with_code(fit.look_for)}" if fit.look_for else escape(who) if fit.is_layer else ""
    with st.container(horizontal=True, vertical_alignment="center", key=f"row-{row}"):
        what = f"<b>{escape(fit.title + fit.description)}</b> {escape(fit.sentence)}"
        st.html(f'<p class="pv-row">{what}<small>{below}</small></p>')
        if fit.is_layer:
            go_button("Explore", "explore", partial(with_layer, options=fit.layer), f"fit {row}")


def _sizes(view: View) -> list[int]:
    return [min(max(size, 1), LARGEST_SIZE) for size in (*view.sizes, 13, 7)[:2]]


def size_to_size(view: View) -> None:
    size, count = _sizes(view)
    with st.container(horizontal=True):
        number("From size", size, lambda v, n: replace(v, sizes=(n, _sizes(v)[1])), 1, LARGEST_SIZE, width=160)
        number("To size", count, lambda v, n: replace(v, sizes=(_sizes(v)[0], n)), 1, LARGEST_SIZE, width=160)
    framework = framework_named(view.options.framework)
    found = layers_between(size, count, framework.name)
    where = f" in {framework.title}" if framework.is_real else ""
    layers = f"{len(found) or 'No'} plain {'layer turns' if len(found) < 2 else 'layers turn'}"
    verdict(f"{layers} {size} into {count}{where}. An adaptive pool always can.", bool(found))
    for row, (options, plan) in enumerate(found[:MOST_ROWS]):
        words = options_in_words(replace(options, framework="textbook")).partition(", ")[2]
        formula = next(line for line in axis_sentences(plan.axes[0], "cell") if "**" in line).replace("**", "")
        unread = "" if reads_every_cell(plan) else " Some cells are never read."
        with st.container(horizontal=True, vertical_alignment="center", key=f"row-{row}"):
            st.html(f'<p class="pv-row"><b>K{escape(words[1:])}.</b>{unread}<small>{escape(formula)}</small></p>')
            go_button("Explore", "explore", partial(on_a_plane, options=options, spatial=(size, size)), f"size {row}")
    caption(
        "The most usual come first. Searched: kernels to 7 and larger ones that the sizes suggest, strides to 4, "
        "padding to half the kernel or SAME, floor and ceil. A convolution has the same sizes, without ceil mode."
    )


TABS: dict[str, tuple[str, Callable[[View], None]]] = {
    "": ("Paste a layer", pasted_layer),
    "output": ("Check my output", my_output),
    "vectors": ("Test vectors", vector_tab),
    "find": ("Find the layer", find_the_layer),
    "reverse": ("From size to size", size_to_size),
}
