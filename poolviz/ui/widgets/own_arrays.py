"""The arrays that a user gives to Check: their boxes, their shape, and how they are read."""

from dataclasses import replace
from functools import partial

import streamlit as st

from poolviz.analysis.diagnose.usual_layers import meant_layer
from poolviz.io.raw import in_shape
from poolviz.plan.option_text import option_text
from poolviz.plan.steps import counted, times
from poolviz.ui.state import links
from poolviz.ui.state.source import LOST, OwnData
from poolviz.ui.state.view import View
from poolviz.ui.widgets.arrays import INPUT, OUTPUT, Role, file_box, paste_box
from poolviz.ui.widgets.frame import caption
from poolviz.ui.widgets.inputs import Edit, text
from poolviz.ui.widgets.session import current

_UPSTREAM = Role("the output's gradient", lambda view: view.dy, lambda view, own: replace(view, dy=own))
ROLES = {
    "output": (INPUT, OUTPUT),
    "indices": (INPUT, OUTPUT._replace(name="your indices")),
    "gradient": (INPUT, _UPSTREAM, OUTPUT._replace(name="your gradient")),
}


def array_boxes(view: View, part: str = "output") -> None:
    """Draw a place to paste or open each array, and say which are in use."""
    roles = ROLES[part]
    columns = iter(st.columns(([2, 1] if len(roles) == 2 else [5, 4]) * len(roles), gap="xsmall"))
    for role in roles:
        with next(columns):
            paste_box(view, f"Paste {role.name}", role, 122)
        key = "input-file" if role is INPUT else "upstream-file" if role is _UPSTREAM else "output-file"
        with next(columns), st.container(key=key):
            file_box(view, f"Or open {'that gradient' if role is _UPSTREAM else role.name}", role)
    sentences = [] if view.source.shown_own else [f"The input is the {times(view.source.shape)} pattern from Explore."]
    for role in roles:
        if own := role.get(view):
            sentences += [f"{role.name.capitalize()}: {_described(own, view if role is INPUT else None)}.", *own.notes]
    if part == "gradient" and not view.dy:
        sentences.append("Until you give the output's gradient, it is 1 everywhere.")
    if view.mine and not (links.holds_data(view.source) and links.holds_output(view)):
        sentences.append("These are too many numbers for a link, and a reload drops them.")
    with st.container(horizontal=True, vertical_alignment="center"):
        caption(" ".join(sentences))
        st.button("Check", type="primary")  # leaving a box is what sends its text


def _described(own: OwnData, view: View | None) -> str:
    array = own.array
    words = [own.name, times(array.shape) if array.ndim > 1 else f"a row of {array.size:,}"]
    words += [] if own.text else [str(array.dtype)]  # text has no number type
    if view and (layout := view.layout).outer_axes:
        order = "last" if layout.channels_last else "first"
        words.append(f"read as {counted(layout.channels, 'channel')} of {times(layout.spatial)}, channels {order}")
    return ", ".join(words)


def shape_field(view: View) -> None:
    """Draw the shape of the user's input, which C and most dumps leave out."""
    if (own := view.source.shown_own) and not own.is_image:
        text("Input shape", option_text(own.array.shape), _reshaped, width=260)


def _reshaped(view: View, typed: str) -> View:
    own = view.source.shown_own
    return INPUT.put(view, replace(own, array=in_shape(own.array, typed))) if own else view


def part_change() -> Edit:
    """Return the change of what is checked. Each part keeps its own array, since an output is not a gradient."""
    return partial(_with_part, current().extras.setdefault("checked arrays", {}))


def _with_part(kept: dict[str, OwnData | None], view: View, part: str) -> View:
    kept[view.checked] = view.mine
    return replace(view, checked=part, mine=kept.get(part))


def as_meant(view: View) -> View:
    """Return the view with channels last, if the layout is left out and the framework or the output's shape says so."""
    own, options = view.source.shown_own, view.layer_options
    if not own or own.is_image or options.layout or options.is_regions or not view.layout.outer_axes:
        return view
    pooled = view.dy if view.checked == "gradient" else view.mine
    layout = meant_layer(own.array.shape, pooled.array.shape if pooled else (), options.keywords()).layout
    return view.with_layout(layout) if layout else view


def has_current_arrays(view: View, part: str = "output") -> bool:
    """Whether the arrays in use are those that the user last gave. If not, a verdict would be on other numbers."""
    was_refused = any(problem.startswith("Could not read") for problem in current().problems)
    # A box keeps a text that it could not read, after the warning has gone.
    was_refused |= any(slot.endswith(f"Paste {role.name}") for slot in current().extras for role in ROLES[part])
    return view.source.pattern != LOST and not was_refused
