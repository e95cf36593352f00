"""Controls that show a part of the view and change it.

A `change` is given the view as it is when the user's action arrives, which may be later than the one that was
drawn. It must take all else from that view, and must not use Streamlit.
"""

import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from html import escape
from itertools import groupby
from typing import Any

import streamlit as st

from poolviz.plan.checks import LARGEST_OPTION
from poolviz.ui.state.fields import Field
from poolviz.ui.state.view import View
from poolviz.ui.widgets.binding import reported
from poolviz.ui.widgets.frame import as_text, verdict
from poolviz.ui.widgets.session import Change, current

AXIS_NAMES = {1: ("length",), 2: ("height", "width"), 3: ("depth", "height", "width")}
COMPACT: dict[str, Any] = {"width": "content", "label_visibility": "collapsed"}
Edit = Callable[[View, Any], View]


def set_field(name: str) -> Edit:
    """Return the change that puts a control's value into that field of the view."""
    return lambda view, value: replace(view, **{name: value})


def set_option(name: str, read: Callable[[Any], Any] = lambda value: value) -> Edit:
    """Return the change that puts a control's value, through `read`, into that option of the layer."""
    return lambda view, value: view.with_options(**{name: read(value)})


def bound(key: str, value: Any, change: Edit, known: Container[Any] | None = None) -> dict[str, Any]:
    """Return the keywords that make any widget show `value` and edit the view. See `Bindings.bind`."""
    session = current()
    is_regions = session.views[session.edited].options.is_regions

    def on_change(new: Any) -> None:
        # Back may since have opened a layer that has other controls.
        session.apply(lambda view: change(view, new) if view.options.is_regions == is_regions else view)

    return session.bindings.bind(key, value, on_change, known)


def _bound_by_title(label: str, titles: Mapping[Any, str], value: Any, change: Edit) -> dict[str, Any]:
    # The browser knows a choice by its title alone, so a new title counts as a new value.
    values = {title: each for each, title in titles.items()}
    return bound(label, titles.get(value), lambda view, title: change(view, values[title]), values)


def choice(label: str, titles: Mapping[Any, str], value: Any, change: Edit, **more: Any) -> None:
    """Draw a row of buttons. None is chosen if `value` has no title."""
    more = {"width": "stretch", "required": True, **more, **_bound_by_title(label, titles, value, change)}
    st.segmented_control(label, list(titles.values()), default=titles.get(value), **more)


def optional_choice(label: str, titles: Mapping[Any, str], value: Any, change: Edit) -> None:
    """Draw a row of buttons for an option that may be left out. A click on the chosen one gives `change` None."""
    values: dict[str | None, Any] = {title: each for each, title in titles.items()} | {None: None}
    keywords = bound(label, titles.get(value), lambda view, title: change(view, values[title]), values)
    st.segmented_control(label, list(titles.values()), default=titles.get(value), width="stretch", **keywords)


def mark_defaults(labels: Iterable[str], buttons: Mapping[str, int] = {}) -> None:
    """Mark the controls with these labels as left to the framework, and in `buttons`, which one it takes.

    A style does it, since a control's label must not change.
    """

    def control(label: str) -> str:
        return ".st-key-" + re.sub("[^a-zA-Z0-9_-]", "-", label)

    rules = [f'{control(label)} {{ --default: "default"; --default-style: italic; }}' for label in (*labels, *buttons)]
    taken = "{ --default-fill: linear-gradient(#868e9640 0 0); --default-button: italic; }"
    rules += [f"{control(label)} button:nth-of-type({at + 1}) {taken}" for label, at in buttons.items()]
    st.html(f"<style>{' '.join(rules)} </style>")


def choices(label: str, titles: Mapping[Any, str], values: Sequence[Any], change: Edit) -> None:
    """Draw a row of buttons, of which any number are chosen. `change` is given a tuple."""
    chosen = [title for each, title in titles.items() if each in values]
    keywords = bound(label, chosen, lambda v, new: change(v, tuple(each for each in titles if titles[each] in new)))
    st.pills(label, list(titles.values()), selection_mode="multi", default=chosen, **keywords)


def menu(label: str, titles: Mapping[Any, str], value: Any, change: Edit, **more: Any) -> None:
    """Draw a drop-down menu. Its titles are plain text, and must all differ."""
    index = list(titles).index(value) if value in titles else None
    st.selectbox(label, list(titles.values()), index, **more, **_bound_by_title(label, titles, value, change))


def checkbox(label: str, value: bool, change: Edit) -> None:
    st.checkbox(label, value, **bound(label, value, change))


def switch(label: str, value: bool, change: Edit) -> None:
    st.toggle(label, value, **bound(label, value, change))


def number(label: str, value: int, change: Edit, least: int = 0, most: int = LARGEST_OPTION, **more: Any) -> None:
    value = min(max(value, least), most)
    st.number_input(label, least, most, value, **{"step": 1, **more, **bound(label, value, change)})


def text(label: str, value: str, change: Edit, **more: Any) -> None:
    """Draw one line of text. What `change` refuses is put back."""
    st.text_input(label, value, autocomplete="off", **more, **bound(label, value, change))


def text_box(label: str, value: str, change: Edit, **more: Any) -> None:
    """Draw several lines of text. What `change` refuses stays, marked, so that it can be corrected."""
    session, slot = current(), f"refused in {label}"
    refused, in_place_of = session.extras.get(slot, ("", None))
    if in_place_of != value:
        session.extras.pop(slot, None)

    def use(typed: str) -> None:
        session.extras[slot] = typed, value
        if session.apply(lambda view: change(view, typed)):
            del session.extras[slot]
        session.problems_in_a_box = session.problems

    shown = refused if in_place_of == value else value
    with st.container(gap="xsmall"):
        st.text_area(label, shown, **more, **session.bindings.bind(label, shown, use))
        if in_place_of == value:
            is_covered = session.is_phone and session.problems is session.problems_in_a_box  # the page's own warning
            verdict(" ".join(session.problems if is_covered else ()) or "Unreadable, so not in use.", is_good=False)


def upload(label: str, change: Callable[[View, str, bytes], View], most_bytes: int, **more: Any) -> None:
    """Draw a place to drop a file. `change` is given its name and content, and the upload is then let go."""
    session, slot = current(), f"files in {label}"
    count = session.extras.get(slot, 0)

    def use() -> None:
        if (file := reported(f"{label} {count}")) and session.extras.get(slot, 0) == count:
            session.extras[slot] = count + 1
            session.apply(lambda view: change(view, file.name[-60:], file.getvalue()))

    st.file_uploader(label, key=f"{label} {count}", on_change=use, max_upload_size=most_bytes // 2**20, **more)


def button(label: str, change: Change, **more: Any) -> None:
    on_click: Callable[..., Any] = current().apply
    st.button(as_text(label), on_click=on_click, args=(change,), **more)


def go_button(label: str, page: str, change: Change, key: str | None = None, primary: bool = False) -> None:
    """Draw a button that opens another page on a changed view."""
    st.button(label, key, on_click=partial(current().go, page, change), type="primary" if primary else "secondary")


def chip(name: str, text: str, tone: str, detail: str, change: Change, page: str = "") -> str:
    """Return the markup of a small button, which changes the view and may open another page.

    A row of them costs the browser far less than Streamlit's own. One `name` must always stand for the same change.
    """
    session = current()
    session.actions[name] = partial(session.go, page, change) if page else partial(session.apply, change)
    return (
        f'<button type="button" class="pv-{tone}" data-action="{escape(name)}" title="{escape(detail)}">'
        f"{escape(text)}</button>"
    )


def expander(label: str) -> Any:
    """Return a section whose contents need only be made while `.open`."""
    return st.expander(label, type="compact", key=re.sub(":.*", "", label) + " section", on_change="rerun")


def open_tab(view: View, names: Collection[str]) -> str:
    return view.tab if view.tab in names else next(iter(names))


def tabs(view: View, titles: Mapping[str, str]) -> str:
    """Draw a page's tabs, and return the name of the open one, which the address holds."""
    tab = open_tab(view, titles)
    with st.container(key="tabs"):
        choice("Part", titles, tab, set_field("tab"), **COMPACT)
    return tab


@contextmanager
def docked(view: View, parts: Sequence[str]) -> Iterator[Container[str]]:
    """Yield the parts of the main controls to draw. A phone has one at a time, under tabs at the foot of the screen."""
    if not current().is_phone:
        yield parts
        return
    part = view.dock if view.dock in parts else parts[min(2, len(parts) - 1)]
    with current().dock:
        panel = st.container(key="dock-part")
        choice("Setting", {each: each for each in parts}, part, set_field("dock"), label_visibility="collapsed")
        with panel:
            yield [part]


def axis_numbers(field: Field) -> None:
    """Draw one number for each axis, in a row."""
    rank = len(field.values)
    for axis, column in enumerate(st.columns(rank, gap="xsmall", wrap=False)):
        with column:
            name, edit = field.axis_label.format(AXIS_NAMES[rank][axis]), for_axis(field.change, axis - rank)
            number(name, field.values[axis], edit, field.least, disabled=field.fixed[axis])


def numbers(fields: Sequence[Field], is_split: bool) -> None:
    """Draw a row for each field whose axes are apart, and the others two to a row."""
    for is_apart, group in groupby(fields, lambda field: is_split or field.differs):
        for place, field in enumerate(group):
            if is_apart:
                axis_numbers(field._replace(change=field.with_one))
                continue
            if not place % 2:
                columns = st.columns(2, gap="xsmall", wrap=False)
            with columns[place % 2]:
                number(field.label, field.values[0], field.with_all, field.least, disabled=field.fixed[0])


def for_axis(change: Callable[[View, int, Any], View], axis: int) -> Edit:
    """Return `change` for an axis, counted from the end. It does nothing if the input has since lost that axis."""
    return lambda view, value: change(view, axis, value) if -axis <= len(view.layout.spatial) else view
