"""A line of arithmetic, and the sentence below it."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from poolviz.analysis.explain.number_text import for_arithmetic

Role = Literal["plain", "key", "result"]  # the key is the winner or the divisor
Part = tuple[str, Role]


class Arithmetic(NamedTuple):
    formula: tuple[Part, ...]
    sentence: str

    def __str__(self) -> str:
        return "".join(text for text, _ in self.formula)


def equation(name: str, working: Iterable[Part], value: Any, is_exact: bool, *sentences: str) -> Arithmetic:
    result, result_is_exact = for_arithmetic(value)
    equals = " = " if is_exact and result_is_exact else " ≈ "
    formula: tuple[Part, ...] = ((f"{name} = ", "plain"), *working, (equals, "plain"), (result, "result"))
    return Arithmetic(formula, " ".join(filter(None, sentences)))


def statement(name: str, result: str, sentence: str) -> Arithmetic:
    """Return the line "name = result", with no working."""
    return Arithmetic(((f"{name} = ", "plain"), (result, "result")), sentence)


def added(terms: list[str], total: int) -> str:
    """The first terms of a sum of `total`."""
    return " + ".join(terms + [f"… {total:,} values"] * (total > len(terms))).replace("+ −", "− ") or "0"
