"""The Learn page: a step's words, its question and its picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from poolviz.errors import PoolingError
from poolviz.ui.learn import places
from poolviz.ui.learn.exercises import TOPICS, exercise
from poolviz.ui.learn.lessons import Lesson
from poolviz.ui.learn.places import Place
from poolviz.ui.learn.questions import Feedback, Question, judge
from poolviz.ui.learn.steps import HINT_AFTER, HINTED, ROOM, LessonStep, Screen
from poolviz.ui.state.examples import FIRST_VIEW
from poolviz.ui.state.networks import with_network
from poolviz.ui.state.view import View
from poolviz.ui.widgets.binding import reported
from poolviz.ui.widgets.frame import heading, marked_prose, prose, verdict, warning
from poolviz.ui.widgets.lesson_controls import lesson_controls
from poolviz.ui.widgets.picture import mount_pictures, on_this_screen, palette
from poolviz.ui.widgets.session import current, write_address

Lessons = Mapping[str, Lesson]


@dataclass
class Progress:
    """Where the student is, and how far they are with this step."""

    place: Place
    step: LessonStep | None = None
    feedback: Feedback | None = None
    misses: int = 0
    answered: View | None = None  # the view whose question was answered

    def start(self, step: LessonStep) -> None:
        self.step, self.feedback, self.misses, self.answered = step, None, 0, None

    def answer(self, asked: Screen, typed: str) -> None:
        if asked.question and not self.answered and asked.step == self.step:
            self.feedback = judge(asked.question, typed)
            self.answered = asked.view if self.feedback.is_right else None
            self.misses += bool(typed.strip())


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
        student.start(step)
        session.views["lesson"] = step.view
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
        is_done = progress().answered or not step.ask
        st.button(label, on_click=going_to(lambda: later), type="primary" if is_done else "secondary", key="next")


def show_step(place: Place, step: LessonStep) -> None:
    """Draw the step's words, then its question or its answer, then its picture."""
    view, student, pictures = current().views["lesson"], progress(), []
    is_open, is_changed = bool(step.ask) and not student.answered, _differ(view, step.view)
    asked = _asked(step, student.answered or view)
    above, problem = st.container(), ""
    try:
        screen, room = Screen(step, view), on_this_screen(ROOM)
        if is_open:
            pictures = screen.question_pictures(palette(), room, student.misses >= HINT_AFTER)
        else:
            pictures = screen.answer_pictures(palette(), room)
    except PoolingError as error:
        problem = str(error)
    with st.container():
        if pictures:
            mount_pictures(*pictures, on_pick=lambda cell: student.answer(asked, ", ".join(map(str, cell))))
    with above:
        marked_prose(asked.html(step.text))
        with st.container(key="question"):
            if is_open and asked.question:
                _ask(asked, asked.question, repr(place))
            elif asked.question:
                _answer(asked.question, is_outdated=_differ(view, asked.view))
    # Where a click on the grid is the answer, a reply above it would move the grid under the pointer.
    with (st if step.ask == "gradient" and not current().is_phone else above).container(key="reply"):
        _reply(asked, is_open)
        if problem:
            warning(problem, "block")
        if "controls" not in place.hide:
            lesson_controls(view, step, is_open, is_changed)
            if step.network and not is_open:
                _model_button(step)


def _differ(a: View, b: View) -> bool:
    """Tell whether two views have other layers or other numbers."""
    if (a.options, a.source.shape) != (b.options, b.source.shape):
        return True
    return a.source != b.source and not np.array_equal(a.source.array(a.layout), b.source.array(b.layout))


def _asked(step: LessonStep, view: View) -> Screen:
    """Return the step on the student's numbers, or on its own if those leave nothing to ask."""
    # The question is about the step's own window, wherever the student has since looked.
    screen = Screen(step, replace(view, window=step.view.window, box=step.view.box))
    try:
        _ = screen.numbers, screen.question
    except PoolingError:
        return Screen(step)
    return screen


def _answer(question: Question, is_outdated: bool) -> None:
    praise = "Right. " if (feedback := progress().feedback) and feedback.is_right else ""
    since = " That was before your change." if is_outdated else ""
    verdict(f"{praise}{question.prompt} {question.answer_text}.{since}", is_good=True)


def _reply(asked: Screen, is_open: bool) -> None:
    """Say what is wrong with the last try, or what follows from the answer."""
    step, student = asked.step, progress()
    with st.container(key="remarks"):
        if is_open and asked.question:
            if student.feedback:
                lit = f" {HINTED}" if student.misses == HINT_AFTER else ""
                verdict(student.feedback.sentence + lit, is_good=False)
            return
        if asked.question and step.trace:
            prose(asked.question.working)
        if step.then and not (step.ask and _differ(asked.view, step.view)):  # it is true of the step's own numbers only
            marked_prose(Screen(step).html(step.then))


def _model_button(step: LessonStep) -> None:
    """Draw the button that takes the step's network to the Model page, as the user's own."""
    session = current()
    shape = tuple(int(size) for size in (step.trace and step.trace.input_shape) or ())

    def go() -> None:
        session.views["own"] = with_network(session.views.get("own", FIRST_VIEW), step.network, shape)
        session.next_page, session.tabs["model"] = "model", ""

    st.button("Change this network on Model", on_click=go, icon=":material/arrow_forward:")


def _ask(asked: Screen, question: Question, key: str) -> None:
    student = progress()

    def reveal() -> None:
        student.answered = asked.view

    hint = f"{question.form}, or click the cell" if question.ask == "gradient" else question.form
    with st.form(f"form {key}", border=False), st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(f'<div class="pv-prose"><b>{escape(question.prompt)}</b></div>', width="content")
        looks: dict[str, Any] = {"label_visibility": "collapsed", "autocomplete": "off"}
        looks["width"] = 210 if question.ask == "field" else 290  # its prompt is long
        st.text_input(question.prompt, key=key, placeholder=hint, **looks)
        st.form_submit_button("Check", on_click=lambda: student.answer(asked, reported(key, "")), type="primary")
        st.form_submit_button("Show me", on_click=reveal)
