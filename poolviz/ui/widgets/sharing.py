"""Taking a result away: downloads, the link, and the same call in Python."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from urllib.parse import urlencode

import streamlit as st

from poolviz.analysis.explain.explanation import op_title
from poolviz.io.writing import to_csv, to_npy
from poolviz.plan.layout import Array
from poolviz.plan.steps import times
from poolviz.render.exports.figure import Figure
from poolviz.ui.learn.questions import layer_in_words
from poolviz.ui.state import links
from poolviz.ui.state.examples import EXAMPLES, example_shown
from poolviz.ui.state.runs import GradientRun, Run
from poolviz.ui.state.view import View
from poolviz.ui.widgets.data_controls import data_caption
from poolviz.ui.widgets.frame import caption, heading
from poolviz.ui.widgets.inputs import folded
from poolviz.ui.widgets.native_code import show_native_code
from poolviz.ui.widgets.session import button, clicked


def sharing(view: View, run: Run, gradient: GradientRun | None = None) -> None:
    if "controls" in view.hide:
        return
    if (section := folded("Download, link, Python")).open:
        with section:
            figure_downloads()
            with st.container(horizontal=True, gap="xsmall"):
                _downloads("Output", run.result.output)
                if run.result.indices is not None:
                    _downloads("Indices", run.result.indices)
                _downloads("Input", run.x)
                if gradient:
                    _downloads("Gradient", gradient.dx)
            choices = [
                "controls",
                *["output"] * (not gradient),
                *["size"] * (not gradient and not view.options.is_regions),
            ]
            share_link(lambda hide: links.encode(replace(view, hide=hide)), choices)
            st.caption("The same layer in Python")
            st.code(_python_call(view, gradient is not None))
    if not gradient and (section := folded("Code for the real frameworks")).open:
        with section:
            show_native_code(view)


def share_link(params: Callable[[tuple[str, ...]], dict[str, str]], hideable: list[str]) -> None:
    titles = {name: f"Hide the {name}" for name in hideable} | {"embed": "Embed in a page"}
    chosen = st.pills(
        "A link to this view", list(titles), selection_mode="multi", format_func=titles.__getitem__, on_change=clicked
    )
    query = params(tuple(name for name in chosen if name != "embed")) | ({"embed": "true"} if "embed" in chosen else {})
    link = f"{st.context.url}?{urlencode(query)}"
    frame = f'<iframe src="{escape(link)}" width="100%" height="720" title="poolviz"></iframe>'
    st.code(frame if "embed" in chosen else link, language=None, wrap_lines=True)


def figure_downloads() -> None:
    """Of the picture that this run has mounted."""
    figure = Figure(st.session_state["panels"])
    titles = {
        "svg": "SVG",
        "png": "PNG",
        "gif": "Animated GIF",
        "html": "Interactive HTML",
        "tex": "Derivation as LaTeX",
    }
    with st.container(horizontal=True, gap="xsmall"):
        for kind, title in titles.items():
            download(title, partial(figure.export, kind), f"pooling.{kind}")


def download(title: str, content: Callable[[], str | bytes], file_name: str) -> None:
    st.download_button(title, content, file_name, on_click="ignore", icon=":material/download:")


def hidden_heading(view: View) -> None:
    """For a link that hides the output."""
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(f"{op_title(view.options.op)} of {times(view.layout.spatial)}")
        button("Show the output", lambda v: replace(v, hide=tuple(name for name in v.hide if name == "controls")))
    caption(layer_in_words(view))


def view_caption(view: View) -> str:
    example = example_shown(view)
    return EXAMPLES[example].hint if example else f"{data_caption(view)} {_link_caption(view)}".strip()


def _link_caption(view: View) -> str:
    if not links.boxes_travel(view.options):
        return "These boxes are too many for a link, and a reload drops them."
    if links.data_travels(view.source):
        return ""
    return "These numbers are too many for a link: it holds the layer only, and a reload drops them."


def _downloads(name: str, array: Array) -> None:
    formats = (("CSV", "csv", lambda: to_csv(array)), (".npy", "npy", lambda: to_npy(array)))
    for title, suffix, content in formats:
        download(f"{name} as {title}", content, f"{name.lower()}.{suffix}")


def _python_call(view: View, is_backward: bool) -> str:
    keywords = view.layer_options.keywords() | ({"return_indices": True} if view.shows_mask and not is_backward else {})
    keywords |= {"gradient": view.gradient} if is_backward and view.gradient else {}
    op = keywords.pop("op")
    arguments = ", ".join(
        f"{name}=float('{value}')" if repr(value) in ("nan", "inf", "-inf") else f"{name}={value!r}"
        for name, value in keywords.items()
    )
    if is_backward:
        return f"import poolviz\n\ndx = poolviz.pool_backward(x, dy, {op!r}, {arguments})"
    return f"import poolviz\n\n{'y, indices' if view.shows_mask else 'y'} = poolviz.pool(x, {op!r}, {arguments})"


def figures_only(view: View) -> None:
    if "controls" not in view.hide and (section := folded("Download the picture")).open:
        with section:
            figure_downloads()
