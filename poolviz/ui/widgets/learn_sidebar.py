"""The Learn page's sidebar: lessons, exercises, and what teachers download."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from poolviz.ui.learn import handouts, places
from poolviz.ui.learn.exercises import TOPICS
from poolviz.ui.learn.places import Place
from poolviz.ui.widgets.inputs import folded
from poolviz.ui.widgets.learning import Lessons, go_to
from poolviz.ui.widgets.session import as_text
from poolviz.ui.widgets.sharing import download, share_link


def learn_sidebar(place: Place, lessons: Lessons) -> None:
    if "controls" in place.hide:
        return

    def chooser(label: str, titles: Mapping[str, str], value: str | None, to: Callable[[Any], Place]) -> None:
        key = f"{label} {value}"
        st.session_state[key] = value
        st.radio(
            label,
            list(titles),
            None,
            lambda name: as_text(titles[name]),
            key=key,
            on_change=lambda: go_to(to(st.session_state[key])),
        )

    with st.sidebar:
        titles = {name: f"{number}. {lesson.title}" for number, (name, lesson) in enumerate(lessons.items(), 1)}
        chooser("Lessons", titles, None if place.exercises else place.lesson, lambda name: Place(name, seed=place.seed))
        chooser("Exercises", TOPICS, place.exercises or None, lambda name: Place(exercises=name, seed=place.seed))
        if (section := folded("For teachers: link, file, worksheet")).open:
            with section:
                if place.exercises:
                    key = f"set {place.seed}"
                    move = lambda: go_to(replace(place, seed=st.session_state[key], step=1))  # noqa: E731
                    st.number_input(
                        "Set: the same number gives the same exercises",
                        0,
                        2**31 - 1,
                        place.seed,
                        key=key,
                        on_change=move,
                    )
                else:
                    download(
                        "This lesson, to use offline",
                        partial(handouts.offline_lesson, lessons[place.lesson]),
                        "lesson.html",
                    )
                download(
                    "A worksheet, with its key",
                    partial(handouts.worksheet, place.exercises or "mixed", place.seed),
                    "worksheet.html",
                )
                share_link(lambda hide: places.encode(replace(place, hide=hide)), ["controls"])
