"""The downloads of a view, its link, and the same call in Python."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from urllib.parse import urlencode

import streamlit as st

from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.flow import GradientRun
from poolviz.analysis.explain.pooled import Run
from poolviz.analysis.explain.words import layer_in_words
from poolviz.frameworks import with_layout
from poolviz.io.writing import to_csv, to_npy
from poolviz.plan.layout import Array
from poolviz.plan.steps import times
from poolviz.render.exports.figure import Figure
from poolviz.ui.state import links
from poolviz.ui.state.examples import EXAMPLES, example_shown
from poolviz.ui.state.view import View
from poolviz.ui.widgets.code import show_native_code
from poolviz.ui.widgets.data_controls import data_caption
from poolviz.ui.widgets.frame import caption, heading
from poolviz.ui.widgets.inputs import button, expander
from poolviz.ui.widgets.session import current

FIGURES = {
    "svg": "Figure as SVG",
    "png": "Figure as PNG",
    "gif": "Animated GIF",
    "html": "Interactive HTML",
    "tex": "Derivation as LaTeX",
}


def sharing(view: View, run: Run, gradient: GradientRun | None = None, figure: Figure | None = None) -> None:
    """Draw the folded sections under a picture. `figure` is for one that is more than its grids."""
    if "controls" in view.hide:
        return
    if (section := expander("Download, link, Python")).open:
        with section:
            figure_downloads(figure)
            with st.container(horizontal=True, gap="xsmall"):
                _downloads("Output", run.result.output)
                if run.result.indices is not None:
                    _downloads("Indices", run.result.indices)
                _downloads("Input", run.x)
                if gradient:
                    _downloads("Gradient", gradient.dx)
            hideable = ["controls"] if gradient else ["controls", "output"]
            if not gradient and not view.options.is_regions:
                hideable.append("size")
            share_link(lambda hide: links.encode(links.for_page(replace(view, hide=hide), current().page)), hideable)
            st.caption("The same layer in Python")
            st.code(python_call(view, gradient is not None))
    if not gradient and (section := expander("Code for the real frameworks")).open:
        with section:
            show_native_code(view)


def share_link(params: Callable[[tuple[str, ...]], dict[str, str]], hideable: list[str]) -> None:
    titles = {name: f"Hide the {name}" for name in hideable} | {"embed": "Embed in a page"}
    chosen = st.pills("A link to this view", list(titles), selection_mode="multi", format_func=titles.__getitem__)
    query = params(tuple(name for name in chosen if name != "embed")) | ({"embed": "true"} if "embed" in chosen else {})
    link = f"{st.context.url}?{urlencode(query)}"
    frame = f'<iframe src="{escape(link)}" width="100%" height="720" title="poolviz"></iframe>'
    st.code(frame if "embed" in chosen else link, language=None, wrap_lines=True)


def figure_downloads(figure: Figure | None = None) -> None:
    """Draw the buttons that download the picture which this run has shown."""
    figure = figure or Figure(current().extras["panels"])
    with st.container(horizontal=True, gap="xsmall"):
        for name, photograph in zip(("pooled", "pinned"), figure.photographs[:0:-1], strict=False):
            download(f"The {name} picture", photograph.png, f"{name}.png")
        for kind, title in FIGURES.items():
            download(title, partial(figure.export, kind), f"pooling.{kind}")


def download(title: str, content: Callable[[], str | bytes], file_name: str) -> None:
    st.download_button(title, content, file_name, on_click="ignore", icon=":material/download:")


def hidden_heading(view: View) -> None:
    """Draw the heading for a link that hides the output."""
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(f"{op_title(view.options.op)} of {times(view.layout.spatial)}")
        button("Show the output", lambda v: replace(v, hide=tuple(name for name in v.hide if name == "controls")))
    caption(layer_in_words(view.source.shape, view.layer_options))


def view_caption(view: View) -> str:
    """Return an example's hint, or else what is known of the user's numbers."""
    example = example_shown(view)
    return EXAMPLES[example].hint if example else f"{data_caption(view)} {_link_caption(view)}".strip()


def plain_hint(view: View) -> str:
    """Return the line that takes the place of an example's hint, so that the first change does not move the grid."""
    is_plain = not (view.pinned or view.hide or view.shown == "picture" or current().is_phone)
    hint = "Hover an output to see its window, or an input to see who reads it. Double-click an input to edit it."
    return hint if is_plain else ""


def _link_caption(view: View) -> str:
    lost = "boxes" if not links.holds_boxes(view.options) else "" if links.holds_data(view.source) else "numbers"
    if lost == "numbers" and view.source.shown_own and view.source.shown_own.is_image:
        return "A reload drops it."
    return f"These {lost} are too many for a link, and a reload drops them." if lost else ""


def _downloads(name: str, array: Array) -> None:
    formats = (("CSV", "csv", lambda: to_csv(array)), (".npy", "npy", lambda: to_npy(array)))
    for title, suffix, content in formats:
        download(f"{name} as {title}", content, f"{name.lower()}.{suffix}")


def python_call(view: View, is_backward: bool) -> str:
    """Return the call of the library that gives the view's output, or its gradient."""
    keywords = with_layout(view.source.shape, view.layer_options).keywords()
    keywords |= {"return_indices": True} if view.shows_mask and not is_backward else {}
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
    if "controls" not in view.hide and (section := expander("Download the picture")).open:
        with section:
            figure_downloads()
