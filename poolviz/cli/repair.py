"""Write an ONNX model whose pools give the same numbers on the runtimes that you ship to."""

import argparse
from pathlib import Path

from poolviz.api import repair
from poolviz.cli.audit import add_sizes, names_in, size_advice, sizes_of
from poolviz.cli.files import check_targets
from poolviz.cli.reports import add_json, print_report
from poolviz.errors import PoolingError
from poolviz.io.saving import is_standard_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an .onnx file, which is never replaced")
    parser.add_argument("--targets", required=True, metavar="A,B", help="the runtimes, such as opencv,openvino")
    parser.add_argument("-o", "--output", type=Path, help="the file to write (default: MODEL.repaired.onnx)")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")
    add_sizes(parser)
    add_json(parser)


def execute(parsed: argparse.Namespace) -> None:
    from poolviz.models.repair import NoRepair

    output = parsed.output or parsed.model.parent / f"{parsed.model.stem}.repaired.onnx"
    check_targets([output], parsed.force)
    try:
        result = repair(parsed.model, targets=names_in(parsed.targets), sizes=sizes_of(parsed))
    except NoRepair as error:
        if not error.needs:
            raise
        raise PoolingError(f"{error.reasons} A model of fixed size may have one. {size_advice(error.needs)}") from None
    result.save(output)
    if not is_standard_output(output):
        print_report(result, parsed)
        if not parsed.json:
            print(f"Wrote {output}.")
