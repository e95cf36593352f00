"""Read an array from pasted text or a file."""

import math
import re
from typing import NamedTuple

import numpy as np

from poolviz.errors import PoolingError
from poolviz.io import formats
from poolviz.io.brackets import has_brackets, read_brackets
from poolviz.io.cells import plain
from poolviz.io.images import read_image
from poolviz.io.printouts import is_r_vector, read_assignments
from poolviz.io.size_limit import MOST_VALUES, check_size
from poolviz.io.table import Chooser, read_rows, read_table
from poolviz.io.text import decode_text
from poolviz.plan.layout import Array
from poolviz.plan.steps import times

# What was typed to print the array. Its line stays, empty, so that rows keep their numbers.
_PROMPT = re.compile(r"\A(?:>>>|In \[\d+\]:) +(?:print\()?[A-Za-z_][\w.]*(?:\(\))?\)? *(?=\n)")
_SHAPE_COMMENT = re.compile(r"\"?# shape: (\d{1,12}(?: x \d{1,12}){0,4})")


class Reading(NamedTuple):
    """An array that was read, and what is known of where it came from."""

    array: Array
    notes: tuple[str, ...] = ()  # what was left out
    was_text: bool = True  # and so had no dtype of its own
    is_image: bool = False  # and so is (frames, channels, height, width)
    dumped_as: str = ""  # the type of a raw dump


def read_text(text: str, most: int | None = MOST_VALUES, choose: Chooser | None = None) -> Reading:
    """Read a table, a list or a printout of at most `most` values. To read boxes, give `box_columns` as `choose`."""
    text = re.sub(r"(?m)^```\w*", "", plain(text).replace("\r\n", "\n").replace("\r", "\n"))  # a Markdown code fence
    text = _PROMPT.sub("", text)
    if most is not None and len(text) > 2 * most and max(map(text.count, ",;\t\n")) > most:
        check_size("The text", (max(map(text.count, ",;\t\n")),), most)
    if (cells := read_assignments(text)) is not None:
        return _checked(Reading(cells), most, choose)
    if not is_r_vector(text) and "\\begin" not in text and has_brackets(text):
        return _checked(Reading(read_brackets(text)), most, choose)
    declared = _SHAPE_COMMENT.match(text)
    table, notes = read_table(text, choose, is_declared=bool(declared))
    shape = tuple(int(size) for size in declared[1].split(" x ")) if declared else _signal_or_plane(table)
    if math.prod(shape) != table.size:
        raise PoolingError(f"Row 1 gives the shape {times(shape)}, but {table.size} values follow.")
    return _checked(Reading(table.reshape(shape), tuple(notes)), most, choose)


def read_file(content: bytes, most: int | None = MOST_VALUES, choose: Chooser | None = None) -> Reading:
    """Read an array file, a workbook, an image or text, told apart by content. The arguments are as in `read_text`."""
    stored = formats.read_known(content, most)
    if isinstance(stored, list):
        table, notes = read_rows(stored, "\t", choose)
        return _checked(Reading(table.reshape(_signal_or_plane(table)), tuple(notes)), most, choose)
    if stored is not None:
        return _checked(Reading(stored, was_text=False), most, choose)
    if image := read_image(content, most):
        return Reading(*image, was_text=False, is_image=True)
    refusal = f"The file is neither text, such as .csv, nor {formats.NAMES}, nor an image."
    return read_text(decode_text(content, refusal), most, choose)


def _signal_or_plane(table: Array) -> tuple[int, ...]:
    return (table.size,) if 1 in table.shape else table.shape


def _checked(reading: Reading, most: int | None, choose: Chooser | None) -> Reading:
    array, notes = reading.array, reading.notes
    check_size("The array", array.shape, most)
    if not array.size:
        raise PoolingError("There are no numbers here.")
    if not 1 <= array.ndim <= 5:
        raise PoolingError(f"The array has {array.ndim} axes, and pooling takes one to five.")
    if choose and array.shape[-1] == 4:
        array, notes = np.insert(array, 0, 0, axis=-1), (*notes, "The boxes have no batch index, so it is 0.")
    return reading._replace(array=array.astype(array.dtype.newbyteorder("="), copy=False), notes=notes)


def narrowed_if_lossless(array: Array) -> Array:
    """Convert typed numbers to float32, which the frameworks use, unless that would change a digit."""
    with np.errstate(all="ignore"):
        narrow = array.astype(np.float32)
        changed = array[(narrow != array) & ~np.isnan(array)]
        scaled = changed / 10 ** (np.floor(np.log10(np.abs(changed))) - 5)  # float32 holds six digits
        in_range = (np.abs(changed) > 1e-37) & (np.abs(changed) < 1e38)
    return narrow if (in_range & (np.abs(scaled - np.round(scaled)) < 1e-9)).all() else array
