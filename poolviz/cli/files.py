"""The files that commands read and write."""

import sys
from pathlib import Path

from poolviz.errors import PoolingError
from poolviz.io.box_columns import box_columns
from poolviz.io.writing import to_csv, to_npy
from poolviz.plan.layout import Array


def names_a_file(text: str) -> bool:
    """Where a command takes a shape or a file."""
    return text == "-" or bool(Path(text).suffix) or Path(text).is_file()


def read_array(name: str, layout: str | None = None, are_boxes: bool = False) -> Array:
    from poolviz.io.reading import read_file  # the other commands start faster without it

    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        reading = read_file(content, None, box_columns if are_boxes else None)
    except PoolingError as error:
        raise PoolingError(f"{name}: {error}") from None
    for note in reading.notes:
        print(f"poolviz: {name}: {note}", file=sys.stderr)
    return reading.array.transpose(0, 2, 3, 1) if reading.is_image and layout == "channels_last" else reading.array


def write_array(path: Path, array: Array) -> None:
    path.write_bytes(to_npy(array) if path.suffix.lower() == ".npy" else to_csv(array).encode())


def refuse_to_replace(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise PoolingError(f"{path} exists. Add --force to replace it.")
