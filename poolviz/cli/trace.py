"""Give every layer's shapes in a pasted network, without running it. The exit status is 1 if the model fails."""

import argparse
import sys
from pathlib import Path

from poolviz.cli.reports import add_json, print_report
from poolviz.errors import PoolingError
from poolviz.models.trace import trace
from poolviz.models.trace.input_shape import read_input_shape

_FLAGS = {"input_shape": "--input", "framework": "--framework"}
_MOST_BYTES = 2**20  # past the limit on a paste, which then refuses it


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="code, a printed model, typed rows or an error message; - reads standard input")
    parser.add_argument("--input", metavar="SHAPE", help="with its batch axis, as 1x3x32x32, unless the code gives it")
    parser.add_argument("--framework", help="pytorch or tensorflow, where the code cannot tell")
    add_json(parser)


def execute(parsed: argparse.Namespace) -> bool:
    from poolviz.io.text import decode_text
    from poolviz.models.trace.result import NeedsKeyword, NotFollowed

    with sys.stdin.buffer if parsed.file == "-" else Path(parsed.file).open("rb") as file:
        content = file.read(_MOST_BYTES)
    text = decode_text(content, "The file is not text. For an ONNX or .tflite model, use poolviz audit.")
    shape = read_input_shape(parsed.input) if parsed.input else None
    try:
        print_report(found := trace(text, shape, framework=parsed.framework), parsed)
    except NeedsKeyword as question:
        raise PoolingError(f"{question} Use {_FLAGS[question.keyword]}.") from None
    except NotFollowed as stopped:
        print_report(stopped.trace, parsed)
        raise
    return found.problem is not None
