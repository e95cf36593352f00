"""Writes numbers for a reader, with true minus signs."""

import math
import re
from functools import lru_cache
from typing import Any

import numpy as np

_TRUTHS = bool, np.bool_


def exact(value: Any) -> str:
    """Write the shortest text that means this value in its own dtype."""
    if isinstance(value, _TRUTHS):
        return str(int(value))
    return _typeset(str(value).removesuffix(".0"))


def rounded(value: Any, digits: int) -> str:
    """Write a number to about `digits` significant digits. Whole digits are kept, up to twice as many."""
    number = float(value)
    if not math.isfinite(number * 2):
        return _typeset(f"{number:.{digits}g}")
    number = math.nextafter(number, number * 2)  # halves round away from zero, as taught at school
    whole_digits = len(f"{abs(number):.0f}")
    return _typeset(f"{number:.{whole_digits if digits < whole_digits <= 2 * digits else digits}g}")


def for_arithmetic(value: Any) -> tuple[str, bool]:
    """Write a number briefly enough for a line of arithmetic, and say whether that text is exact."""
    # 0 and −0 are equal, but are not written alike.
    return _for_arithmetic(value) if value else (exact(value), True)


@lru_cache(maxsize=4096, typed=True)
def _for_arithmetic(value: Any) -> tuple[str, bool]:
    text = exact(value)
    if len(text.lstrip("−0.").replace(".", "")) <= 6 or "." not in text:
        return text, True
    return rounded(value, 5), False


def bracketed(text: str) -> str:
    return f"({text})" if text.startswith("−") else text


def _typeset(text: str) -> str:
    if "e" in text:
        text = re.sub(r"e\+?(-?)0*(?=\d)", r"e\1", text)
    return text.replace("inf", "∞").replace("nan", "NaN").replace("-", "−")
