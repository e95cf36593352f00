"""Read nested brackets: a list, a tensor's printout, a MATLAB matrix or a C initialiser. Nothing is executed."""

import math
import re
from typing import Any

import numpy as np

from poolviz.errors import PoolingError
from poolviz.io.cells import number_or_none, shortened
from poolviz.plan.checks import quoted
from poolviz.plan.layout import Array
from poolviz.plan.steps import counted, times

DEEPEST = 8

# What may stand around the brackets without changing the numbers: x = np.array(…, dtype=float32)
_OPENING = re.compile(
    r"\s*(?:(?:>{1,3}|Out ?\[\d+\]:|Parameter containing:)\s*)?(?:[\w.]+\s*(?:[=:]|<-)\s*)?"
    r"(?:<tf\.\w+[^\[\]]{0,200}?numpy=\s*)?(?:(?:\w+\.)*(?:\w*array|\w*tensor|constant|matrix)\s*\(\s*)*"
    r"c?(?=[\[({])",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    r"(?:[\s,;)>]|(?:np|torch|tf)\.\w+|(?:dtype|device|grad_fn|requires_grad|shape|name|order|copy|weak_type)"
    r"\s*=\s*(?:[(\[][\d, ]*[)\]]|<\w+>|[\w.:'\"]+))*+"
)
# Before a number alone, % and // are Python's operators, unless C's comma, brace or semicolon comes first.
_COMMENT = re.compile(
    r"/\*(?s:.*?)(?:\*/|\Z)|(?:%|//)(?! *[\d.]+ *(?:$|[,\])])).*|(?<=[,{};]) *//.*|^ *# ?(?:include|define|pragma)\b.*",
    re.MULTILINE,
)
# static const float x[2][3] =
_C_DECLARATION = re.compile(
    r"\s*([A-Za-z_][\w\s:<>,*()\[\]]{,300}?)(?:=\s*(?:new [\w\[\], ]{,40})?)?\s*(?=\{[\s{]*[-+.\w])"
)
_C_INTEGERS = {f"{sign}int{bits}_t": f"{sign}int{bits}" for bits in (8, 16, 32) for sign in ("u", "")}
_C_INTEGERS |= {"unsigned char": "uint8", "signed char": "int8", "unsigned short": "uint16", "short": "int16"}
_WRAPPED_NUMBER = re.compile(r"(?:(?:np|numpy)\.(?:float|u?int)\d+|float|tensor)\(['\"]?([^()\[\]'\"]*)['\"]?\)")
_MODULE = re.compile(r"\b(?:np|numpy|math|torch)\.(?=nan|inf)", re.IGNORECASE)
_TOKEN = re.compile(r"[\[\](){},;]|[^\s\[\](){},;]+")
_ONE_LIST = re.compile(r"(?:\[|[({](?=[^,]*\Z))([^\[\](){}]*)[\])}]([^\[\]{}]*)")
_PARTNER = {"[": "]", "(": ")", "{": "}"}


def has_brackets(text: str) -> bool:
    """Whether `text` is a list, as against a table whose title happens to hold brackets."""
    start = _COMMENT.sub(" ", text[:100_000])
    starts_as_list = (opening := _opening(start)) and re.match(
        r"[\[({\s]+(?:[-+.\d\])}]|nan|inf|true|false|np\.|float|tensor)", start[opening.end() :], re.IGNORECASE
    )
    return bool(starts_as_list or re.search(r"\[\s*\[", start))


def _opening(text: str) -> re.Match[str] | None:
    return _OPENING.match(text) or _C_DECLARATION.match(text)


def read_brackets(text: str) -> Array:
    """Read the one array that `text` holds, in the shape that its brackets or its declaration give."""
    text = _COMMENT.sub(" ", text)
    if (opening := _opening(text)) is None:
        before = text.partition("[")[0].strip()
        raise PoolingError(f"Paste the list alone: {quoted(before)} before it is not understood.")
    body = re.sub(r"#.*", "", text[opening.end() :])
    body = _MODULE.sub("", _WRAPPED_NUMBER.sub(r"\1", body))
    if body.startswith("{"):  # in C, a leading zero marks octal
        body = re.sub(r"(?<![\w.])(?<![eEpP][-+])0([0-7]+)(?![\d.eE])", lambda m: hex(int(m[1], 8)), body)
    if (flat := _ONE_LIST.fullmatch(body)) and "tf.Tensor" not in opening[0]:
        body = _with_matlab_rows(flat[1], flat[2]) + flat[2]
    lists = _nested_lists(body)
    nested = lists[0] if len(lists) == 1 else lists
    _check_rectangular(nested)
    array = np.array(nested, np.float64)
    if opening.re is _C_DECLARATION:
        return _in_shape(_in_c_type(array, opening[1]), re.findall(r"\[\s*([^\[\]]*?)\s*\]", opening[1]))
    shape = re.search(r"shape\s*=\s*[(\[]([\d, ]*)", body)
    return _in_shape(array, re.findall(r"\d+", shape[1])) if shape else array


def _with_matlab_rows(inside: str, after: str) -> str:
    """Within one pair of brackets, a line break ends a row in MATLAB, but only wraps a list in Python and NumPy."""
    lines = [line for line in re.sub(r"\.\.\.[ \t]*\n", " ", inside).splitlines() if line.strip()]
    rows = [row for line in lines for row in line.split(";") if row.strip()]
    if ";" not in inside:
        is_python = all(line.rstrip().endswith(",") for line in lines[:-1])
        is_numpy = "," not in inside and ";" not in after and all(len(line) > 55 for line in lines[:-1])
        lengths = {len(row.replace(",", " ").split()) for row in rows}
        is_matrix = len(rows) > 1 and len(lengths) == 1 and lengths != {1}
        if is_matrix and (is_numpy or (is_python and ";" in after)):
            raise PoolingError(
                f"These {len(rows)} lines may be the rows of a matrix, or one wrapped list. "
                "End each row with a semicolon, or put the list on one line."
            )
        if is_python or is_numpy or lengths == {1}:
            return f"[{inside}]"
    return "[" + "".join(f"[{row}]" for row in rows) + "]"


def _in_c_type(array: Array, declaration: str) -> Array:
    """The values that the declared type holds: 0xFF is −1 as an int8_t."""
    dtype = next((dtype for name, dtype in _C_INTEGERS.items() if re.search(rf"\b{name}\b", declaration)), None)
    if dtype and (np.abs(array) < 2**32).all():
        return array.astype(np.int64).astype(dtype).astype(np.float64)
    if re.search(r"\bchar\b", declaration) and (array > 127).any():
        raise PoolingError("A char above 127 is negative on some machines. Declare it as int8_t or uint8_t.")
    return array


def _in_shape(array: Array, declared: list[str]) -> Array:
    """A flat list takes its declared shape. A size that is a name, or left out, is unknown."""
    sizes = [int(size) if re.fullmatch(r"[1-9]\d{,11}", size) else -1 for size in declared]
    if array.ndim == 1 and sizes and sizes.count(-1) <= (1 if sizes[1:] else 0) and len(sizes) <= DEEPEST:
        known = abs(math.prod(sizes))
        if array.size == known or (-1 in sizes and array.size % known == 0):
            return array.reshape(sizes)
    if len(sizes) > array.ndim or any(size not in (-1, n) for size, n in zip(sizes, array.shape, strict=False)):
        shape = " × ".join(size or "?" for size in declared)[:60]
        raise PoolingError(
            f"The shape is declared as {shape}, but the values are {times(array.shape)}. "
            "Give every value, and every size as a number."
        )
    return array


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
