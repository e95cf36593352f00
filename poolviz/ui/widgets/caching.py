"""A user's results, cached from one run of the page to the next, and no longer."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

T = TypeVar("T")


def cached(slot: str, key: object, make: Callable[[], T]) -> T:
    """Return what `make` gives, made anew only when the slot's `key` changes."""
    cache: dict[str, Any] = st.session_state.setdefault("cache", {})
    st.session_state.setdefault("slots in use", set()).add(slot)
    if slot not in cache or cache[slot][0] != key:
        cache.pop(slot, None)  # free the old arrays first
        cache[slot] = key, make()
    value: T = cache[slot][1]
    return value


def free_unused() -> None:
    """Free the results that this run of the page did not use."""
    cache = st.session_state.get("cache", {})
    for slot in cache.keys() - st.session_state.pop("slots in use", set()):
        del cache[slot]
