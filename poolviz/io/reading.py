"""An array from pasted text or a file."""

import io
import math
import re
import tokenize
import zipfile
import zlib
from typing import IO, NamedTuple

import numpy as np
from charset_normalizer import from_bytes

from poolviz.engines.dtypes import as_numbers
from poolviz.errors import PoolingError
from poolviz.io.brackets import has_brackets, read_brackets
from poolviz.io.cells import plain
from poolviz.io.images import SIGNATURES, read_image
from poolviz.io.size_limit import MOST_VALUES, check_size
from poolviz.io.table import Chooser, read_table
from poolviz.plan.layout import Array
from poolviz.plan.options import quoted
from poolviz.plan.steps import listed, times

_SHAPE_COMMENT = re.compile(r"\"?# shape: (\d{1,12}(?: x \d{1,12}){0,4})")
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


class Reading(NamedTuple):
    array: Array
    notes: tuple[str, ...] = ()  # what was left out
    was_text: bool = True  # and so had no dtype of its own
    is_image: bool = False


def read_text(text: str, most: int | None = MOST_VALUES, choose: Chooser | None = None) -> Reading:
    text = re.sub(r"(?m)^```\w*", "", plain(text))  # a Markdown code fence
    if most is not None and len(text) > 2 * most and max(map(text.count, ",;\t\n")) > most:
        check_size("The text", (max(map(text.count, ",;\t\n")),), most)
    if has_brackets(text):
        return _checked(read_brackets(text), most)
    table, notes = read_table(text, choose)
    if declared := _SHAPE_COMMENT.match(text):
        shape = tuple(int(size) for size in declared[1].split(" x "))
        if math.prod(shape) != table.size:
            raise PoolingError(f"Row 1 gives the shape {times(shape)}, but {table.size} values follow.")
        return _checked(table.reshape(shape), most, *notes)
    return _checked(table.ravel() if 1 in table.shape else table, most, *notes)


def read_file(content: bytes, most: int | None = MOST_VALUES, choose: Chooser | None = None) -> Reading:
    """Reads .npy, .npz, PNG, JPEG and text, told apart by their content."""
    try:
        if content.startswith(np.lib.format.MAGIC_PREFIX):
            return _checked(_read_npy(io.BytesIO(content), len(content), most), most)._replace(was_text=False)
        if content.startswith(b"PK\x03\x04"):
            return _checked(_read_npz(content, most), most)._replace(was_text=False)
    except PoolingError:
        raise
    except MemoryError:
        raise PoolingError("The file's array does not fit in memory.") from None
    except (ValueError, TypeError, EOFError, RuntimeError, SyntaxError, OSError) as error:
        raise _damaged(error) from None
    except (zipfile.BadZipFile, zlib.error, tokenize.TokenError) as error:
        raise _damaged(error) from None
    if content.startswith(SIGNATURES):
        array, notes = read_image(content, most)
        return Reading(array, notes, was_text=False, is_image=True)
    text = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise PoolingError("The file is neither text, such as .csv, nor a NumPy .npy or .npz file, nor a PNG or JPEG.")
    return read_text(str(text), most, choose)


def _damaged(error: Exception) -> PoolingError:
    return PoolingError(f"The NumPy file is damaged: {str(error)[:120]}")


def _read_npy(file: IO[bytes], length: int, most: int | None) -> Array:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    as_numbers(np.empty(0, dtype))
    check_size("The array", shape, most)
    if math.prod(shape) * dtype.itemsize > length - file.tell():
        raise PoolingError(f"The file is cut off: it is too short for its array of {times(shape)}.")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_npz(content: bytes, most: int | None) -> Array:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise PoolingError("The file is a zip archive with no NumPy array. Save a spreadsheet as .csv.")
        if len(members) > 1:
            names = listed(quoted(member.filename[:-4]) for member in members[:6])
            raise PoolingError(f"The file holds {len(members)} arrays ({names}). Save one with np.save.")
        with archive.open(members[0]) as file:
            return _read_npy(file, members[0].file_size, most)


def _checked(array: Array, most: int | None, *notes: str) -> Reading:
    check_size("The array", array.shape, most)
    if not array.size:
        raise PoolingError("There are no numbers here.")
    if not 1 <= array.ndim <= 5:
        raise PoolingError(f"The array has {array.ndim} axes, and pooling takes one to five.")
    return Reading(array.astype(array.dtype.newbyteorder("="), copy=False), notes)


def narrowed_if_lossless(array: Array) -> Array:
    """Typed numbers as float32, which the frameworks use, unless that would change a digit."""
    with np.errstate(all="ignore"):
        narrow = array.astype(np.float32)
        changed = array[(narrow != array) & ~np.isnan(array)]
        scaled = changed / 10 ** (np.floor(np.log10(np.abs(changed))) - 5)  # float32 holds six digits
        in_range = (np.abs(changed) > 1e-37) & (np.abs(changed) < 1e38)
    return narrow if (in_range & (np.abs(scaled - np.round(scaled)) < 1e-9)).all() else array
