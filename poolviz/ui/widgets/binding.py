"""Ties a widget to a value on the server, so that only what the user does to the widget changes the value.

With each request the browser sends the value of every widget. One that the server has just overwritten may still
carry its old value, which Streamlit reports as a change. So each run that overwrites a widget ends by writing
its number into a hidden widget, and the number that comes back says which old values can still be on their way.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

RECEIPT = "last run received"


def reported(key: str, default: Any = None) -> Any:
    """Return a widget's value, in a callback. At any other use of `st.session_state`, a newer request aborts it."""
    return st.session_state.to_dict().get(key, default)


@dataclass
class _Widget:
    value: Any  # what it shows once the browser has received everything
    written_in: int = 0  # the last run that overwrote it
    stale: list[tuple[Any, int]] = field(default_factory=list)  # each old value, and the run that replaced it


class Bindings:
    """What one browser tab's widgets show, and what they may still send back."""

    def __init__(self) -> None:
        self._widgets: dict[str, _Widget] = {}
        self._run = self._received = self._written_in = 0

    def start_run(self) -> None:
        self._run, self._received = self._run + 1, reported(RECEIPT, 0)

    def finish_run(self) -> None:
        """Draw the hidden widget. It must be sent after all the others."""
        if self._received != self._written_in:
            st.session_state[RECEIPT] = self._written_in
        st.number_input(RECEIPT, step=1, key=RECEIPT)

    def bind(
        self, key: str, value: Any, on_change: Callable[[Any], object], known: Container[Any] | None = None
    ) -> dict[str, Any]:
        """Return the keywords that make a widget show `value`, and pass the user's changes to `on_change`.

        Give the widget `value` as its default too, since one that the browser mounts late starts from that.
        A value that is not among the `known` ones is dropped.
        """
        widget = self._widgets.setdefault(key, _Widget(value))
        widget.stale = [(old, run) for old, run in widget.stale if run > self._received]
        if value != widget.value:
            widget.stale.append((widget.value, self._run))
            widget.value = value
        # Writing for no reason could undo a click that is on its way here.
        if widget.stale or st.session_state.get(key, value) != value:
            widget.written_in = self._written_in = self._run
            st.session_state[key] = value

        def take() -> None:
            new, received = reported(key, widget.value), reported(RECEIPT, 0)
            is_stale = any(new == old and run > received for old, run in widget.stale)
            if new == widget.value or is_stale or (known is not None and new not in known):
                return
            if widget.written_in > received:  # that write will land on top of the user's change
                widget.stale.append((widget.value, self._run + 1))
            widget.value = new
            on_change(new)

        return {"key": key, "on_change": take}
