"""The sidebar's controls for the data."""

from collections.abc import Callable
from dataclasses import replace

import streamlit as st

from poolviz.data.limits import MOST_FILE_BYTES
from poolviz.data.reading import Reading, narrowed_if_lossless, read_file, read_text
from poolviz.drawing.scene import MOST_CELLS
from poolviz.errors import PoolingError
from poolviz.plan.steps import counted, times
from poolviz.views import edits
from poolviz.views.source import OWN
from poolviz.views.view import View
from poolviz.widgets.inputs import choice, menu, number
from poolviz.widgets.session import apply, button, clicked

PATTERN_TITLES = {"random": "Random", "ramp": "Ramp", "negative": "All negative", "ties": "Ties", "rings": "Rings"}
PATTERN_TITLES |= {"ones": "All ones", "harbour": "A picture"}


def data_controls(view: View) -> None:
    source, layout = view.source, view.layout
    titles = PATTERN_TITLES | ({OWN: f"Yours: {source.own.name}"} if source.own else {})
    numbers, seed = st.columns(2, gap="xsmall", wrap=False)
    with numbers:
        menu("Numbers", titles, source.pattern, _with_pattern)
    with seed:
        is_fixed = source.pattern in (OWN, "ramp", "ones")
        number("Seed", source.seed, lambda v, n: replace(v, source=replace(v.source, seed=n)), disabled=is_fixed)
    if not source.shown_own:
        batch, channels = st.columns(2, gap="xsmall", wrap=False)
        with batch:
            number("Batch size", layout.batch, lambda v, n: v.resized(batch=n), least=1)
        with channels:
            number("Channels", layout.channels, lambda v, n: v.resized(channels=n), least=1)
        if source.edits:
            button(f"Undo {counted(len(source.edits), 'edit')}", without_edits, width="stretch")
    elif len(source.shape) == 3 and not view.options.is_regions:
        readings = {1: "Signals", 2: "Planes", 3: "A volume"}
        choice("Read its three axes as", readings, len(layout.spatial), edits.with_rank)
    st.text_area(
        "Paste a matrix",
        key="pasted",
        placeholder="Spreadsheet cells, a Python list, or a NumPy or PyTorch printout",
        on_change=_use_pasted,
        persist_state="session",
    )
    st.button("Use these numbers", on_click=_use_pasted, width="stretch")
    st.file_uploader(
        "Open a file",
        type=["csv", "tsv", "txt", "npy", "npz", "png", "jpg", "jpeg"],
        key="uploaded",
        on_change=_use_uploaded,
        max_upload_size=MOST_FILE_BYTES // 2**20,
    )


def without_edits(view: View) -> View:
    return replace(view, source=replace(view.source, edits=()))


def _with_pattern(view: View, name: str) -> View:
    view = view.with_source(replace(view.source, pattern=name))
    if name == "harbour" and max(view.layout.spatial) <= MOST_CELLS and not view.options.is_regions:
        return replace(view.resized(channels=3, spatial=(240, 320)), show="picture")
    return view


def _use_pasted() -> None:
    clicked()
    if text := st.session_state["pasted"].strip("\n"):
        _use("the pasted numbers", lambda: read_text(text))


def _use_uploaded() -> None:
    clicked()
    if file := st.session_state["uploaded"]:
        _use(file.name[:60], lambda: read_file(file.getvalue()))


def _use(name: str, read: Callable[[], Reading]) -> None:
    def change(view: View) -> View:
        try:
            reading = read()
        except PoolingError as error:
            raise PoolingError(f"Could not read {name}, so the input is unchanged. {error}") from None
        array = narrowed_if_lossless(reading.array) if reading.was_text else reading.array
        if reading.is_image:
            view = replace(view.with_options(layout=None), show="picture")
        view = view.with_source(view.source.with_own(array, name))
        st.session_state["data_notes"] = view.source.own, reading.notes
        return view

    apply(change)


def data_caption(view: View) -> str:
    """What was read, and what was left out of it."""
    own = view.source.shown_own
    if own is None:
        return ""
    noted, notes = st.session_state.get("data_notes", (None, ()))
    sentences = [f"Pooling {own.name}: {times(own.array.shape)}, {own.array.dtype}.", *(notes * (noted is own))]
    if own.array.ndim == 3:
        reading = {1: "a batch of signals", 2: "planes, one for each channel", 3: "one volume"}
        sentences.append(f"Its three axes are read as {reading[len(view.layout.spatial)]}: change that under Data.")
    return " ".join(sentences)
