"""Find the layers that turn one array into another, or name the mistake. The exit status is 1 if no layer fits."""

import argparse

from poolviz.api import diagnose
from poolviz.cli.files import in_layout, read_named
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords
from poolviz.cli.reports import add_json, print_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("input", "output"):
        parser.add_argument(name, help="a file of numbers")
        parser.add_argument(f"--{name}-shape", metavar="SHAPE", help=f"of a raw or flat {name}")
    parser.add_argument("--dtype", default="float32", help="of raw dumps, little-endian (default: %(default)s)")
    parser.add_argument("--output-dtype", metavar="DTYPE", help="of a raw output, if it differs")
    add_layer_flags(parser, "An option that is given is held fixed, and the rest are searched.")
    parser.add_argument("--atol", type=float, help="the absolute error to allow")
    parser.add_argument("--rtol", type=float, help="the relative error to allow")
    parser.add_argument("--indices", metavar="FILE", help="a max's indices, to check too")
    parser.add_argument("--indices-dtype", metavar="DTYPE", default="int32", help="if raw (default: %(default)s)")
    parser.add_argument("--grad-output", metavar="FILE", help="the output's gradient: `output` is then the input's")
    add_json(parser)


def execute(parsed: argparse.Namespace) -> bool:
    # The other commands start faster without these.
    import ml_dtypes

    from poolviz.analysis.diagnose.checking import as_typed

    given = read_named(parsed.input, dump=(parsed.input_shape, parsed.dtype))
    pooled = read_named(parsed.output, dump=(parsed.output_shape, parsed.output_dtype or parsed.dtype), is_flat=True)
    if given.is_image != pooled.is_image and not parsed.layout:  # an image takes the order of the other array
        image, other = (given.array, pooled.array) if given.is_image else (pooled.array, given.array)
        if other.ndim == 4 and other.shape[3] == image.shape[1] != other.shape[1]:
            parsed.layout = "channels_last"
    x, y = in_layout(given, parsed), in_layout(pooled, parsed)
    keywords = layer_keywords(parsed, needs_op=False) | {"atol": parsed.atol, "rtol": parsed.rtol}
    for name, dtype in (("indices", parsed.indices_dtype), ("grad_output", parsed.dtype)):
        if path := getattr(parsed, name):
            keywords[name] = read_named(path, dump=(None, dtype), is_flat=True).array
    if pooled.was_text and (given.was_text or x.dtype.kind != "f") and keywords.get("op") and not parsed.grad_output:
        x, y = as_typed(x, y)
    if pooled.dumped_as == "bfloat16":
        y = y.astype(ml_dtypes.bfloat16)  # it was widened when read, but its type sets the tolerance
    print_report(fits := diagnose(x, y, **keywords), parsed)
    return not fits
