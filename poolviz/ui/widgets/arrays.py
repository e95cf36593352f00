"""Take an array from the user: pasted, as a file, or as a raw dump."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.io import raw
from poolviz.io.reading import Reading, narrowed_if_lossless, read_file, read_text
from poolviz.ui.limits import MOST_FILE_BYTES
from poolviz.ui.state.source import OwnData
from poolviz.ui.state.view import View
from poolviz.ui.widgets.session import apply, clicked

SUFFIXES = ["csv", "tsv", "txt", "npy", "npz", "png", "jpg", "jpeg", *raw.SUFFIXES]
Take = Callable[[View, Reading, str], View]


def as_input(view: View, reading: Reading, name: str) -> View:
    if reading.is_image:
        view = replace(view.with_options(layout=None), show="picture")
    view = view.with_source(view.source.with_own(reading.array, name))
    st.session_state["data_notes"] = view.source.own, reading.notes
    return view


def as_output(view: View, reading: Reading, name: str) -> View:
    st.session_state["output_notes"] = (own := OwnData(reading.array, name)), reading.notes
    return replace(view, mine=own)


def notes_on(own: OwnData, slot: str) -> tuple[str, ...]:
    """What was left out when it was read."""
    noted, notes = st.session_state.get(slot, (None, ()))
    return tuple(notes) if noted is own else ()


def _use(take: Take, name: str, read: Callable[[], Reading]) -> None:
    def change(view: View) -> View:
        try:
            reading = read()
        except PoolingError as error:
            what = "the input" if take is as_input else "your output"
            raise PoolingError(f"Could not read {name}, so {what} is unchanged. {error}") from None
        return take(
            view, reading._replace(array=narrowed_if_lossless(reading.array)) if reading.was_text else reading, name
        )

    apply(change)


def paste_box(label: str, take: Take, placeholder: str, height: int = 122) -> Callable[[], None]:
    """Returns the callback that uses what it holds."""

    def use() -> None:
        clicked()
        if text := st.session_state[label].strip("\n"):
            _use(take, "the pasted numbers", lambda: read_text(text))

    st.text_area(label, key=label, placeholder=placeholder, on_change=use, persist_state="session", height=height)
    return use


def file_box(label: str, take: Take) -> None:
    state = st.session_state

    def use() -> None:
        clicked()
        if not (file := state[label]):
            return
        if file.size > MOST_FILE_BYTES:
            state["problems"] = [f"The file is past the limit of {MOST_FILE_BYTES // 2**20} MB."]
        elif not raw.is_raw(file.name):
            _use(take, file.name[:60], lambda: read_file(file.getvalue()))
        elif shape := state.get(f"{label} shape"):
            dtype = state[f"{label} dtype"]
            _use(take, file.name[:60], lambda: Reading(raw.read_raw(file.getvalue(), shape, dtype), was_text=False))

    file = st.file_uploader(label, type=SUFFIXES, key=label, on_change=use, max_upload_size=MOST_FILE_BYTES // 2**20)
    if file and raw.is_raw(file.name):
        st.text_input("The dump's shape", key=f"{label} shape", placeholder="1x3x8x8", on_change=use)
        st.selectbox("Its type, little-endian", raw.DTYPES, key=f"{label} dtype", on_change=use)
