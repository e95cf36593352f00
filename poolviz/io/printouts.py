"""Turn what pandas, R, MATLAB, LaTeX and a loop of printf print into plain rows of cells."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from poolviz.errors import PoolingError
from poolviz.io.cells import is_label, number_or_none, shortened
from poolviz.plan.checks import quoted
from poolviz.plan.layout import Array


class Row(NamedTuple):
    """One line of a table, with its number as an editor counts lines."""

    number: int
    text: str


_ASSIGNMENT = re.compile(r"\s*(\w+) ?\[(\d{1,9}(?:(?:, ?|\]\[)\d{1,9}){0,4})\] *[=:] *([^\s,;{\[]+)[,;]?\s*")
_R_POSITION = re.compile(r"\s*\[(\d+)\] +(?=[^\s\[,#%])")
_SERIES_FOOTER = re.compile(r"(?:(?:Name|Freq|Length): .*, )?dtype: \w+\s*")
_MATLAB_COLUMNS = re.compile(r"\s*Columns? \d+(?: (?:through|and) \d+)?:?\s*")
_MATLAB_SCALE = re.compile(r"\s*1\.0+(e[-+]\d+) +\*\s*")
_PAGE = re.compile(r"(?m)^(?:\w*\(:, ?:, ?\d.*=|, , \S+|\[:, :, \d.*=|# ndims: \d+|# nnz: \d+)\s*$")
_LATEX = re.compile(r"\\begin\{(\w*matrix|array|tabular)\*?\}(?:\[\w\])?(?:\{[lcr| ]+\})?")
_LATEX_WRAPPING = re.compile(r"\\(?:begin|end)\{(?:equation|align|center|table)\*?\}|\\(?:left|right|displaystyle)")
_LATEX_FRACTION = re.compile(r"(?<!\d)(?<!\d )\\[dt]?frac\{(\d{1,15})\}\{([1-9]\d{0,15})\}")
_LATEX_STYLE = re.compile(r"\\(?:hline|\w+rule|[,;! ])|\\(?:math|text)(?:bf|it|rm)?(?=\{)|[${}]")


def row_of(number: int, cells: Iterable[str]) -> Row:
    """Join cells with tabs, which then separate them and nothing else."""
    return Row(number, "\t".join(" ".join(cell.replace('"', "").split()) for cell in cells))


def is_r_vector(text: str) -> bool:
    """Whether `text` ends as R prints a vector, with a position such as [1] before its values."""
    return bool(_R_POSITION.match(text.rstrip().rpartition("\n")[2]))


def read_assignments(text: str) -> Array | None:
    """The array of lines such as `out[0][1] = 9`, one for each cell in order. None if the text starts another way."""
    if not _ASSIGNMENT.fullmatch(text.lstrip().partition("\n")[0]):
        return None
    rows = [Row(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    lines = [_ASSIGNMENT.fullmatch(row.text) for row in rows]
    places = [tuple(map(int, re.findall(r"\d+", line[2]))) for line in lines if line]
    shape, values = tuple(at + 1 for at in places[-1]), []
    for number, (row, line) in enumerate(zip(rows, lines, strict=True)):
        if not line or line[1] != lines[0][1] or (value := number_or_none(line[3])) is None:  # type: ignore[index]
            raise PoolingError(f"Row {row.number}, {quoted(row.text)}, is not a cell of the array. Paste one alone.")
        if math.prod(shape) != len(places) or places[number] != np.unravel_index(number, shape):
            raise PoolingError("Give every cell once, counted from 0, with the last index fastest.")
        values.append(value)
    return np.reshape(values, shape)


def read_latex(text: str) -> tuple[list[Row], bool] | None:
    """The rows of a LaTeX matrix or table, and whether they may have a header. None if `text` has neither."""
    if not (begin := _LATEX.search(text)):
        return None
    body, end, after = re.sub(r"(?<!\\)%.*", "", text[begin.end() :]).partition(rf"\end{{{begin[1]}")
    if not end:
        raise PoolingError(rf"\end{{{begin[1]}}} is missing. Was the paste cut off?")
    for around in (re.sub(r"%.*", "", text[: begin.start()]).rpartition("=")[2], after):
        if rest := _LATEX_WRAPPING.sub("", around).strip("\\[]()$*{}., \r\n\t"):
            raise PoolingError(f"Paste the matrix alone: {quoted(rest)} beside it is not understood.")
    if re.search(r"\\[cdlv]?dots", body):
        raise shortened()
    body = _LATEX_FRACTION.sub(lambda m: repr(int(m[1]) / int(m[2])), body)
    lines = (_LATEX_STYLE.sub("", line).replace(r"\infty", "inf") for line in re.split(r"\\\\(?:\[.{,9}?\])?", body))
    rows = [row_of(i, re.sub(r"-\s+", "-", line).split("&")) for i, line in enumerate(lines, 1) if line.strip()]
    return rows, begin[1] == "tabular"


def refuse_pages(text: str) -> None:
    """Refuse an array that R, MATLAB or Octave printed in parts whose order a table cannot keep."""
    pages = _PAGE.findall(text)
    if len(pages) > 1 or "#" in "".join(pages) or text.count("# name: ") > 1:
        raise PoolingError(
            "The text holds several pages or variables, or a sparse one. Paste one full matrix, or save a .mat file."
        )


def read_printout(rows: list[Row]) -> list[Row] | None:
    """The values of a pandas Series, an R vector, or a scaled or wrapped MATLAB matrix. None for anything else."""
    if _SERIES_FOOTER.fullmatch(rows[-1].text):
        titles = 0
        while titles < len(rows) - 2 and len(rows[titles].text) != len(rows[-2].text):  # its lines are equally long
            titles += 1
        _refuse_numbers_above(rows[:titles])
        return [row_of(row.number, row.text.split()[-1:]) for row in rows[titles:-1]]
    if is_r_vector(rows[-1].text):
        return _r_vector(rows)
    scales = [_MATLAB_SCALE.fullmatch(row.text) for row in rows[:5]]
    marks = [i for i, row in enumerate(rows) if _MATLAB_COLUMNS.fullmatch(row.text)]
    marks = marks or [i for i, scale in enumerate(scales) if scale]
    if not marks:
        return None
    _refuse_numbers_above([row for row in rows[: marks[0]] if not _MATLAB_SCALE.fullmatch(row.text)])
    exponent = next((scale[1] for scale in scales if scale), "")
    joined = _side_by_side([rows[i + 1 : end] for i, end in zip(marks, [*marks[1:], len(rows)], strict=True)])
    return [row_of(row.number, re.sub(r"(?<=\d)(?!\S)", exponent, row.text).split()) for row in joined]


def _r_vector(rows: list[Row]) -> list[Row]:
    first = next(i for i, row in enumerate(rows) if _R_POSITION.match(row.text))
    _refuse_numbers_above(rows[:first])
    values: list[Row] = []
    for row in rows[first:]:
        position, *cells = row.text.split()
        if position != f"[{len(values) + 1}]":
            raise PoolingError(f"Row {row.number} should begin with [{len(values) + 1}]. Paste one whole vector.")
        values += [Row(row.number, cell) for cell in cells]
    return values


def read_frame(rows: list[Row]) -> tuple[list[Row], list[Row]] | None:
    """The headings and rows of a printed data frame or R matrix, without its index. None for anything else.

    A frame's header is indented past the index, and each name ends where the numbers below it end.
    """
    margin = min(map(_indent, rows))
    rows = [Row(row.number, row.text[margin:]) for row in rows] if margin else rows
    if len(rows) > 1 and rows[0].text.startswith("[,"):  # its indent was lost in copying
        rows = [Row(rows[0].number, rows[0].text.rjust(len(rows[1].text))), *rows[1:]]
    top = next((i for i in range(min(len(rows) - 1, 20)) if _heads_a_frame(rows[i], rows[i + 1 : i + 3])), None)
    if top is None:
        return None
    _refuse_numbers_above(rows[:top])
    blocks: list[list[Row]] = []
    indexes: list[list[str]] = []
    for row in rows[top:]:
        if not blocks or (row.text[0] == " " and not row.text.lstrip().startswith("[")) or "[," in row.text:
            start = _indent(row)
            names = row.text.rstrip("\\ ").strip()
            blocks.append([row_of(row.number, names.split())])
            indexes.append([])
            continue
        words = list(re.finditer(r"\S+", row.text))
        if cells := [word[0] for word in words if word.end() > start]:
            blocks[-1].append(row_of(row.number, cells))
            indexes[-1].append(words[0][0])
        elif len(blocks[-1]) > 1:  # above the rows, such a line names the index
            raise PoolingError(f"Row {row.number} has no values.")
    if any(index != indexes[0] for index in indexes) or len({block[0].text for block in blocks}) < len(blocks):
        raise PoolingError("The text holds several tables, or one that is cut off. Paste one whole table.")
    header, *body = _side_by_side(blocks)
    return [*rows[:top], header], body


def _indent(row: Row) -> int:
    return len(row.text) - len(row.text.lstrip(" "))


def _heads_a_frame(header: Row, below: list[Row]) -> bool:
    start = _indent(header)
    row = below[0] if below[0].text[start:].strip() else below[-1]
    ends, names = ([word.end() for word in re.finditer(r"\S+", each.text)] for each in (row, header))
    if re.fullmatch(r"[\d \\]+", header.text):  # pandas pads numbered names to one length, on the right
        longest = max(map(len, header.text.split()))
        names += [word.start() + longest for word in re.finditer(r"\d+", header.text)]
    values = [end for end in ends if end > start]
    is_indexed = ends[0] < start and re.match(r"\S| +\[", row.text)
    return bool(is_indexed and values and {*values} <= {*names} and not re.search(r"[\t;]|\S,\s", header.text))


def _side_by_side(blocks: list[list[Row]]) -> list[Row]:
    if len({len(block) for block in blocks}) > 1:
        raise PoolingError("The blocks of columns have different numbers of rows. Was the paste cut off?")
    return [Row(parts[0].number, "\t".join(part.text for part in parts)) for parts in zip(*blocks, strict=True)]


def _refuse_numbers_above(titles: list[Row]) -> None:
    for row in titles:
        if not any(map(is_label, row.text.split())) or re.fullmatch(r"\S+ {3,}[-\d.]+", row.text):
            raise PoolingError(f"Row {row.number} is not lined up with the printout below it. Paste one whole array.")
