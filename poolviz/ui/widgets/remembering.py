"""A user's results, kept from one run of the page to the next, and no longer."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

T = TypeVar("T")


def remembered(slot: str, asked: object, make: Callable[[], T]) -> T:
    """One value for each slot, kept for as long as the same is asked."""
    kept: dict[str, Any] = st.session_state.setdefault("kept", {})
    st.session_state.setdefault("slots in use", set()).add(slot)
    if slot not in kept or kept[slot][0] != asked:
        kept.pop(slot, None)  # free the old arrays first
        kept[slot] = asked, make()
    value: T = kept[slot][1]
    return value


def forget_unused() -> None:
    """At the end of a run: free what the page no longer shows."""
    kept = st.session_state.get("kept", {})
    for slot in kept.keys() - st.session_state.pop("slots in use", set()):
        del kept[slot]
