"""The controls for a layer that pools boxes."""

from functools import partial
from typing import Any

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.io.box_columns import box_columns
from poolviz.io.cells import read_number
from poolviz.io.reading import read_text
from poolviz.plan.boxes import COLUMNS
from poolviz.plan.option_text import option_text
from poolviz.plan.options import MOST_SAMPLES, OPTION_READERS
from poolviz.ui.state import boxes
from poolviz.ui.state.fields import Field, size_field
from poolviz.ui.state.links import holds_boxes
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import caption
from poolviz.ui.widgets.inputs import (
    axis_numbers,
    button,
    checkbox,
    choice,
    docked,
    expander,
    mark_defaults,
    number,
    optional_choice,
    set_field,
    set_option,
    text,
    text_box,
)
from poolviz.ui.widgets.session import current

MOST_ROWS = 4
_TITLES = {"roi": "ROI max", "psroi": "PSROI", "roi_align": "RoIAlign"}
_DEFAULTED = {"sampling_ratio": "sampling_ratio, or 0 to adapt", "aligned": "Aligned"}
_MODES = {"avg": "Average", "max": "Max"}


def box_controls(view: View) -> None:
    """Draw the layer's options, a table of its boxes, and a place to paste others."""
    options = view.options
    with docked(view, ["Kind", "Map", "Bins"]) as shown:
        if "Kind" in shown:
            choice("Kind", _TITLES, options.op, boxes.with_op)
        if "Map" in shown:
            axis_numbers(size_field(view, "Map {}"))
        if "Bins" in shown:
            axis_numbers(Field("output_size", "Bins", "Bins, {}", boxes.bins(view), boxes.with_bins))
    read_scale = lambda typed: OPTION_READERS["spatial_scale"]("", typed.replace(",", "."))  # noqa: E731
    text(
        "spatial_scale, such as 1/16",
        option_text(options.spatial_scale or 1.0),
        set_option("spatial_scale", read_scale),
    )
    if options.op == "roi_align" or view.is_beside:
        rules = framework_named(options.framework).regions.get("roi_align")
        ratio = rules.sampling_ratio if rules and options.sampling_ratio is None else options.sampling_ratio or 0
        number(_DEFAULTED["sampling_ratio"], ratio, set_option("sampling_ratio"), most=MOST_SAMPLES)
        optional_choice("Mode", _MODES, options.mode, set_option("mode"))
        is_aligned = bool(rules and rules.aligned) if options.aligned is None else options.aligned
        checkbox(_DEFAULTED["aligned"], is_aligned, set_option("aligned"))
    left_out = [label for name, label in _DEFAULTED.items() if getattr(options, name) is None]
    mark_defaults(left_out, {} if options.mode else {"Mode": 0})
    _box_table(view)
    if (section := expander("Paste boxes")).open:
        with section:
            rows = option_text(options.rois).replace("_", "\n").replace(",", " ") if holds_boxes(options) else ""
            text_box("Rows of batch, x1, y1, x2, y2", rows, partial(_with_pasted, extras := current().extras))
            caption(extras.get("box notes", {}).get(options.rois, ""))
            st.button("Use these boxes", width="stretch")  # leaving the box is what sends its text


def _box_table(view: View) -> None:
    """Show the current box and its neighbours."""
    rows = boxes.rows(view)
    chosen = max(min(view.box, len(rows) - 1), 0)
    first = chosen - chosen % MOST_ROWS
    with st.container(key="boxes", gap="xxsmall"):
        st.html(f'<p class="pv-columns">{"".join(f"<span>{name}</span>" for name in COLUMNS)}</p>')
        for box, row in enumerate(rows[first : first + MOST_ROWS], first):
            with st.container(horizontal=True, gap="xxsmall", key=f"box-row-{box - first}"):
                for column, name in enumerate(COLUMNS):
                    change = partial(_with_cell, box, column)
                    text(f"{name} of box {box}", option_text(row[column]), change, label_visibility="collapsed")
        numbering = f".st-key-boxes {{ counter-reset: box {first - 1}; }}"
        st.html(f"<style>{numbering} .st-key-box-row-{chosen - first} {{ --mark: #868e9655; }}</style>")
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom"):
        number("Current box", chosen, set_field("box"), most=max(len(rows) - 1, 0), width=130)
        button("Add", boxes.with_new_box, width="stretch")
        button("Remove", boxes.without_current_box, width="stretch", disabled=len(rows) < 2)


def _with_cell(box: int, column: int, view: View, typed: str) -> View:
    return boxes.with_box_cell(view, box, column, read_number(typed))


def _with_pasted(extras: dict[str, Any], view: View, typed: str) -> View:
    try:
        array, notes, *_ = read_text(typed.strip("\n"), choose=box_columns)
        view = boxes.fitted(view.with_options(rois=array[None] if array.ndim == 1 else array))
    except PoolingError as error:
        raise PoolingError(f"The boxes are unchanged. {error}") from None
    extras["box notes"] = {view.options.rois: " ".join(notes)}
    return view
