"""Puts the cause of a failed check into words: named mistakes, another layer, or that it is unknown."""

from typing import Any

import numpy as np

from poolviz.analysis.diagnose.checking import Check
from poolviz.analysis.diagnose.naming import PAIR_BITS, RARE, Explanation, Naming, evidence
from poolviz.analysis.diagnose.other_layers import fit_of
from poolviz.analysis.diagnose.results import Diagnosis, Fit
from poolviz.analysis.diagnose.tolerance import RELATIVE
from poolviz.analysis.explain.number_text import for_arithmetic, rounded
from poolviz.analysis.explain.pooled import subscript

ACCIDENT = "The data is too small to rule out an accident."
ARRAY_NAMES = {"output": "out", "indices": "indices", "gradient": "dx"}
# What usually lies behind wrong cells in such a place.
_SUSPECTS = {
    "tail": "The loops' bounds, and the remainder after a vector loop.",
    "channel": "How a channel's address is worked out, in the input and in the output.",
    "batch item": "How a batch item's address is worked out, in the input and in the output.",
    "border": "The tests on positions outside the input, and the divisor there.",
}


def told_apart(*numbers: Any) -> list[str]:
    """Two numbers in few digits, or in full if they would then look the same."""
    texts = [for_arithmetic(number)[0] for number in numbers]
    return texts if texts[0] != texts[1] else list(map(str, numbers))


def example(check: Check) -> str:
    """The first wrong cell, in the user's numbers."""
    if check.wrong is None or check.passes:
        return ""
    at = tuple(map(int, np.unravel_index(check.wrong.argmax(), check.wrong.shape)))
    yours, right = told_apart(check.y[at], check.expected[at])
    return f"Your {subscript(ARRAY_NAMES[check.part], at)} is {yours}, where the layer gives {right}."


def failed(check: Check, hints: list[Fit], more: str = "") -> Diagnosis:
    diagnosis = Diagnosis([], hints, f"{check.sentence} {more}".strip())
    diagnosis.where, diagnosis.tolerance = check.where, "" if check.wrong is None else check.tolerance.reason
    return diagnosis


def named(naming: Naming, found: list[Explanation]) -> Diagnosis:
    check, hints = naming.check, dict[str, Fit]()
    for each in found:
        for form in each.forms:
            name, attempt = form.mistake.name, form.attempt
            others = tuple(other.mistake.name for other in each.forms if other is not form)
            if name not in hints:
                cell = "" if hints else example(check)
                words: dict[str, Any] = {"mistake": name, "cause": form.sentence, "example": cell}
                words |= {"look_for": form.mistake.look_for, "together_with": others, "wrong": each.left}
                is_layer = check.part == "output" and not others and not each.left and not attempt.plan.quantised
                if is_layer and attempt.options:
                    hints[name] = fit_of(attempt.options, attempt.plan, **words)
                else:
                    hints[name] = Fit(check.options, check.x.shape, is_layer=False, **words)
    diagnosis = failed(check, list(hints.values()), _how_many(found))
    if hints.keys() <= RARE and (check.count == 1 or evidence(check.y, check.plan.op) < PAIR_BITS):
        diagnosis.verdict += f" {ACCIDENT}"
    if naming.trial.is_sampled:
        diagnosis.searched = "The array is large, so mistakes were confirmed on a sample of its cells."
    return diagnosis


def _how_many(found: list[Explanation]) -> str:
    first = found[0]
    if first.left:
        return f"What follows explains all but {first.left:,} of them, whose cause is unknown."
    if len(found) > 1:
        ways = "; or ".join(" with ".join(form.mistake.name for form in each.forms) for each in found)
        return f"This data cannot tell {len(found)} causes apart: {ways}."
    return "Two mistakes together give exactly this." if first.forms[1:] else ""


def unknown(check: Check) -> Diagnosis:
    where = check.where
    advice = next((text for place, text in _SUSPECTS.items() if place in where), "")
    cause = "The cause is unknown: no usual mistake gives this, nor any likely pair of them."
    if check.wrong is None:
        advice = "The output's size, which is `(n + 2 * p - k) / s + 1`, and whether all of the array was given."
        if check.x.ndim == 1:
            advice = "The input's shape: it is one flat row, so it was pooled as a signal. Give it its real shape."
    elif check.y.dtype.kind == "f" and check.part != "indices":
        error = np.abs(check.y[check.wrong] - check.expected[check.wrong].astype(np.float64)).max()
        largest = np.abs(check.expected[np.isfinite(check.expected)]).max(initial=0)
        if error <= max(RELATIVE["bfloat16"] * largest, 2 * check.tolerance.absolute):
            cause += f" No cell is off by more than {rounded(1.05 * error, 2)}."
            advice = "An input that was printed short, or numbers of 16 bits. A larger `atol` allows for those."
    hint = Fit(check.options, check.x.shape, (), cause, check.count, False, look_for=advice, example=example(check))
    return failed(check, [hint])
