"""Options as text, the same on the command line and in links: 3, 3x2, global, 0-1x0-1, same, true."""

import re
from collections.abc import Callable

from poolviz.errors import PoolingError
from poolviz.plan.boxes import Boxes
from poolviz.plan.options import quoted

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
    """One entry, or a tuple. A trailing separator makes a tuple of one."""
    compact = text.lower().strip(" ()[]")
    parts = re.split(r"\s*[,x×]\s*|\s+", compact)
    entries = tuple(_entry(name, part) for part in (parts[:-1] if parts[1:] and not parts[-1] else parts))
    return entries[0] if len(parts) == 1 and not isinstance(entries[0], tuple) else entries


def read_flag(name: str, text: str) -> object:
    return _FLAGS.get(text.lower(), text)


def _number_or_word(name: str, text: str) -> object:
    try:
        return float(text)
    except ValueError:
        return text


def _fraction(name: str, text: str) -> object:
    """0.0625, or 1/16."""
    top, _, bottom = text.partition("/")
    try:
        return float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return text


def _boxes(name: str, text: str) -> object:
    rows = [re.split(r"\s*,\s*|\s+", row.strip()) for row in re.split("[_;]", text) if row.strip()]
    return [[_number_or_word(name, cell) for cell in row] for row in rows]


def _word(name: str, text: str) -> object:
    return text


OPTION_READERS: dict[str, Callable[[str, str], object]] = {
    "framework": _word,
    "kernel": read_sizes,
    "stride": read_sizes,
    "dilation": read_sizes,
    "padding": read_sizes,
    "ceil_mode": read_flag,
    "count_include_pad": read_flag,
    "pad_fill": _number_or_word,
    "layout": _word,
    "pads_vector": read_flag,
    "output_size": read_sizes,
    "rois": _boxes,
    "aligned": read_flag,
    **dict.fromkeys(("spatial_scale", "p", "input_scale", "output_scale"), _fraction),
    **dict.fromkeys(("sampling_ratio", "output_dim", "seed", "divisor_override"), read_sizes),
    **dict.fromkeys(("input_zero_point", "output_zero_point"), read_sizes),
    "gradient": _word,
    "op": _word,
}


def option_text(value: object) -> str:
    if isinstance(value, Boxes):
        return "_".join(",".join(str(cell).removesuffix(".0") for cell in row) for row in value.array)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if not isinstance(value, tuple):
        return str(value)
    entries = [f"{v[0]}-{v[1]}" if isinstance(v, tuple) and v[0] != v[1] else _first(v) for v in value]
    return "x".join(entries) + "x" * (len(entries) == 1 and "-" not in entries[0])


def _first(entry: object) -> str:
    return str(entry[0] if isinstance(entry, tuple) else entry)
