"""The files that commands read and write."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.lib.format import MAGIC_PREFIX

from poolviz.errors import PoolingError
from poolviz.io import raw
from poolviz.io.box_columns import box_columns
from poolviz.io.saving import is_standard_output, is_stream
from poolviz.plan.layout import Array
from poolviz.plan.options import OPTION_READERS

if TYPE_CHECKING:
    from poolviz.io.reading import Reading


def names_a_file(text: str) -> bool:
    """Tell a file's name from a shape, where a command takes either."""
    return text == "-" or bool(Path(text).suffix) or os.path.exists(text)


def read_named(
    name: str, are_boxes: bool = False, dump: tuple[str | None, str] | None = None, is_flat: bool = False
) -> "Reading":
    """Read a file, or standard input for -, and print what was left out.

    `dump` is a raw dump's shape and type. One with no shape is a flat row if it `is_flat`.
    """
    from poolviz.io.reading import Reading, read_file  # the other commands start faster without it

    content = (sys.stdin.buffer.read() if sys.stdin else b"") if name == "-" else Path(name).read_bytes()
    shape, dtype = dump or (None, "")
    try:
        if dump and (raw.is_raw(name) or (shape and not _is_readable(content))):
            return Reading(raw.read_raw(content, shape or "", dtype, None, is_flat), was_text=False, dumped_as=dtype)
        reading = read_file(content, None, box_columns if are_boxes else None)
        if shape:
            reading = reading._replace(array=raw.in_shape(reading.array, shape))
    except PoolingError as error:
        raise PoolingError(f"{name}: {error}") from None
    for note in reading.notes:
        print(f"poolviz: {name}: {note}", file=sys.stderr)
    return reading


def _is_readable(content: bytes) -> bool:
    """Whether a file that comes with a shape is plain text or a .npy file, and so not raw bytes."""
    is_printable = not re.search(rb"[^\t\n\r -~]", content)
    # A dump of a few bytes may be printable by chance, but hardly ends a number with a separator too.
    return content.startswith(MAGIC_PREFIX) or (is_printable and bool(re.search(rb"[\d.][\s,;]", content)))


def read_array(name: str, are_boxes: bool = False) -> Array:
    """Read a file's numbers as they are stored."""
    return read_named(name, are_boxes).array


def in_layout(reading: "Reading", parsed: argparse.Namespace) -> Array:
    """Give an input in the order that --layout names. An image's own order is known, so it fills that flag in."""
    if not reading.is_image:
        return reading.array
    for name in ("kernel", "output_size"):
        sizes = getattr(parsed, name) and OPTION_READERS[name](name, getattr(parsed, name))
        if isinstance(sizes, tuple) and len(sizes) == 3:  # which would read the four axes as channels of a volume
            raise PoolingError(f"An image has two axes to pool, but --{name.replace('_', '-')} has three entries.")
    parsed.layout = (parsed.layout or "channels_first").lower()
    return reading.array.transpose(0, 2, 3, 1) if parsed.layout == "channels_last" else reading.array


def check_targets(paths: list[Path], force: bool, is_printing: bool = False) -> None:
    """Before any work, refuse to replace a file unasked, or to write two outputs to one place."""
    places = {"-" if is_standard_output(path) else os.path.realpath(path).casefold() for path in paths}
    if len(places) < len(paths) or (is_printing and "-" in places):
        raise PoolingError("The output and the indices need different files.")
    for path in paths:
        if path.is_dir():
            raise PoolingError(f"{path} is a folder.")
        if path.exists() and not force and not is_stream(path):
            raise PoolingError(f"{path} exists. Add --force to replace it.")
