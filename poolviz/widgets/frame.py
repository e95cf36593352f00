"""What surrounds every page."""

import itertools
import threading
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np
import streamlit as st

import poolviz
from poolviz.plan.options import OPS, REGION_OPS

_STYLE = f"<style>{(files('poolviz.widgets') / 'frame.css').read_text(encoding='utf-8')}</style>"
_LOGO = (files("poolviz.widgets") / "logo.svg").read_text(encoding="utf-8")
# A Material icon here would be fetched from another host.
_ICON = _LOGO.replace('viewBox="0 0 112 28" width="112"', 'viewBox="0 0 26 28" width="26"')


def frame() -> None:
    st.set_page_config(page_title="poolviz", page_icon=_ICON, layout="wide", initial_sidebar_state=310)
    st.logo(_LOGO, size="large")
    st.html(_STYLE)


def heading(text: str) -> None:
    # st.header parses Markdown in the browser, which shows in the time that a click takes.
    st.html(f'<h2 class="pv-heading">{escape(text)}</h2>')


def compile_ahead() -> None:
    """Compile the kernels while the browser is still loading, so that no control waits for one."""

    def compile_kernels() -> None:
        for dtype in (np.float32, np.float64):
            for op in ("max", "avg"):
                poolviz.pool(np.zeros(1, dtype), op, kernel=1)
        for name, op in itertools.product(("float32", "float64", "uint8"), OPS):
            x = np.ones((1, 1), name)
            layer: dict[str, Any] = {"rois": [[0] * 5], "output_size": 1} if op in REGION_OPS else {"kernel": 1}
            poolviz.pool_backward(x, poolviz.pool(x, op, **layer), op, **layer)

    threading.Thread(target=compile_kernels, daemon=True).start()


def table(head: list[str], rows: list[list[str]]) -> None:
    """The cells are HTML. The first of each row names it."""
    lines = ["".join(f'<th scope="col">{escape(title)}</th>' for title in head)]
    lines += [f'<th scope="row">{name}</th>' + "".join(f"<td>{cell}</td>" for cell in cells) for name, *cells in rows]
    st.html(f'<table class="pv-table">{"".join(f"<tr>{line}</tr>" for line in lines)}</table>')


def verdict(text: str, is_good: bool) -> None:
    st.html(f'<p class="pv-cause pv-{"same" if is_good else "other"}">{escape(text)}</p>')


def caption(text: str) -> None:
    st.html(f'<p class="pv-caption">{escape(text)}</p>')


def prose(text: str) -> None:
    st.html(f'<div class="pv-prose"><p>{escape(text)}</p></div>')
