"""The Learn page's sidebar: lessons, exercises, and what teachers download."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import streamlit as st

from poolviz.ui.learn import handouts, places
from poolviz.ui.learn.exercises import TOPICS
from poolviz.ui.learn.places import Place
from poolviz.ui.widgets.frame import as_text
from poolviz.ui.widgets.inputs import expander
from poolviz.ui.widgets.learning import Lessons, going_to
from poolviz.ui.widgets.session import current
from poolviz.ui.widgets.sharing import download, share_link


def _list(label: str, titles: Mapping[str, str], name: str, place_for: Callable[[str], Place]) -> None:
    names = {as_text(title): each for each, title in titles.items()}
    index = list(titles).index(name) if name else None
    shown, move = as_text(titles[name]) if name else None, going_to(lambda title: place_for(names[title]))
    st.radio(label, list(names), index, **current().bindings.bind(label, shown, move, names))


def _in_set(place: Place, seed: int) -> Place:
    return replace(place, seed=seed, step=1)


def learn_sidebar(place: Place, lessons: Lessons) -> None:
    """Draw the lists of lessons and exercises, and the section for teachers."""
    if "controls" in place.hide:
        return

    with st.sidebar:
        titles = {name: f"{number}. {lesson.title}" for number, (name, lesson) in enumerate(lessons.items(), 1)}
        _list("Lessons", titles, "" if place.exercises else place.lesson, lambda name: Place(name, seed=place.seed))
        _list("Exercises", TOPICS, place.exercises, lambda name: Place(exercises=name, seed=place.seed))
        if (section := expander("For teachers: link, file, worksheet")).open:
            with section:
                if place.exercises:
                    label, move = "Set: the same number gives the same exercises", going_to(partial(_in_set, place))
                    st.number_input(label, 0, 2**31 - 1, place.seed, **current().bindings.bind(label, place.seed, move))
                else:
                    lesson = partial(handouts.offline_lesson, lessons[place.lesson])
                    download("This lesson, to use offline", lesson, "lesson.html")
                worksheet = partial(handouts.worksheet, place.exercises or "mixed", place.seed)
                download("A worksheet, with its key", worksheet, "worksheet.html")
                share_link(lambda hide: places.encode(replace(place, hide=hide)), ["controls"])
