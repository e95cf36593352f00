"""The flags that describe a layer. Their names are those of `pool`."""

import argparse
import re
from pathlib import Path
from typing import Any

import numpy as np

from poolviz.cli.files import read_array
from poolviz.errors import PoolingError
from poolviz.frameworks import FRAMEWORKS
from poolviz.plan.option_text import OPTION_READERS, read_sizes
from poolviz.plan.options import INT8_OPTIONS, OPS, read_shape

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
    "output_size": "7, or 7x5: makes a max or avg adaptive, and gives the bins of a box",
    "rois": "boxes as batch,x1,y1,x2,y2 joined by _ or ;, or a file of such rows",
    "spatial_scale": "from image coordinates to cells, such as 0.25 or 1/16",
    "sampling_ratio": "for roi_align: points along each side of a bin",
    "aligned": "for roi_align: shift by half a cell",
    "output_dim": "for psroi: output channels",
    "p": "for lp",
    "seed": "for stochastic: draw a cell, as in training",
    "divisor_override": "for avg",
    **dict.fromkeys(INT8_OPTIONS, "for int8 input"),
}
_SWITCHES = ("ceil_mode", "count_include_pad", "pads_vector", "aligned")


def add_layer_flags(
    parser: argparse.ArgumentParser, note: str = "An option that is left out takes the framework's default."
) -> None:
    # So that -inf and -1e9 are values, not flags.
    parser._negative_number_matcher = re.compile(r"-(\d|\.\d|inf)")
    parser.add_argument("op", nargs="?", help=", ".join(OPS))
    parser.add_argument("--op", dest="op_flag", help=argparse.SUPPRESS)
    group = parser.add_argument_group("the layer", note)
    for name, text in _HELP.items():
        flags = dict.fromkeys([f"--{name.replace('_', '-')}", f"--{name}"])
        if name in _SWITCHES:
            group.add_argument(*flags, action=argparse.BooleanOptionalAction, help=text)
        else:
            group.add_argument(*flags, help=text)


def layer_keywords(parsed: argparse.Namespace, needs_op: bool = True) -> dict[str, Any]:
    given = vars(parsed) | {"op": parsed.op_flag or parsed.op}
    if needs_op and given["op"] is None:
        raise PoolingError(f"Name the operation after the input: {', '.join(OPS)}.")
    if given["rois"] and Path(given["rois"]).suffix.lower() in (".csv", ".tsv", ".txt", ".npy", ".npz"):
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
