"""The Learn page: a step's words, its question and its picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.render.network import draw_network
from poolviz.ui.learn import places
from poolviz.ui.learn.exercises import TOPICS, exercise
from poolviz.ui.learn.lessons import Lesson
from poolviz.ui.learn.places import Place
from poolviz.ui.learn.questions import Feedback, Question, judge
from poolviz.ui.learn.steps import ROOM, LessonStep, Screen
from poolviz.ui.widgets.binding import reported
from poolviz.ui.widgets.frame import heading, marked_prose, prose, verdict, warning
from poolviz.ui.widgets.lesson_controls import lesson_controls
from poolviz.ui.widgets.picture import mount, mount_pictures, on_this_screen, palette
from poolviz.ui.widgets.session import current, write_address

Lessons = Mapping[str, Lesson]


@dataclass
class Progress:
    """Where the student is, and how far they are with this step."""

    place: Place
    step: LessonStep | None = None
    feedback: Feedback | None = None
    is_answered: bool = False


def progress() -> Progress:
    kept: Progress = current().extras.setdefault("progress", Progress(Place()))
    return kept


def open_place(lessons: Lessons) -> tuple[Place, LessonStep]:
    """Return the place and the step to draw. The page's controls then edit the step's view, and not the user's."""
    session, student, address = current(), progress(), st.query_params.to_dict()
    if session.must_read_address:
        (student.place, session.problems), session.must_read_address = places.decode(address, lessons), False
    place = student.place if student.place.lesson in lessons else Place()
    if place.exercises:
        step = exercise(place.exercises, place.seed, place.step)
    else:
        steps = lessons[place.lesson].steps
        place = replace(place, step=min(place.step, len(steps)))
        step = steps[place.step - 1]
    if student.step != step:
        student.step, student.feedback, student.is_answered, session.views["lesson"] = step, None, False, step.view
    session.edited = "lesson"
    write_address(places.encode(place))
    return place, step


def going_to(place_for: Callable[..., Place]) -> Callable[..., None]:
    """Return a callback that moves the student to the place that `place_for` makes of its arguments."""
    session, student = current(), progress()

    def go(*arguments: object) -> None:
        student.place, session.problems = place_for(*arguments), []

    return go


def step_heading(place: Place, step: LessonStep, lessons: Lessons) -> None:
    """Draw the lesson's title, and the buttons to the steps before and after."""
    earlier = replace(place, step=place.step - 1)
    later, label = replace(place, step=place.step + 1), "Next"
    if place.exercises:
        title, count = TOPICS[place.exercises], f"Exercise {place.step:,}"
    else:
        names, (title, steps) = list(lessons), lessons[place.lesson]
        count, following = f"Step {place.step} of {len(steps)}", names[names.index(place.lesson) + 1 :]
        if place.step == len(steps):
            label = "Next lesson" if following else "To the exercises"
            start = replace(place, step=1)
            later = replace(start, lesson=following[0]) if following else replace(start, exercises="mixed")
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        heading(title)
        st.caption(count, width="content")
        st.button("Back", on_click=going_to(lambda: earlier), disabled=place.step == 1)
        is_done = progress().is_answered or not step.ask
        st.button(label, on_click=going_to(lambda: later), type="primary" if is_done else "secondary", key="next")


def show_step(place: Place, step: LessonStep) -> None:
    """Draw the step's words, then its question or its answer, then its picture."""
    view, panels = current().views["lesson"], []
    is_open = bool(step.ask) and not progress().is_answered
    is_changed = (view.options, view.source) != (step.view.options, step.view.source)
    with st.container():
        try:
            screen = Screen(step, view)
            # The question is about the step's own window, wherever the student has since looked.
            asked = Screen(step, replace(view, window=step.view.window, box=step.view.box))
            marked_prose(asked.html(step.text))
            with st.container():
                if is_open and asked.question:
                    _ask(asked.question, repr(place))
                elif not is_changed:  # these words are true of the step's own layer only
                    _answer(asked)
            if not step.stack:
                panels = (screen.question_panels if is_open else screen.answer_panels)(palette(), on_this_screen(ROOM))
        except PoolingError as error:
            warning(str(error), "block")
        if (is_changed or not is_open) and "controls" not in place.hide:
            lesson_controls(view, step, is_changed)
    if (stack := step.stack) and not is_open:
        mount_pictures({"html": draw_network(stack, palette(), field_of=len(stack.layers) - 1)})
    if panels:
        mount(*panels)


def _answer(screen: Screen) -> None:
    if question := screen.question:
        praise = "Right. " if (feedback := progress().feedback) and feedback.is_right else ""
        verdict(f"{praise}{question.prompt} {question.answer_text}.", is_good=True)
        if screen.step.stack:
            prose(question.working)
    if screen.step.then:
        marked_prose(screen.html(screen.step.then))


def _ask(question: Question, key: str) -> None:
    student = progress()

    def check() -> None:
        student.feedback = judge(question, reported(key, ""))
        student.is_answered = student.feedback.is_right

    def reveal() -> None:
        student.is_answered = True

    with st.form(f"form {key}", border=False), st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(f'<div class="pv-prose"><b>{escape(question.prompt)}</b></div>', width="content")
        looks: dict[str, Any] = {"label_visibility": "collapsed", "width": 290, "autocomplete": "off"}
        st.text_input(question.prompt, key=key, placeholder=question.form, **looks)
        st.form_submit_button("Check", on_click=check, type="primary")
        st.form_submit_button("Show me", on_click=reveal)
    if student.feedback:
        verdict(student.feedback.sentence, is_good=False)
