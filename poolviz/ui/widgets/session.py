"""The session's one view, kept in step with the address, and widgets bound to it."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.ui.state import links
from poolviz.ui.state.boxes import with_family
from poolviz.ui.state.examples import FIRST_VIEW
from poolviz.ui.state.view import View

Change = Callable[[View], View]


def open_view(is_regions: bool | None = None) -> View:
    """The view to draw. An address that this session did not write wins, as after Back.

    A page that takes only windows, or only boxes, says which.
    """
    state = st.session_state
    state["edited"] = "view"
    if (address := new_address("view")) is not None:
        view, problems = links.decode(address) if address else (FIRST_VIEW, [])
        if "view" in state:
            view, problems = links.with_kept_data(view, problems, address, state["view"].source)
            view = replace(view, mine=view.mine or state["view"].mine)
        state["view"], state["problems"] = view, problems
        if view.options.is_regions and is_regions is False:
            st.switch_page("pages/regions.py")
    if is_regions is not None:
        state["view"] = with_family(state["view"], is_regions)
    view = state["view"]
    write_address(links.encode(view), is_first=view is FIRST_VIEW)
    assert isinstance(view, View)
    return view


def new_address(name: str) -> dict[str, str] | None:
    """The address, if the session's value of that name has to be read from it."""
    state, address = st.session_state, st.query_params.to_dict()
    # A quick second click arrives with the address from before the first. That is no navigation.
    is_click = state.pop("is_click", False)
    return address if name not in state or (address and address != state.get("address") and not is_click) else None


def _written(params: dict[str, str]) -> dict[str, str]:
    st.session_state["address"] = params
    return params


def write_address(params: dict[str, str], is_first: bool) -> None:
    """A first visit keeps its plain address."""
    st.session_state["address"], address = params, st.query_params.to_dict()
    if address != params and (address or not is_first):
        st.query_params.from_dict(params)


def clicked() -> None:
    """Every widget that reruns the page calls this, or `apply`."""
    st.session_state["is_click"] = True


def apply(change: Change) -> None:
    """For callbacks. A change that fails leaves the view as it was, and says why."""
    clicked()
    try:
        name = st.session_state["edited"]  # a lesson edits a view of its own
        st.session_state[name], st.session_state["problems"] = change(st.session_state[name]), []
    except PoolingError as error:
        st.session_state["problems"] = [str(error)]


def show_problems() -> None:
    for problem in st.session_state.get("problems", []):
        st.warning(as_text(problem), icon=":material/error:")


def bound(key: str, value: Any, change: Callable[[View, Any], View]) -> dict[str, Any]:
    """Keywords that make a widget show `value` and edit the view.

    Give the widget `value` as its default too. One that the browser mounts late starts from its
    default, and would report that as the user's choice.
    """
    # Writing an equal value would be sent to the browser, and could undo a click on its way here.
    if key in st.session_state and st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: apply(lambda view: change(view, st.session_state[key]))}


def button(label: str, change: Change, **keywords: Any) -> None:
    st.button(as_text(label), on_click=apply, args=(change,), **keywords)


def go_button(label: str, page: str, change: Change, key: str | None = None, primary: bool = False) -> None:
    """Opens another page on a changed view."""
    if st.button(label, key, on_click=clicked, type="primary" if primary else "secondary"):
        apply(change)
        st.switch_page(f"pages/{page}.py", query_params=_written(links.encode(st.session_state["view"])))


def as_text(text: str) -> str:
    """`text` for places that take Markdown. A word joiner stops links and emoji, which outlast escaping."""
    unlinked = re.sub(r"(:(?=\S)|@|www(?=\.)|-(?=[->])|<(?=[-=])|>(?==))", "\\1\u2060", text)
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", unlinked)
