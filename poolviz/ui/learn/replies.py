"""Holds what a student is told of an answer, as a table that the app and an offline lesson both only look up."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Numbers = tuple[float, ...]
TOLERANCE = 0.00501  # two decimals are enough
NUMBER = r"-?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:/\d+)?|∞)"
COPIED = r"(?:out|dy) *\["  # an output's name, where an answer should stand
COPIED_REPLY = "That names an output, as the question does."


class Mistake(NamedTuple):
    """A wrong answer, and what to tell the student who gives it."""

    answer: Numbers
    sentence: str


class Reply(NamedTuple):
    """What to say of any answer whose numbers each lie between these bounds."""

    low: Numbers
    high: Numbers
    sentence: str

    def fits(self, numbers: Numbers) -> bool:
        bounds = zip(self.low, numbers, self.high, strict=False)
        return len(numbers) == len(self.low) and all(low <= number <= high for low, number, high in bounds)


Mistakes = Iterator[tuple[Numbers, str]]
Replies = Iterator[Reply]


def reply_to(answer: Iterable[float], sentence: str, tolerance: float = TOLERANCE) -> Reply:
    """Return the reply to one answer, give or take the tolerance."""
    numbers = [float(number) for number in answer]
    return Reply(tuple(n - tolerance for n in numbers), tuple(n + tolerance for n in numbers), sentence)


def reply_between(low: float, high: float, sentence: str) -> Reply:
    """Return the reply to any single number in a range."""
    return Reply((float(low),), (float(high),), sentence)


def reply_to_any(length: int, sentence: str) -> Reply:
    """Return the reply to any answer of that many numbers."""
    return Reply((-math.inf,) * length, (math.inf,) * length, sentence)


def naming_all(mistakes: Iterable[tuple[Numbers, str]]) -> Replies:
    """Yield a reply for each mistake. Where several give one answer, it names them all, since any may be the cause."""
    finite = [each for each in mistakes if all(map(math.isfinite, each[0]))]
    for answer, _ in finite:
        reply = reply_to(answer, "")
        first, *others = sentences = list(dict.fromkeys(text for other, text in finite if reply.fits(other)))
        if len(others) > 1:  # each is cut to its first clause, so that the list can be read
            clauses = (_lower(re.split(r"[.:;](?: |$)|, which", sentence)[0]) for sentence in sentences)
            first = f"Several slips give that: {'; or '.join(clauses)}."
        elif others:
            first = f"Two slips give that. Perhaps {_lower(first)} Or {_lower(others[0])}"
        yield reply._replace(sentence=first)


def _lower(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:]


def after_equals(typed: str) -> str:
    """Return the part of a typed line that is its answer, as the 9 of "out[0, 1] = 9"."""
    return typed[:200].rpartition("=")[2].lower()


def read_numbers(text: str, has_decimal_comma: bool) -> Numbers:
    """Read every number or fraction in a text. With a division by zero, there are none."""
    text = re.sub(r" *[÷/] *", "/", text.replace("−", "-").replace("inf", "∞"))
    text = re.sub(r",(?=\d)", ".", text) if has_decimal_comma else re.sub(r"^ *(\d+),(\d{3}) *$", r"\1\2", text)
    fractions = (number.replace("∞", "inf").partition("/") for number in re.findall(NUMBER, text))
    try:
        return tuple(float(top) / int(bottom or 1) for top, _, bottom in fractions)
    except ZeroDivisionError:
        return ()
