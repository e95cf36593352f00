"""The controls for a layer that pools boxes."""

from dataclasses import replace
from typing import Any

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.io.box_columns import box_columns
from poolviz.io.reading import read_text
from poolviz.plan.boxes import COLUMNS
from poolviz.plan.option_text import option_text
from poolviz.plan.options import MOST_SAMPLES, OPTION_READERS
from poolviz.ui.state import boxes
from poolviz.ui.state.edits import replaced
from poolviz.ui.state.view import View
from poolviz.ui.widgets.inputs import axis_numbers, choice, folded, input_size, number, text, tick
from poolviz.ui.widgets.session import apply, button, clicked

_TITLES = {"roi": "ROI max", "psroi": "PSROI", "roi_align": "RoIAlign"}


def box_controls(view: View) -> None:
    options, bins = view.options, list(boxes.bins(view))
    choice("Kind", _TITLES, options.op, boxes.with_op)
    input_size(view, "Map {}")
    axis_numbers("Bins, {}", bins, lambda v, i, n: boxes.fitted(v.with_options(output_size=replaced(bins, i, n))))
    read = OPTION_READERS["spatial_scale"]
    scale = option_text(options.spatial_scale or 1.0)
    text("spatial_scale, such as 1/16", scale, lambda v, t: v.with_options(spatial_scale=read("", t.replace(",", "."))))
    if options.op == "roi_align" or view.tab == "beside":
        ratio = options.sampling_ratio or 0
        number("sampling_ratio, or 0 to adapt", ratio, lambda v, n: v.with_options(sampling_ratio=n), most=MOST_SAMPLES)
        rules = framework_named(options.framework).regions.get("roi_align")
        is_aligned = bool(rules and rules.aligned) if options.aligned is None else options.aligned
        tick("Aligned", is_aligned, lambda v, on: v.with_options(aligned=on))
    _box_table(view)
    if (section := folded("Paste boxes")).open:
        with section:
            st.text_area(
                "Rows of batch, x1, y1, x2, y2", key="pasted boxes", on_change=_use_pasted, persist_state="session"
            )
            st.button("Use these boxes", on_click=_use_pasted, width="stretch")


def _box_table(view: View) -> None:
    rows = boxes.rows(view)
    key = f"boxes {hash(view.options.rois)} {st.session_state.get('table edits', 0)}"  # a new key forgets old edits
    columns = {
        name: st.column_config.NumberColumn(
            name.replace("batch", "N"), width=46, required=True, default=0, format="plain"
        )
        for name in COLUMNS
    }
    st.data_editor(
        {name: [float(row[i]) for row in rows] for i, name in enumerate(COLUMNS)},
        column_config=columns,
        hide_index=True,
        row_height=28,
        height=min(len(rows), 6) * 28 + 36,
        key=key,
        on_change=lambda: apply(lambda v: _edited(v, st.session_state[key]["edited_rows"])),
    )
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom"):
        current = max(min(view.box, len(rows) - 1), 0)
        number("Current box", current, lambda v, n: replace(v, box=n), most=max(len(rows) - 1, 0), width=130)
        button("Add", boxes.with_new_box, width="stretch")
        rest = rows[:current] + rows[current + 1 :]
        button("Remove", lambda v: v.with_options(rois=rest), width="stretch", disabled=not rest)


def _edited(view: View, changes: dict[int, dict[str, Any]]) -> View:
    st.session_state["table edits"] = st.session_state.get("table edits", 0) + 1
    rows = boxes.rows(view)
    for box, cells in changes.items():
        rows[box] = [cells.get(name, old) for name, old in zip(COLUMNS, rows[box], strict=True)]
        view = replace(view, box=box)
    return boxes.fitted(view.with_options(rois=rows))


def _use_pasted() -> None:
    def change(view: View) -> View:
        try:
            array = read_text(typed, choose=box_columns).array
            return boxes.fitted(view.with_options(rois=array[None] if array.ndim == 1 else array))
        except PoolingError as error:
            raise PoolingError(f"The boxes are unchanged. {error}") from None

    clicked()
    if typed := st.session_state["pasted boxes"].strip("\n"):
        apply(change)
