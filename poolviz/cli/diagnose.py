"""Find the layers that turn one array into another. The exit status is 1 if none does."""

import argparse

from poolviz.api import diagnose
from poolviz.cli.files import in_layout, read_named
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords
from poolviz.cli.reports import add_json, print_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("input", "output"):
        parser.add_argument(name, help="a file of numbers")
        parser.add_argument(f"--{name}-shape", metavar="SHAPE", help=f"read the {name} as a raw dump of this shape")
    parser.add_argument("--dtype", default="float32", help="of raw dumps, little-endian (default: %(default)s)")
    add_layer_flags(parser, "An option that is given is held fixed, and the rest are searched.")
    add_json(parser)


def execute(parsed: argparse.Namespace) -> bool:
    given = read_named(parsed.input, dump=(parsed.input_shape, parsed.dtype))
    pooled = read_named(parsed.output, dump=(parsed.output_shape, parsed.dtype))
    if given.is_image != pooled.is_image and not parsed.layout:  # an image takes the order of the other array
        image, other = (given.array, pooled.array) if given.is_image else (pooled.array, given.array)
        if other.ndim == 4 and other.shape[3] == image.shape[1] != other.shape[1]:
            parsed.layout = "channels_last"
    x, y = in_layout(given, parsed), in_layout(pooled, parsed)
    print_report(fits := diagnose(x, y, **layer_keywords(parsed, needs_op=False)), parsed)
    return not fits
