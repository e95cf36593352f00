"""One number, as people and programs write it."""

import math
import re

from poolviz.errors import PoolingError
from poolviz.plan.options import quoted

_PLAIN_CHARACTERS = str.maketrans(
    dict.fromkeys("−–‒‐‑﹣－", "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\ufeff\u200b\u200e\u200f\x1a", "")
    | {"∞": "inf", "…": "...", "’": "'", "．": ".", "，": ",", "；": ";"}
)
_WORDS = {"true": 1.0, "false": 0.0}
_COMMA_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def plain(text: str) -> str:
    """`text` with typographic minus signs, spaces and the like made ordinary."""
    return text if text.isascii() and "\x1a" not in text else text.translate(_PLAIN_CHARACTERS)


def number_or_none(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return _WORDS.get(text.lower())
    overflowed = math.isinf(value) and "inf" not in text.lower()
    return None if overflowed or "_" in text else value


def read_number(text: str) -> float:
    """A number typed on its own, with a decimal point or a decimal comma."""
    typed = plain(text).strip()
    if _COMMA_OR_THOUSANDS.fullmatch(typed):
        raise PoolingError(two_readings(typed))
    value = number_or_none(typed.replace(",", "."))
    if value is None:
        raise PoolingError(f"{quoted(text)} is not a number.")
    return value


def two_readings(cell: str) -> str:
    as_decimal, as_whole = cell.replace(",", "."), cell.replace(",", "").replace(".", "")
    return f"{quoted(cell)} may mean {as_decimal} or {as_whole}. Write it with no thousands separator."


def shortened() -> PoolingError:
    return PoolingError(
        "The printout was shortened with '...', so numbers are missing. Print x.tolist() instead, or save a .npy file."
    )
