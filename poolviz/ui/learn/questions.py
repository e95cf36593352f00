"""What a student can be asked about a layer: the right answer, and the usual wrong ones."""

import math
import re
from fractions import Fraction
from typing import Literal, NamedTuple, get_args

from poolviz.analysis.explain import words
from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.analysis.explain.number_text import rounded
from poolviz.analysis.explain.pooled import pooled_plane, subscript
from poolviz.errors import PoolingError
from poolviz.plan.plan import Plan
from poolviz.plan.steps import listed, times
from poolviz.render.palette import LIGHT
from poolviz.ui.learn import mistakes
from poolviz.ui.learn.mistakes import Mistake, Numbers
from poolviz.ui.state.drawings import drawing_of, place_of
from poolviz.ui.state.edits import shown_layer
from poolviz.ui.state.runs import Run
from poolviz.ui.state.view import View

Ask = Literal["size", "value", "padding", "gradient"]
ASKS: tuple[Ask, ...] = get_args(Ask)
TOLERANCE = 0.00501  # two decimals are enough
NUMBER = r"-?(?:\d+(?:\.\d*)?|\.\d+)(?:/\d+)?"


class Question(NamedTuple):
    ask: Ask
    prompt: str
    form: str  # how to type the answer
    answer: Numbers
    mistakes: tuple[Mistake, ...]
    working: str

    @property
    def hides(self) -> str:
        return self.ask if self.ask in ("size", "padding") else "output"

    @property
    def answer_text(self) -> str:
        texts = [rounded(round(number, 2), 6) for number in self.answer]
        if self.ask == "padding":
            return f"{texts[0]} before and {texts[1]} after"
        return times(texts) if self.ask == "size" else f"x[{', '.join(texts)}]" if self.ask == "gradient" else texts[0]


class Feedback(NamedTuple):
    is_right: bool
    sentence: str


Verdict = Feedback


def _match(a: Numbers, b: Numbers, tolerance: float = TOLERANCE) -> bool:
    return len(a) == len(b) and all(abs(x - y) <= tolerance for x, y in zip(a, b, strict=True))


def judge(question: Question, typed: str) -> Feedback:
    text = typed[:200].replace("−", "-").replace("÷", "/").replace(" /", "/").replace("/ ", "/")
    text = text.replace(",", ".") if question.ask == "value" else text
    try:
        numbers = tuple(
            float(Fraction(top) / int(bottom or 1))
            for top, _, bottom in (n.partition("/") for n in re.findall(NUMBER, text))
        )
    except ZeroDivisionError:
        numbers = ()
    if len(numbers) != len(question.answer):
        return Feedback(False, f"Type {question.form}.")
    if _match(numbers, question.answer):
        return Feedback(True, "Right.")
    named = (mistake.sentence for mistake in question.mistakes if _match(numbers, mistake.answer))
    return Feedback(False, f"Not yet. {next(named, 'Look at the picture again, and take it one step at a time.')}")


def make_question(view: View, run: Run, ask: Ask) -> Question:
    question = _QUESTIONS[ask](view, run)
    if not all(map(math.isfinite, question.answer)):
        raise PoolingError("That output is not a finite number, so it cannot be asked for.")
    # Twice the tolerance, so that no answer can be both right and a mistake.
    usual = (m for m in question.mistakes if all(map(math.isfinite, m.answer)))
    return question._replace(mistakes=tuple(m for m in usual if not _match(m.answer, question.answer, 2 * TOLERANCE)))


def _windows(run: Run, what: str) -> Plan:
    if not isinstance(run.plan, Plan):
        raise PoolingError(f"A question about {what} needs a layer with windows.")
    return run.plan


def _size(view: View, run: Run) -> Question:
    plan = _windows(run, "the size")
    is_line = len(plan.axes) == 1
    prompt = "How many cells does the output have?" if is_line else "What size is the output?"
    form = (
        "one whole number"
        if is_line
        else f"the {listed(f'{cell}s' for cell in plan.cell_names)}, as in {times([7, 9, 8][: len(plan.axes)])}"
    )
    pairs = zip(plan.axes, plan.cell_names, strict=True)
    steps = ([f"{cell.title()}s:"] * (not is_line) + axis_sentences(axis, cell) for axis, cell in pairs)
    working = " ".join(line if line[-1] in ".:" else f"{line}." for lines in steps for line in lines).replace("**", "")
    return Question("size", prompt, form, plan.counts, tuple(mistakes.of_size(plan, shown_layer(view))), working)


def _padding(view: View, run: Run) -> Question:
    plan = _windows(run, "padding")
    axis, cell = plan.axes[-1], plan.cell_names[-1]
    if not (same := [step for step in axis.steps if step.rule == "same"]):
        raise PoolingError("A question about padding needs padding=same.")
    prompt = f"How many {cell}s does SAME add before the input, and after?"
    answer = axis.begin + axis.fill[0], axis.end + axis.fill[1]
    usual = tuple(mistakes.of_padding(axis, *answer))
    return Question("padding", prompt, "before and after, as in 3, 4", answer, usual, same[0].sentence(cell))


def _value(view: View, run: Run) -> Question:
    drawing = drawing_of(view, run, LIGHT)
    window, place = drawing.current, place_of(view, run.plan)
    value = float(run.plan.output_layout.planes(run.result.output)[(*place, *window)])
    usual = (
        mistakes.of_value(pooled_plane(run.plan, run.x, run.result, *place), window)
        if isinstance(run.plan, Plan)
        else ()
    )
    arithmetic = drawing.describe(window)
    form = "a number, to two decimals, or a fraction" if run.plan.op not in ("max", "sum", "roi") else "a number"
    prompt = f"What is {subscript('out', window)}?"
    return Question("value", prompt, form, (value,), tuple(usual), f"{arithmetic}. {arithmetic.sentence}")


def _gradient(view: View, run: Run) -> Question:
    plan = _windows(run, "a gradient")
    plane, window = pooled_plane(plan, run.x, run.result, *place_of(view, plan)), drawing_of(view, run, LIGHT).current
    if (winner := plane.winner(window)) is None:
        raise PoolingError("A question about a gradient needs a max, and a window with an input cell.")
    prompt = f"Which input cell gets the gradient of {subscript('out', window)}?"
    form = (
        "its number" if len(window) == 1 else f"its {listed(plan.cell_names)}, as in {', '.join('798'[: len(window)])}"
    )
    arithmetic = Calculator(plane).describe(window)
    usual = tuple(mistakes.of_winner(plane, window, winner))
    return Question(
        "gradient", prompt, form, plane.own_coordinates(winner), usual, f"{arithmetic}. {arithmetic.sentence}"
    )


_QUESTIONS = {"size": _size, "value": _value, "padding": _padding, "gradient": _gradient}


def layer_in_words(view: View) -> str:
    return words.layer_in_words(view.source.shape, view.layer_options)
