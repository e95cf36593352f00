"""Writes what a teacher takes away: a lesson that works offline, and a worksheet to print."""

import itertools
import math
from html import escape
from typing import Any

from poolviz.errors import PoolingError
from poolviz.render.arrangement import Room
from poolviz.render.exports import pages
from poolviz.render.palette import LIGHT
from poolviz.render.picture import asset
from poolviz.ui.learn import replies
from poolviz.ui.learn.controls import Control, control
from poolviz.ui.learn.exercises import TOPICS, exercise
from poolviz.ui.learn.lessons import Lesson
from poolviz.ui.learn.steps import HINT_AFTER, HINTED, LessonStep, Screen

WORKSHEET_LENGTH = 12
MOST_SETTINGS = 64  # of one step's controls; each is a picture in the file
FURTHEST = 4  # that a number goes from the step's own
_ON_PAPER = Room(380, 200, 28)
_STYLE, _SCRIPT = (asset(name, "poolviz.ui.learn") for name in ("handouts.css", "offline.js"))


def _offered(each: Control, reach: int) -> dict[Any, str]:
    """Return the values that a control has offline, with their titles. The step's own is always among them."""
    if isinstance(each.choices, range):
        near = range(each.value - reach, each.value + reach + 1)
        return {value: str(value) for value in near if value in each.choices or value == each.value}
    return dict(each.choices) if each.value in each.choices else {each.value: "As given", **each.choices}


def _settings(step: LessonStep) -> dict[str, Any]:
    """Return a step's controls, and the pictures for every way of setting them, or why there are none."""
    controls = [control(name, step.view) for name in step.controls]
    for reach in range(FURTHEST, -1, -1):
        offered = [_offered(each, reach) for each in controls]
        if math.prod(map(len, offered)) <= MOST_SETTINGS:
            break
    pictures: list[object] = []
    for values in itertools.product(*offered):
        try:
            view = step.view
            for each, value in zip(controls, values, strict=True):
                view = view if value == each.value else each.change(view, value)
            pictures.append(Screen(step, view).answer_pictures(LIGHT))
        except PoolingError as error:
            pictures.append(str(error))
    shown = [
        {"label": each.label, "titles": list(titles.values()), "own": list(titles).index(each.value)}
        for each, titles in zip(controls, offered, strict=True)
    ]
    return {"controls": shown, "after": pictures}


def _offline_step(screen: Screen) -> dict[str, Any]:
    step = {"text": screen.html(screen.step.text), "then": screen.html(screen.step.then), **_settings(screen.step)}
    if not (question := screen.question):
        return step | {"question": None}
    asked = {name: getattr(question, name) for name in ("ask", "prompt", "form", "replies", "instruction")}
    asked |= {"right": replies.reply_to(question.answer, ""), "said": question.answer_text}
    asked["working"] = question.working if screen.step.trace else ""
    before, hinted = (screen.question_pictures(LIGHT, is_hinted=is_hinted) for is_hinted in (False, True))
    return step | {"question": asked, "before": before, "hinted": hinted}


def offline_lesson(lesson: Lesson) -> str:
    """Write a lesson as one HTML page, with its questions, its controls and its live pictures."""
    words = {"number": replies.NUMBER, "copied": replies.COPIED, "copiedReply": replies.COPIED_REPLY, "hinted": HINTED}
    steps = [_offline_step(Screen(step)) for step in lesson.steps]
    data = pages.as_script({"steps": steps, "hintAfter": HINT_AFTER, **words})
    body = f"""<nav><span id="place"></span><button id="back">Back</button><button id="next">Next</button></nav>
<div id="text"></div>
<form id="form"><label id="prompt" for="typed"></label><input id="typed" autocomplete="off">
<button>Check</button><button type="button" id="reveal">Show me</button></form>
<p id="verdict" role="status"></p><div id="then"></div><div id="controls"></div>
<p id="refusal" role="status"></p><div id="picture"></div>
<script>{pages.runtime()}
const lesson = {data};
{_SCRIPT}</script>"""
    return pages.html_page(lesson.title, body, style=_STYLE)


def worksheet(topic: str, seed: int) -> str:
    """Write a set of exercises as an HTML page to print, with the key on a page of its own."""
    tasks, answers = "", ""
    for number in range(1, WORKSHEET_LENGTH + 1):
        screen = Screen(exercise(topic, seed, number))
        question = screen.question
        assert question
        picture = ""
        if question.ask in ("value", "gradient"):  # sizes need no numbers
            drawing = screen.question_panels(LIGHT, _ON_PAPER)[0].drawing
            picture = drawing.draw(drawing.current)
        tasks += f"<li>{screen.html(screen.step.text)}{picture}"
        tasks += f'<p class="ask"><b>{escape(question.prompt)}</b><span></span></p></li>'
        answers += f"<tr><th>{number}</th><td><b>{escape(question.answer_text)}</b></td>"
        answers += f"<td>{escape(question.working)}</td></tr>"
    body = f"""<p class="ask">Set {seed}. Rows and columns count from 0. Hatched cells are padding, and dashed ones
overhang. Name: <span></span></p><ol class="tasks">{tasks}</ol>
<section class="key"><h1>Answer key, set {seed}</h1>
<table><tr><th>Exercise</th><th>Answer</th><th>Working</th></tr>{answers}</table></section>"""
    return pages.html_page(f"Pooling: {TOPICS[topic][0].lower()}{TOPICS[topic][1:]}", body, style=_STYLE)
