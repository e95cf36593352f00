"""Pool the numbers in a file."""

import argparse
from pathlib import Path

from poolviz.api import pool
from poolviz.cli.files import check_targets, in_layout, read_named
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords
from poolviz.errors import PoolingError
from poolviz.io.saving import is_stream, saving
from poolviz.io.writing import to_csv, to_npy
from poolviz.plan.layout import Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", help="text, an image, a .npy, .npz, .mat, .safetensors or .xlsx file, or - for stdin")
    add_layer_flags(parser)
    parser.add_argument("-o", "--output", type=Path, help="a .csv or .npy file (default: print CSV)")
    parser.add_argument("--indices", type=Path, help="also write a max's indices to this .csv or .npy file")
    parser.add_argument("--engine", default="cpu", choices=["cpu", "gpu", "auto"])
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def execute(parsed: argparse.Namespace) -> None:
    targets = [path for path in (parsed.output, parsed.indices) if path]
    check_targets(targets, parsed.force, is_printing=not parsed.output)
    for path in targets:
        if path.suffix.lower() not in (".csv", ".npy") and not is_stream(path):
            raise PoolingError(f"{path} must end in .csv or .npy.")
    x = in_layout(read_named(parsed.input), parsed)
    keywords = layer_keywords(parsed) | {"engine": parsed.engine}
    output, indices = pool(x, return_indices=True, **keywords) if parsed.indices else (pool(x, **keywords), None)
    results = {parsed.output: output, parsed.indices: indices}
    with saving({path: _content(path, array) for path, array in results.items() if path and array is not None}):
        if not parsed.output:
            print(to_csv(output), end="", flush=True)


def _content(path: Path, array: Array) -> bytes:
    return to_npy(array) if path.suffix.lower() == ".npy" else to_csv(array).encode()
