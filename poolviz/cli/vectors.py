"""Make inputs, with their right outputs, that catch the usual mistakes in a layer."""

import argparse
from pathlib import Path

from poolviz.api import vectors
from poolviz.cli.files import check_targets
from poolviz.cli.layer_flags import add_layer_flags, add_shape, layer_keywords, shape_of
from poolviz.cli.reports import add_json, print_report
from poolviz.io.saving import saving


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shape(parser)
    add_layer_flags(parser)
    parser.add_argument("--dtype", default="float32", help="such as int8 or bfloat16 (default: %(default)s)")
    parser.add_argument("--return-indices", action="store_true", help="add a max's indices")
    parser.add_argument("--backward", action="store_true", help="add the gradients of the output and the input")
    parser.add_argument("-o", "--output", type=Path, help="a .npz file, a C header (.h), or a .bin name for raw dumps")
    parser.add_argument("--force", action="store_true", help="replace files that exist")
    add_json(parser)


def execute(parsed: argparse.Namespace) -> None:
    more = {"dtype": parsed.dtype, "return_indices": parsed.return_indices, "backward": parsed.backward}
    chosen = vectors(shape_of(parsed), **more, **layer_keywords(parsed))
    files = chosen.files(parsed.output) if parsed.output else {}
    check_targets(list(files), parsed.force)
    with saving(files):
        print_report(chosen, parsed)
    if not parsed.json:
        print(f"Wrote {', '.join(map(str, files))}." if files else "Add -o NAME.npz, NAME.h or NAME.bin to write them.")
