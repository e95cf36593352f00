"""The Learn page: a step's words, its question and its picture."""

from collections.abc import Mapping
from dataclasses import replace
from html import escape

import streamlit as st

from poolviz.errors import PoolingError
from poolviz.ui.learn import places
from poolviz.ui.learn.exercises import TOPICS, exercise
from poolviz.ui.learn.lessons import Lesson
from poolviz.ui.learn.places import Place
from poolviz.ui.learn.questions import Question, Verdict, judge
from poolviz.ui.learn.steps import ROOM, Screen, Step
from poolviz.ui.state.stacks import field_picture
from poolviz.ui.widgets.frame import heading, marked_prose, prose, verdict
from poolviz.ui.widgets.lesson_controls import lesson_controls
from poolviz.ui.widgets.picture import mount, mount_pictures, on_this_screen, palette
from poolviz.ui.widgets.session import as_text, clicked, new_address, write_address

Lessons = Mapping[str, Lesson]


def open_place(lessons: Lessons) -> tuple[Place, Step]:
    state = st.session_state
    if (address := new_address("learning")) is not None:
        state["learning"], state["problems"] = places.decode(address, lessons)
    place: Place = state["learning"] if state["learning"].lesson in lessons else Place()
    if place.exercises:
        step = exercise(place.exercises, place.seed, place.step)
    else:
        steps = lessons[place.lesson].steps
        place = replace(place, step=min(place.step, len(steps)))
        step = steps[place.step - 1]
    write_address(places.encode(place), is_first=place == Place())
    if state.get("step") != step:
        state.update({"step": step, "lesson view": step.view, "verdict": None, "is answered": False})
    state["edited"] = "lesson view"
    return place, step


def go_to(place: Place) -> None:
    clicked()
    st.session_state.update({"learning": place, "problems": []})


def step_heading(place: Place, lessons: Lessons) -> None:
    earlier = replace(place, step=place.step - 1)
    later, label = replace(place, step=place.step + 1), "Next"
    if place.exercises:
        title, count = TOPICS[place.exercises], f"Exercise {place.step:,}"
    else:
        names, (title, steps) = list(lessons), lessons[place.lesson]
        count, following = f"Step {place.step} of {len(steps)}", names[names.index(place.lesson) + 1 :]
        if place.step == len(steps):
            label = "Next lesson" if following else "To the exercises"
            later = (
                replace(place, step=1, lesson=following[0]) if following else replace(place, step=1, exercises="mixed")
            )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        heading(title)
        st.caption(count, width="content")
        st.button("Back", on_click=go_to, args=(earlier,), disabled=place.step == 1)
        is_done = st.session_state["is answered"] or not st.session_state["step"].ask
        st.button(label, on_click=go_to, args=(later,), type="primary" if is_done else "secondary", key="next")


def show_step(place: Place, step: Step) -> None:
    state = st.session_state
    view, words = state["lesson view"], st.container()
    is_open = bool(step.ask) and not state["is answered"]
    is_changed = (view.options, view.source) != (step.view.options, step.view.source)
    with words:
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
            if step.stack:
                panels = []
            else:
                panels = (screen.question_panels if is_open else screen.answer_panels)(palette(), on_this_screen(ROOM))
        except PoolingError as error:
            st.warning(as_text(str(error)), icon=":material/block:")
            panels = []
        if (is_changed or not is_open) and "controls" not in place.hide:
            lesson_controls(view, step, is_changed)
    if (stack := step.stack) and not is_open:
        mount_pictures({"html": field_picture(stack, len(stack.plans), [stack.flattened[1] // 2], palette())})
    if panels:
        mount(*panels)


def _answer(screen: Screen) -> None:
    if question := screen.question:
        told: Verdict | None = st.session_state["verdict"]
        verdict(f"{'Right. ' * bool(told and told.is_right)}{question.prompt} {question.answer_text}.", is_good=True)
        if screen.step.stack:
            prose(question.working)
    if screen.step.then:
        marked_prose(screen.html(screen.step.then))


def _ask(question: Question, key: str) -> None:
    state = st.session_state

    def check() -> None:
        clicked()
        state["verdict"] = judge(question, state[key])
        state["is answered"] = state["verdict"].is_right

    def reveal() -> None:
        clicked()
        state["is answered"] = True

    with st.form(f"form {key}", border=False), st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html(f'<div class="pv-prose"><b>{escape(question.prompt)}</b></div>', width="content")
        st.text_input(
            question.prompt,
            key=key,
            placeholder=question.form,
            label_visibility="collapsed",
            width=290,
            autocomplete="off",
        )
        st.form_submit_button("Check", on_click=check, type="primary")
        st.form_submit_button("Show me", on_click=reveal)
    if state["verdict"]:
        verdict(state["verdict"].sentence, is_good=False)
