"""Taking a result away: downloads, the link, and the same call in Python."""

from urllib.parse import urlencode

import streamlit as st

from poolviz.data.writing import to_csv, to_npy
from poolviz.plan.layout import Array
from poolviz.views import links
from poolviz.views.drawings import GradientRun, Run
from poolviz.views.examples import EXAMPLES, example_shown
from poolviz.views.view import View
from poolviz.widgets.data_controls import data_caption
from poolviz.widgets.inputs import folded
from poolviz.widgets.native_code import show_native_code


def sharing(view: View, run: Run, gradient: GradientRun | None = None) -> None:
    if (section := folded("Download, link, Python")).open:
        with section:
            with st.container(horizontal=True, gap="xsmall"):
                _downloads("Output", run.result.output)
                if run.result.indices is not None:
                    _downloads("Indices", run.result.indices)
                _downloads("Input", run.x)
                if gradient:
                    _downloads("Gradient", gradient.dx)
            st.caption("A link to this view")
            st.code(f"{st.context.url}?{urlencode(links.encode(view))}", language=None, wrap_lines=True)
            st.caption("The same layer in Python")
            st.code(_python_call(view, gradient is not None))
    if not gradient and (section := folded("Code for the real frameworks")).open:
        with section:
            show_native_code(view)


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
        file_name = f"{name.lower()}.{suffix}"
        st.download_button(f"{name} as {title}", content, file_name, on_click="ignore", icon=":material/download:")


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
