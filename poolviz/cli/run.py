"""Pool the numbers in a file."""

import argparse
import sys
from pathlib import Path

from poolviz.api import pool
from poolviz.cli.files import read_array, refuse_to_replace, write_array
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords
from poolviz.errors import PoolingError
from poolviz.io.writing import to_csv


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="a .csv, .npy, .npz, .png or .jpg file, a text file with a list, or - for stdin")
    add_layer_flags(parser)
    parser.add_argument("-o", "--output", type=Path, help="a .csv or .npy file (default: print CSV)")
    parser.add_argument("--indices", type=Path, help="also write a max's indices to this .csv or .npy file")
    parser.add_argument("--engine", default="cpu", choices=["cpu", "gpu", "auto"])
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def execute(parsed: argparse.Namespace) -> None:
    targets = [path for path in (parsed.output, parsed.indices) if path]
    if len({path.resolve() for path in targets}) < len(targets):
        raise PoolingError("The output and the indices need different files.")
    for path in targets:
        if path.suffix.lower() not in (".csv", ".npy"):
            raise PoolingError(f"{path} must end in .csv or .npy.")
        refuse_to_replace(path, parsed.force)
    x, keywords = read_array(parsed.input, parsed.layout), layer_keywords(parsed) | {"engine": parsed.engine}
    if parsed.indices:
        output, indices = pool(x, return_indices=True, **keywords)
        write_array(parsed.indices, indices)
    else:
        output = pool(x, **keywords)
    if parsed.output:
        write_array(parsed.output, output)
    else:
        sys.stdout.write(to_csv(output))
