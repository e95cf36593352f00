"""Builds one screen of a lesson or an exercise: words, a question, and the picture before and after the answer."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import cached_property

from markdown_it import MarkdownIt

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.analysis.explain.flow import run_gradient
from poolviz.analysis.explain.number_text import exact, for_arithmetic
from poolviz.analysis.explain.pooled import Run, subscript
from poolviz.errors import PoolingError
from poolviz.frameworks import backward_plan, framework_named
from poolviz.models.trace.result import Trace
from poolviz.plan.checks import suggestion
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times
from poolviz.render.arrangement import Room
from poolviz.render.choice import draw_backward, draw_forward
from poolviz.render.drawing import Panel
from poolviz.render.hidden_grids import draw_question
from poolviz.render.palette import LIGHT, Palette
from poolviz.ui.learn.questions import QUESTIONS, Ask, Question, stack_question
from poolviz.ui.state.pairs import Half, at_difference, difference_between, pair_panels
from poolviz.ui.state.runs import checked_plan, run_layer
from poolviz.ui.state.view import View

ROOM = Room(1000, 230, 48)
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("image")  # an image would load from another host


@dataclass(frozen=True)
class LessonStep:
    """One step of a lesson, or one exercise, as it was written."""

    view: View
    text: str
    ask: Ask | None = None
    then: str = ""  # shown with the answer
    controls: tuple[str, ...] = ()
    cards: bool = False
    backward: bool = False
    stack: Trace | None = field(default=None, compare=False)  # then the question is about all its layers
    asks_field: bool = False
    titles: tuple[str, ...] = ("The first layer", "The second layer")  # for a view with a pinned layer


def run_of(view: View) -> Run:
    plan = checked_plan(view)
    is_real = framework_named(view.options.framework).is_real  # a student has not met "the textbook"
    return run_layer(view, plan if is_real else replace(plan, who="This layer"))


class Screen:
    """A step, with its layer as the student may have changed it. Raises PoolingError if that does not run."""

    def __init__(self, step: LessonStep, view: View | None = None) -> None:
        self.step, self.view = step, view or step.view
        self.run = run_of(self.view)

    @cached_property
    def question(self) -> Question | None:
        if self.step.stack:
            axes = [layer.plan.axes[0] for layer in self.step.stack.layers if layer.plan]
            return stack_question(axes, self.step.asks_field)
        return self.step.ask and QUESTIONS[self.step.ask](self.view, self.run)

    @cached_property
    def _halves(self) -> tuple[Half, Half] | None:
        if (pinned := self.view.pinned_view) is None:
            return None
        first, second = self.step.titles
        return Half(first, pinned, run_of(pinned)), Half(second, self.view, self.run)

    def question_panels(self, palette: Palette, room: Room = ROOM) -> list[Panel]:
        assert self.question
        return [Panel(draw_question(self.run, self.view.focus, palette, room, [self.question.hides]))]

    def answer_panels(self, palette: Palette, room: Room = ROOM) -> list[Panel]:
        view, run = self.view, self.run
        if halves := self._halves:
            panels = pair_panels(at_difference(view, *halves, difference_between(*halves)), *halves, palette)
        elif self.step.backward:
            backward = backward_plan(view.source.shape, view.layer_options)
            backward = replace(backward, plan=replace(backward.plan, who=run.plan.who))
            gradient = run_gradient(backward, run, view.upstream.array(run.plan.output_layout))
            room = room._replace(largest_cell=room.largest_cell + 8)
            panels = [Panel(draw_backward(gradient, view.focus, palette, room))]
        else:
            panels = [Panel(draw_forward(run, view.focus, palette, room))]
        return [panel._replace(has_cards=self.step.cards, has_notes=False) for panel in panels]

    @cached_property
    def numbers(self) -> dict[str, str]:
        """What a step's words can name, all read from the plan."""
        numbers = _numbers(self.view, self.run)
        if halves := self._halves:
            numbers |= {f"pinned_{name}": text for name, text in _numbers(halves[0].view, halves[0].run).items()}
            numbers["cause"] = str(difference_between(*halves) or "They give the same answer.")
        return numbers

    def html(self, text: str) -> str:
        def number(name: re.Match[str]) -> str:
            if name[1] not in self.numbers:
                raise PoolingError(f"There is no number {name[0]}. {suggestion(name[1], self.numbers)}")
            return self.numbers[name[1]]

        markup: str = _MARKDOWN.render(re.sub(r"\{(\w+)\}", number, text))
        return markup.replace("<a href=", '<a target="_blank" rel="noopener" href=')


def _numbers(view: View, run: Run) -> dict[str, str]:
    plan, drawing = run.plan, draw_forward(run, view.focus, LIGHT)
    window = drawing.current
    numbers = {"input": times(plan.layout.spatial), "output": times(plan.counts), "window": subscript("out", window)}
    numbers |= {"first": subscript("out", (0,) * len(window)), "corner": subscript("x", (0,) * len(window))}
    numbers |= {"value": drawing.describe(window).formula[-1][0], "arithmetic": str(drawing.describe(window))}
    if not isinstance(plan, Plan):
        cuts, side = plan.cuts[1], plan.sides[1]
        edges = {"edges": side.edges, "scaled": cuts.stages[0][1], "rounded": cuts.stages[-1][1]}
        numbers |= {name: " to ".join(for_arithmetic(at)[0] for at in pairs[view.box]) for name, pairs in edges.items()}
        return numbers | {"scale": exact(side.scale), "length": exact(cuts.length[view.box]), "count": str(side.bins)}
    axis = plan.axes[-1]
    room = axis.size + axis.begin + axis.end - axis.span
    along = {"size": axis.input_size, "width": axis.kernel, "stride": axis.stride, "count": axis.count, "room": room}
    along |= {"before": axis.begin + axis.fill[0], "after": axis.end + axis.fill[1], "moves": axis.count - 1}
    along |= {"padded": axis.size + axis.begin + axis.end, "total": along["before"] + along["after"]}
    along["divisor"] = math.prod(int(a.table(at, at + 1).divisor[0]) for a, at in zip(plan.axes, window, strict=True))
    formula = next((line for line in axis_sentences(axis, plan.cell_names[-1]) if line[0] in "⌊⌈"), "")
    numbers |= {"kernel": times(each.kernel for each in plan.axes), "formula": formula}
    return numbers | {name: exact(value) for name, value in along.items()}
