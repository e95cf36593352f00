"""Read one number, as people and programs write it."""

import math
import re

from poolviz.errors import PoolingError
from poolviz.plan.checks import quoted

_PLAIN_CHARACTERS = str.maketrans(
    dict.fromkeys("−–—‒‐‑﹣－", "-")
    | dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ")
    | dict.fromkeys("\ufeff\u200b\u200e\u200f\x1a", "")
    | {"∞": "inf", "…": "...", "’": "'", "．": ".", "，": ",", "；": ";"}
)
_WORDS = {"true": 1.0, "false": 0.0}
_C_NUMBER = re.compile(r"([-+]?0x[\da-f.]+(?:p[-+]?\d+)?)[ulf]{,3}|([-+]?[\d.]+(?:e[-+]?\d+)?)(?:f|u?l{,2})", re.I)
NUMERAL = re.compile(rf"[-+]?(?:[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?|nan|inf(?:inity)?)|true|false|{_C_NUMBER.pattern}", re.I)
_MISSING_OR_MISTYPED = re.compile(r"<?n/?a>?|null|none|#.+|\D{1,3}\d*[.,]\d+", re.I)
_COMMA_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def plain(text: str) -> str:
    """Replace typographic minus signs, spaces and the like with ordinary ones."""
    return text if text.isascii() and "\x1a" not in text else text.translate(_PLAIN_CHARACTERS)


def number_or_none(text: str) -> float | None:
    """The value of a number as Python or C writes it, or None if `text` is not one."""
    try:
        value = float(text)
    except ValueError:
        if not (literal := _C_NUMBER.fullmatch(text)):
            return _WORDS.get(text.lower())
        try:
            value = float.fromhex(literal[1]) if literal[1] else float(literal[2])
        except (ValueError, OverflowError):
            return None
    overflowed = math.isinf(value) and "inf" not in text.lower()
    return None if overflowed or "_" in text else value


def is_label(cell: str) -> bool:
    """Whether a cell is a name, as against a number that is good, mistyped or missing."""
    is_word = re.match(r"[^-+.\d]*[^\W\d]", cell) or cell == "#"
    return bool(is_word and not NUMERAL.fullmatch(cell) and not _MISSING_OR_MISTYPED.fullmatch(cell))


def read_number(text: str) -> float:
    """Read a number typed on its own, with a decimal point or a decimal comma."""
    typed = plain(text).strip()
    if _COMMA_OR_THOUSANDS.fullmatch(typed):
        raise PoolingError(two_readings(typed))
    value = number_or_none(typed.replace(",", "."))
    if value is None:
        raise PoolingError(f"{quoted(text)} is not a number.")
    return value


def two_readings(cell: str) -> str:
    """Say that a separator may mark decimals or thousands."""
    as_decimal, as_whole = cell.replace(",", "."), cell.replace(",", "").replace(".", "")
    return f"{quoted(cell)} may mean {as_decimal} or {as_whole}. Write it with no thousands separator."


def shortened() -> PoolingError:
    """The error for a printout that leaves numbers out."""
    return PoolingError(
        "The printout was shortened with '...', so numbers are missing. Print x.tolist() instead, or save a .npy file."
    )
