"""Give every layer's shapes in a pasted network, without running it. The exit status is 1 if the model fails."""

import argparse
import re
import sys
from pathlib import Path

from poolviz.cli.reports import add_json, print_report
from poolviz.errors import PoolingError
from poolviz.models.trace import trace
from poolviz.plan.checks import quoted, read_shape

_FLAGS = {"input_shape": "--input", "framework": "--framework"}
_MOST_BYTES = 2**20  # past the limit on a paste, which then refuses it
_WRAPPER = re.compile(r"^(\w*shape\s*[=:]\s*)?((torch\.)?size|(tf\.)?tensorshape)?")
_OPEN_BATCH = re.compile(r"^(none|null|batch([_ ]?size)?|bs|b|n|\?|-1)(?=\s*[,x×*\s])")


def read_input_shape(text: str) -> tuple[int, ...]:
    """Read 1x3x32x32, (None, 13, 13, 8), torch.Size([4, 3, 8, 8]) and the like. An open batch counts as 1."""
    bare = _WRAPPER.sub("", " ".join(text.lower().split())).strip(" ()[],")
    sizes = re.split(r" ?[,x×*] ?| ", _OPEN_BATCH.sub("1", bare).removesuffix("x"))
    if not all(re.fullmatch(r"[0-9]{1,18}", size) and int(size) for size in sizes):
        raise PoolingError(
            f"{quoted(text)} is not an input shape. Write sizes of 1 or more, such as 1x3x32x32 or (None, 28, 28, 1). "
            "Only the batch may be left open."
        )
    return read_shape([int(size) for size in sizes])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="code, a printed model, typed rows or an error message; - reads standard input")
    parser.add_argument("--input", metavar="SHAPE", help="with its batch axis, as 1x3x32x32, unless the code gives it")
    parser.add_argument("--framework", help="pytorch or tensorflow, where the code cannot tell")
    add_json(parser)


def execute(parsed: argparse.Namespace) -> bool:
    from poolviz.models.trace.result import NeedsKeyword, NotFollowed

    with sys.stdin.buffer if parsed.file == "-" else Path(parsed.file).open("rb") as file:
        content = file.read(_MOST_BYTES)
    text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8", errors="replace")
    shape = read_input_shape(parsed.input) if parsed.input else None
    try:
        print_report(found := trace(text, shape, framework=parsed.framework), parsed)
    except NeedsKeyword as question:
        raise PoolingError(f"{question} Use {_FLAGS[question.keyword]}.") from None
    except NotFollowed as stopped:
        print_report(stopped.trace, parsed)
        raise
    return found.problem is not None
