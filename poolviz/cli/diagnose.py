"""Find the layers that turn one array into another. The exit status is 1 if none does."""

import argparse
from pathlib import Path

from poolviz.api import diagnose
from poolviz.cli.files import read_array
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords
from poolviz.cli.reports import add_json, print_report
from poolviz.errors import PoolingError
from poolviz.io import raw
from poolviz.plan.layout import Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("input", "output"):
        parser.add_argument(name, help="a file of numbers")
        parser.add_argument(f"--{name}-shape", metavar="SHAPE", help=f"read the {name} as a raw dump of this shape")
    parser.add_argument("--dtype", default="float32", help="of raw dumps, little-endian (default: %(default)s)")
    add_layer_flags(parser, "An option that is given is held fixed, and the rest are searched.")
    add_json(parser)


def _read(name: str, shape: str | None, parsed: argparse.Namespace) -> Array:
    if not shape and not raw.is_raw(name):
        return read_array(name, parsed.layout)
    try:
        return raw.read_raw(Path(name).read_bytes(), shape or "", parsed.dtype, most=None)
    except PoolingError as error:
        raise PoolingError(f"{name}: {error}") from None


def execute(parsed: argparse.Namespace) -> bool:
    x, y = _read(parsed.input, parsed.input_shape, parsed), _read(parsed.output, parsed.output_shape, parsed)
    print_report(fits := diagnose(x, y, **layer_keywords(parsed, needs_op=False)), parsed)
    return not fits
