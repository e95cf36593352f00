"""List an ONNX or .tflite model's pooling nodes, and the runtimes that would give another answer."""

import argparse
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from poolviz.cli.reports import add_json, print_report
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.checks import read_shape
from poolviz.plan.option_text import read_sizes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="an .onnx or .tflite file")
    add_sizes(parser)
    targets = "the runtimes to check (default: all that read the format)"
    parser.add_argument("--targets", default="", metavar="A,B", help=targets)
    source = "the code or printout of the model that it was exported from, to compare with; it is never executed"
    parser.add_argument("--source", type=Path, metavar="FILE", help=source)
    parser.add_argument("--source-input", metavar="SHAPE", help="that model's input, such as 1x3x224x224")
    fail = "exit with status 1 if one of these differs, refuses a node, or cannot be checked"
    parser.add_argument("--fail-on", default="", metavar="A,B", help=f"{fail}; source names the --source model")
    add_json(parser)


def add_sizes(parser: argparse.ArgumentParser) -> None:
    """Add the flag that fills in a model's dynamic sizes."""
    size = "a dynamic dimension, as height=224, or an input, as image=1x3x224x224; may be repeated"
    parser.add_argument("--size", action="append", default=[], metavar="NAME=SIZE", help=size)


def sizes_of(parsed: argparse.Namespace) -> dict[str, Any]:
    """Read each --size into a name and its size or shape."""
    sizes: dict[str, Any] = {}
    for name, has_name, text in (each.rpartition("=") for each in parsed.size):
        if not has_name:
            raise PoolingError(f"--size takes a name and a size, as height=224, not {text!r}.")
        sizes[name] = read_sizes(name, text)
    return sizes


def size_advice(needs: Mapping[str, str]) -> str:
    """Say which flags fill in the sizes that are still open."""
    flags = (f"--size {shlex.quote(f'{name}={size}')}" for name, size in needs.items())
    return f"Give your input's sizes, as in: {' '.join(flags)}"


def names_in(text: str) -> list[str]:
    """Split names that are joined by commas."""
    return [name.strip() for name in text.split(",") if name.strip()]


def execute(parsed: argparse.Namespace) -> bool:
    from poolviz.models.audit import audit_file
    from poolviz.models.report import SOURCE
    from poolviz.models.trace import trace

    named, source = names_in(parsed.fail_on), None
    if parsed.source:
        shape = parsed.source_input and read_shape(read_sizes("--source-input", parsed.source_input))
        source = trace(parsed.source.read_text("utf-8", "replace"), shape)
    elif SOURCE in named or parsed.source_input:
        raise PoolingError("Add --source, with the model that the file was exported from.")
    runtimes = [framework_named(name).name for name in named if name != SOURCE]
    print_report(
        nodes := audit_file(parsed.model, sizes_of(parsed), names_in(parsed.targets), source, runtimes), parsed
    )
    if nodes.needs and not parsed.json:
        print(size_advice(nodes.needs))
    failures = list(nodes.missing) if SOURCE in named else []
    for node in nodes:
        for name in [*runtimes, SOURCE] if SOURCE in named else runtimes:
            if node.unchecked or (name in node.findings and node.findings[name].verdict != "same"):
                failures.append(f"{node.name} fails for {name}. {node.unchecked or node.findings[name].sentence}")
    for failure in failures:
        print(f"poolviz: {failure}", file=sys.stderr)
    return bool(failures)
