"""Makes the questions about one layer, each with its right answer and a reply to every wrong one."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.analysis.explain.number_text import rounded
from poolviz.analysis.explain.pooled import Run, subscript
from poolviz.errors import PoolingError
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times
from poolviz.render.choice import draw_forward
from poolviz.render.grids import Grids
from poolviz.render.palette import LIGHT
from poolviz.render.region_grids import RegionGrids
from poolviz.ui.learn import descriptions, mistakes
from poolviz.ui.learn.asked_cells import asked_cells
from poolviz.ui.learn.replies import (
    COPIED,
    COPIED_REPLY,
    TOLERANCE,
    Mistake,
    Numbers,
    Replies,
    Reply,
    after_equals,
    naming_all,
    read_numbers,
    reply_to,
    reply_to_any,
)
from poolviz.ui.state.edits import shown_layer
from poolviz.ui.state.view import View

Ask = Literal["size", "value", "padding", "gradient", "shape", "features", "field"]


class Question(NamedTuple):
    """A question, with its answer, the replies to wrong ones, and the working to show afterwards."""

    ask: Ask
    prompt: str
    form: str  # how to type the answer
    answer: Numbers
    mistakes: tuple[Mistake, ...]  # the usual ones
    replies: tuple[Reply, ...]  # to those first, and then to any other answer
    working: str

    @property
    def hides(self) -> str:
        return {"size": "size", "shape": "size", "padding": "padding"}.get(self.ask, "output")

    @property
    def answer_text(self) -> str:
        texts = [rounded(round(number, 2), 6) for number in self.answer]
        if self.ask == "padding":
            return f"{texts[0]} before and {texts[1]} after"
        return f"x[{', '.join(texts)}]" if self.ask == "gradient" else times(texts)

    @property
    def instruction(self) -> str:
        return f"Type {self.form}{', or click the cell' if self.ask == 'gradient' else ''}."


class Feedback(NamedTuple):
    """What a student is told of an answer."""

    is_right: bool
    sentence: str


def judge(question: Question, typed: str) -> Feedback:
    """Read a typed answer, and say whether it is right, or else what it is."""
    text = after_equals(typed)
    if re.search(COPIED, text):
        return Feedback(False, f"{COPIED_REPLY} {question.instruction}")
    numbers = read_numbers(text, question.ask == "value")
    if reply_to(question.answer, "").fits(numbers):
        return Feedback(True, "Right.")
    reply = next((each for each in question.replies if each.fits(numbers)), None)
    return Feedback(False, f"Not yet. {reply.sentence}" if reply else question.instruction)


def make_question(
    ask: Ask,
    prompt: str,
    form: str,
    answer: Numbers,
    usual: Iterable[tuple[Numbers, str]],
    others: Iterable[Reply],
    working: str,
) -> Question:
    """Put a question together from its `usual` mistakes and the replies to all `others`."""
    if not all(map(math.isfinite, answer)):
        raise PoolingError("That output is not a finite number, so it cannot be asked for.")
    right = reply_to(answer, "", 2 * TOLERANCE)  # twice, so that no answer can be both right and a mistake
    wrong = tuple(Mistake(*each) for each in usual if all(map(math.isfinite, each[0])) and not right.fits(each[0]))
    return Question(ask, prompt, form, answer, wrong, (*naming_all(wrong), *others), working)


def _windows(run: Run, what: str) -> Plan:
    if not isinstance(run.plan, Plan):
        raise PoolingError(f"A question about {what} needs a layer with windows.")
    return run.plan


def _axis_replies(view: View, plan: Plan, number: int) -> Replies:
    axis, layer = plan.axes[number], shown_layer(view)
    borrowed = (mistakes.count_with(axis, layer.ceil_mode, kernel=other.kernel) for other in plan.axes)
    slips = [((count,), "You used another axis's kernel.") for count in borrowed if count != axis.count]
    is_counted = not layer.is_same and not layer.is_adaptive and not axis.dropped
    yield from naming_all([*(slips if is_counted else []), *mistakes.of_size([axis], layer)])
    yield from descriptions.of_count(axis, layer, plan.cell_names[number])


def _derivation(plan: Plan) -> str:
    lines = []
    for axis, cell in zip(plan.axes, plan.cell_names, strict=True):
        lines += [f"{cell.title()}s:", *axis_sentences(axis, cell)]
    lines = lines if len(plan.axes) > 1 else lines[1:]
    return " ".join(line if line[-1] in ".:" else f"{line}." for line in lines).replace("**", "")


def _size(view: View, run: Run) -> Question:
    plan = _windows(run, "the size")
    usual = mistakes.of_size(plan.axes, shown_layer(view))
    tables = [_axis_replies(view, plan, number) for number in range(len(plan.axes))]
    if len(tables) == 1:
        prompt = "How many cells does the output have?"
        return make_question("size", prompt, "one whole number", plan.counts, usual, tables[0], _derivation(plan))
    names = [f"{cell}s" for cell in plan.cell_names]
    others = [
        reply_to([math.prod(plan.counts)], f"That is how many cells there are in all. Give {times(names)}."),
        reply_to_any(1, f"That is one number, and a size has one for each axis: {times(names)}."),
        *descriptions.number_by_number(plan.counts, names, tables),
    ]
    return make_question(
        "size", "What size is the output?", times(names), plan.counts, usual, others, _derivation(plan)
    )


def _shape(view: View, run: Run) -> Question:
    plan = _windows(run, "the shape")
    layout, answer = plan.layout, plan.output_shape
    if not layout.outer_axes:
        raise PoolingError("A question about the shape needs an input with channels.")
    tables = {f"{cell}s": _axis_replies(view, plan, number) for number, cell in enumerate(plan.cell_names)}
    channels = {"channels": iter([reply_to_any(1, "Each is pooled alone, so as many come out as go in.")])}
    tables = tables | channels if layout.channels_last else channels | tables
    if layout.outer_axes > 1:
        tables = {"batch": iter([reply_to_any(1, "Each item is pooled alone, so as many come out as go in.")])} | tables
    form = times(tables)
    others = list(descriptions.number_by_number(answer, list(tables), list(tables.values())))
    others += [reply_to_any(n, f"An axis or more is missing. The shape is {form}.") for n in range(1, len(answer))]
    usual = mistakes.of_shape(plan, shown_layer(view))
    return make_question("shape", "What shape is the output?", form, answer, usual, others, _derivation(plan))


def _padding(view: View, run: Run) -> Question:
    plan = _windows(run, "padding")
    axis, cell = plan.axes[-1], plan.cell_names[-1]
    if not (same := [step for step in axis.steps if step.rule == "same"]):
        raise PoolingError("A question about padding needs padding=same.")
    prompt = f"How many {cell}s does SAME add before the input, and after?"
    answer = axis.begin + axis.fill[0], axis.end + axis.fill[1]
    usual, others = mistakes.of_padding(axis, *answer), descriptions.of_padding(axis, *answer)
    return make_question("padding", prompt, "two numbers: before, after", answer, usual, others, same[0].sentence(cell))


def _value(view: View, run: Run) -> Question:
    drawing = draw_forward(run, view.focus, LIGHT)
    asked, arithmetic = asked_cells(drawing), drawing.describe(drawing.current)
    if isinstance(drawing, RegionGrids):
        usual = [*mistakes.of_bin(drawing), *mistakes.of_operation(asked)]
    else:
        assert isinstance(drawing, Grids)
        usual = [*mistakes.of_window(drawing.plane, asked.window), *mistakes.of_operation(asked)]
        usual += mistakes.of_channels(run, drawing.plane.place, asked.window)
    form = "a number" if run.plan.traits.keeps_integers else "a number, to two decimals, or a fraction"
    channel = f" of channel {view.focus.plane_in(run.plan)[1]}" if run.plan.output_layout.channels > 1 else ""
    prompt, answer = f"What is {subscript('out', asked.window)}{channel}?", (float(asked.outputs[asked.window]),)
    others = descriptions.of_value(asked, usual)
    return make_question("value", prompt, form, answer, usual, others, f"{arithmetic}. {arithmetic.sentence}")


def _gradient(view: View, run: Run) -> Question:
    plan, drawing = _windows(run, "a gradient"), draw_forward(run, view.focus._replace(show="values"), LIGHT)
    assert isinstance(drawing, Grids)
    plane, window = drawing.plane, drawing.current
    if (chosen := plane.chosen_cell(window)) is None:
        raise PoolingError("A question about a gradient needs a max, and a window with an input cell.")
    prompt = f"Which input cell gets the gradient of {subscript('out', window)}?"
    form = f"its {', '.join(plan.cell_names)}".replace(", column", " and column") if window[1:] else "its number"
    answer, arithmetic = plane.own_coordinates(chosen), drawing.describe(window)
    usual = mistakes.of_argmax(plane, window, chosen)
    others = descriptions.of_cell(asked_cells(drawing), answer, plan.layout.spatial)
    return make_question("gradient", prompt, form, answer, usual, others, f"{arithmetic}. {arithmetic.sentence}")


QUESTIONS: dict[Ask, Callable[[View, Run], Question]] = {
    "size": _size,
    "value": _value,
    "padding": _padding,
    "gradient": _gradient,
    "shape": _shape,
}


def with_pinned(question: Question, pinned: View, run: Run, titles: tuple[str, ...]) -> Question:
    """Return the question with a reply to the pinned layer's answer, which a student may take for the other's."""
    if question.ask == "padding":
        axis = _windows(run, "padding").axes[-1]
        answer: Numbers = axis.begin + axis.fill[0], axis.end + axis.fill[1]
    else:
        answer = QUESTIONS[question.ask](pinned, run).answer
    first, second = (title.replace("The ", "the ", 1) for title in titles)
    cause = next((each.sentence for each in question.replies if each.fits(answer)), "")
    reply = reply_to(answer, f"That holds for {first}, but not for {second}. {cause}".strip())
    return question._replace(replies=(reply, *question.replies))
