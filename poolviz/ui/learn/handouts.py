"""Writes what a teacher takes away: a lesson that works offline, and a worksheet to print."""

from html import escape

from poolviz.render.arrangement import Room
from poolviz.render.exports import pages
from poolviz.render.palette import LIGHT
from poolviz.render.picture import asset
from poolviz.ui.learn.exercises import TOPICS, exercise
from poolviz.ui.learn.lessons import Lesson
from poolviz.ui.learn.questions import NUMBER, TOLERANCE
from poolviz.ui.learn.steps import Screen

WORKSHEET_LENGTH = 12
_ON_PAPER = Room(380, 200, 28)
_STYLE, _SCRIPT = (asset(name, "poolviz.ui.learn") for name in ("handouts.css", "offline.js"))


def offline_lesson(lesson: Lesson) -> str:
    """Write a lesson as one HTML page, with its questions and live pictures."""
    steps = []
    for screen in map(Screen, lesson.steps):
        step = {"text": screen.html(screen.step.text), "then": screen.html(screen.step.then)}
        pictures = {"after": pages.pictures(screen.answer_panels(LIGHT))}
        if question := screen.question:
            pictures["before"] = pages.pictures(screen.question_panels(LIGHT))
        steps.append(step | pictures | {"question": question and question._asdict() | {"said": question.answer_text}})
    data = pages.as_script({"steps": steps, "tolerance": TOLERANCE, "number": NUMBER})
    body = f"""<nav><span id="place"></span><button id="back">Back</button><button id="next">Next</button></nav>
<div id="text"></div>
<form id="form"><label id="prompt" for="typed"></label><input id="typed" autocomplete="off">
<button>Check</button><button type="button" id="reveal">Show me</button></form>
<p id="verdict" role="status"></p><div id="then"></div><div id="picture"></div>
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
        drawing = screen.question_panels(LIGHT, _ON_PAPER)[0].drawing
        picture = drawing.draw(drawing.current) if question.hides == "output" else ""  # sizes need no numbers
        tasks += f"<li>{screen.html(screen.step.text)}{picture}"
        tasks += f'<p class="ask"><b>{escape(question.prompt)}</b><span></span></p></li>'
        answers += f"<li><b>{escape(question.answer_text)}.</b> {escape(question.working)}</li>"
    body = f"""<p class="ask">Set {seed}. Rows and columns count from 0. Hatched cells are padding, and dashed ones
overhang. Name: <span></span></p><ol class="tasks">{tasks}</ol>
<section class="key"><h1>Answer key, set {seed}</h1><ol>{answers}</ol></section>"""
    return pages.html_page(f"Pooling: {TOPICS[topic][0].lower()}{TOPICS[topic][1:]}", body, style=_STYLE)
