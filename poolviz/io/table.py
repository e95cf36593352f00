"""Read rows of separated numbers: a CSV file, or cells pasted from a spreadsheet."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from poolviz.errors import PoolingError
from poolviz.io.cells import number_or_none, shortened, two_readings
from poolviz.plan.layout import Array
from poolviz.plan.options import quoted
from poolviz.plan.steps import counted, listed

_INDEX_HEADINGS = {"", "#", "id", "idx", "index", "no", "no.", "nr", "row", "unnamed: 0"}
_MISSING = re.compile(r"n/?a|null|none|#.+", re.IGNORECASE)
_NUMERAL = re.compile(r"[-+]?(?:[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?|nan|inf(?:inity)?)|true|false", re.IGNORECASE)
_SKIPPED_LINE = re.compile(r"[\s,;|\"]*|\s*#(?![,;\t]|[A-Z/0]+[!?]|N/A).*|\"?sep=.\"?|[-\s|:=+]{3,}")


class Row(NamedTuple):
    number: int  # as an editor counts lines
    text: str


Splitter = Callable[[Row], list[str]]
Chooser = Callable[[list[str]], list[int] | None]  # from a header, the columns to read, in order


def read_table(text: str, choose: Chooser | None = None) -> tuple[Array, list[str]]:
    """The numbers, and a sentence for each thing around them that was left out."""
    rows = [Row(i, line) for i, line in enumerate(text.splitlines(), 1) if not _SKIPPED_LINE.fullmatch(line)]
    if not rows:
        raise PoolingError("There are no numbers here.")
    rows = _with_semicolon_rows(rows)
    separator = _separator(rows)

    def split(row: Row) -> list[str]:
        return _split(row, separator)

    first = _first_row_of_numbers(rows, split)
    headings, body = rows[:first], rows[first:]
    columns = [i for i, cell in enumerate(split(body[0])) if cell]
    notes = []
    if headings:
        which = f"{'row' if first == 1 else 'rows'} {listed(row.number for row in headings)}"
        notes.append(f"Left out {which}: a title or header.")
    if choose and headings and (chosen := choose(header := split(headings[-1]))):
        if others := [quoted(name) for j, name in enumerate(header) if name and j not in chosen]:
            notes.append(f"Left out {listed(others[:8])}.")
        return _named_columns(header, chosen, body, separator), notes
    skipped = None
    if _has_index_column(headings, body, columns, split):
        skipped = columns.pop(0)
        notes.append("Left out the first column: it names the rows.")
    elif not headings:
        _refuse_numbered_header(body, split)
    named = [j for j, cell in enumerate(split(headings[-1])) if cell and j > columns[0]] if headings else []
    if len(named) < len(columns) - 1 or separator is None:  # a title, whose words are no column names
        named = []
    if empty := sorted({*range(columns[0], columns[-1]), *named} - {*columns}):
        notes.append(f"Left out column {listed(j + 1 for j in empty[:8])}: it is empty.")
    spelling = _Spelling(body, separator, columns)
    values = np.empty((len(body), len(columns)))
    for i, row in enumerate(body):
        cells = split(row)
        if [j for j, cell in enumerate(cells) if cell and j != skipped] != columns:
            raise _mismatch(row, cells, body[0], columns, skipped)
        values[i] = [spelling.number(cells[j], row, j) for j in columns]
    return values, notes


def _named_columns(header: list[str], chosen: list[int], body: list[Row], separator: str | None) -> Array:
    table = [_split(row, separator) for row in body]
    # A printout has no name above its index.
    shift = len(table[0]) == len(header) + 1 and separator is None and _counts_up([cells[0] for cells in table])
    for row, cells in zip(body, table, strict=True):
        if len(cells) <= max(chosen) + shift or any(cells[len(header) + shift :]):
            raise PoolingError(
                f"Row {row.number} has {counted(len(cells), 'value')}, but the header has {len(header)}."
            )
    columns = [j + shift for j in chosen]
    spelling = _Spelling(body, separator, columns)
    return np.array(
        [[spelling.number(cells[j], row, j) for j in columns] for row, cells in zip(body, table, strict=True)]
    )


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


def _separator(rows: list[Row]) -> str | None:
    """None stands for runs of spaces. Titles and quoted cells have no say."""
    numeric = [row.text for row in rows[-50:] if re.match(r"[\s,;|\"]*[-+.]*\d[^a-df-zA-DF-Z]*$", row.text)]
    sample = re.sub(r'"[^"\n]*"', "0", "\n".join(line.strip() for line in numeric or [rows[-1].text]))
    if re.search(r"\d [-+]?\d", sample) and "\t" in sample and not re.search(r"[,;]|\d \d{3}\b", sample):
        return None
    for separator in ";|\t":
        if separator in sample and not (separator == "\t" and ",\t" in sample):
            return separator
    spaces_separate = re.search(r"\d +[-+]?\d", sample) and not re.search(r",\s|,\S*,", sample)
    if "," in sample and not spaces_separate:
        return ","
    return None


def _split(row: Row, separator: str | None) -> list[str]:
    if '"' not in row.text:
        return [cell.strip() for cell in row.text.split(separator)]
    try:
        (cells,) = csv.reader([row.text.strip(" ")], delimiter=separator or " ", skipinitialspace=True)
    except csv.Error as error:
        raise PoolingError(f"Row {row.number} cannot be read: {error}.") from None
    return [cell.strip() for cell in cells]


def _is_label(cell: str) -> bool:
    is_word = re.match(r"[^-+.\d]*[^\W\d]", cell) or cell == "#"
    return bool(is_word and not _NUMERAL.fullmatch(cell) and not _MISSING.fullmatch(cell))


def _counts_up(cells: list[str]) -> bool:
    return any(cells == [str(i + start) for i in range(len(cells))] for start in (0, 1))


def _first_row_of_numbers(rows: list[Row], split: Splitter) -> int:
    last = [cell for cell in split(rows[-1]) if cell]
    for i, row in enumerate(rows):
        cells = split(row)
        filled = [cell for cell in cells if cell]
        numerals = sum(bool(_NUMERAL.fullmatch(cell)) for cell in filled)
        labels = sum(map(_is_label, filled))
        is_title = labels and (not numerals or (_is_label(filled[0]) and len(filled) != len(last)))
        if not is_title and not _numbers_the_columns(cells, rows[i + 1 :], split):
            return i
    raise PoolingError(f"There are no numbers here: row {rows[0].number} is {quoted(rows[0].text)}.")


def _numbers_the_columns(cells: list[str], below: list[Row], split: Splitter) -> bool:
    """pandas writes 0, 1, 2 above the columns, with nothing above its index."""
    numbered = cells[1:] if cells and cells[0].lower() in _INDEX_HEADINGS else cells
    if not below or not _counts_up(numbered) or len(split(below[0])) != len(numbered) + 1:
        return False
    index = [split(row)[0] for row in below]
    return _counts_up(index) or all(map(_is_label, index))


def _has_index_column(headings: list[Row], body: list[Row], columns: list[int], split: Splitter) -> bool:
    if len(columns) < 2:
        return False

    def first_column() -> list[str]:
        return ["".join(split(row)[columns[0] : columns[0] + 1]) for row in body]

    if _is_label(split(body[0])[columns[0]]):
        return (len(body) > 1 or bool(headings)) and all(map(_is_label, first_column()))
    if not headings:
        return False
    header = split(headings[-1])
    names = [cell for cell in header if cell]
    one_short = len(names) == len(columns) - 1 and len(header) == len(names) and len(names) > 1
    unnamed = len(header) > columns[-1] and header[columns[0]].lower() in _INDEX_HEADINGS
    if unnamed and len(names) >= len(columns) - 1:
        return True
    return one_short and len(body) > 1 and _counts_up(first_column())


def _refuse_numbered_header(body: list[Row], split: Splitter) -> None:
    top = split(body[0])
    if len(body) > 1 and len(top) > 2 and top[0] == "0" and _counts_up(top):
        below = (cell for row in body[1:] for cell in split(row))
        if all("." in cell for cell in below):
            raise PoolingError(
                f"Row {body[0].number} counts 0, 1, 2 and may be a header. Delete it if so; "
                "if it is data, write its first cell as 0.0."
            )


def _mismatch(row: Row, cells: list[str], top: Row, columns: list[int], skipped: int | None) -> PoolingError:
    filled = [j for j, cell in enumerate(cells) if cell and j != skipped]
    if "..." in row.text:
        return shortened()
    if not any(_NUMERAL.fullmatch(cell) for cell in cells):
        return PoolingError(f"Row {row.number} holds text, not numbers: {quoted(row.text.strip())}.")
    column = min(set(filled) ^ set(columns))
    short, others = (row, filled) if column in columns else (top, columns)
    if column < max(others, default=-1):
        return PoolingError(f"Row {short.number}, column {column + 1} is empty.")
    return PoolingError(
        f"Row {row.number} has {counted(len(filled), 'value')}, but row {top.number} has {len(columns)}."
    )


class _Spelling:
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
