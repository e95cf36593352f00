"""Tell a table's numbers from its titles, header and index, and refuse a table where that is unclear."""

import re
from collections.abc import Callable

from poolviz.errors import PoolingError
from poolviz.io.cells import NUMERAL, is_label
from poolviz.io.printouts import Row
from poolviz.plan.checks import quoted

Splitter = Callable[[Row], list[str]]

_INDEX_HEADINGS = {"", "#", "id", "idx", "index", "no", "no.", "nr", "row", "unnamed: 0"}


def first_row_of_numbers(rows: list[Row], split: Splitter) -> int:
    """How many rows of titles and headers stand above the numbers."""
    width = sum(map(bool, split(rows[-1])))
    for i, row in enumerate(rows):
        filled = [cell for cell in split(row) if cell]
        if not filled and any(is_label(cell) for below in rows[i + 1 : i + 2] for cell in split(below)):
            continue
        numerals = [bool(NUMERAL.fullmatch(cell)) for cell in filled]
        is_phrase = any(map(is_label, filled[:1])) and (len(filled) != width or "=" in filled)
        is_title = is_phrase or (any(map(is_label, filled)) and not any(numerals))
        if not is_title and not _numbers_the_columns(row, rows[i + 1 :], split):
            return i
        ends_as_data = numerals[-2:] == [True, True] or (width == 1 and re.search(r" [-+]?\d+[.,]\d+$", row.text))
        if is_title and ends_as_data and not re.match(r"\W*(shape|size|dim)", row.text, re.IGNORECASE):
            raise PoolingError(
                f"Row {row.number}, {quoted(row.text)}, may be a title or numbers. Delete the row, or its words."
            )
    raise PoolingError(f"There are no numbers here: row {rows[0].number} is {quoted(rows[0].text)}.")


def has_index_column(headings: list[Row], body: list[Row], columns: list[int], split: Splitter) -> bool:
    """Whether the first of `columns` names the rows, and so holds no data."""
    if len(columns) < 2 or not (headings or is_label(split(body[0])[columns[0]])):
        return False
    index = ["".join(split(row)[columns[0] : columns[0] + 1]) for row in body]
    if is_label(index[0]):
        return (len(body) > 1 or bool(headings)) and all(map(is_label, index))
    header = split(headings[-1])
    names = [cell for cell in header if cell]
    if len(header) > columns[-1] and header[columns[0]].lower() in _INDEX_HEADINGS:
        if not header[columns[1]] and header[columns[-1]]:
            raise PoolingError("The first columns have no names, and may be an index. Name them, or delete them.")
        return len(names) >= len(columns) - 1
    if len(names) == 1 and len(headings) > 1 and headings[-1].text.endswith("  "):  # pandas pads its index's name
        return True
    if not len(names) == len(header) == len(columns) - 1:
        return False
    if not any(map(is_label, names)) or (body[0].text.startswith('"') and body[0].text.count('"') == 2):
        return True
    may_be_frame = (len(names) > 1 or "  " in body[0].text) and (len(body) > 1 or index == ["0"])
    is_numbered = may_be_frame and _counts_up(index)
    is_spaced = re.search(r"\S(  +|\t)\S", headings[-1].text)
    if bool(is_spaced) != is_numbered:
        raise PoolingError(
            f"Row {headings[-1].number} has one name fewer than there are columns, so the first column may be an "
            "index. Name it index if so, or delete that row."
        )
    return is_numbered


def refuse_unclear_header(body: list[Row], columns: list[int], split: Splitter) -> None:
    """Refuse a table with no header whose first row, or first column, may be pandas' numbering."""
    top = [split(body[0])[j] for j in columns]
    if len(body) > 1 and _counts_up(top):
        below = [cell for row in body[1:] for cell in split(row)[columns[0] :] if cell]
        is_ramp = len(top) > 1 and _counts_up(top + below)
        is_typed = body[0].text == " ".join(top) and len(top) > 1  # pandas writes commas, or wider gaps
        if not is_ramp and ((top[0] == "0" and not is_typed) or (len(top) > 1 and _are_printed_floats(below))):
            raise PoolingError(
                f"Row {body[0].number} is {quoted(', '.join(top))} and may be a header, as pandas writes. Delete it "
                f"if so; if it is data, write its first cell as {top[0]}.0."
            )
    is_series = len(body) > 1 and all(re.fullmatch(r"\d+ {3,}\S+", row.text) for row in body)
    if is_series and _counts_up([split(row)[0] for row in body]):
        raise PoolingError(
            "The first column counts up and may be the index of a pandas Series. Paste its last line, with the "
            "dtype, too; if it is data, put commas between the columns."
        )


def _counts_up(cells: list[str]) -> bool:
    is_whole = cells and re.fullmatch(r"\d{1,18}", cells[0])
    return bool(is_whole) and all(cell == str(i) for i, cell in enumerate(cells, int(cells[0])))


def _are_printed_floats(cells: list[str]) -> bool:
    """A program that writes 2.0, or many digits, would not write a row of its data as bare whole numbers."""
    return all("." in cell for cell in cells) and any(re.search(r"\.(0+|\d{6,})$", cell) for cell in cells)


def _numbers_the_columns(row: Row, below: list[Row], split: Splitter) -> bool:
    """pandas writes 0, 1, 2 above the columns, with nothing above its index."""
    cells = split(row)
    has_corner = bool(cells) and cells[0].lower() in _INDEX_HEADINGS
    numbered = cells[1:] if has_corner else cells
    if not below or not _counts_up(numbered) or len(split(below[0])) != len(numbered) + 1:
        return False
    table = [split(row) for row in below]
    index = [cells[0] for cells in table]
    if not has_corner:  # or the row is data, and lacks a value
        return numbered[0] == "0" and (all(map(is_label, index)) or (_counts_up(index) and index[0] == "0"))
    is_whole_or_named = all(cell.isdecimal() or is_label(cell) for cell in index)
    starts_as_usual = numbered[0] == "0" or (numbered[0] == "1" and (_counts_up(index) or is_label(index[0])))
    return is_whole_or_named and (starts_as_usual or _are_printed_floats([cell for row in table for cell in row[1:]]))
