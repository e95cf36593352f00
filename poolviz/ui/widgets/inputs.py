"""Compact controls that edit the view."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from poolviz.plan.options import LARGEST_OPTION
from poolviz.ui.state.edits import replaced
from poolviz.ui.state.view import View
from poolviz.ui.widgets.session import bound, clicked

AXIS_NAMES = {1: ("length",), 2: ("height", "width"), 3: ("depth", "height", "width")}


def choice(label: str, titles: Mapping[Any, str], value: Any, change: Callable[[View, Any], View], **more: Any) -> None:
    more = {"width": "stretch", "required": True, **more, **bound(label, value, change)}
    st.segmented_control(label, list(titles), default=value, format_func=titles.__getitem__, **more)


def menu(label: str, titles: Mapping[Any, str], value: Any, change: Callable[[View, Any], View], **more: Any) -> None:
    index = None if value is None else list(titles).index(value)
    st.selectbox(label, list(titles), index, titles.__getitem__, **more, **bound(label, value, change))


def tick(label: str, value: bool, change: Callable[[View, bool], View]) -> None:
    st.checkbox(label, value, **bound(label, value, change))


def text(label: str, value: str, change: Callable[[View, str], View]) -> None:
    st.text_input(label, value, **bound(label, value, change))


def number(
    label: str, value: int, change: Callable[[View, int], View], least: int = 0, most: int = LARGEST_OPTION, **more: Any
) -> None:
    value = min(max(value, least), most)
    st.number_input(label, least, most, value, **{"step": 1, **more, **bound(label, value, change)})


def axis_numbers(
    label: str,
    values: Sequence[int],
    change: Callable[[View, int, int], View],
    least: int = 1,
    disabled: Sequence[bool] = (False,) * 3,
    **keywords: Any,
) -> None:
    """One number for each axis, in a row. `change` takes the view, the axis and its new number."""
    names = AXIS_NAMES[len(values)]
    for axis, (column, name) in enumerate(zip(st.columns(len(values), gap="xsmall", wrap=False), names, strict=True)):
        with column:
            on_axis = for_axis(change, axis)
            number(label.format(name), values[axis], on_axis, least, disabled=disabled[axis], **keywords)


def for_axis(change: Callable[[View, int, Any], View], axis: int) -> Callable[[View, Any], View]:
    return lambda view, value: change(view, axis, value)


def folded(label: str, key: str = "") -> Any:
    """A section whose contents need only be made while `.open`."""
    return st.expander(label, type="compact", key=key or label, on_change=clicked)


def tabs(view: View, titles: Mapping[str, str]) -> str:
    """Only the open one is made, and the address holds which. With another page's there, the last one stays open."""
    slot = f"tab of {list(titles)}"
    tab = st.session_state[slot] = view.tab if view.tab in titles else st.session_state.get(slot, next(iter(titles)))
    with st.container(key="tabs"):
        choice("Part", titles, tab, lambda v, name: replace(v, tab=name), width="content", label_visibility="collapsed")
    return str(tab)


def input_size(view: View, label: str) -> None:
    axis_numbers(
        label,
        view.layout.spatial,
        lambda v, axis, n: v.resized(spatial=replaced(list(v.layout.spatial), axis, n)),
        disabled=[view.source.shown_own is not None] * 3,
    )


def layout_choice(view: View) -> None:
    titles = {"channels_first": "Channels first", "channels_last": "Channels last"}
    choice("Layout", titles, view.options.layout or "channels_first", lambda v, name: v.with_layout(name))
