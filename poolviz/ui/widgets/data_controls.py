"""The sidebar's controls for the data."""

from dataclasses import replace

import streamlit as st

from poolviz.plan.steps import counted, times
from poolviz.render.scene import MOST_CELLS
from poolviz.ui.state import edits
from poolviz.ui.state.source import OWN
from poolviz.ui.state.view import View
from poolviz.ui.widgets.arrays import as_input, file_box, notes_on, paste_box
from poolviz.ui.widgets.inputs import choice, menu, number
from poolviz.ui.widgets.session import button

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
    use = paste_box("Paste a matrix", as_input, "Spreadsheet cells, a Python list, or a NumPy or PyTorch printout")
    st.button("Use these numbers", on_click=use, width="stretch")
    file_box("Open a file", as_input)


def without_edits(view: View) -> View:
    return replace(view, source=replace(view.source, edits=()))


def _with_pattern(view: View, name: str) -> View:
    view = view.with_source(replace(view.source, pattern=name))
    if name == "harbour" and max(view.layout.spatial) <= MOST_CELLS and not view.options.is_regions:
        return replace(view.resized(channels=3, spatial=(240, 320)), show="picture")
    return view


def data_caption(view: View) -> str:
    """What was read, and what was left out of it."""
    own = view.source.shown_own
    if own is None:
        return ""
    sentences = [f"Pooling {own.name}: {times(own.array.shape)}, {own.array.dtype}.", *notes_on(own, "data_notes")]
    if own.array.ndim == 3:
        reading = {1: "a batch of signals", 2: "planes, one for each channel", 3: "one volume"}
        sentences.append(f"Its three axes are read as {reading[len(view.layout.spatial)]}: change that under Data.")
    return " ".join(sentences)
