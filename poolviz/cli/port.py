"""Print code for another framework that gives the same numbers."""

import argparse

from poolviz.analysis.port.avoiding import AVOIDABLE
from poolviz.api import port
from poolviz.cli.layer_flags import add_layer_flags, add_shape, layer_keywords, shape_of
from poolviz.cli.reports import add_json, print_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shape(parser)
    add_layer_flags(parser)
    parser.add_argument("--to", required=True, help="the target, such as pytorch, tensorflow, onnx or onnxruntime")
    avoid = f"options that the target's pool must do without: {', '.join(AVOIDABLE)}"
    parser.add_argument("--avoid", action="append", default=[], metavar="A,B", help=avoid)
    add_json(parser)


def execute(parsed: argparse.Namespace) -> None:
    print_report(port(shape_of(parsed), to=parsed.to, avoid=",".join(parsed.avoid), **layer_keywords(parsed)), parsed)
