"""Builds a line of arithmetic, and the sentence below it."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from poolviz.analysis.explain.number_text import for_arithmetic

Role = Literal["plain", "key", "result"]  # the key is the max or the divisor
Part = tuple[str, Role]


class Arithmetic(NamedTuple):
    """A calculation in parts that can be styled, and a sentence that explains it."""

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


def _rest(terms: list[str], total: int) -> list[str]:
    return [f"… {total:,} in all"] if total > len(terms) else []


def joined(terms: list[str], total: int, joint: str = " + ") -> str:
    """Write the first `terms` of a sum, or of a list, that has `total` in all."""
    return joint.join(terms + _rest(terms, total)).replace("+ −", "− ") or "0"


def maximum(terms: list[str], total: int, key: int | None) -> list[Part]:
    """Write the first `terms` of a max of `total` cells, in which term number `key` stands out."""
    texts = terms + _rest(terms, total) or ["nothing"]
    if key is None:
        return [(f"max({', '.join(texts)})", "plain")]
    before, after = ", ".join([*texts[:key], ""]), ", ".join(["", *texts[key + 1 :]])
    return [(f"max({before}", "plain"), (texts[key], "key"), (f"{after})", "plain")]
