"""Pool the numbers in a file."""

import argparse
import sys
from pathlib import Path

from poolviz.api import pool
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords
from poolviz.data.writing import to_csv, to_npy
from poolviz.errors import PoolingError
from poolviz.plan.layout import Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="a .csv, .npy or .npz file, a text file with a list, or - for stdin")
    add_layer_flags(parser)
    parser.add_argument("-o", "--output", type=Path, help="a .csv or .npy file (default: print CSV)")
    parser.add_argument("--indices", type=Path, help="also write a max's indices to this .csv or .npy file")
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def execute(parsed: argparse.Namespace) -> None:
    targets = [path for path in (parsed.output, parsed.indices) if path]
    if len({path.resolve() for path in targets}) < len(targets):
        raise PoolingError("The output and the indices need different files.")
    for path in targets:
        if path.suffix.lower() not in (".csv", ".npy"):
            raise PoolingError(f"{path} must end in .csv or .npy.")
        if path.exists() and not parsed.force:
            raise PoolingError(f"{path} exists. Add --force to replace it.")
    x, keywords = read_array(parsed.input), layer_keywords(parsed)
    if parsed.indices:
        output, indices = pool(x, return_indices=True, **keywords)
        _write(parsed.indices, indices)
    else:
        output = pool(x, **keywords)
    if parsed.output:
        _write(parsed.output, output)
    else:
        sys.stdout.write(to_csv(output))


def read_array(name: str) -> Array:
    from poolviz.data.reading import read_file  # the other commands start faster without it

    try:
        reading = read_file(sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes(), most=None)
    except PoolingError as error:
        raise PoolingError(f"{name}: {error}") from None
    for note in reading.notes:
        print(f"poolviz: {name}: {note}", file=sys.stderr)
    return reading.array


def _write(path: Path, array: Array) -> None:
    path.write_bytes(to_npy(array) if path.suffix.lower() == ".npy" else to_csv(array).encode())
