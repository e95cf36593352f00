"""Draw a layer as SVG, PNG, an animated GIF or interactive HTML, or write its derivation as LaTeX."""

import argparse
from pathlib import Path

from poolviz.api import explain, show
from poolviz.cli.files import check_targets, in_layout, names_a_file, read_named
from poolviz.cli.layer_flags import add_layer_flags, layer_keywords, shape_of
from poolviz.io.saving import save
from poolviz.plan.checks import one_of, read_shape, whole
from poolviz.plan.option_text import read_sizes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shape", metavar="input", help="a shape, such as 5x6, or a file of numbers")
    add_layer_flags(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, help="a .svg, .png, .gif, .html or .tex file")
    parser.add_argument("--force", action="store_true", help="replace a file that exists")
    parser.add_argument(
        "--data", default="random", help="for a shape: random, ramp, negative, ties, rings, ones, harbour"
    )
    parser.add_argument("--data-seed", type=int, default=0)
    parser.add_argument("--show", default="values", choices=["values", "mask", "coverage", "gradient"])
    parser.add_argument("--gradient", help="for MNN, current or legacy; or true")
    parser.add_argument("--window", default="", help="the output to light, such as 1x3")
    for name in ("batch", "channel", "box"):
        parser.add_argument(f"--{name}", type=int, default=0)
    parser.add_argument("--theme", default="light", choices=["light", "dark"])


def execute(parsed: argparse.Namespace) -> None:
    from poolviz.io.patterns import PATTERNS, make_pattern
    from poolviz.io.size_limit import check_size
    from poolviz.render.exports.figure import kind_of

    kind = kind_of(parsed.output)
    check_targets([parsed.output], parsed.force)
    x = in_layout(read_named(parsed.shape), parsed) if names_a_file(parsed.shape) else None
    keywords = layer_keywords(parsed)
    plan = explain(shape_of(parsed) if x is None else x.shape, **keywords).plan
    if x is None:
        check_size("The input", plan.layout.shape)
        seed = whole("--data-seed", parsed.data_seed, 0)
        x = make_pattern(one_of("--data", parsed.data, list(PATTERNS)), plan.layout, seed)
    if parsed.show == "gradient":
        keywords["grad_output"] = make_pattern("ramp", plan.output_layout, 0)
    else:
        keywords["show"] = parsed.show
    window = read_shape(read_sizes("window", parsed.window)) if parsed.window else ()
    place = {name: getattr(parsed, name) for name in ("batch", "channel", "box", "theme")}
    save(parsed.output, show(x, window=window, **place, **keywords).export(kind))
