"""Print the derivation of a layer's output shape."""

import argparse

from poolviz.api import explain
from poolviz.cli.layer_flags import add_layer_flags, add_shape, layer_keywords, shape_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shape(parser)
    add_layer_flags(parser)
    parser.add_argument("--return-indices", action="store_true", help="for a max that returns its indices")


def execute(parsed: argparse.Namespace) -> None:
    print(explain(shape_of(parsed), return_indices=parsed.return_indices, **layer_keywords(parsed)))
