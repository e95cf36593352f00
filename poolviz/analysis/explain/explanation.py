"""Derives a plan's output shape, in sentences."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from poolviz.analysis.explain.box_steps import box_steps
from poolviz.analysis.explain.terms import Line, named_line
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.kinds import TRAITS, Op
from poolviz.plan.plan import Evidence, Plan
from poolviz.plan.regions import AnyPlan, RegionPlan
from poolviz.plan.steps import Step, counted, listed, step, times

MOST_BOXES = 5


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a layer's output has its shape. `str()` gives the derivation."""

    plan: AnyPlan

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.plan.layout.shape

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self.plan.output_shape

    @property
    def evidence(self) -> Evidence:
        return self.plan.evidence

    def __str__(self) -> str:
        plan = self.plan
        lines = [headline(plan), *note_sentences(plan)]
        lines += _box_lines(plan) if isinstance(plan, RegionPlan) else _window_lines(plan)
        lines += ["", f"Output shape: {self.output_shape}", f"Evidence: {plan.evidence}."]
        if plan.unknown:
            lines.append(f"The values are not modelled. {plan.unknown}")
        return "\n".join(lines).replace("**", "")

    __repr__ = __str__


def _window_lines(plan: Plan) -> list[str]:
    lines = []
    if plan.divides and not is_adaptive(plan) and any(len(axis.inner_windows()) < axis.count for axis in plan.axes):
        lines.append(f"{plan.who} {plan.axes[0].divisor.value}.")
    for stage in plan.stages:
        lines += ["", stage.title, f"  {stage.step.sentence()}"]
        for cell, bar in zip(plan.cell_names, stage.bars, strict=False):
            lines.append(f"  {cell.title()}s: " + " + ".join(f"{p.length} {p.label}" for p in bar if p.length))
    for derivation in derivations(plan):
        lines += ["", derivation.heading, *(f"  {text}" for line in derivation.lines for text in line.texts())]
    return lines


def _box_lines(plan: RegionPlan) -> list[str]:
    lines = []
    for box in range(min(len(plan.boxes), MOST_BOXES)):
        for number, cell in enumerate(plan.cell_names):
            lines += ["", f"Box {box}, {cell}s"]
            lines += [f"  {name}: {text}" for _, name, text in box_steps(plan, box, number)]
    rest = len(plan.boxes) - MOST_BOXES
    return [*lines, "", f"… and {rest:,} more."] if rest > 0 else lines


def is_adaptive(plan: Plan) -> bool:
    """Tell whether a plan shares its input out among a given number of windows."""
    return isinstance(plan.axes[0], AdaptiveAxis)


def op_title(op: Op) -> str:
    """Name a kind of pooling, as in "Max pool"."""
    return TRAITS[op].title if op == "roi_align" else f"{TRAITS[op].title} pool"


def headline(plan: AnyPlan) -> str:
    """Sum a plan up in one line, as in "Max pool: 6 × 6 → 3 × 3"."""
    layout, title = plan.layout, plan.traits.title
    if isinstance(plan, RegionPlan):
        boxes = "1 box" if len(plan.boxes) == 1 else f"{len(plan.boxes):,} boxes"
        return f"{op_title(plan.op)}: {boxes} on {times(layout.spatial)} → {times(plan.counts)}"
    title = f"Adaptive {title.lower()}" if is_adaptive(plan) else f"L{plan.power:g}" if plan.traits.has_power else title
    is_plane = layout.batch == layout.channels == 1
    shapes = (layout.spatial, plan.counts) if is_plane else (layout.shape, plan.output_shape)
    return f"{title} pool: {' → '.join(map(times, shapes))}"


def note_sentences(plan: AnyPlan) -> list[str]:
    """List what a reader should know of a plan beyond its sizes, such as the defaults that it took."""
    sentences = [note.sentence() for note in plan.notes]
    if isinstance(plan, RegionPlan):
        return sentences
    if plan.return_indices:
        padded = ", after the padding layer" if plan.fill is not None else ""
        sentences.append(f"Indices {plan.maximum.numbering.value}{padded}.")
    if plan.traits.is_random:
        seeded = "A seed means the training form. The rule is Caffe's, but the random numbers are poolviz's own."
        sentences.append(seeded if plan.has_argmax else "With no seed, this is the test-time form.")
    return sentences


class Derivation(NamedTuple):
    """Why the axes with these `numbers` have their length. `**` marks the final count."""

    numbers: list[int]
    heading: str
    lines: list[Line]


def derivations(plan: Plan) -> list[Derivation]:
    """Derive the output's size with each term named, and once for axes that are alike."""
    alike: dict[tuple[Axis, tuple[Step, ...]], list[int]] = {}
    for number, axis in enumerate(plan.axes):
        alike.setdefault((axis, axis.steps), []).append(number)
    found = []
    for (axis, _), numbers in alike.items():
        cells = [plan.cell_names[number] for number in numbers]
        lines = [named_line(each, axis, cells[0]) for each in _steps(axis)]
        heading = f"Why {listed(counted(axis.count, cell) for cell in cells)}"
        found.append(Derivation(numbers, heading, [_about_all(line, cells) for line in lines]))
    return found


def _about_all(line: Line, cells: list[str]) -> Line:
    """Reword a line about the first of these axes, so that it is about them all."""

    def nouns(match: re.Match[str]) -> str:
        return listed(f"{cell}s" for cell in cells) if match[1] else listed(cells, "or")

    noun = re.compile(rf"\b{cells[0]}(s?)\b")
    return line._replace(phrases=[phrase._replace(text=noun.sub(nouns, phrase.text)) for phrase in line.phrases])


def axis_sentences(axis: Axis, cell: str) -> list[str]:
    """Derive the number of windows along one axis, in sentences where `**` marks the final count."""
    return [each.sentence(cell) for each in _steps(axis)]


def _steps(axis: Axis) -> list[Step]:
    steps = [*axis.steps, *_consequences(axis)]
    last = max((i for i, each in enumerate(steps) if "**" in each.template), default=-1)
    return [
        each if i == last else each._replace(template=each.template.replace("**", "")) for i, each in enumerate(steps)
    ]


def _consequences(axis: Axis) -> list[Step]:
    steps = []
    last = axis.positions(axis.count - 1)
    first_unread, size = last[-1] + 1 - axis.fill[0], axis.input_size
    if 0 <= first_unread < size:
        which = "{cell} {first}" if first_unread == size - 1 else "{cells} {first} to {last}"
        steps.append(step("unread", f"No window reaches {which}.", first=first_unread, last=size - 1))
    if last[0] >= axis.size and not any(each.rule == "keep" for each in axis.steps):
        text = "The last window starts at {cell} {start}, past the input, and is not dropped."
        steps.append(step("empty", text, start=last[0] - axis.fill[0]))
    return steps
