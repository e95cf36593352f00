"""Names the numbers in the formula for an output's size: the input, the padding, the kernel and the stride."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from poolviz.plan.axis import Axis
from poolviz.plan.steps import Step

# The term that each field of a rule's template stands for.
_TERMS = {"n": "input", "pads": "padding", "span": "kernel", "k": "kernel", "s": "stride", "target": "", "m": ""}
_NAMED_RULES = ("count", "same")
_FIELD = re.compile(r"\{(" + "|".join(_TERMS) + r")\}")
_EXPRESSION = re.compile(r"([⌊⌈(](?:\{\w+\}|[−+×÷⌊⌋⌈⌉()i1 ])*(?:[⌋⌉1]|\{\w+\}))")


class Phrase(NamedTuple):
    """A part of a sentence. `term` is what it measures, if anything."""

    text: str
    term: str = ""


class Line(NamedTuple):
    """A step of a derivation. A formula has its `words`, which match its first phrases one for one."""

    phrases: list[Phrase]
    words: list[Phrase]

    def texts(self) -> list[str]:
        """Return the sentence, or the formula in words and then in numbers."""
        return [_joined(self.words), f"= {_joined(self.phrases)}"] if self.words else [_joined(self.phrases)]


def _joined(phrases: Iterable[Phrase]) -> str:
    return "".join(phrase.text for phrase in phrases)


def named_line(step: Step, axis: Axis, cell: str) -> Line:
    """Write a step with each expression in words before it is in numbers."""

    def filled(template: str) -> str:
        return step._replace(template=template).sentence(cell)

    phrases: list[Phrase] = []
    heading: list[Phrase] = []
    for number, part in enumerate(_EXPRESSION.split(step.template)):
        if not (number % 2 and "{n}" in part and step.rule in _NAMED_RULES):
            phrases += [Phrase(filled(part))] if part else []
            continue
        words, numbers = [], []
        for place, field in enumerate(_FIELD.split(part)):
            text = filled(f"{{{field}}}" if place % 2 else field)
            if place % 2 and field == "pads" and text:  # it brings its own sign
                words += [Phrase(" + "), Phrase("padding", "padding")]
                numbers += [Phrase(text[:3]), Phrase(text[3:], "padding")]
            elif text:
                term = _TERMS[field] if place % 2 else ""
                words.append(Phrase(_word(field, step, axis) if place % 2 else text, term))
                numbers.append(Phrase(text, term))
        if phrases:
            phrases += [*words, Phrase(" = "), *numbers]
        else:
            heading, phrases = words, numbers
    return Line(phrases, heading)


def _word(field: str, step: Step, axis: Axis) -> str:
    value = dict(step.values)[field]
    if field == "n" and value != axis.input_size:
        return "padded input"
    if field in ("span", "k") and axis.dilation > 1 and value == axis.span != axis.kernel:
        return "dilated kernel"
    return _TERMS[field] or "output"
