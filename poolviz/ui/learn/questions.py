"""Makes the questions that a student can be asked, each with its right answer and the usual wrong ones."""

import math
import re
from fractions import Fraction
from typing import Literal, NamedTuple, get_args

from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.analysis.explain.number_text import rounded
from poolviz.analysis.explain.pooled import Run, pooled_plane, subscript
from poolviz.errors import PoolingError
from poolviz.models.field import field_size
from poolviz.plan.axis import Axis
from poolviz.plan.plan import Plan
from poolviz.plan.steps import listed, times
from poolviz.render.choice import draw_forward
from poolviz.render.grids import Grids
from poolviz.render.palette import LIGHT
from poolviz.render.scene import make_scene
from poolviz.ui.learn import mistakes
from poolviz.ui.learn.mistakes import Mistakes, Numbers
from poolviz.ui.state.edits import shown_layer
from poolviz.ui.state.view import View

Ask = Literal["size", "value", "padding", "gradient"]
ASKS: tuple[Ask, ...] = get_args(Ask)
TOLERANCE = 0.00501  # two decimals are enough
NUMBER = r"-?(?:\d+(?:\.\d*)?|\.\d+)(?:/\d+)?"


class Mistake(NamedTuple):
    answer: Numbers
    sentence: str


class Question(NamedTuple):
    """A question, with its answer, the usual mistakes, and the working to show afterwards."""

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
    """What a student is told of an answer."""

    is_right: bool
    sentence: str


def _match(a: Numbers, b: Numbers, tolerance: float = TOLERANCE) -> bool:
    return len(a) == len(b) and all(abs(x - y) <= tolerance for x, y in zip(a, b, strict=True))


def judge(question: Question, typed: str) -> Feedback:
    """Read a typed answer, and say whether it is right or which usual mistake it matches."""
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


def _question(ask: Ask, prompt: str, form: str, answer: Numbers, usual: Mistakes, working: str) -> Question:
    if not all(map(math.isfinite, answer)):
        raise PoolingError("That output is not a finite number, so it cannot be asked for.")
    finite = (Mistake(*each) for each in usual if all(map(math.isfinite, each[0])))
    # Twice the tolerance, so that no answer can be both right and a mistake.
    wrong = tuple(each for each in finite if not _match(each.answer, answer, 2 * TOLERANCE))
    return Question(ask, prompt, form, answer, wrong, working)


def _windows(run: Run, what: str) -> Plan:
    if not isinstance(run.plan, Plan):
        raise PoolingError(f"A question about {what} needs a layer with windows.")
    return run.plan


def _size(view: View, run: Run) -> Question:
    plan = _windows(run, "the size")
    prompt, form, lines = "How many cells does the output have?", "one whole number", []
    for axis, cell in zip(plan.axes, plan.cell_names, strict=True):
        lines += [f"{cell.title()}s:", *axis_sentences(axis, cell)]
    if (rank := len(plan.axes)) > 1:
        prompt = "What size is the output?"
        form = f"the {listed(f'{cell}s' for cell in plan.cell_names)}, as in {times('798'[:rank])}"
    working = " ".join(line if line[-1] in ".:" else f"{line}." for line in (lines if rank > 1 else lines[1:]))
    usual = mistakes.of_size(plan, shown_layer(view))
    return _question("size", prompt, form, plan.counts, usual, working.replace("**", ""))


def _padding(view: View, run: Run) -> Question:
    plan = _windows(run, "padding")
    axis, cell = plan.axes[-1], plan.cell_names[-1]
    if not (same := [step for step in axis.steps if step.rule == "same"]):
        raise PoolingError("A question about padding needs padding=same.")
    prompt = f"How many {cell}s does SAME add before the input, and after?"
    answer = axis.begin + axis.fill[0], axis.end + axis.fill[1]
    usual = mistakes.of_padding(axis, *answer)
    return _question("padding", prompt, "before and after, as in 3, 4", answer, usual, same[0].sentence(cell))


def _value(view: View, run: Run) -> Question:
    drawing = draw_forward(run, view.focus, LIGHT)
    window, arithmetic = drawing.current, drawing.describe(drawing.current)
    value = float(run.result_at(view.focus.plane_in(run.plan)).output[window])
    usual = mistakes.of_value(drawing.plane, window) if isinstance(drawing, Grids) else iter(())
    form = "a number" if run.plan.traits.keeps_integers else "a number, to two decimals, or a fraction"
    prompt = f"What is {subscript('out', window)}?"
    return _question("value", prompt, form, (value,), usual, f"{arithmetic}. {arithmetic.sentence}")


def _gradient(view: View, run: Run) -> Question:
    plan = _windows(run, "a gradient")
    plane = pooled_plane(plan, run.x, run.result, *view.focus.plane_in(plan))
    window = make_scene(plan, view.window, view.corner).current
    if (chosen := plane.chosen_cell(window)) is None:
        raise PoolingError("A question about a gradient needs a max, and a window with an input cell.")
    prompt = f"Which input cell gets the gradient of {subscript('out', window)}?"
    form = f"its {listed(plan.cell_names)}, as in {', '.join('798'[: len(window)])}" if window[1:] else "its number"
    arithmetic, usual = Calculator(plane).describe(window), mistakes.of_argmax(plane, window, chosen)
    working = f"{arithmetic}. {arithmetic.sentence}"
    return _question("gradient", prompt, form, plane.own_coordinates(chosen), usual, working)


QUESTIONS = {"size": _size, "value": _value, "padding": _padding, "gradient": _gradient}


def stack_question(axes: list[Axis], asks_field: bool) -> Question:
    """Ask for the size that comes out of a stack of layers along one axis, or for its receptive field."""
    if not asks_field:
        prompt, usual = "How many cells come out of the last layer?", mistakes.of_stack_size(axes)
        working = ", then ".join(axis_sentences(axis, "cell")[0] for axis in axes).replace("**", "")
        return _question("size", prompt, "one whole number", (axes[-1].count,), usual, f"{working}.")
    prompt = "How many input cells does one output of the last layer span, away from the edges?"
    sizes = [field_size(axes[at:]) for at in range(len(axes), -1, -1)]
    steps = (f"({sizes[i]} − 1) × {axis.stride} + {axis.span} = {sizes[i + 1]}" for i, axis in enumerate(axes[::-1]))
    working = f"From the last layer back: {', then '.join(steps)}."
    return _question("size", prompt, "one whole number", (sizes[-1],), mistakes.of_field(axes), working)
