"""Taking a result away: downloads, the link, and the same call in Python."""

from urllib.parse import urlencode

import streamlit as st

from poolviz.data.writing import to_csv, to_npy
from poolviz.plan.layout import Array
from poolviz.views import links
from poolviz.views.view import View
from poolviz.widgets.inputs import folded
from poolviz.widgets.native_code import show_native_code
from poolviz.widgets.running import Run


def sharing(view: View, run: Run) -> None:
    if (section := folded("Download, link, Python")).open:
        with section:
            with st.container(horizontal=True, gap="xsmall"):
                _downloads("Output", run.result.output)
                if run.result.indices is not None:
                    _downloads("Indices", run.result.indices)
                _downloads("Input", run.x)
            st.caption("A link to this view")
            st.code(f"{st.context.url}?{urlencode(links.encode(view))}", language=None, wrap_lines=True)
            st.caption("The same layer in Python")
            st.code(_python_call(view))
    if (section := folded("Code for the real frameworks")).open:
        with section:
            show_native_code(view)


def link_caption(view: View) -> str:
    if links.data_travels(view.source):
        return ""
    return "These numbers are too many for a link: it holds the layer only, and a reload drops them."


def _downloads(name: str, array: Array) -> None:
    formats = (("CSV", "csv", lambda: to_csv(array)), (".npy", "npy", lambda: to_npy(array)))
    for title, suffix, content in formats:
        file_name = f"{name.lower()}.{suffix}"
        st.download_button(f"{name} as {title}", content, file_name, on_click="ignore", icon=":material/download:")


def _python_call(view: View) -> str:
    keywords = view.layer_options.keywords() | ({"return_indices": True} if view.shows_mask else {})
    op = keywords.pop("op")
    arguments = ", ".join(
        f"{name}=float('{value}')" if repr(value) in ("nan", "inf", "-inf") else f"{name}={value!r}"
        for name, value in keywords.items()
    )
    return f"import poolviz\n\n{'y, indices' if view.shows_mask else 'y'} = poolviz.pool(x, {op!r}, {arguments})"
