"""List an ONNX model's pooling nodes, and the runtimes that would give another answer."""

import argparse
import sys
from typing import Any

from poolviz.api import audit
from poolviz.cli.reports import add_json, print_report
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.option_text import read_sizes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="an .onnx file")
    size = "a dynamic dimension, as height=224, or an input, as image=1x3x224x224; may be repeated"
    parser.add_argument("--size", action="append", default=[], metavar="NAME=SIZE", help=size)
    parser.add_argument(
        "--targets", default="", metavar="A,B", help="the runtimes to check (default: six that read ONNX)"
    )
    fail = "exit with status 1 if one of these differs, refuses a node, or cannot be checked"
    parser.add_argument("--fail-on", default="", metavar="A,B", help=fail)
    add_json(parser)


def execute(parsed: argparse.Namespace) -> bool:
    from poolviz.models.audit import RUNTIMES

    sizes: dict[str, Any] = {}
    for name, has_name, text in (each.rpartition("=") for each in parsed.size):
        if not has_name:
            raise PoolingError(f"--size takes a name and a size, as height=224, not {text!r}.")
        sizes[name] = read_sizes(name, text)
    targets, gates = (
        [framework_named(name.strip()).name for name in names.split(",") if name.strip()]
        for names in (parsed.targets, parsed.fail_on)
    )
    print_report(nodes := audit(parsed.model, sizes=sizes, targets=[*(targets or RUNTIMES), *gates]), parsed)
    failures = [
        (node, name) for node in nodes for name in gates if node.unchecked or node.findings[name].verdict != "same"
    ]
    for node, name in failures:
        print(
            f"poolviz: {node.name} fails for {name}. {node.unchecked or node.findings[name].sentence}", file=sys.stderr
        )
    return bool(failures)
