"""Builds one screen of a lesson or an exercise: words, a question, and the picture before and after the answer."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from markdown_it import MarkdownIt

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.analysis.explain.flow import run_gradient
from poolviz.analysis.explain.number_text import exact, for_arithmetic
from poolviz.analysis.explain.pooled import Run, pooled_plane, subscript
from poolviz.errors import PoolingError
from poolviz.frameworks import backward_plan, framework_named
from poolviz.models.trace.result import Trace
from poolviz.plan.checks import suggestion
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times
from poolviz.render.arrangement import HALF_PAGE, PAGE, Room, fitted
from poolviz.render.box_stages import StagedGrids
from poolviz.render.channel_grids import ChannelGrids
from poolviz.render.choice import draw_backward, draw_forward
from poolviz.render.compared_grids import ComparedGrids
from poolviz.render.drawing import Drawing, Panel
from poolviz.render.grids import plane_and_scene
from poolviz.render.hidden_grids import draw_question
from poolviz.render.palette import LIGHT, Palette
from poolviz.render.picture import live_picture
from poolviz.render.scene import Focus
from poolviz.ui.learn import networks
from poolviz.ui.learn.controls import slid
from poolviz.ui.learn.questions import QUESTIONS, Ask, Question, with_pinned
from poolviz.ui.state.pairs import Half, at_difference, difference_between, pair_panels
from poolviz.ui.state.runs import checked_plan, run_layer
from poolviz.ui.state.view import View

Beside = Literal["slide", "kinds", "channels"]
ROOM = Room(PAGE.width, 230, 48)
HINT_AFTER = 2  # misses
HINTED = "The picture now lights the first step of the working."
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).disable("image")  # an image would load from another host
_PLURALS = "cells|windows|moves|rows|columns|bins|outputs|features"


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
    beside: Beside | None = None  # what else the picture shows
    titles: tuple[str, ...] = ("The first layer", "The second layer")  # for a view with a pinned layer
    network: str = ""  # as a lesson gives it, to open on Model
    trace: Trace | None = field(default=None, compare=False)  # then the step is about this, and not the view


def run_of(view: View) -> Run:
    """Run a view's layer, under a name that a student knows."""
    plan = checked_plan(view)
    is_real = framework_named(view.options.framework).is_real  # a student has not met "the textbook"
    return run_layer(view, plan if is_real else replace(plan, who="This layer"))


class Screen:
    """A step, with its layer as the student may have changed it. Its parts raise PoolingError if that does not run."""

    def __init__(self, step: LessonStep, view: View | None = None) -> None:
        self.step, self.view = step, view or step.view

    @cached_property
    def run(self) -> Run:
        return run_of(self.view)

    @cached_property
    def question(self) -> Question | None:
        if self.step.ask is None:
            return None
        if self.step.trace:
            return networks.NETWORK_QUESTIONS[self.step.ask](self.step.trace)
        question = QUESTIONS[self.step.ask](self.view, self.run)
        if self._halves:
            with suppress(PoolingError):  # the pinned layer may have no answer to this question
                return with_pinned(question, self._halves[0].view, self._halves[0].run, self.step.titles)
        return question

    @cached_property
    def _halves(self) -> tuple[Half, Half] | None:
        if (pinned := self.view.pinned_view) is None:
            return None
        first, second = self.step.titles
        return Half(first, pinned, run_of(pinned)), Half(second, self.view, self.run)

    def question_pictures(self, palette: Palette, room: Room = ROOM, is_hinted: bool = False) -> list[dict[str, Any]]:
        """Return the live pictures that keep the answer back. Where it is a cell, a click gives it."""
        assert self.step.ask
        if self.step.trace:
            return [networks.question_picture(self.step.trace, self.step.ask, palette, is_hinted)]
        panels = self.question_panels(palette, room, is_hinted)
        return [live_picture(*panel) | {"picks": self.step.ask == "gradient"} for panel in panels]

    def answer_pictures(self, palette: Palette, room: Room = ROOM) -> list[dict[str, Any]]:
        """Return the live pictures that show everything."""
        if self.step.trace:
            return [networks.answer_picture(self.step.trace, self.step.ask, palette)]
        return [live_picture(*panel) for panel in self.answer_panels(palette, room)]

    def question_panels(self, palette: Palette, room: Room = ROOM, is_hinted: bool = False) -> list[Panel]:
        assert self.question
        hide, room = [self.question.hides], self._fitted(room)
        if self.step.beside == "channels":
            return [
                Panel(draw_question(self.run, focus, palette, _halved(room), hide, is_hinted), title, leads)
                for focus, title, leads in self._channels()
            ]
        return [Panel(draw_question(self.run, self.view.focus, palette, room, hide, is_hinted))]

    def answer_panels(self, palette: Palette, room: Room = ROOM) -> list[Panel]:
        if halves := self._halves:
            view = at_difference(self.view, *halves, difference_between(*halves))
            panels = pair_panels(view, *halves, palette, fitted(HALF_PAGE, room.width, room.is_phone))
        elif self.step.beside == "channels":
            room = _halved(room)
            panels = [
                Panel(ChannelGrids(*plane_and_scene(self.run, focus, room), palette, room=room), title, leads)
                for focus, title, leads in self._channels()
            ]
        else:
            panels = [Panel(self._answer_drawing(palette, room))]
        return [panel._replace(has_cards=self.step.cards, has_notes=False) for panel in panels]

    def _fitted(self, room: Room) -> Room:
        """A box's marks need larger cells, and its step has no controls to leave room for."""
        return room._replace(height=room.height + 50) if self.view.options.is_regions else room

    def _channels(self) -> list[tuple[Focus, str, bool]]:
        """Return the current channel and a neighbour, each with its title and whether it leads."""
        own = self.view.focus.plane_in(self.run.plan)[1]
        pair = (own - 1, own) if own else (0, 1)
        return [(self.view.focus._replace(channel=at), f"Channel {at}", at == own) for at in pair]

    def _answer_drawing(self, palette: Palette, room: Room) -> Drawing:
        view, run, room = self.view, self.run, self._fitted(room)
        if self.step.backward:
            backward = backward_plan(view.source.shape, view.layer_options)
            backward = replace(backward, plan=replace(backward.plan, who=run.plan.who))
            gradient = run_gradient(backward, run, view.upstream.array(run.plan.output_layout))
            return draw_backward(gradient, view.focus, palette, room._replace(largest_cell=room.largest_cell + 8))
        if self.step.beside == "slide":
            before = run_of(slid(view, 0))
            now, earlier = self._output_of(run), self._output_of(before)
            outputs = {f"Output, slid by {view.slide}": now, "Before the slide": earlier}
            drawing = ComparedGrids(
                run, view.focus, palette, room._replace(height=room.height - 26), outputs, now != earlier
            )
            moved, changed = np.count_nonzero(run.x != before.x), np.count_nonzero(now != earlier)
            drawing.summary = f"The slide changed {moved} of {run.x.size} inputs, and {changed} of {now.size} outputs."
            return drawing
        if self.step.beside == "kinds":
            return ComparedGrids(run, view.focus, palette, room._replace(largest_cell=33), self._kinds())
        if view.options.is_regions and view.stage != "pooled":
            return StagedGrids(run, view.focus, palette, room, view.stage)
        return draw_forward(run, view.focus, palette, room)

    def _output_of(self, run: Run) -> Array:
        return run.result_at(self.view.focus.plane_in(run.plan)).output

    def _kinds(self) -> dict[str, Array]:
        """Return the outputs of this layer, of the other kinds, and of keeping each window's first cell."""
        plan = self.run.windows
        runs = [self.run, *(run_of(self.view.with_options(op=op)) for op in ("max", "avg") if op != plan.op)]
        cells = pooled_plane(plan, self.run.x, self.run.result, *self.view.focus.plane_in(plan)).cells
        firsts = cells[np.ix_(*(axis.table().first.clip(0, axis.size - 1) for axis in plan.axes))]
        return {run.plan.traits.title: self._output_of(run) for run in runs} | {"Plain striding": firsts}

    @cached_property
    def numbers(self) -> dict[str, str]:
        """What a step's words can name, all read from the plan."""
        if self.step.trace:
            return networks.network_numbers(self.step.trace)
        numbers = _numbers(self.view, self.run)
        if halves := self._halves:
            numbers |= {f"pinned_{name}": text for name, text in _numbers(halves[0].view, halves[0].run).items()}
            numbers["cause"] = str(difference_between(*halves) or "They give the same answer.")
        return numbers

    def html(self, text: str) -> str:
        """Turn a step's Markdown into HTML, with its numbers filled in. A noun after a 1 loses its plural."""

        def number(name: re.Match[str]) -> str:
            if name[1] not in self.numbers:
                raise PoolingError(f"There is no number {{{name[1]}}}. {suggestion(name[1], self.numbers)}".strip())
            value, noun = self.numbers[name[1]], name[2] or ""
            return value + (noun.removesuffix("s") if value == "1" else noun)

        markup: str = _MARKDOWN.render(re.sub(rf"\{{(\w+)\}}(\s+(?:{_PLURALS})\b)?", number, text))
        return markup.replace("<a href=", '<a target="_blank" rel="noopener" href=')


def _halved(room: Room) -> Room:
    return room if room.width <= HALF_PAGE.width else fitted(HALF_PAGE._replace(height=170), room.width, room.is_phone)


def _numbers(view: View, run: Run) -> dict[str, str]:
    plan, drawing = run.plan, draw_forward(run, view.focus, LIGHT)
    window = drawing.current
    numbers = {"input": times(plan.layout.spatial), "output": times(plan.counts), "window": subscript("out", window)}
    numbers |= {"first": subscript("out", (0,) * len(window)), "corner": subscript("x", (0,) * len(window))}
    numbers |= {"value": drawing.describe(window).formula[-1][0], "arithmetic": str(drawing.describe(window))}
    numbers |= {"shape": times(plan.layout.shape), "output_shape": times(plan.output_shape), "slide": str(view.slide)}
    numbers |= {"inputs": str(math.prod(plan.layout.spatial)), "outputs": str(math.prod(plan.counts))}
    numbers["channels"] = str(plan.layout.channels)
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
