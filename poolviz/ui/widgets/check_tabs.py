"""The tabs of the Check page."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape

import numpy as np
import streamlit as st

from poolviz.analysis.diagnose.checking import Check, check_output, likely_cause
from poolviz.analysis.diagnose.diagnosis import Fit, find_layers, read_known
from poolviz.analysis.diagnose.sizes import layers_between, reads_every_cell
from poolviz.analysis.explain.explanation import axis_sentences, headline
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.explain.pooled import Run, subscript
from poolviz.analysis.explain.words import options_in_words
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.models.pasting import read_layer
from poolviz.models.trace.recognise import CALL_STYLES
from poolviz.models.trace.result import NeedsKeyword
from poolviz.plan.steps import times
from poolviz.render.arrangement import PAGE
from poolviz.render.choice import draw_forward
from poolviz.render.drawing import Panel
from poolviz.ui.state import links
from poolviz.ui.state.edits import shown_layer
from poolviz.ui.state.networks import with_network
from poolviz.ui.state.opening import on_a_plane, with_layer, with_pasted
from poolviz.ui.state.pairs import Half
from poolviz.ui.state.view import PastedText, View
from poolviz.ui.widgets.agreement import chips, titles
from poolviz.ui.widgets.arrays import INPUT, OUTPUT, file_box, paste_box
from poolviz.ui.widgets.data_controls import data_caption
from poolviz.ui.widgets.frame import caption, marked_prose, prose, table, verdict
from poolviz.ui.widgets.inputs import button, choices, go_button, number, set_field, text_box
from poolviz.ui.widgets.pair import show_pair
from poolviz.ui.widgets.picture import mount, on_this_screen, palette, show_picture
from poolviz.ui.widgets.place_controls import place_controls
from poolviz.ui.widgets.running import run_view
from poolviz.ui.widgets.session import cached

MOST_ROWS = 8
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
        label = "A PyTorch, Keras or tf.nn call, a line of a printed model, or a Caffe block"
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


def _arrays(view: View) -> None:
    columns = iter(st.columns([5, 4, 5, 4], gap="xsmall"))
    for role, key in ((INPUT, "input-file"), (OUTPUT, "output-file")):
        with next(columns):
            paste_box(view, f"Paste {role.name}", role, 104)
        with next(columns), st.container(key=key):
            file_box(view, f"Or open {role.name}", role)
    sentences = [data_caption(view) or f"The input is the {times(view.source.shape)} pattern from Explore."]
    if mine := view.mine:
        sentences += [f"Your output is {mine.name}: {times(mine.array.shape)}, {mine.array.dtype}.", *mine.notes]
        if not links.holds_data(view.source) or not links.holds_output(view):
            sentences.append("These are too many numbers for a link, and a reload drops them.")
    caption(" ".join(sentences))


def my_output(view: View) -> None:
    _arrays(view)
    if view.mine is None:
        prose(f"{_described(view)} Give your output, to see whether it is right, which cells are not, and why.")
        return
    mine, run = view.mine.array, run_view(view := replace(view, show="values"))
    key = view.layer_options, view.source, view.mine
    check = cached("check", key, lambda: check_output(run.plan, run.x, run.result.output, mine))
    if check.passes:
        verdict(check.sentence, is_good=True)
        show_picture(view, run)
        return
    with st.spinner("Looking for the cause", show_time=True):
        fit = cached("cause", key, lambda: likely_cause(view.layer_options, run.plan, run.x, check.y))
    layer = fit.layer if fit and not fit.wrong and not fit.is_rearranged else None
    with st.container(horizontal=True, vertical_alignment="center", key="beside"):
        verdict(f"{check.sentence} {_cause(check, fit)}", is_good=False)
        if layer:
            button("Use that layer", partial(with_layer, options=layer))
    other = layer and with_layer(view, layer)
    if other and other.layout == view.layout:
        halves = Half("The layer", view, run), Half("Your output", other, run_view(other, "other run"))
        show_pair(view, *halves, None)
    else:
        _wrong_cells(view, run, check)


def _cause(check: Check, fit: Fit | None) -> str:
    if fit and not fit.wrong:
        return f"{fit.cause} Your output is exactly this: {options_in_words(fit.layer)}."
    if fit and (check.wrong is None or fit.wrong < np.count_nonzero(check.wrong)):
        return f"No layer that was searched gives your output. {fit.cause} {fit.description}"
    return "No layer that was searched comes nearer to your output than this one."


def _wrong_cells(view: View, run: Run, check: Check) -> None:
    if check.wrong is None:
        show_picture(view, run)
        return
    planes = run.plan.output_layout.planes
    wrong = planes(check.wrong)
    item, channel, *window = map(int, np.unravel_index(wrong.argmax(), wrong.shape))
    if not (view.window or view.batch or view.box or view.channel):
        view = replace(view, batch=item, box=item, channel=channel, window=tuple(window))
    place_controls(view, run.plan)
    marks = wrong[place := view.focus.plane_in(run.plan)]
    mount(
        Panel(
            draw_forward(run, view.focus, palette(), on_this_screen(PAGE._replace(height=250)), marks),
            has_cards=False,
            has_notes=False,
        )
    )
    cells = (tuple(map(int, np.unravel_index(at, marks.shape))) for at in np.flatnonzero(marks)[:MOST_ROWS])
    rows = [
        [subscript("out", at), *(exact(planes(y)[place][at]) for y in (run.result.output, check.y))] for at in cells
    ]
    table(["Wrong cell", "The layer gives", "You have"], rows)


def find_the_layer(view: View) -> None:
    _arrays(view)
    names = {name: name.title() for name in links.KNOWABLE} | {"op": "Operation"}
    choices("What do you know? These stay as they are in the sidebar", names, view.known, set_field("known"))
    if view.mine is None:
        prose("Give an input and an output, to find the layers that turn the one into the other.")
        return
    values = view.layer_options.keywords()
    if not view.options.is_regions and not view.options.is_adaptive:
        values = {"stride": tuple(axis.stride for axis in shown_layer(view).axes), "padding": 0} | values
    known, y = read_known({name: values.get(name) for name in view.known}), view.mine.array
    with st.spinner("Searching", show_time=True):
        key = view.source, view.layout, view.mine, known
        found = cached("diagnosis", key, lambda: find_layers(view.source.array(view.layout), y, known))
    verdict(found.verdict, bool(found))
    for row, fit in enumerate(found or found.hints):
        _fit_row(fit, row)
    caption(f"Outputs were compared {found.tolerance}. {found.searched}")


def _fit_row(fit: Fit, row: int) -> None:
    who = f"So in {titles(fit.frameworks)}." if fit.frameworks else "No framework has these parameters."
    with st.container(horizontal=True, vertical_alignment="center", key=f"row-{row}"):
        what = f"<b>{escape(fit.description)}</b> {escape(fit.cause)}"
        st.html(f'<p class="pv-row">{what}<small>{escape(who)}</small></p>')
        if not fit.is_rearranged:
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
    "find": ("Find the layer", find_the_layer),
    "reverse": ("From size to size", size_to_size),
}
