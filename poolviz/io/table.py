"""Read rows of separated numbers: a CSV file, or cells pasted from a spreadsheet."""

import csv
import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from poolviz.errors import PoolingError
from poolviz.io import headers, printouts
from poolviz.io.cells import NUMERAL, is_label, number_or_none, shortened, two_readings
from poolviz.io.printouts import Row
from poolviz.plan.checks import quoted
from poolviz.plan.layout import Array
from poolviz.plan.steps import counted, listed

_BLANK = re.compile(r"(?!\"\"$)[\s,;|\"]*|\"?sep=.\"?|[-\s|:=+]{3,}|, , \d+")  # a lone "" is one empty cell
_COMMENT = re.compile(r"\s*(?:#(?![,;\t]|[A-Z/0]+[!?]|N/A)|%|//)[#%\s]*(.*)|\"(# shape: .*)")
_ASSIGNMENT = re.compile(r"\s*(?:>+\s*)?(?!shape|size|dim)[^\W\d][\w. ]{,40}(?:=|:|<-)\s*(?=\S)", re.IGNORECASE)
_ONE_COMMA = re.compile(r"[-+]?(?:0|[1-9]\d*|[1-9]\d{,2}(?:\.\d{3})+)(?:,\d+(?:[eE][-+]?\d+)?)?")
_INDEX_NOTE = "Left out the first column: it names the rows."

# From a header and the table's width, the columns to read, in order. None reads them all.
Chooser = Callable[[list[str], int], list[int] | None]
Table = tuple[Array, list[str]]  # the numbers, and a sentence for each thing around them that was left out


def read_table(text: str, choose: Chooser | None = None, is_declared: bool = False) -> Table:
    """Read separated values, a LaTeX matrix, or a printout. A table whose shape `is_declared` has no header."""
    if latex := printouts.read_latex(text):
        return read_rows(latex[0], "\t", choose, may_have_header=latex[1])
    printouts.refuse_pages(text)
    lines = [Row(i, line) for i, line in enumerate(text.splitlines(), 1) if not _BLANK.fullmatch(line)]
    rows = [row for row in lines if not _COMMENT.fullmatch(row.text)]
    if not rows:
        raise PoolingError("There are no numbers here.")
    if (values := printouts.read_printout(rows)) is not None:
        return read_rows(values, "\t", may_have_header=False)
    if frame := printouts.read_frame(rows):
        array, notes = _read_body(frame[0], frame[1], "\t", choose, may_have_index=False)
        return array, [*notes, _INDEX_NOTE]
    numbers = _with_semicolon_rows(_without_assignment(rows))
    is_code = not rows[0].text.startswith(numbers[0].text) or len(numbers) > len(rows)
    comments = [Row(row.number, found[1] or "") for row in lines[:50] if (found := _COMMENT.fullmatch(row.text))]
    separator = _separator(numbers, is_declared)
    array, notes = read_rows(numbers, separator, choose, not (is_declared or is_code), [] if is_declared else comments)
    if re.search(r"\n(?<=\d\n)(?:[,;]+\n)+[-.\d]", text):  # a spreadsheet's blank row, or pandas' row of NaN
        notes.append("Left out the rows whose cells are all empty. Write nan for a missing value.")
    return array, notes


def read_rows(
    rows: list[Row],
    separator: str | None,
    choose: Chooser | None = None,
    may_have_header: bool = True,
    comments: Sequence[Row] = (),
) -> Table:
    """Read rows whose separator is known. `choose` also looks for a header among the `comments`."""
    if not rows:
        raise PoolingError("There are no numbers here.")
    first = headers.first_row_of_numbers(rows, partial(_split, separator=separator)) if may_have_header else 0
    return _read_body(rows[:first], rows[first:], separator, choose, may_have_header, comments)


def _read_body(
    headings: list[Row],
    body: list[Row],
    separator: str | None,
    choose: Chooser | None,
    may_have_index: bool,
    comments: Sequence[Row] = (),
) -> Table:
    split = partial(_split, separator=separator)
    if not body or not (columns := [j for j, cell in enumerate(split(body[0])) if cell]):
        raise PoolingError(f"Row {body[0].number} is empty." if body else "There are no numbers here.")
    notes = []
    if headings:
        which = f"{'row' if len(headings) == 1 else 'rows'} {listed(row.number for row in headings)}"
        notes.append(f"Left out {which}: a title or header.")
    for row in [*reversed(headings), *reversed(comments)]:
        header = _header_cells(row, separator)
        if choose and (chosen := choose(header, len(split(body[0])))):
            if others := [quoted(name) for j, name in enumerate(header) if name and j not in chosen]:
                notes.append(f"Left out {listed(others[:8])}.")
            return _named_columns(header, chosen, body, separator), notes
    skipped = None
    if may_have_index and headers.has_index_column(headings, body, columns, split):
        skipped = columns.pop(0)
        notes.append(_INDEX_NOTE)
    named = [j for j, cell in enumerate(split(headings[-1])) if cell and j >= columns[0]] if headings else []
    if len(named) < len(columns):  # a title, whose words are no column names
        named = []
    if separator and may_have_index and (empty := sorted({*range(columns[0], columns[-1]), *named} - {*columns})):
        notes.append(f"Left out column {listed(j + 1 for j in empty[:8])}: it is empty.")
    marks = _NumberFormat(body, separator, columns)
    values = np.empty((len(body), len(columns)))
    for i, row in enumerate(body):
        cells = split(row)
        if [j for j, cell in enumerate(cells) if cell and j != skipped] != columns:
            raise _mismatch(row, cells, body[0], columns, skipped)
        values[i] = [marks.number(cells[j], row, j) for j in columns]
    if may_have_index and skipped is None and not named:
        headers.refuse_unclear_header(body, columns, split)
    return values, notes


def _header_cells(row: Row, separator: str | None) -> list[str]:
    """A header written by hand, as for np.savetxt, may have a separator of its own, and a lead such as "columns:"."""
    cells = _split(Row(row.number, re.sub(r"^[\w ]+: (?!\d)", "", row.text)), separator)
    is_one_phrase = len(cells) == 1 or separator is None
    return re.findall(r"[^\s,;]+", " ".join(cells)) if is_one_phrase else cells


def _named_columns(header: list[str], chosen: list[int], body: list[Row], separator: str | None) -> Array:
    table = [_split(row, separator) for row in body]
    # A printout has no name above its index.
    is_indexed = all(cells[:1] == [str(i + (table[0][0] == "1"))] for i, cells in enumerate(table))
    shift = len(table[0]) == len(header) + 1 and separator in (None, "\t") and is_indexed and len(table) > 1
    for row, cells in zip(body, table, strict=True):
        if len(cells) <= max(chosen) + shift or any(cells[len(header) + shift :]):
            raise PoolingError(
                f"Row {row.number} has {counted(len(cells), 'value')}, but the header has {len(header)}."
            )
    columns = [j + shift for j in chosen]
    marks = _NumberFormat(body, separator, columns)
    return np.array([[marks.number(cells[j], row, j) for j in columns] for row, cells in zip(body, table, strict=True)])


def _without_assignment(rows: list[Row]) -> list[Row]:
    """In `X = 1 2 3` above more rows, the name is no title: the numbers are the first row."""
    for i, row in enumerate(rows):
        name = _ASSIGNMENT.match(row.text)
        rest = row.text[name.end() :] if name else row.text
        cells = re.findall(r"[^\s,;]+", rest)
        if not all(map(NUMERAL.fullmatch, cells)):
            continue
        below = re.findall(r"[^\s,;]+", rows[i + 1].text) if rows[i + 1 : i + 2] else []
        if not name or any(map(is_label, below)) or len(cells) == 1 < len(below):
            return rows
        if len(cells) == 1 == len(below):
            raise PoolingError(f"{quoted(row.text)} may be a title or the first value. Delete the row, or its name.")
        return [*rows[:i], Row(row.number, rest), *rows[i + 1 :]]
    return rows


def _with_semicolon_rows(rows: list[Row]) -> list[Row]:
    """Semicolons may end rows, as in MATLAB, instead of separating cells."""
    parts = rows[0].text.strip("; ").split(";")
    if len(rows) == 1 and len(parts) > 1:
        if all(re.search(r"[\d.],? +[-+.\d]|,.*,", part) for part in parts):
            return [Row(i, part) for i, part in enumerate(parts, 1)]
        if all("," in part for part in parts):
            raise PoolingError(
                f"{quoted(rows[0].text)} may be one row with decimal commas, or several rows. "
                "Put each row on its own line, or use decimal points."
            )
    if all(";" not in row.text.rstrip("; ") for row in rows):
        return [Row(row.number, row.text.rstrip("; ")) for row in rows]
    return rows


def _separator(rows: list[Row], is_declared: bool) -> str | None:
    """Find what separates the cells, ignoring titles and quoted cells. None stands for runs of spaces."""
    numeric = [row.text for row in rows[-50:] if re.match(r"[\s,;|\"]*[-+.]*\d[^a-df-zA-DF-Z]*$", row.text)]
    sample = re.sub(r'"[^"\n]*"', "0", "\n".join(line.strip() for line in numeric or [rows[-1].text]))
    if re.search(r"\d [-+]?\d", sample) and "\t" in sample and not re.search(r"[,;]|\d \d{3}\b", sample):
        return None
    for separator in ";|\t":
        if separator in sample and not (separator == "\t" and ",\t" in sample):
            return separator
    spaces_separate = re.search(r"\d +[-+]?\d", sample) and not re.search(r",\s|,\S*,", sample)
    if "," in sample and not spaces_separate:
        return "\t" if not is_declared and _has_decimal_commas(rows) else ","
    return None


def _has_decimal_commas(rows: list[Row]) -> bool:
    """Whether lines such as 0,05 are one column, as against two columns of whole numbers."""
    lines = [row.text.strip() for row in rows]
    first = next((i for i, line in enumerate(lines) if not any(map(is_label, line.split(",")))), 0)
    titles, body = lines[:first], lines[first:]
    if not all(map(_ONE_COMMA.fullmatch, body)):
        return False
    if any(re.search(r",0\d|^-0,", line) for line in body):  # no one writes a whole number so
        return True
    if (titles and "," not in titles[-1]) or (not titles and len(body) > 1 and all(line[:2] == "0," for line in body)):
        raise PoolingError(
            f"{quoted(max(body, key=len))} may be one number with a decimal comma, or two "
            "numbers. Use decimal points, or put a space after each comma."
        )
    return False


def _split(row: Row, separator: str | None) -> list[str]:
    text = row.text.strip().removeprefix("|").removesuffix("|") if separator == "|" else row.text  # as in Markdown
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    try:
        (cells,) = csv.reader([text.strip(" ")], delimiter=separator or " ", skipinitialspace=True)
    except csv.Error as error:
        raise PoolingError(f"Row {row.number} cannot be read: {error}.") from None
    return [cell.strip() for cell in cells]


def _mismatch(row: Row, cells: list[str], top: Row, columns: list[int], skipped: int | None) -> PoolingError:
    filled = [j for j, cell in enumerate(cells) if cell and j != skipped]
    if "..." in row.text:
        return shortened()
    if filled and not any(NUMERAL.fullmatch(cell) for cell in cells):
        return PoolingError(f"Row {row.number} holds text, not numbers: {quoted(row.text.strip())}.")
    column = min(set(filled) ^ set(columns))
    short, others = (row, filled) if column in columns else (top, columns)
    if column < max(others, default=-1):
        is_corner = short.number == 1 and column == 0
        advice = " If the row is a header, write index there." if is_corner else " Write nan for a missing value."
        return PoolingError(f"Row {short.number}, column {column + 1} is empty.{advice}")
    return PoolingError(
        f"Row {row.number} has {counted(len(filled), 'value')}, but row {top.number} has {len(columns)}."
    )


class _NumberFormat:
    """Whether the table's commas and points mark decimals or thousands, as its own cells show."""

    _DECIMAL_COMMA = re.compile(r"(?<![\d,])(?:0|\d{4,})?,\d|,\d{1,2}(?![\d,])|,\d{4}|\.\d{3},\d|,\d+[eE]")
    _DECIMAL_POINT = re.compile(r"(?<![\d.])(?:0|\d{4,})?\.\d|\.\d{1,2}(?![\d.])|\.\d{4}|,\d{3}[.,]\d")

    def __init__(self, body: list[Row], separator: str | None, columns: list[int]) -> None:
        self.mark: str | None = "."
        with_commas = [row for row in body if "," in row.text and (separator != "," or '"' in row.text)]
        if with_commas:
            wanted = set(columns)
            cells = (cell for row in body for j, cell in enumerate(_split(row, separator)) if j in wanted)
            text = " ".join(cells)
            comma, point = self._DECIMAL_COMMA.search(text), self._DECIMAL_POINT.search(text)
            self.mark = "," if comma else "." if point or "," not in text else None
            self.points_group = bool(re.search(r"\.\d{3}[.,]\d", text)) and not point

    def number(self, cell: str, row: Row, column: int) -> float:
        if self.mark == "." and (value := number_or_none(cell)) is not None:
            return value
        place = f"Row {row.number}, column {column + 1}"
        if not cell:
            raise PoolingError(f"{place} is empty.")
        if "..." in cell:
            raise shortened()
        groups = ".' " if self.mark == "," else ",' "
        grouped = re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:([{groups}])\d{{3}})+(?:[.,]\d*)?", cell)
        if grouped and (self.mark is None or (grouped[1] == "." and not self.points_group)):
            raise PoolingError(f"{place}: {two_readings(cell)}")
        digits = cell.replace(grouped[1], "") if grouped else cell
        value = number_or_none(digits.replace(",", ".") if self.mark == "," else digits)
        if value is None:
            raise PoolingError(f"{place}: {quoted(cell)} is not a number.")
        return value
