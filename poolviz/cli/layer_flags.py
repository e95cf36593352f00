"""The flags that describe a layer. Their names are those of `pool`."""

import argparse
import re
from typing import Any

import numpy as np

from poolviz.cli.files import read_array
from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.checks import read_shape
from poolviz.plan.kinds import OPS
from poolviz.plan.option_text import read_sizes
from poolviz.plan.options import FLAG, OPTION_READERS, OPTIONS

_FLAGS = [name for name in OPTIONS if name not in ("op", "gradient")]  # no command runs a backward pass by name


def add_layer_flags(
    parser: argparse.ArgumentParser, note: str = "An option that is left out takes the framework's default."
) -> None:
    # So that -inf and -1e9 are values, not flags.
    parser._negative_number_matcher = re.compile(r"-(\d|\.\d|inf)")
    parser.add_argument("op", nargs="?", help=", ".join(OPS))
    parser.add_argument("--op", dest="op_flag", help=argparse.SUPPRESS)
    group = parser.add_argument_group("the layer", note)
    for name in _FLAGS:
        option = OPTIONS[name]
        text = f"for {option.ops[0]}: {option.help}" if len(option.ops) == 1 else option.help
        if name == "framework":
            text = f"{', '.join(FRAMEWORKS)} (default: textbook)"
        action: Any = argparse.BooleanOptionalAction if option.reader is FLAG else "store"
        group.add_argument(f"--{name.replace('_', '-')}", action=action, help=text)
        if "_" in name:  # Python's spelling
            group.add_argument(f"--{name}", action=action, help=argparse.SUPPRESS)


def layer_keywords(parsed: argparse.Namespace, needs_op: bool = True) -> dict[str, Any]:
    given = vars(parsed) | {"op": parsed.op_flag or parsed.op}
    if needs_op and given["op"] is None:
        raise PoolingError(f"Name the operation after the input: {', '.join(OPS)}.")
    if given["rois"] and re.search(r"\.[a-z]{3,}$", given["rois"].lower()):
        given["rois"] = np.atleast_2d(read_array(given["rois"], are_boxes=True))
    return {
        name: read(name, value) if isinstance(value, str) else value
        for name, read in OPTION_READERS.items()
        if (value := given.get(name)) is not None
    }


def add_shape(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shape", help="the input's shape, such as 1x3x224x224 or 5x6")


def shape_of(parsed: argparse.Namespace) -> tuple[int, ...]:
    return read_shape(read_sizes("shape", parsed.shape))
