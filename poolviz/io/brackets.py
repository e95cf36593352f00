"""Read nested brackets: a Python list, or a NumPy, PyTorch or TensorFlow printout. Nothing is executed."""

import re
from typing import Any

import numpy as np

from poolviz.errors import PoolingError
from poolviz.io.cells import number_or_none, shortened
from poolviz.plan.layout import Array
from poolviz.plan.options import quoted
from poolviz.plan.steps import counted

DEEPEST = 8

# What may stand around the brackets without changing the numbers: x = np.array(…, dtype=float32)
_OPENING = re.compile(
    r"\s*(?:(?:>>>|Out ?\[\d+\]:|Parameter containing:)\s*)?(?:[\w.]+\s*[=:]\s*)?"
    r"(?:<tf\.\w+[^\[\]]{0,200}?numpy=\s*)?(?:(?:\w+\.)*(?:\w*array|\w*tensor|constant|matrix)\s*\(\s*)*"
    r"(?=[\[({])",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?:[\s,;)>]|\w+\s*=\s*(?:\([\d, ]*\)|<\w+>|[\w.:'\"]+)|(?:np|torch)\.\w+)*+")
_WRAPPED_NUMBER = re.compile(r"(?:(?:np|numpy)\.(?:float|u?int)\d+|float|tensor)\(['\"]?([^()\[\]'\"]*)['\"]?\)")
_MODULE = re.compile(r"\b(?:np|numpy|math|torch)\.(?=nan|inf)", re.IGNORECASE)
_TOKEN = re.compile(r"[\[\](){},;]|[^\s\[\](){},;]+")
_ROWS_BY_SEMICOLON = re.compile(r"\[[^\[\];]*;[^\[\]]*\]")
_PARTNER = {"[": "]", "(": ")", "{": "}"}


def has_brackets(text: str) -> bool:
    """Whether `text` is a list, as against a table whose title happens to hold brackets."""
    starts_as_list = (opening := _OPENING.match(text)) and re.match(
        r"[\[({\s]+(?:[-+.\d\])}]|nan|inf|true|false|np\.|float|tensor)",
        text[opening.end() : opening.end() + 100_000],
        re.IGNORECASE,
    )
    return bool(starts_as_list or re.search(r"\[\s*\[", text))


def read_brackets(text: str) -> Array:
    opening = _OPENING.match(text)
    if opening is None:
        before = text[: text.index("[")].strip()
        raise PoolingError(f"Paste the list alone: {quoted(before)} before it is not understood.")
    body = re.sub(r"#.*", "", text[opening.end() :])
    body = _MODULE.sub("", _WRAPPED_NUMBER.sub(r"\1", body))
    if _ROWS_BY_SEMICOLON.match(body):  # MATLAB's [1 2; 3 4]
        inside, rest = body[1:].split("]", 1)
        body = "[" + "".join(f"[{row}]" for row in inside.split(";") if row.strip()) + "]" + rest
    lists = _nested_lists(body)
    nested = lists[0] if len(lists) == 1 else lists
    _check_rectangular(nested)
    return np.array(nested, np.float64)


def _nested_lists(body: str) -> list[Any]:
    stack: list[list[Any]] = [[]]
    closers: list[str] = []
    previous, rows = "", 0
    for match in _TOKEN.finditer(body):
        token = match[0]
        if token in _PARTNER:
            if len(stack) > DEEPEST:
                raise PoolingError(f"The brackets nest more than {DEEPEST} deep. An input has at most 5 axes.")
            stack.append([])
            closers.append(_PARTNER[token])
        elif not closers:
            if token in ",;":
                continue
            rest = body[match.start() :]
            if not _CLOSING.fullmatch(rest):
                raise PoolingError(f"Paste the list alone: {quoted(rest.strip())} after it is not understood.")
            break
        elif token == closers[-1]:
            closers.pop()
            done = stack.pop()
            rows += not done or not isinstance(done[0], list)
            stack[-1].append(done)
        elif token == ",":
            if previous == "," or previous in _PARTNER:
                raise PoolingError(f"Row {rows + 1} has a comma with no number before it.")
        elif "..." in token:
            raise shortened()
        elif token in _PARTNER.values():
            raise PoolingError(f"Row {rows + 1} has {token!r} where {closers[-1]!r} belongs.")
        elif (value := number_or_none(token)) is None:
            raise PoolingError(f"Row {rows + 1}: {quoted(token)} is not a number.")
        else:
            stack[-1].append(value)
        previous = token
    if closers:
        raise PoolingError(f"A closing {closers[-1]!r} is missing. Was the paste cut off?")
    return stack[0]


def _check_rectangular(nested: list[Any]) -> None:
    level = [nested]
    while True:
        holds_lists = {isinstance(item, list) for group in level for item in group}
        if len(holds_lists) > 1:
            raise PoolingError("Numbers and bracketed rows stand side by side. Is a bracket missing?")
        group, item = ("Block", "row") if holds_lists == {True} else ("Row", "value")
        for number, members in enumerate(level, 1):
            if len(members) != len(level[0]):
                raise PoolingError(
                    f"{group} {number} has {counted(len(members), item)}, but {group.lower()} 1 has {len(level[0])}."
                )
        if holds_lists != {True}:
            return
        level = [member for members in level for member in members]
