"""The flags that describe a layer. Their names are those of `pool`."""

import argparse
import re
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.option_text import OPTION_READERS, read_sizes
from poolviz.plan.options import OPS, read_shape

_HELP = {
    "framework": f"{', '.join(FRAMEWORKS)} (default: textbook)",
    "kernel": "3, 3x2 for each axis, or global",
    "stride": "2, or 2x1 for each axis",
    "dilation": "2, or 2x1 for each axis",
    "padding": "1, 1x0 for each axis, 0:1x0:1 for begin:end, valid, same or same_lower",
    "ceil_mode": "round the output size up",
    "count_include_pad": "count padding in an average's divisor",
    "pad_fill": "pad in a separate layer first, with a number, reflect or replicate",
    "layout": "channels_first or channels_last",
    "pads_vector": "for MNN: give even padding as a pads vector too",
}
_SWITCHES = ("ceil_mode", "count_include_pad", "pads_vector")


def add_layer_flags(parser: argparse.ArgumentParser) -> None:
    # So that -inf and -1e9 are values, not flags.
    parser._negative_number_matcher = re.compile(r"-(\d|\.\d|inf)")
    parser.add_argument("op", nargs="?", help=", ".join(OPS))
    parser.add_argument("--op", dest="op_flag", help=argparse.SUPPRESS)
    group = parser.add_argument_group("the layer", "An option that is left out takes the framework's default.")
    for name, text in _HELP.items():
        flags = dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"])
        if name in _SWITCHES:
            group.add_argument(*flags, action=argparse.BooleanOptionalAction, help=text)
        else:
            group.add_argument(*flags, help=text)


def layer_keywords(parsed: argparse.Namespace) -> dict[str, Any]:
    given = vars(parsed) | {"op": parsed.op_flag or parsed.op}
    if given["op"] is None:
        raise PoolingError(f"Name the operation after the input: {', '.join(OPS)}.")
    return {
        name: read(name, value) if isinstance(value, str) else value
        for name, read in OPTION_READERS.items()
        if (value := given.get(name)) is not None
    }


def add_shape(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shape", help="the input's shape, such as 1x3x224x224 or 5x6")


def shape_of(parsed: argparse.Namespace) -> tuple[int, ...]:
    return read_shape(read_sizes("shape", parsed.shape))
