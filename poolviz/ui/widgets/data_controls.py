"""The sidebar's controls for the data."""

from dataclasses import replace

import streamlit as st

from poolviz.plan.steps import counted, times
from poolviz.render.scene import MOST_CELLS
from poolviz.ui.state import edits
from poolviz.ui.state.source import OWN
from poolviz.ui.state.view import View
from poolviz.ui.widgets.arrays import INPUT, file_box, paste_box
from poolviz.ui.widgets.inputs import button, choice, menu, number

PATTERN_TITLES = {"random": "Random", "ramp": "Ramp", "negative": "All negative", "ties": "Ties", "rings": "Rings"}
PATTERN_TITLES |= {"ones": "All ones", "harbour": "A picture"}
READINGS = {  # of the user's array, by its number of axes and then by how many are pooled
    3: {1: "Signals", 2: "Planes", 3: "A volume"},
    4: {2: "A batch of planes", 3: "Channels of a volume"},
}


def data_controls(view: View) -> None:
    """Draw the controls for a pattern, and for the user's own numbers."""
    source, layout = view.source, view.layout
    titles = PATTERN_TITLES | ({OWN: "Yours"} if source.own else {})
    numbers, seed = st.columns(2, gap="xsmall", wrap=False)
    with numbers:
        menu("Numbers", titles, source.pattern, _with_pattern, placeholder="Missing")
    with seed:
        is_fixed = source.pattern in (OWN, "ramp", "ones")
        shown = 0 if source.shown_own else source.seed
        number("Seed", shown, lambda v, n: replace(v, source=replace(v.source, seed=n)), disabled=is_fixed)
    if not source.shown_own:
        batch, channels = st.columns(2, gap="xsmall", wrap=False)
        with batch:
            number("Batch size", layout.batch, lambda v, n: v.resized(batch=n), least=1)
        with channels:
            number("Channels", layout.channels, lambda v, n: v.resized(channels=n), least=1)
        if source.edits:
            button(f"Undo {counted(len(source.edits), 'edit')}", edits.without_cell_edits, width="stretch")
    elif readings := _readings(view):
        choice("Read its axes as", readings, len(layout.spatial), edits.with_rank)
    paste_box(view, "Paste a matrix", INPUT)
    st.button("Use these numbers", width="stretch")  # leaving the box is what sends its text
    file_box(view, "Open a file", INPUT)


def _readings(view: View) -> dict[int, str]:
    return {} if view.options.is_regions else READINGS.get(len(view.source.shape), {})


def _with_pattern(view: View, name: str) -> View:
    if name == OWN and not view.source.own:
        return view
    view = view.with_source(replace(view.source, pattern=name))
    if name == "harbour" and max(view.layout.spatial) <= MOST_CELLS and not view.options.is_regions:
        return replace(view.resized(channels=3, spatial=(240, 320)), show="picture")
    return view


def data_caption(view: View) -> str:
    """Return what was read of the user's numbers, and how."""
    own = view.source.shown_own
    if own is None:
        return ""
    sentences = [f"Pooling {own.name}: {times(own.array.shape)}, {own.array.dtype}.", *own.notes]
    is_as_usual = own.is_image and len(view.layout.spatial) == 2
    if not is_as_usual and (reading := _readings(view).get(len(view.layout.spatial))):
        sentences.append(f"Its axes are read as {reading.lower()}: change that under Data.")
    return " ".join(sentences)
