"""Group the frameworks by their answer to a layer, and say why they differ."""

import argparse

from poolviz.api import compare
from poolviz.cli.files import in_layout, names_a_file, read_named
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords, shape_of
from poolviz.cli.reports import add_json, print_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shape", metavar="input", help="a shape, such as 1x3x224x224, or a file of numbers")
    add_layer_flags(parser)
    parser.add_argument("--frameworks", help="those to compare, such as pytorch,caffe (default: all)")
    parser.add_argument("--lowerings", action="store_true", help="add OpenCV's and MNN's other back ends")
    parser.add_argument("--return-indices", action="store_true", help="compare a max's indices too")
    add_json(parser)


def execute(parsed: argparse.Namespace) -> None:
    comparison = compare(
        in_layout(read_named(parsed.shape), parsed) if names_a_file(parsed.shape) else shape_of(parsed),
        frameworks=parsed.frameworks and [name.strip() for name in parsed.frameworks.split(",")],
        lowerings=parsed.lowerings,
        return_indices=parsed.return_indices,
        **layer_keywords(parsed),
    )
    print_report(comparison, parsed)
