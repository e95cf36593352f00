"""Options as text, the same on the command line and in links: 3, 3x2, global, 0-1x0-1, same, true."""

import re

from poolviz.errors import PoolingError
from poolviz.plan.boxes import Boxes
from poolviz.plan.checks import quoted

_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def _entry(name: str, text: str) -> object:
    if re.fullmatch(r"-?[0-9]{1,18}", text):
        return int(text)
    if pair := re.fullmatch(r"([0-9]{1,18})[-:]([0-9]{1,18})", text):
        return int(pair[1]), int(pair[2])
    if re.fullmatch(r"[a-z_]+", text):
        return text
    raise PoolingError(f"{name} takes whole numbers, such as 3 or 3x2, not {quoted(text)}.")


def read_sizes(name: str, text: str) -> object:
    """Read 3 as one entry, and 3x2 as a tuple. A trailing separator makes a tuple of one."""
    compact = text.lower().strip(" ()[]")
    parts = re.split(r"\s*[,x×]\s*|\s+", compact)
    entries = tuple(_entry(name, part) for part in (parts[:-1] if parts[1:] and not parts[-1] else parts))
    return entries[0] if len(parts) == 1 and not isinstance(entries[0], tuple) else entries


def read_flag(name: str, text: str) -> object:
    """Read true or false. Other text is returned for the option's check to refuse."""
    return _FLAGS.get(text.lower(), text)


def read_number(name: str, text: str) -> object:
    try:
        return float(text)
    except ValueError:
        return text


def read_fraction(name: str, text: str) -> object:
    """Read 0.0625, or 1/16."""
    top, _, bottom = text.partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return text


def read_boxes(name: str, text: str) -> object:
    rows = [re.split(r"\s*,\s*|\s+", row.strip()) for row in re.split("[_;]", text) if row.strip()]
    return [[read_number(name, cell) for cell in row] for row in rows]


def read_word(name: str, text: str) -> object:
    return text


def option_text(value: object) -> str:
    """Write an option's value, or a shape, so that its reader takes it back."""
    if isinstance(value, Boxes):
        return "_".join(",".join(str(cell).removesuffix(".0") for cell in row) for row in value.array)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if not isinstance(value, tuple):
        return str(value)
    entries = [f"{v[0]}-{v[1]}" if isinstance(v, tuple) and v[0] != v[1] else _first(v) for v in value]
    return "x".join(entries) + ("x" if len(entries) == 1 and "-" not in entries[0] else "")


def _first(entry: object) -> str:
    return str(entry[0] if isinstance(entry, tuple) else entry)
