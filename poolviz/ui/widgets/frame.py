"""The frame around every page, and the ways in which pages show text."""

import re
from html import escape
from importlib.resources import files

import streamlit as st

_STYLE = f"<style>{(files('poolviz.ui.widgets') / 'frame.css').read_text(encoding='utf-8')}</style>"
_LOGO = (files("poolviz.ui.widgets") / "logo.svg").read_text(encoding="utf-8")
# A Material icon here would be fetched from another host.
_ICON = _LOGO.replace('viewBox="0 0 112 28" width="112"', 'viewBox="0 0 26 28" width="26"')


def frame() -> None:
    """Set the title, the logo and the styles that every page has."""
    st.set_page_config(page_title="poolviz", page_icon=_ICON, layout="wide", initial_sidebar_state=310)
    st.logo(_LOGO, size="large")
    st.html(_STYLE)


def heading(text: str) -> None:
    """Draw a page's heading. `st.header` parses Markdown in the browser, which slows every click."""
    whole_shapes = re.sub(r"[\d,]+( × [\d,]+)+", r"<span>\g<0></span>", escape(text))
    st.html(f'<h2 class="pv-heading">{whole_shapes}</h2>')


def table(head: list[str], rows: list[list[str]]) -> None:
    """Draw a table whose cells are HTML. The first cell of each row is its heading."""
    lines = ["".join(f'<th scope="col">{escape(title)}</th>' for title in head)]
    lines += [f'<th scope="row">{name}</th>' + "".join(f"<td>{cell}</td>" for cell in cells) for name, *cells in rows]
    st.html(f'<table class="pv-table">{"".join(f"<tr>{line}</tr>" for line in lines)}</table>')


def verdict(text: str, is_good: bool | None) -> None:
    """Draw a sentence with a green edge, a red one, or for None a grey one."""
    tone = "none" if is_good is None else "same" if is_good else "other"
    st.html(f'<p class="pv-cause pv-{tone}">{escape(text)}</p>')


def warning(text: str, icon: str = "error") -> None:
    st.warning(as_text(text), icon=f":material/{icon}:")


def as_text(text: str) -> str:
    """Escape `text` for places that take Markdown. A word joiner stops links and emoji, which outlast escaping."""
    unlinked = re.sub(r"(:(?=\S)|@|www(?=\.)|-(?=[->])|<(?=[-=])|>(?==))", "\\1\u2060", text)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)


def caption(text: str) -> None:
    if text:
        st.html(f'<p class="pv-caption">{escape(text)}</p>')


def prose(text: str) -> None:
    marked_prose(f"<p>{escape(text)}</p>")


def marked_prose(html: str) -> None:
    st.html(f'<div class="pv-prose">{html}</div>')
