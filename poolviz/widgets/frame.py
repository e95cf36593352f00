"""What surrounds every page."""

import threading
from html import escape
from importlib.resources import files

import numpy as np
import streamlit as st

import poolviz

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

    threading.Thread(target=compile_kernels, daemon=True).start()
